#include "opforge/ops/analysis/CostShapes.h"

#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace opforge::npu {

CostShapes::CostShapes(FunctionOpInterface function)
    : callees(function), state(callees),
      shapes(FunctionShapes::infer(function, state, {.isEntry = true})) {}

Result<TensorDesc> CostShapes::describe(Value value) const {
  if (std::optional<TensorDesc> desc = find(value))
    return *std::move(desc);
  return describeType(value.getType());
}

static Status addConstants(OperatorUse &use, ValueRange inputs) {
  for (auto [index, input] : llvm::enumerate(inputs))
    if (Attribute value; matchPattern(input, m_Constant(&value)))
      OPFORGE_TRY(use.setConstant(index, value));
  return {};
}

Result<OperatorUse> CostShapes::useOf(OperatorInterface op) const {
  OPFORGE_ASSIGN(OperatorUse use, OperatorUse::fromDescs(op, [&](size_t index) {
                   return describe(op->getOperand(index));
                 }));
  OPFORGE_TRY(use.getContext().getDef().checkInputCount(op->getNumOperands()));
  OPFORGE_TRY(addConstants(use, op->getOperands()));
  return use;
}

Result<OperatorUse> CostShapes::useOf(ArrayAttr steps,
                                      ValueRange inputs) const {
  OPFORGE_ASSIGN(OperatorUse use, OperatorUse::fromSteps(
                                      steps, inputs.size(), [&](size_t index) {
                                        return describe(inputs[index]);
                                      }));
  OPFORGE_TRY(addConstants(use, inputs));
  return use;
}

std::vector<std::pair<std::string, int64_t>> CostShapes::assumeDefaultSizes() {
  constexpr int64_t kFarthest = 512;
  Symbols &symbols = state.symbols;
  size_t numFacts = symbols.getFacts().size();
  // Keeps a graph with very many symbols and facts from taking their product.
  int64_t checksLeft = 1 << 20;
  auto allows = [&](Dim dim, int64_t size) {
    Symbols::Checkpoint before = symbols.checkpoint();
    bool holds = symbols.learn(dim == size, [] { return std::string(); });
    for (size_t fact = 0; holds && fact < numFacts && --checksLeft > 0; ++fact)
      holds = !symbols.resolve(symbols.getFacts()[fact].condition).isRefuted();
    if (!holds)
      symbols.rollBack(before);
    return holds;
  };

  for (const SymbolInfo &info : state.getSymbolInfos()) {
    Dim dim = symbols.resolve(info.dim);
    // One that others determine follows them.
    if (!dim.isSameAs(info.dim))
      continue;
    int64_t nearest =
        std::clamp(kDefaultSize, dim.range().min, dim.range().max);
    for (int64_t away = 0; away <= kFarthest; ++away)
      if (allows(dim, (Dim(nearest) + away).value()) ||
          (away > 0 && allows(dim, nearest - away)))
        break;
  }

  std::vector<std::pair<std::string, int64_t>> sizes;
  for (const SymbolInfo &info : state.getSymbolInfos())
    if (Dim dim = symbols.resolve(info.dim);
        info.kind <= SymbolKind::InputDim && dim.isConstant())
      sizes.emplace_back(info.name, dim.value());
  return sizes;
}

} // namespace opforge::npu

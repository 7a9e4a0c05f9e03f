#include "opforge/ops/analysis/CostShapes.h"

#include "opforge/registry/symbolic/Intervals.h"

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

Result<OperatorUse> CostShapes::useOf(OperatorInterface op) const {
  OPFORGE_ASSIGN(OperatorUse use, OperatorUse::fromDescs(op, [&](size_t index) {
                   return describe(op->getOperand(index));
                 }));
  OPFORGE_TRY(use.getContext().getDef().checkInputCount(op->getNumOperands()));
  OPFORGE_TRY(use.setConstants(op->getOperands()));
  return use;
}

Result<OperatorUse> CostShapes::useOf(ArrayAttr steps,
                                      ValueRange inputs) const {
  OPFORGE_ASSIGN(OperatorUse use, OperatorUse::fromSteps(
                                      steps, inputs.size(), [&](size_t index) {
                                        return describe(inputs[index]);
                                      }));
  OPFORGE_TRY(use.setConstants(inputs));
  return use;
}

std::vector<std::pair<std::string, int64_t>> CostShapes::assumeDefaultSizes() {
  constexpr int64_t kFarthest = 512;
  Symbols &symbols = state.symbols;
  auto learn = [&](const Condition &condition) {
    return symbols.learn(condition, [] { return std::string(); });
  };
  std::vector<Fact> facts = symbols.getFacts();
  // Keeps a graph with very many symbols and facts from taking their product.
  int64_t checksLeft = 1 << 20;
  auto allows = [&](Dim dim, int64_t size, Interval range) {
    Symbols::Checkpoint before = symbols.checkpoint();
    bool holds = size >= range.min && size <= range.max && learn(dim == size);
    for (size_t fact = 0; holds && fact < facts.size() && --checksLeft > 0;
         ++fact)
      holds = !symbols.resolve(facts[fact].condition).isRefuted();
    if (!holds)
      symbols.rollBack(before);
    return holds;
  };
  auto bind = [&](Dim dim, Interval range) {
    int64_t nearest = std::clamp(kDefaultSize, range.min, range.max);
    for (int64_t away = 0; away <= kFarthest; ++away)
      if (allows(dim, nearest + away, range) ||
          (away > 0 && allows(dim, nearest - away, range)))
        return;
  };

  // A fact that has been learned simplifies to true, whatever the sizes.
  std::vector<std::pair<Dim, Interval>> inputDims;
  for (const SymbolInfo &info : state.getSymbolInfos())
    if (info.kind <= SymbolKind::InputDim)
      inputDims.emplace_back(info.dim, symbols.resolve(info.dim).range());
  symbols.rollBack({0, 0});
  for (auto [dim, range] : inputDims)
    bind(dim, range);
  for (const Fact &fact : std::exchange(facts, {}))
    learn(symbols.resolve(fact.condition));
  for (const SymbolInfo &info : state.getSymbolInfos())
    if (info.kind > SymbolKind::InputDim &&
        symbols.resolve(info.dim).isSameAs(info.dim))
      bind(info.dim,
           intersect(info.dim.range(), {-kAnySize.max, kAnySize.max}));

  std::vector<std::pair<std::string, int64_t>> sizes;
  for (const SymbolInfo &info : state.getSymbolInfos())
    if (Dim dim = symbols.resolve(info.dim);
        info.kind <= SymbolKind::InputDim && dim.isConstant())
      sizes.emplace_back(info.name, dim.value());
  return sizes;
}

} // namespace opforge::npu

#include "opforge/ops/analysis/CostShapes.h"

#include "opforge/registry/symbolic/Intervals.h"

using namespace mlir;

namespace opforge::npu {
namespace {

struct OpenDim {
  Dim dim;
  Interval range;

  int64_t nearestSize() const {
    return std::clamp(kDefaultSize, range.min, range.max);
  }
};

/// Gives symbols the sizes nearest to the default that refute no fact.
class SizeChooser {
public:
  SizeChooser(Symbols &symbols, ArrayRef<Fact> facts)
      : symbols(symbols), facts(facts) {
    for (auto [index, fact] : llvm::enumerate(facts))
      for (size_t symbol : symbolsIn(fact.condition))
        factsOn[symbol].push_back(index);
  }

  /// Most take their first choice, so they are tried together, and halved only
  /// to find one that cannot.
  void choose(ArrayRef<OpenDim> dims) {
    constexpr int64_t kFarthest = 512;
    if (dims.empty() || tryShifted(dims, 0))
      return;
    if (dims.size() > 1) {
      choose(dims.take_front(dims.size() / 2));
      return choose(dims.drop_front(dims.size() / 2));
    }
    for (int64_t away = 1; away <= kFarthest; ++away)
      if (tryShifted(dims, away) || tryShifted(dims, -away))
        return;
  }

private:
  bool tryShifted(ArrayRef<OpenDim> dims, int64_t shift) {
    Symbols::Checkpoint before = symbols.checkpoint();
    auto takesSize = [&](const OpenDim &open) {
      int64_t size = open.nearestSize() + shift;
      return size >= open.range.min && size <= open.range.max &&
             symbols.learn(open.dim == size, [] { return std::string(); });
    };
    if (llvm::all_of(dims, takesSize) && keepsFactsOn(dims))
      return true;
    symbols.rollBack(before);
    return false;
  }

  bool keepsFactsOn(ArrayRef<OpenDim> dims) {
    DenseSet<size_t> checked;
    for (const OpenDim &open : dims)
      for (size_t symbol : symbolsIn(open.dim))
        for (size_t index : factsOn[symbol]) {
          if (checksLeft < 0 || !checked.insert(index).second)
            continue;
          checksLeft -= opforge::detail::summaryOf(facts[index].condition).size;
          if (symbols.resolve(facts[index].condition).isRefuted())
            return false;
        }
    return true;
  }

  Symbols &symbols;
  ArrayRef<Fact> facts;
  /// By symbol.
  DenseMap<size_t, SmallVector<size_t>> factsOn;
  /// In nodes of expressions. It bounds the search where no size will do.
  int64_t checksLeft = 1 << 22;
};

} // namespace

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
  Symbols &symbols = state.symbols;
  std::vector<Fact> facts = symbols.getFacts();
  std::vector<OpenDim> inputDims;
  for (const SymbolInfo &info : state.getSymbolInfos())
    if (info.kind <= SymbolKind::InputDim)
      inputDims.push_back({info.dim, symbols.resolve(info.dim).range()});
  // A fact that has been learned simplifies to true, whatever the sizes.
  symbols.rollBack({0, 0});
  SizeChooser(symbols, facts).choose(inputDims);
  for (const Fact &fact : facts)
    symbols.learn(fact.condition, [] { return std::string(); });
  SizeChooser others(symbols, {});
  for (const SymbolInfo &info : state.getSymbolInfos())
    if (info.kind > SymbolKind::InputDim &&
        symbols.resolve(info.dim).isSameAs(info.dim))
      others.choose(
          OpenDim{info.dim,
                  intersect(info.dim.range(), {-kAnySize.max, kAnySize.max})});

  std::vector<std::pair<std::string, int64_t>> sizes;
  for (const SymbolInfo &info : state.getSymbolInfos())
    if (Dim dim = symbols.resolve(info.dim);
        info.kind <= SymbolKind::InputDim && dim.isConstant())
      sizes.emplace_back(info.name, dim.value());
  return sizes;
}

} // namespace opforge::npu

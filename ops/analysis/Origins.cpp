#include "opforge/ops/analysis/Origins.h"

#include "opforge/infershape/Infer.h"
#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/ops/ir/Adapter.h"

using namespace mlir;

namespace opforge::npu {
namespace {

Dim dimAt(TensorAxis dim, DescribeValue describe) {
  std::optional<TensorDesc> desc = describe(dim.value);
  return desc && desc->shape.hasRank() && dim.axis < desc->shape.rank()
             ? desc->shape[dim.axis]
             : Dim::unknown();
}

/// New symbols for an op's sizes and open values, and what each stands for.
struct Probes {
  Symbols symbols;
  /// By symbol. An element has no axis.
  std::vector<std::pair<Value, std::optional<size_t>>> sources;

  void replaceValues(TensorDesc &input, const TensorDesc &known,
                     Value operand) {
    input.shape = Shape::fromSizes(known.shape.toSizes());
    if (!known.values)
      return;
    input.values = known.values;
    for (Dim &element : *input.values) {
      if (element.isConstant())
        continue;
      element = symbols.add("", SymbolKind::InputDim, element.range());
      sources.emplace_back(operand, std::nullopt);
    }
  }

  void replaceSizes(TensorDesc &input, size_t rank, Value operand) {
    input.shape = Shape();
    for (size_t axis = 0; axis < rank; ++axis) {
      input.shape.append(symbols.add("", SymbolKind::InputDim));
      sources.emplace_back(operand, axis);
    }
  }
};

/// Runs the rule on probes, and sees which reach the result.
Result<DimOrigin> askRule(OperatorInterface op, TensorAxis dim,
                          DescribeValue describe) {
  OPFORGE_ASSIGN(OperatorUse use, OperatorUse::fromOperands(op));
  const OpDef &def = use.getContext().getDef();
  OPFORGE_TRY(def.checkInputCount(op->getNumOperands()));
  Probes probes;
  probes.symbols.allowAssumptions(true);
  for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
    TensorDesc &input = use.getInput(index);
    TensorDesc known = describe(operand).value_or(input);
    if (def.inputAt(index).needsValue)
      probes.replaceValues(input, known, operand);
    else if (known.shape.hasRank() && !input.blocking)
      probes.replaceSizes(input, known.shape.rank(), operand);
  }
  DimOrigin origin{dim};
  OPFORGE_ASSIGN(std::vector<TensorDesc> results,
                 inferShapes(use.getContext(), LogLevel::Trace));
  unsigned index = cast<OpResult>(dim.value).getResultNumber();
  if (index >= results.size() || !results[index].shape.hasRank() ||
      dim.axis >= results[index].shape.rank() ||
      results[index].shape[dim.axis].isUnknown())
    return Error();
  for (size_t symbol : symbolsIn(results[index].shape[dim.axis])) {
    auto [operand, axis] = probes.sources[symbol];
    if (axis &&
        !llvm::is_contained(origin.sizesRead, TensorAxis{operand, *axis}))
      origin.sizesRead.push_back({operand, *axis});
    if (!axis && !llvm::is_contained(origin.valuesRead, operand))
      origin.valuesRead.push_back(operand);
  }
  return origin;
}

DimOrigin findInputs(TensorAxis dim, DescribeValue describe) {
  Operation *op = dim.value.getDefiningOp();
  if (auto asOperator = dyn_cast<OperatorInterface>(op))
    if (Result<DimOrigin> origin = askRule(asOperator, dim, describe);
        origin.ok())
      return *origin;
  // With no rule to ask, a constant is taken to be handed on only along the
  // same axis.
  DimOrigin origin{dim};
  Dim size = dimAt(dim, describe);
  for (Value operand : op->getOperands())
    for (size_t axis = 0; axis < kMaxRank && !size.isUnknown(); ++axis)
      if ((size.isSymbolic() || axis == dim.axis) &&
          dimAt({operand, axis}, describe).isSameAs(size))
        origin.sizesRead.push_back({operand, axis});
  return origin;
}

std::string quoted(Value value) {
  std::string name = nameOf(value);
  return name.empty() ? "a result of " + describeOp(value.getDefiningOp())
                      : "'" + name + "'";
}

} // namespace

DimOrigin traceDim(TensorAxis dim, DescribeValue describe) {
  Dim size = dimAt(dim, describe);
  // The verifier may get here before anything has ruled out a cycle.
  DenseSet<Value> visited;
  while (isa<OpResult>(dim.value) && visited.insert(dim.value).second) {
    DimOrigin origin = findInputs(dim, describe);
    const auto *same = llvm::find_if(origin.sizesRead, [&](TensorAxis read) {
      return dimAt(read, describe).isSameAs(size);
    });
    if (same == origin.sizesRead.end())
      return origin;
    dim = *same;
  }
  return {dim};
}

std::string describeOp(Operation *op) {
  auto asOperator = dyn_cast<OperatorInterface>(op);
  return (asOperator ? asOperator.getOperatorName()
                     : op->getName().getStringRef())
      .str();
}

std::string describeOrigin(const DimOrigin &origin, DescribeValue describe) {
  auto [value, axis] = origin.first;
  if (isa<BlockArgument>(value))
    return fmt::format("axis {} of the argument {}", axis, quoted(value));
  std::vector<std::string> inputs;
  for (TensorAxis read : origin.sizesRead)
    inputs.push_back(fmt::format("axis {} of {} ({})", read.axis,
                                 quoted(read.value), dimAt(read, describe)));
  for (Value read : origin.valuesRead)
    inputs.push_back("the value of " + quoted(read));
  std::string name = nameOf(value);
  return fmt::format("made by {}{}{}{}", describeOp(value.getDefiningOp()),
                     name.empty() ? "" : " '" + name + "'",
                     inputs.empty() ? "" : " from ",
                     fmt::join(inputs, " and "));
}

void noteOrigins(InFlightDiagnostic &diagnostic, Operation *op,
                 const Error &error, DescribeValue describe) {
  for (auto [input, axis] : error.culprits) {
    if (input >= op->getNumOperands())
      continue;
    TensorAxis culprit{op->getOperand(input), axis};
    if (Dim size = dimAt(culprit, describe); !size.isUnknown()) {
      DimOrigin origin = traceDim(culprit, describe);
      diagnostic.attachNote(origin.first.value.getLoc())
          << fmt::format("{}, axis {} of operand #{}, is {}", size, axis, input,
                         describeOrigin(origin, describe));
    }
  }
}

} // namespace opforge::npu

// The reductions, and running sums and products.

#include "opforge/ops/import/onnx/Converters.h"

namespace opforge::npu::importer {
namespace {

/// A node's axes and flags, for each reduction that its formula takes.
class Reduction {
public:
  explicit Reduction(Node &node)
      : node(node),
        axes(node.hasInput(1) ? node.input(1)
                              : node.ints(node.getInts("axes", Ints()))),
        keepsDims(node.getBool("keepdims", true)),
        isIdleWithoutAxes(node.getBool("noop_with_empty_axes")) {}

  Tensor operator()(const char *name, const Tensor &x,
                    bool mustKeepDims = false) const {
    return node.op(name, {x, axes},
                   {{"keep_dims", keepsDims || mustKeepDims},
                    {"noop_with_empty_axes", isIdleWithoutAxes}});
  }

private:
  Node &node;
  Tensor axes;
  bool keepsDims;
  bool isIdleWithoutAxes;
};

using Formula = Tensor (*)(Node &, const Reduction &, const Tensor &);

Converter byFormula(Formula formula, bool needsFloats) {
  return [=](Node &node) {
    const Tensor &x = node.input(0);
    Tensor wide = needsFloats && kindOf(x.dtype()) != DTypeKind::Float
                      ? node.cast(x, DType::F64)
                      : node.widen(x);
    return node.give(
        node.cast(formula(node, Reduction(node), wide), x.dtype()));
  };
}

Tensor sumOfMagnitudes(Node &node, const Reduction &reduce, const Tensor &x) {
  return reduce("ReduceSum", node.op("Abs", x));
}

Tensor sumOfSquares(Node &node, const Reduction &reduce, const Tensor &x) {
  return reduce("ReduceSum", node.op("Square", x));
}

Tensor length(Node &node, const Reduction &reduce, const Tensor &x) {
  return node.op("Sqrt", sumOfSquares(node, reduce, x));
}

Tensor logSum(Node &node, const Reduction &reduce, const Tensor &x) {
  return node.op("Log", reduce("ReduceSum", x));
}

/// Taking out the greatest element keeps the exponentials finite.
Tensor logSumExp(Node &node, const Reduction &reduce, const Tensor &x) {
  Tensor greatest = reduce("ReduceMax", x, /*mustKeepDims=*/true);
  Tensor shift = node.op("SelectV2", {node.op("IsInf", greatest),
                                      node.scalar(0, x.dtype()), greatest});
  Tensor shifted =
      logSum(node, reduce, node.op("Exp", node.op("Sub", {x, shift})));
  return node.op("Add", {shifted, reduce("ReduceMax", shift)});
}

Status convertCumProd(Node &node) {
  const Tensor &x = node.input(0);
  Tensor y = node.op("Cumprod", {node.widen(x), node.input(1)},
                     {{"exclusive", node.getBool("exclusive")},
                      {"reverse", node.getBool("reverse")}});
  return node.give(node.cast(y, x.dtype()));
}

Status convertLogCumSumExp(Node &node) {
  const Tensor &x = node.input(0);
  Tensor y = node.op("CumulativeLogsumexp",
                     {node.widen(x), node.scalar(node.getInt("axis", 0))});
  return node.give(node.cast(y, x.dtype()));
}

} // namespace

void registerReduceConverters(Converters &converters) {
  converters["CumProd"] = convertCumProd;
  converters["CumSum"] =
      forwarding("Cumsum", {{"exclusive", false}, {"reverse", false}});
  converters["LogCumSumExp"] = convertLogCumSumExp;
  for (const char *name :
       {"ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum"})
    converters[name] = [name](Node &node) {
      return node.give(Reduction(node)(name, node.input(0)));
    };
  converters["ReduceL1"] = byFormula(sumOfMagnitudes, /*needsFloats=*/false);
  converters["ReduceSumSquare"] =
      byFormula(sumOfSquares, /*needsFloats=*/false);
  converters["ReduceL2"] = byFormula(length, /*needsFloats=*/true);
  converters["ReduceLogSum"] = byFormula(logSum, /*needsFloats=*/true);
  converters["ReduceLogSumExp"] = byFormula(logSumExp, /*needsFloats=*/true);
}

} // namespace opforge::npu::importer

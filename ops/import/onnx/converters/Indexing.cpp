// The operators that read, write, find or mark elements by their coordinates.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Term.h"

#include "opforge/registry/Axes.h"

namespace opforge::npu::importer {
namespace {

/// A selection by a mask of one byte for each element of a matrix.
Status convertTrilu(Node &node) {
  const Tensor &x = node.input(0);
  if (x.shape().hasRank() && x.shape().rank() < 2)
    return makeError("its input has rank {}, expected at least 2",
                     x.shape().rank());
  Tensor diagonal = node.countTo(node.sizeOf(x, -2));
  if (node.hasInput(1)) {
    // Beyond any matrix, and yet the sum cannot wrap.
    constexpr int64_t kFar = int64_t{2} << kMaxElementsLog2;
    Tensor k = node.reshape(node.input(1), node.ints(1));
    k = node.op("Minimum", {node.op("Maximum", {k, node.scalar(-kFar)}),
                            node.scalar(kFar)});
    diagonal = node.op("Add", {diagonal, k});
  }
  Tensor isKept = node.op(
      node.getBool("upper", true) ? "GreaterEqual" : "LessEqual",
      {node.countTo(node.sizeOf(x, -1)), node.unsqueeze(diagonal, {1})});
  return node.give(node.op("SelectV2", {isKept, x, node.scalar(0, x.dtype())}));
}

Status convertOneHot(Node &node) {
  Tensor indices = node.cast(node.input(0), DType::I64);
  Tensor depth =
      node.reshape(node.cast(node.input(1), DType::I64), node.ints({}));
  int64_t axis = node.getInt("axis", -1);
  if (indices.shape().hasRank())
    OPFORGE_TRY(normalizeAxis(axis, indices.shape().rank() + 1));
  if (node.opset() >= 11)
    indices = node.op("SelectV2", {node.op("Less", {indices, node.scalar(0)}),
                                   node.op("Add", {indices, depth}), indices});
  indices = node.unsqueeze(indices, {axis});
  Tensor isHot = node.op(
      "Equal", {indices, node.alongAxis(node.countTo(depth), indices, axis)});
  Tensor values = node.reshape(node.input(2), node.ints(2));
  auto valueAt = [&](int64_t at) {
    return node.op("GatherV2", {values, node.scalar(at), node.scalar(0)});
  };
  return node.give(node.op("SelectV2", {isHot, valueAt(1), valueAt(0)}));
}

/// A mean is of the element and all its updates, and rounds integers down.
Status scatterBy(Node &node, const char *name, Attributes attributes) {
  std::string reduction = node.getString("reduction", "none");
  attributes.set("reduction", reduction == "mean" ? "add" : reduction);
  if (reduction != "mean")
    return node.give(node.op(name, node.inputs(), attributes));
  DType dtype = node.input(0).dtype();
  bool isFloat = kindOf(dtype) == DTypeKind::Float;
  DType wideInteger = dtype == DType::UI64 ? dtype : DType::I64;
  DType wide = isFloat ? DType::F64 : wideInteger;
  auto onesLike = [&](size_t input) {
    return node.op("Fill",
                   {node.shapeOf(node.input(input)), node.scalar(1, wide)});
  };
  Term sums(node, node.op(name,
                          {node.cast(node.input(0), wide), node.input(1),
                           node.cast(node.input(2), wide)},
                          attributes));
  Tensor counts =
      node.op(name, {onesLike(0), node.input(1), onesLike(2)}, attributes);
  return node.give(sums.apply(isFloat ? "Div" : "FloorDiv", counts).to(dtype));
}

} // namespace

void registerIndexingConverters(Converters &converters) {
  converters["GatherElements"] =
      forwarding("GatherElements", {{"axis", 0, "dim"}});
  converters["GatherND"] = forwarding("GatherNd", {{"batch_dims", 0}});
  converters["NonZero"] = sameAs("NonZero", {{"transpose", true}});
  converters["OneHot"] = convertOneHot;
  converters["Scatter"] = converters["ScatterElements"] = [](Node &node) {
    return scatterBy(node, "ScatterElements",
                     {{"axis", node.getInt("axis", 0)}});
  };
  converters["ScatterND"] = [](Node &node) {
    return scatterBy(node, "TensorScatterUpdate", {});
  };
  converters["Trilu"] = convertTrilu;
}

} // namespace opforge::npu::importer

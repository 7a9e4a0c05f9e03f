// The operators that keep, mark or reorder some of a tensor's elements.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Term.h"

namespace opforge::npu::importer {
namespace {

Tensor asVector(Node &node, const Tensor &x) {
  Tensor count = node.op("Size", x, {{"dtype", DType::I64}});
  return node.reshape(x, node.unsqueeze(count, {0}));
}

Status convertCompress(Node &node) {
  OPFORGE_ASSIGN(Tensor condition, termOfRank(node, 1, "condition", 1));
  const Tensor &x = node.input(0);
  Tensor kept =
      node.squeeze(node.op("NonZero", condition, {{"transpose", true}}), {0});
  return node.give(node.gather(node.hasAttr("axis") ? x : asVector(node, x),
                               kept, node.getInt("axis", 0)));
}

/// All outputs follow from two lists of indices, so their sizes are one symbol.
Status convertUnique(Node &node) {
  Tensor x =
      node.hasAttr("axis") ? node.input(0) : asVector(node, node.input(0));
  int64_t axis = node.getInt("axis", 0);
  std::vector<Tensor> found =
      node.results("UniqueIndices", x,
                   {{"axis", axis}, {"sorted", node.getBool("sorted", true)}});
  OPFORGE_TRY(node.getStatus());
  const Tensor &first = found[0];
  const Tensor &inverse = found[1];
  node.setOutput(1, first);
  node.setOutput(2, inverse);
  if (node.wantsOutput(3)) {
    Tensor zeros = node.op("Fill", {node.shapeOf(first), node.scalar(0)});
    node.setOutput(3,
                   node.op("ScatterElements",
                           {zeros, inverse, node.ones(node.shapeOf(inverse))},
                           {{"reduction", "add"}}));
  }
  return node.give(node.gather(x, first, axis));
}

/// Before opset 13 it takes all axes from `axis` on as one.
Status convertHardmax(Node &node) {
  const Tensor &given = node.input(0);
  bool flattens = node.opset() < 13;
  int64_t axis = node.getInt("axis", flattens ? 1 : -1);
  Tensor x = flattens ? node.op("Flatten", given, {{"axis", axis}}) : given;
  axis = flattens ? 1 : axis;
  Term best(node,
            node.op("ArgMaxV2", {x, node.scalar(axis)}, {{"keep_dims", true}}));
  Tensor y =
      best.equals(node.alongAxis(node.countTo(node.sizeOf(x, axis)), x, axis))
          .to(x.dtype());
  return node.give(flattens ? node.reshape(y, node.shapeOf(given)) : y);
}

Status convertShrink(Node &node) {
  DType dtype = node.input(0).dtype();
  bool isFloat = kindOf(dtype) == DTypeKind::Float;
  Term x =
      Term(node, node.input(0)).to(isFloat ? accumulatorOf(dtype) : DType::F64);
  double bias = node.getFloat("bias", 0);
  double limit = node.getFloat("lambd", 0.5);
  Term above = (x > limit).select(x - bias, x.like(0));
  return node.give((x < -limit).select(x + bias, above).to(dtype));
}

Status convertEyeLike(Node &node) {
  OPFORGE_ASSIGN(Tensor x, termOfRank(node, 0, "input", 2));
  Term rows(node, node.countTo(node.sizeOf(x, 0)));
  Term columns(node, node.countTo(node.sizeOf(x, 1)));
  return node.give((columns - rows.unsqueeze({1}))
                       .equals(node.getInt("k", 0))
                       .to(node.getDType("dtype", x.dtype())));
}

/// y[b, t] = x[b, t < length[b] ? length[b] - 1 - t : t]
Status convertReverseSequence(Node &node) {
  int64_t batchAxis = node.getInt("batch_axis", 1);
  int64_t timeAxis = node.getInt("time_axis", 0);
  if (std::min(batchAxis, timeAxis) != 0 || std::max(batchAxis, timeAxis) != 1)
    return makeError("'batch_axis' is {} and 'time_axis' {}, expected 0 and 1 "
                     "in either order",
                     batchAxis, timeAxis);
  OPFORGE_ASSIGN(Term lengths, termOfRank(node, 1, "sequence_lens", 1));
  const Tensor &given = node.input(0);
  if (given.shape().hasRank() && given.shape().rank() < 2)
    return makeError("its input has rank {}, expected at least 2",
                     given.shape().rank());
  auto batchFirst = [&](const Tensor &x) {
    if (batchAxis == 0)
      return x;
    return node.op("Transpose",
                   {x, node.concat({node.ints({1, 0}), node.axesOf(x, 2)})});
  };
  Term times(node, node.countTo(node.sizeOf(given, timeAxis)));
  Term ends = lengths.unsqueeze({1});
  Tensor sources = (times < ends).select(ends - 1 - times, times);
  return node.give(batchFirst(
      node.op("GatherV2", {batchFirst(given), sources, node.scalar(1)},
              {{"batch_dims", 1}})));
}

/// Of an odd difference, the end of an axis gains or loses the larger half.
Status convertCenterCropPad(Node &node) {
  const Tensor &x = node.input(0);
  OPFORGE_ASSIGN(Term wanted, termOfRank(node, 1, "shape", 1));
  wanted = wanted.to(DType::I64);
  Tensor sizes = node.shapeOf(x);
  Tensor axes =
      node.hasAttr("axes") ? node.ints(node.getInts("axes")) : node.axesOf(x);
  Term growth =
      Term(node, node.op("ScatterElements", {sizes, axes, wanted})) - sizes;
  auto halfOfGain = [](const Term &change) {
    return change.apply("Maximum", 0).apply("FloorDiv", 2);
  };
  Term before = halfOfGain(growth) - halfOfGain(growth.apply("Neg"));
  return node.give(node.op("PadV3", {x, node.concat({before, growth - before})},
                           {{"paddings_contiguous", false}}));
}

} // namespace

void registerSelectionConverters(Converters &converters) {
  converters["CenterCropPad"] = convertCenterCropPad;
  converters["Compress"] = convertCompress;
  converters["EyeLike"] = convertEyeLike;
  converters["Hardmax"] = convertHardmax;
  converters["ReverseSequence"] = convertReverseSequence;
  converters["Shrink"] = convertShrink;
  converters["Unique"] = convertUnique;
}

} // namespace opforge::npu::importer

// The operators that move elements without changing them.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Operands.h"

#include <llvm/ADT/Sequence.h>

namespace opforge::npu::importer {
namespace {

Ints countTo(int64_t end) {
  auto numbers = llvm::seq(end);
  return {numbers.begin(), numbers.end()};
}

Status convertTranspose(Node &node) {
  if (node.hasAttr("perm"))
    return node.give(node.transpose(node.input(0), node.getInts("perm")));
  const Tensor &x = node.input(0);
  if (!x.shape().hasRank())
    return node.give(node.op(
        "Transpose", {x, node.op("Sub", {node.scalar(-1), node.axesOf(x)})}));
  Ints order = countTo(std::ssize(x.shape().dims()));
  std::ranges::reverse(order);
  return node.give(node.transpose(x, order));
}

/// The lists are attributes before opset 10.
Status convertSlice(Node &node) {
  bool hasInputs = node.opset() >= 10;
  Tensor starts = hasInputs ? node.input(1) : node.ints(node.getInts("starts"));
  Tensor ends = hasInputs ? node.input(2) : node.ints(node.getInts("ends"));
  Dim count = starts.shape().numElements();
  bool isShort = count.isConstant() && count.value() <= int64_t{kMaxRank};
  auto length = [&] {
    return node.op("Size", starts, {{"dtype", DType::I64}});
  };

  Tensor axes;
  if (node.hasInput(3))
    axes = node.input(3);
  else if (isShort)
    axes = node.ints(node.getInts("axes", countTo(count.value())));
  else
    axes = node.countTo(length());
  Tensor steps;
  if (node.hasInput(4))
    steps = node.input(4);
  else
    steps = isShort ? node.ints(Ints(count.value(), 1)) : node.ones(length());
  return node.give(
      node.op("StridedSliceV3", {node.input(0), starts, ends, axes, steps}));
}

/// For more parts than SplitV can follow the sizes of.
Status splitIntoSlices(Node &node, const Tensor &sizes, int64_t axis) {
  std::optional<Ints> known = sizes.constants();
  if (!known)
    return node.unsupported("{} parts of sizes that are not constant are not "
                            "supported, only up to {}",
                            node.numOutputs(), kMaxTrackedValues);
  Dim total = 0;
  for (int64_t size : *known)
    total = size < 0 ? Dim::invalid() : total + size;
  if (known->size() != node.numOutputs() || !total.isConstant())
    return makeError(
        "'split' has {} sizes that add up to {}, expected {}, none negative",
        known->size(), total, node.numOutputs());
  // Splitting in one checks that the sizes cover the axis.
  Tensor x = node.op(
      "SplitV", {node.input(0), node.ints(total.value()), node.scalar(axis)},
      {{"num_split", 1}});
  int64_t start = 0;
  for (auto [index, size] : llvm::enumerate(*known)) {
    node.setOutput(index, node.slice(x, start, start + size, axis));
    start += size;
  }
  return {};
}

Status convertSplit(Node &node) {
  const Tensor &x = node.input(0);
  int64_t axis = node.getInt("axis", 0);
  auto parts = static_cast<int64_t>(node.numOutputs());
  Attributes attributes{{"num_split", parts}};
  bool mayBeUneven = node.hasAttr("num_outputs");
  if (int64_t stated = node.getInt("num_outputs", parts);
      stated != parts || parts == 0)
    return makeError(
        "'num_outputs' is {}, expected {} (its outputs), and at least 1",
        stated, parts);

  Tensor sizes;
  if (node.hasInput(1) || node.hasAttr("split")) {
    sizes = node.hasInput(1) ? node.input(1) : node.ints(node.getInts("split"));
  } else if (mayBeUneven) {
    // The last part takes what is left.
    Tensor whole = node.sizeOf(x, axis);
    Tensor each =
        node.op("FloorDiv", {node.op("Add", {whole, node.scalar(parts - 1)}),
                             node.scalar(parts)});
    Tensor last =
        node.op("Sub", {whole, node.op("Mul", {each, node.scalar(parts - 1)})});
    if (parts > kMaxTrackedValues && each.constants() && last.constants()) {
      Ints all(parts, each.constants()->front());
      all.back() = last.constants()->front();
      return splitIntoSlices(node, node.ints(all), axis);
    }
    // A last size of -1 would stand for the rest.
    sizes = node.concat({node.op("Fill", {node.ints(parts - 1), each}),
                         node.op("Maximum", {last, node.scalar(0)})});
  } else {
    return node.give(node.results("Split", {node.scalar(axis), x}, attributes));
  }
  if (parts > kMaxTrackedValues)
    return splitIntoSlices(node, sizes, axis);
  return node.give(
      node.results("SplitV", {x, sizes, node.scalar(axis)}, attributes));
}

/// The pads of every axis, from those of the axes listed.
Tensor spreadPads(Node &node, const Tensor &pads, const Tensor &axes) {
  Tensor all = node.axesOf(node.input(0));
  Tensor listed = node.gather(all, axes);
  Tensor sides =
      node.reshape(pads, node.concat({node.ints(2), node.shapeOf(axes)}));
  std::optional<Ints> known = listed.constants();
  if (!known || !node.input(0).shape().hasRank()) {
    Tensor isAt = node.cast(
        node.op("Equal", {node.unsqueeze(listed, {1}), all}), pads.dtype());
    return node.op(
        "ReduceSum",
        {node.op("Mul", {node.unsqueeze(sides, {2}), isAt}), node.ints(1)});
  }
  // An axis that is not listed takes a column of zeros.
  Ints columns(node.input(0).shape().rank(), std::ssize(*known));
  for (auto [column, axis] : llvm::enumerate(*known))
    columns[axis] = column;
  return node.gather(node.op("Pad", {sides, node.ints({0, 0, 0, 1})}),
                     node.ints(columns), 1);
}

/// Whether PadV3 means the same by these pads without being told to repeat.
bool padsWithinSize(const Tensor &x, const Tensor &pads) {
  std::optional<Ints> known = pads.constants();
  if (!known || !x.shape().hasRank() || known->size() != 2 * x.shape().rank())
    return false;
  return llvm::all_of(llvm::enumerate(*known), [&](auto entry) {
    return entry.value() == 0 ||
           (entry.value() > 0 &&
            (x.shape()[entry.index() % x.shape().rank()] > entry.value())
                .isProven());
  });
}

/// The pads and the fill are attributes before opset 11.
Status convertPad(Node &node) {
  std::string mode = node.getString("mode", "constant");
  if (!llvm::is_contained({"constant", "reflect", "edge", "wrap"}, mode))
    return makeError(
        R"('mode' is {:?}, expected "constant", "reflect", "edge" or "wrap")",
        mode);
  const Tensor &x = node.input(0);
  llvm::SmallVector<Tensor, 3> inputs{
      x, node.opset() < 11 ? node.ints(node.getInts("pads")) : node.input(1)};
  if (node.hasInput(3))
    inputs[1] = spreadPads(node, inputs[1], node.input(3));
  if (node.hasAttr("value"))
    inputs.push_back(
        node.cast(node.scalar(node.getFloat("value"), DType::F32), x.dtype()));
  else if (node.hasInput(2))
    inputs.push_back(node.input(2));
  if (x.shape().hasRank() && x.shape().rank() == 0 &&
      inputs[1].shape().numElements().is(0))
    return node.give(x);
  Attributes attributes{{"mode", mode == "wrap" ? "circular" : mode},
                        {"paddings_contiguous", false}};
  if (mode != "constant" && !padsWithinSize(x, inputs[1]))
    attributes.set("crop_then_repeat", true);
  return node.give(node.op("PadV3", inputs, attributes));
}

Status convertBlocks(Node &node) {
  Attributes attributes{{"block_size", node.getInt("blocksize")},
                        {"data_format", "NCHW"}};
  if (node.type() == "DepthToSpace")
    attributes.set("mode", node.getString("mode", "DCR"));
  Tensor y = node.op(node.type(), node.inputs(), attributes);
  std::string mode = node.getString("mode", "DCR");
  if (node.type() == "DepthToSpace" || mode == "DCR")
    return node.give(y);
  if (mode != "CRD")
    return makeError(R"('mode' is {:?}, expected "DCR" or "CRD")", mode);
  // Each channel's block stays together.
  Tensor sizes = node.concat({node.ints(-1), node.sizeOf(node.input(0), 1)});
  y = node.transpose(replaceAxes(node, y, 1, 1, sizes), {0, 2, 1, 3, 4});
  return node.give(replaceAxes(node, y, 1, 2, node.ints(-1)));
}

} // namespace

void registerMoveConverters(Converters &converters) {
  converters["Concat"] = [](Node &node) {
    return node.give(node.concat(node.inputs(), node.getInt("axis")));
  };
  converters["DepthToSpace"] = convertBlocks;
  converters["Expand"] = sameAs("Expand");
  converters["Gather"] = [](Node &node) {
    return node.give(
        node.gather(node.input(0), node.input(1), node.getInt("axis", 0)));
  };
  converters["Pad"] = convertPad;
  converters["Slice"] = convertSlice;
  converters["SpaceToDepth"] = convertBlocks;
  converters["Split"] = convertSplit;
  converters["Tile"] = sameAs("Tile");
  converters["Transpose"] = convertTranspose;
}

} // namespace opforge::npu::importer

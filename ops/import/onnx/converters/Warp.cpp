// The operators that read or write an image at computed positions.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Term.h"

namespace opforge::npu::importer {
namespace {

/// The modes had other names before opset 20.
Status convertGridSample(Node &node) {
  std::string mode = node.getString("mode", "linear");
  if (mode == "bilinear" || mode == "bicubic")
    mode.erase(0, 2);
  return node.give(
      node.op("GridSample", node.inputs(),
              {{"mode", mode},
               {"padding_mode", node.getString("padding_mode", "zeros")},
               {"align_corners", node.getBool("align_corners")}}));
}

/// grid[n, ..., y, x] = theta[n] (x, y, ..., 1), with each axis from -1 to 1.
Status convertAffineGrid(Node &node) {
  OPFORGE_ASSIGN(Term theta, termOfRank(node, 0, "theta", 3));
  OPFORGE_ASSIGN(Term size, termOfRank(node, 1, "size", 1));
  Dim known =
      size.shape()[0].isConstant() ? size.shape()[0] - 2 : theta.shape()[1];
  if (!known.isConstant())
    return node.unsupported("the number of spatial axes is unknown");
  int64_t axes = known.value();
  Shape wanted{Dim::unknown(), axes, axes + 1};
  if ((axes != 2 && axes != 3) || !meet(theta.shape(), wanted))
    return makeError("'theta' has shape {} and 'size' {}, expected [N, 2, 3] "
                     "and [4], or [N, 3, 4] and [5]",
                     theta.shape(), size.shape());
  bool alignsCorners = node.getBool("align_corners");
  Tensor batch = node.slice(node.reshape(size, node.ints(axes + 2)), 0, 1);
  Ints spread(axes, 1);
  spread.insert(spread.end(), {axes, axes + 1});
  Tensor matrices =
      node.reshape(node.widen(theta), node.concat({batch, node.ints(spread)}));
  auto column = [&](int64_t index) {
    return Term(node, node.gather(matrices, node.scalar(index), -1));
  };

  Term grid = column(axes);
  for (int64_t inner = 0; inner < axes; ++inner) {
    Term count(node, node.gather(size, node.scalar(axes + 1 - inner)));
    Term steps = alignsCorners ? (count - 1).apply("Maximum", 1) : count;
    Term doubled = Term(node, node.countTo(count)) * 2 + 1 - count;
    Term coordinates = doubled.to(grid.dtype()) / steps.to(grid.dtype());
    grid = grid + column(inner) * node.alongAxis(coordinates, grid, -2 - inner);
  }
  return node.give(grid.to(theta.dtype()));
}

/// Strides, dilations and pads, on any number of axes.
Result<Attributes> readExplicitWindows(Node &node) {
  Attributes attributes;
  for (const char *name : {"strides", "dilations"})
    if (node.hasAttr(name))
      attributes.set(name, node.getInts(name));
  if (!node.hasAttr("pads"))
    return attributes;
  // ONNX lists every start, and then every end.
  Ints pads = node.getInts("pads");
  if (pads.size() % 2 != 0)
    return makeError("'pads' is {}, expected two entries for each axis", pads);
  Ints pairs;
  for (size_t axis = 0; axis < pads.size() / 2; ++axis)
    pairs.insert(pairs.end(), {pads[axis], pads[pads.size() / 2 + axis]});
  attributes.set("pads", std::move(pairs));
  return attributes;
}

Status convertCol2Im(Node &node) {
  OPFORGE_ASSIGN(Attributes attributes, readExplicitWindows(node));
  return node.give(node.op("Col2im", node.inputs(), attributes));
}

Status convertDeformConv(Node &node) {
  OPFORGE_ASSIGN(Attributes attributes, readExplicitWindows(node));
  attributes.set("groups", node.getInt("group", 1));
  attributes.set("offset_groups", node.getInt("offset_group", 1));
  Tensor filter = node.input(1);
  if (node.hasAttr("kernel_shape")) {
    Ints taps = node.getInts("kernel_shape");
    Shape claimed = Shape::ofRank(2);
    for (int64_t size : taps)
      claimed.append(size);
    std::optional<Shape> both = meet(filter.shape(), claimed);
    if (!both || llvm::any_of(taps, [](int64_t size) { return size < 1; }))
      return makeError(
          "'kernel_shape' is {}, expected the spatial sizes of the filter {}",
          taps, filter.shape());
    filter = node.withShape(filter, *both);
  }
  llvm::SmallVector<Tensor, 4> inputs{
      node.widen(node.input(0)), node.widen(filter), node.widen(node.input(2))};
  if (node.hasInput(4))
    inputs.push_back(node.widen(node.input(4)));
  Term y(node, node.op("DeformableConv", inputs, attributes));
  if (node.hasInput(3)) {
    Tensor bias = node.reshape(node.widen(node.input(3)), node.sizeOf(y, 1));
    y = y + node.alongAxis(bias, y, 1);
  }
  return node.give(y.to(node.input(0).dtype()));
}

/// The indices count through `output_shape`, or else through the smallest input
/// that the pool may have had.
Status convertMaxUnpool(Node &node) {
  Ints taps = node.getInts("kernel_shape");
  size_t axes = taps.size();
  Ints strides = node.getInts("strides", Ints(axes, 1));
  Ints pads = node.getInts("pads", Ints(2 * axes, 0));
  auto isBelow = [](const Ints &list, int64_t least) {
    return llvm::any_of(list, [&](int64_t entry) { return entry < least; });
  };
  if (strides.size() != axes || pads.size() != 2 * axes || isBelow(taps, 1) ||
      isBelow(strides, 1) || isBelow(pads, 0))
    return makeError("'kernel_shape' is {}, 'strides' {} and 'pads' {}, "
                     "expected for each axis a positive size and stride, and "
                     "two pads that are not negative",
                     taps, strides, pads);
  OPFORGE_ASSIGN(Tensor x, termOfRank(node, 0, "X", axes + 2));
  auto everyAxis = [&](llvm::ArrayRef<int64_t> spatial, int64_t neutral) {
    Ints all(2, neutral);
    llvm::append_range(all, spatial);
    return node.ints(all);
  };
  Term sizes = (Term(node, node.shapeOf(x)) - 1) * everyAxis(strides, 1) +
               everyAxis(taps, 1) -
               everyAxis(llvm::ArrayRef(pads).take_front(axes), 0) -
               everyAxis(llvm::ArrayRef(pads).take_back(axes), 0);
  if (node.hasInput(2))
    sizes = Term(node, node.reshape(node.input(2), node.shapeOf(sizes)));

  auto countOf = [&](const Tensor &shape) {
    return node.op("ReduceProd", {shape, node.ints(0)}, {{"keep_dims", true}});
  };
  Tensor count = countOf(node.shapeOf(x));
  Tensor zeros = node.op("Fill", {countOf(sizes), node.scalar(0, x.dtype())});
  Tensor y =
      node.op("ScatterElements", {zeros, node.reshape(node.input(1), count),
                                  node.reshape(x, count)});
  return node.give(node.reshape(y, sizes));
}

} // namespace

void registerWarpConverters(Converters &converters) {
  converters["AffineGrid"] = convertAffineGrid;
  converters["Col2Im"] = convertCol2Im;
  converters["DeformConv"] = convertDeformConv;
  converters["GridSample"] = convertGridSample;
  converters["MaxUnpool"] = convertMaxUnpool;
}

} // namespace opforge::npu::importer

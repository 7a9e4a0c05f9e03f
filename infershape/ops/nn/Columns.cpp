// The operators that list each tap of each window as a matrix: Col2Im, and the
// deformable convolution.

#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/common/Sampler.h"
#include "opforge/infershape/common/SlidingWindow.h"
#include "opforge/infershape/ops/Families.h"

namespace opforge {
namespace {

/// Windows on an image with explicit padding.
struct Columns {
  SlidingWindow window;
  Shape image;
  Shape taps;
  /// How many there are on each axis.
  Shape windows;

  static Result<Columns> read(const OpContext &op, Shape image, Shape taps) {
    OPFORGE_ASSIGN(SlidingWindow window, SlidingWindow::read(op, image.rank()));
    if (const std::string &mode = op.getString("auto_pad"); mode != "NOTSET")
      return makeError("'auto_pad' is {}, expected NOTSET", mode);
    Columns columns{std::move(window), std::move(image), std::move(taps)};
    for (size_t axis = 0; axis < columns.image.rank(); ++axis)
      columns.windows.append(
          floorDiv(columns.padded(axis) -
                       columns.window.span(axis, columns.taps[axis]),
                   columns.window.stride(axis)) +
          1);
    return columns;
  }

  Dim low(size_t axis) const { return window.padding(axis, 0, 0, 0).first; }
  Dim padded(size_t axis) const {
    return low(axis) + image[axis] + window.padding(axis, 0, 0, 0).second;
  }

  Status check(const InferContext &ctx) const {
    for (size_t axis = 0; axis < image.rank(); ++axis) {
      Dim span = window.span(axis, taps[axis]);
      OPFORGE_TRY(ctx.require(taps[axis] >= 1,
                              "a window has the sizes {}, expected at least 1",
                              taps));
      OPFORGE_TRY(ctx.require(padded(axis) >= span,
                              "spatial axis {} has size {} once it is padded, "
                              "expected room for a window that spans {}",
                              axis, padded(axis), span));
    }
    return {};
  }

  /// An i64 [taps, windows]: where each lies on one axis of the padded image.
  TensorRef positions(Composer &op, size_t axis) const {
    auto along = [&](const Shape &grid, int64_t step) {
      TensorRef flat = op.apply(
          "Range", {op.list({0}), op.list({grid.numElements()}), op.list({1})});
      TensorRef outer = flat / op.list({countFrom(grid, axis + 1)});
      return op.apply("Mod", {outer, op.list({grid[axis]})}) * step;
    };
    return op.apply("Unsqueeze", {along(taps, window.dilation(axis))},
                    {{"axes", Ints{1}}}) +
           along(windows, window.stride(axis));
  }
};

std::vector<Dim> withBatchAndChannels(Dim batch, Dim channels,
                                      const Shape &image) {
  std::vector<Dim> dims{batch, channels};
  dims.insert(dims.end(), image.dims().begin(), image.dims().end());
  return dims;
}

constexpr size_t kImageShape = 1;
constexpr size_t kBlockShape = 2;

/// Nothing while the number of spatial axes is unknown.
Result<std::optional<Columns>> readFoldedColumns(const OpContext &op) {
  std::optional<std::vector<Dim>> image = op.values(kImageShape);
  std::optional<std::vector<Dim>> block = op.values(kBlockShape);
  if (!image && !block)
    return std::optional<Columns>();
  Shape unknown = Shape::ofRank(image ? image->size() : block->size());
  Shape sizes = image ? Shape(*image) : unknown;
  Shape taps = block ? Shape(*block) : unknown;
  if (sizes.rank() != taps.rank() || sizes.rank() == 0)
    return makeError("'image_shape' is {} and 'block_shape' {}, expected as "
                     "many entries in both, and at least one",
                     sizes, taps);
  OPFORGE_ASSIGN(Columns columns, Columns::read(op, sizes, taps));
  return std::optional(std::move(columns));
}

Result<Shape> col2ImShape(const InferContext &ctx) {
  OPFORGE_ASSIGN(Shape x, shapeOfRank(ctx, kX, 3));
  OPFORGE_TRY(shapeOfRank(ctx, kImageShape, 1));
  OPFORGE_TRY(shapeOfRank(ctx, kBlockShape, 1));
  OPFORGE_ASSIGN(std::optional<Columns> columns, readFoldedColumns(ctx));
  if (!columns)
    return Shape::unranked();
  OPFORGE_TRY(columns->check(ctx));
  Dim taps = columns->taps.numElements();
  OPFORGE_TRY(ctx.require({{kX, 1}}, mod(x[1], taps) == 0,
                          "axis 1 of 'x' has size {}, expected a multiple of "
                          "{} (the elements of a block)",
                          x[1], taps));
  OPFORGE_TRY(ctx.require({{kX, 2}}, x[2] == columns->windows.numElements(),
                          "axis 2 of 'x' has size {}, expected {} (the blocks "
                          "that fit the image)",
                          x[2], columns->windows.numElements()));
  return Shape(
      withBatchAndChannels(x[0], floorDiv(x[1], taps), columns->image));
}

/// Adds each tap of each block to its pixel of the padded image, for all planes
/// at once, and then crops.
Status decomposeCol2Im(Composer &op) {
  OPFORGE_ASSIGN(std::optional<Columns> columns, readFoldedColumns(op));
  const Shape &x = op.shape(kX);
  if (!columns || !x.hasRank())
    return makeError("has an input or a result of unknown rank, expected "
                     "known ones");
  Shape padded;
  std::vector<Dim> starts{0, 0};
  TensorRef pixels = op.list({0});
  for (size_t axis = 0; axis < columns->image.rank(); ++axis) {
    padded.append(columns->padded(axis));
    starts.push_back(columns->low(axis));
    pixels = pixels * op.list({padded[axis]}) + columns->positions(op, axis);
  }
  Dim taps = columns->taps.numElements();
  Dim channels = floorDiv(x[1], taps);
  Dim planes = x[0] * channels;
  auto transpose = [&](TensorRef matrix) {
    return op.apply("Transpose", {matrix, op.list({1, 0})});
  };
  TensorRef terms =
      transpose(reshapeTo(op, op.widen(op.operand(kX)), {planes, taps * x[2]}));
  TensorRef zeros = op.apply(
      "Fill", {op.list({padded.numElements(), planes}), terms.like(0)});
  TensorRef sums =
      op.apply("TensorScatterUpdate",
               {zeros, reshapeTo(op, pixels, {taps * x[2], 1}), terms},
               {{"reduction", std::string("add")}});
  TensorRef y = op.apply(
      "Slice", {reshapeTo(op, transpose(sums),
                          withBatchAndChannels(x[0], channels, padded)),
                op.list(starts),
                op.list(withBatchAndChannels(x[0], channels, columns->image))});
  op.addOutput(op.cast(y, op.dtype(kX)));
  return {};
}

constexpr size_t kDeformedFilter = 1;
constexpr size_t kTapOffsets = 2;
constexpr size_t kTapMask = 3;

Shape spatialPartOf(const Shape &shape) {
  return std::vector(shape.dims().begin() + kFirstSpatialAxis,
                     shape.dims().end());
}

Status checkDeformedGroups(const InferContext &ctx, const Shape &x,
                           const Shape &filter) {
  for (const char *name : {"groups", "offset_groups"}) {
    int64_t groups = ctx.getInt(name);
    if (groups < 1)
      return makeError("'{}' is {}, expected at least 1", name, groups);
    OPFORGE_TRY(ctx.require({{kX, 1}}, mod(x[1], groups) == 0,
                            "'x' has {} channels, expected a multiple of {} "
                            "('{}')",
                            x[1], groups, name));
  }
  int64_t groups = ctx.getInt("groups");
  OPFORGE_TRY(ctx.require({{kX, 1}, {kDeformedFilter, 1}},
                          x[1] == filter[1] * groups,
                          "'x' has {} channels, expected {} (those of 'filter' "
                          "in each group)",
                          x[1], filter[1] * groups));
  return ctx.require({{kDeformedFilter, 0}}, mod(filter[0], groups) == 0,
                     "axis 0 of 'filter' has size {}, expected a multiple of "
                     "{} ('groups')",
                     filter[0], groups);
}

/// Requires an input to be `y` with other channels, and learns from it.
Status matchPerTapInput(const InferContext &ctx, size_t input, Dim channels,
                        Shape &y) {
  OPFORGE_ASSIGN(Shape found, shapeOfRank(ctx, input, y.rank()));
  Shape wanted = y;
  wanted[1] = channels;
  for (size_t axis = 0; axis < y.rank(); ++axis) {
    OPFORGE_TRY(ctx.require({{input, axis}}, found[axis] == wanted[axis],
                            "'{}' has shape {}, expected {}",
                            ctx.inputName(input), found, wanted));
    if (axis != 1 && (y[axis].isUnknown() || found[axis].isConstant()))
      y[axis] = found[axis];
  }
  return {};
}

Result<Shape> deformableConvShape(const InferContext &ctx) {
  for (size_t input = 1; ctx.hasInput(input); ++input)
    OPFORGE_TRY(requireSameType(ctx, input));
  std::span<const TensorDesc> inputs = ctx.getInputs();
  auto ranked =
      std::ranges::find_if(inputs, &Shape::hasRank, &TensorDesc::shape);
  if (ranked == inputs.end())
    return Shape::unranked();
  size_t rank = std::max<size_t>(ranked->shape.rank(), 3);
  OPFORGE_ASSIGN(Shape x, shapeOfRank(ctx, kX, rank));
  OPFORGE_ASSIGN(Shape filter, shapeOfRank(ctx, kDeformedFilter, rank));
  OPFORGE_TRY(checkDeformedGroups(ctx, x, filter));
  OPFORGE_ASSIGN(Columns columns,
                 Columns::read(ctx, spatialPartOf(x), spatialPartOf(filter)));
  OPFORGE_TRY(columns.check(ctx));

  Shape y = withBatchAndChannels(x[0], filter[0], columns.windows);
  Dim taps = columns.taps.numElements() * ctx.getInt("offset_groups");
  OPFORGE_TRY(matchPerTapInput(ctx, kTapOffsets,
                               taps * std::ssize(columns.taps.dims()), y));
  if (ctx.hasInput(kTapMask))
    OPFORGE_TRY(matchPerTapInput(ctx, kTapMask, taps, y));
  return y;
}

/// The matrix product of [groups, m, k] and [batch, groups, k, n].
TensorRef multiplyGroups(Composer &op, TensorRef a, TensorRef b) {
  if (a.dtype() != DType::F64)
    return op.apply("BatchMatMul", {a, b});
  return op.reduce("ReduceSum",
                   op.apply("Unsqueeze", {a}, {{"axes", Ints{3}}}) *
                       op.apply("Unsqueeze", {b}, {{"axes", Ints{2}}}),
                   {3});
}

/// Samples the image at each displaced tap, and multiplies by the filter.
Status decomposeDeformableConv(Composer &op) {
  const Shape &x = op.shape(kX);
  const Shape &filter = op.shape(kDeformedFilter);
  if (!x.hasRank() || !filter.hasRank())
    return makeError("has an input of unknown rank, expected known ones");
  OPFORGE_ASSIGN(Columns columns,
                 Columns::read(op, spatialPartOf(x), spatialPartOf(filter)));
  int64_t groups = op.getInt("groups");
  int64_t offsetGroups = op.getInt("offset_groups");
  int64_t axes = std::ssize(columns.taps.dims());
  Dim images = x[0] * offsetGroups;
  Dim taps = columns.taps.numElements();
  Dim windows = columns.windows.numElements();
  auto wideAs = [&](size_t input, std::vector<Dim> dims) {
    return reshapeTo(op, op.widen(op.operand(input)), std::move(dims));
  };

  std::vector<TensorRef> positions = op.applyAll(
      "Unpack", {wideAs(kTapOffsets, {images, taps, axes, windows})},
      {{"axis", Scalar(2)}, {"num", Scalar(axes)}});
  for (size_t axis = 0; axis < positions.size(); ++axis) {
    TensorRef plain =
        columns.positions(op, axis) - op.list({columns.low(axis)});
    positions[axis] =
        reshapeTo(op, op.cast(plain, positions[axis].dtype()) + positions[axis],
                  {images, taps * windows});
  }
  positions.resize(axes, positions.front());
  TensorRef samples =
      Sampler().sample(op,
                       wideAs(kX, {images, floorDiv(x[1], offsetGroups),
                                   columns.image.numElements()}),
                       columns.image.dims(), positions);
  if (op.hasInput(kTapMask))
    samples = samples * wideAs(kTapMask, {images, 1, taps * windows});

  Dim depth = filter[1] * taps;
  TensorRef y = multiplyGroups(
      op, wideAs(kDeformedFilter, {groups, floorDiv(filter[0], groups), depth}),
      reshapeTo(op, samples, {x[0], groups, depth, windows}));
  op.addOutput(
      reshapeTo(op, op.cast(y, op.dtype(kX)),
                withBatchAndChannels(x[0], filter[0], columns.windows)));
  return {};
}

} // namespace

void registerColumnsShapes(Registry &registry) {
  SlidingWindow::declare(registry.define("Col2im"))
      .summary("Adds up blocks into an image")
      .description("`x` is [batch, channels * the elements of a block, "
                   "blocks], and `y` is [batch, channels, image_shape...]. The "
                   "blocks lie where a convolution's windows would. `auto_pad` "
                   "must be NOTSET.")
      .input("x", DTypeSet::arithmetic() - DTypeSet{DType::ComplexF32})
      .valueInput("image_shape")
      .valueInput("block_shape")
      .output("y")
      .inferShape(inferSameType<col2ImShape>)
      .decompose(decomposeCol2Im);
  SlidingWindow::declare(registry.define("DeformableConv"))
      .summary("A convolution whose taps are displaced")
      .description(
          "The channels of `offsets` hold, for each of `offset_groups` and "
          "each tap, a displacement along each spatial axis. Those of `mask` "
          "hold a factor. The image is interpolated linearly, and is 0 "
          "outside. `auto_pad` must be NOTSET.")
      .input("x", DTypeSet::floats())
      .input("filter", DTypeSet::floats())
      .input("offsets", DTypeSet::floats())
      .optionalInput("mask", DTypeSet::floats())
      .output("y")
      .optionalAttr("groups", AttrKind::Int, Scalar(1))
      .optionalAttr("offset_groups", AttrKind::Int, Scalar(1))
      .inferShape(inferSameType<deformableConvShape>)
      .decompose(decomposeDeformableConv);
}

} // namespace opforge

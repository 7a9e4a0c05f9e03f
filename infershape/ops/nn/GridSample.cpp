// GridSample, as a decomposition into gathers and arithmetic.

#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/common/Sampler.h"
#include "opforge/infershape/common/SlidingWindow.h"
#include "opforge/infershape/ops/Families.h"

namespace opforge {
namespace {

constexpr size_t kGrid = 1;

/// `grid` is [batch, sizes..., one coordinate for each of them].
Result<Shape> gridSampleShape(const InferContext &ctx) {
  const Shape &ranked = ctx.shape(ctx.shape(kX).hasRank() ? kX : kGrid);
  if (!ranked.hasRank())
    return ranked;
  size_t rank = std::max<size_t>(ranked.rank(), 3);
  OPFORGE_ASSIGN(Shape y, shapeOfRank(ctx, kX, rank));
  OPFORGE_ASSIGN(Shape grid, shapeOfRank(ctx, kGrid, rank));
  OPFORGE_ASSIGN(y[0], matchDims(ctx, {kX, 0}, {kGrid, 0}));
  OPFORGE_TRY(ctx.require(grid[rank - 1] == static_cast<int64_t>(rank - 2),
                          "the last axis of 'grid' has size {}, expected {} "
                          "(the spatial axes of 'x')",
                          grid[rank - 1], rank - 2));
  for (size_t axis = kFirstSpatialAxis; axis < rank; ++axis)
    y[axis] = grid[axis - 1];
  return y;
}

Sampler readSampler(const OpContext &op) {
  Sampler sampler;
  if (const std::string &mode = op.getString("mode"); mode != "linear")
    sampler.filter =
        mode == "cubic" ? Sampler::Filter::Cubic : Sampler::Filter::Nearest;
  if (op.getString("padding_mode") == "border")
    sampler.outside = Sampler::Outside::Border;
  if (op.getString("padding_mode") == "reflection")
    sampler.outside = op.getBool("align_corners")
                          ? Sampler::Outside::CentreMirror
                          : Sampler::Outside::EdgeMirror;
  return sampler;
}

Status decomposeGridSample(Composer &op) {
  const Shape &x = op.shape(kX);
  const Shape &grid = op.shape(kGrid);
  if (!x.hasRank() || !grid.hasRank())
    return makeError("has an input of unknown rank, expected known ones");
  std::vector sizes(x.dims().begin() + kFirstSpatialAxis, x.dims().end());
  Shape points(std::vector(grid.dims().begin() + 1, grid.dims().end() - 1));
  Sampler sampler = readSampler(op);

  bool isNearest = sampler.filter == Sampler::Filter::Nearest;
  bool needsF64 = op.dtype(kGrid) == DType::F64 ||
                  (!isNearest && op.dtype(kX) != DType::F32 &&
                   storageBits(op.dtype(kX)) >= 32);
  DType real = needsF64 ? DType::F64 : DType::F32;
  TensorRef coordinates =
      reshapeTo(op, op.cast(op.operand(kGrid), real),
                {x[0], points.numElements(), std::ssize(sizes)});
  // They are listed innermost first, and run from -1 to 1.
  std::vector<TensorRef> positions =
      op.applyAll("Unpack", {coordinates},
                  {{"axis", Scalar(2)}, {"num", Scalar(std::ssize(sizes))}});
  positions.resize(sizes.size(), positions.front());
  std::ranges::reverse(positions);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    TensorRef size = op.cast(op.list({sizes[axis]}), real);
    TensorRef shifted = positions[axis] + 1;
    positions[axis] = op.getBool("align_corners") ? shifted * 0.5 * (size - 1)
                                                  : (shifted * size - 1) * 0.5;
  }

  TensorRef images =
      reshapeTo(op, op.cast(op.operand(kX), isNearest ? op.dtype(kX) : real),
                {x[0], x[1], countFrom(x, kFirstSpatialAxis)});
  std::vector<Dim> y{x[0], x[1]};
  y.insert(y.end(), points.dims().begin(), points.dims().end());
  op.addOutput(reshapeTo(
      op, op.cast(sampler.sample(op, images, sizes, positions), op.dtype(kX)),
      y));
  return {};
}

} // namespace

void registerGridSampleShapes(Registry &registry) {
  registry.define("GridSample")
      .summary("Samples a tensor at given coordinates")
      .description(
          "`x` is [batch, channels, sizes...], and `grid` is [batch, "
          "points..., coordinates], innermost coordinate first. -1 and 1 are "
          "the edges of the image, or with `align_corners` the centres of its "
          "outermost pixels. A coordinate that is NaN gives 0.")
      .input("x", DTypeSet::arithmetic() - DTypeSet{DType::ComplexF32})
      .input("grid", DTypeSet::floats())
      .output("y")
      .optionalAttr("mode", AttrKind::String, std::string("linear"))
      .oneOf({"linear", "nearest", "cubic"})
      .optionalAttr("padding_mode", AttrKind::String, std::string("zeros"))
      .oneOf({"zeros", "border", "reflection"})
      .optionalAttr("align_corners", AttrKind::Bool, false)
      .inferShape(inferSameType<gridSampleShape>)
      .decompose(decomposeGridSample);
}

} // namespace opforge

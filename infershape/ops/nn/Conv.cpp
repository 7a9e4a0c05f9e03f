// Convolutions, and their transposes.

#include "opforge/infershape/common/BlockedRules.h"
#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/common/SlidingWindow.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/infershape/ops/nn/MatMul.h"

namespace opforge {
namespace {

constexpr size_t kFilter = 1;

enum class Direction : uint8_t { Forward, Transposed };

Result<Dim> countChannels(const InferContext &ctx, const Shape &x,
                          const Shape &filter, Direction direction) {
  int64_t groups = ctx.getInt("groups");
  if (groups < 1)
    return makeError("'groups' is {}, expected at least 1", groups);
  OPFORGE_TRY(ctx.require(
      mod(filter[0], groups) == 0,
      "axis 0 of 'filter' has size {}, expected a multiple of {} ('groups')",
      filter[0], groups));
  if (direction == Direction::Transposed) {
    OPFORGE_TRY(
        ctx.require({{kX, 1}, {kFilter, 0}}, x[1] == filter[0],
                    "'x' has {} channels, expected {} (axis 0 of 'filter')",
                    x[1], filter[0]));
    return filter[1] * groups;
  }
  OPFORGE_TRY(ctx.require(
      {{kX, 1}, {kFilter, 1}}, x[1] == filter[1] * groups,
      "'x' has {} channels, expected {} (axis 1 of 'filter' times 'groups')",
      x[1], filter[1] * groups));
  return filter[0];
}

Result<Shape> convolvedShape(const InferContext &ctx, size_t axes,
                             Direction direction) {
  OPFORGE_ASSIGN(SlidingWindow window, SlidingWindow::read(ctx, axes));
  OPFORGE_ASSIGN(Shape x, shapeOfRank(ctx, kX, kFirstSpatialAxis + axes));
  OPFORGE_ASSIGN(Shape filter, shapeOfRank(ctx, kFilter, x.rank()));
  OPFORGE_ASSIGN(Dim channels, countChannels(ctx, x, filter, direction));
  Shape y{x[0], channels};
  for (size_t axis = 0; axis < axes; ++axis) {
    Dim size = x[kFirstSpatialAxis + axis];
    Dim taps = filter[kFirstSpatialAxis + axis];
    OPFORGE_TRY(ctx.require(
        taps >= 1, "axis {} of 'filter' has size {}, expected at least 1",
        kFirstSpatialAxis + axis, taps));
    OPFORGE_ASSIGN(size, direction == Direction::Forward
                             ? window.countWindows(ctx, axis, size, taps)
                             : window.countPositions(ctx, axis, size, taps));
    y.append(size);
  }
  return y;
}

/// The result is blocked as `x` is, or else with the filter's C0.
Status formatConv(FormatContext &ctx, Format origin, Format image) {
  OPFORGE_TRY(requireOrigin(ctx, kX, origin));
  OPFORGE_TRY(requireOrigin(ctx, kFilter, origin));
  int64_t c0 =
      ctx.input(ctx.input(kX).blocking ? kX : kFilter).blocking->layout.c0;
  ctx.needZeroLanes();
  return ctx.blockOutputs({origin, image, c0}, Lanes::Zero);
}

void declareOperands(OpDef &def, size_t axes, Direction direction) {
  bool isFlat = axes == 2;
  Format origin = isFlat ? Format::NCHW : Format::NCDHW;
  Format image = isFlat ? Format::NC1HWC0 : Format::NDC1HWC0;
  def.input("x", kProductTypes)
      .inFormats({image})
      .inRole(isFlat ? Role::Image : Role::Volume)
      .input("filter", kProductTypes)
      .inFormats({isFlat ? Format::FRACTAL_Z : Format::FRACTAL_Z_3D})
      .inRole(isFlat ? Role::Filter : Role::VolumeFilter)
      .formats(
          [=](FormatContext &ctx) { return formatConv(ctx, origin, image); });
  if (isFlat && direction == Direction::Forward)
    def.inFormats({Format::N1C1HWC0N0, Format::N1HWCN0});
}

void defineConv(OpDef &def, size_t axes, Direction direction) {
  declareOperands(def, axes, direction);
  SlidingWindow::declare(def)
      .output("y")
      .optionalAttr("groups", AttrKind::Int, Scalar(int64_t{1}))
      .optionalInput("bias", kProductTypes)
      .inferShape([=](InferContext &ctx) -> Status {
        OPFORGE_ASSIGN(Shape y, convolvedShape(ctx, axes, direction));
        OPFORGE_TRY(matchTypesAndBias(ctx, y[1]));
        ctx.addOutput(ctx.dtype(kX), std::move(y));
        return {};
      });
  if (direction == Direction::Transposed)
    def.optionalAttr("output_padding", AttrKind::Ints)
        .optionalAttr("output_shape", AttrKind::Ints);
}

} // namespace

void registerConvShapes(Registry &registry) {
  defineConv(registry.define("Conv2D").summary("Convolves images"), 2,
             Direction::Forward);
  defineConv(registry.define("Conv3D").summary("Convolves volumes"), 3,
             Direction::Forward);
  defineConv(
      registry.define("Conv2DTranspose").summary("The transpose of Conv2D"), 2,
      Direction::Transposed);
  defineConv(
      registry.define("Conv3DTranspose").summary("The transpose of Conv3D"), 3,
      Direction::Transposed);
}

} // namespace opforge

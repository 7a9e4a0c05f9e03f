// The maximum or the mean of each window.

#include "opforge/infershape/common/BlockedRules.h"
#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/common/SlidingWindow.h"
#include "opforge/infershape/ops/Families.h"

namespace opforge {
namespace {

constexpr DTypeSet kMeanTypes{DType::F16, DType::BF16, DType::F32};
constexpr DTypeSet kMaxTypes = kMeanTypes | DTypeSet{DType::I8, DType::UI8};

Status inferPool(InferContext &ctx, size_t axes) {
  OPFORGE_ASSIGN(Ints taps, readSpatialList(ctx, "ksize", axes));
  OPFORGE_ASSIGN(SlidingWindow window, SlidingWindow::read(ctx, axes));
  OPFORGE_ASSIGN(Shape y, shapeOfRank(ctx, 0, kFirstSpatialAxis + axes));
  for (size_t axis = 0; axis < axes; ++axis) {
    Dim &size = y[kFirstSpatialAxis + axis];
    OPFORGE_ASSIGN(size, window.countWindows(ctx, axis, size, taps[axis]));
  }
  ctx.addOutput(ctx.dtype(0), y);
  if (!ctx.hasAttr("storage_order"))
    return {};
  if (int64_t order = ctx.getInt("storage_order"); order != 0 && order != 1)
    return makeError("'storage_order' is {}, expected 0 or 1", order);
  ctx.addOutput(DType::I64, std::move(y));
  return {};
}

Status formatPool(FormatContext &ctx) {
  constexpr size_t kAxes = 2;
  OPFORGE_TRY(requireOrigin(ctx, 0, Format::NCHW));
  OPFORGE_ASSIGN(Ints taps, readSpatialList(ctx, "ksize", kAxes));
  OPFORGE_ASSIGN(SlidingWindow window, SlidingWindow::read(ctx, kAxes));
  // A window that holds only padding gives an infinity or a NaN.
  bool mayMissInput = false;
  for (size_t axis = 0; axis < kAxes; ++axis) {
    auto [low, high] = window.padding(axis, 1, 1, taps[axis]);
    mayMissInput |= window.dilation(axis) > 1 ||
                    ctx.shape(0)[kFirstSpatialAxis + axis].is(0) ||
                    max(low, high).value() >= taps[axis];
  }
  return ctx.blockOutputs(ctx.input(0).blocking->layout,
                          mayMissInput ? Lanes::Dirty : Lanes::Kept);
}

void definePools(Registry &registry, size_t axes, const std::string &suffix) {
  auto define = [&](const std::string &name, std::string_view result,
                    DTypeSet dtypes) -> OpDef & {
    return SlidingWindow::declare(
               registry.define(name).requiredAttr("ksize", AttrKind::Ints))
        .summary(fmt::format("The {} each {}-D window", result, axes))
        .input("x", dtypes)
        .output("y")
        .optionalAttr("ceil_mode", AttrKind::Bool, false)
        .inferShape([=](InferContext &ctx) { return inferPool(ctx, axes); });
  };
  define("AvgPool" + suffix, "mean of", kMeanTypes)
      .optionalAttr("count_include_pad", AttrKind::Bool, false);
  define("MaxPool" + suffix, "maximum of", kMaxTypes);
  define("MaxPool" + suffix + "WithArgmax", "maximum, and its index, in",
         kMaxTypes)
      .output("argmax")
      .optionalAttr("storage_order", AttrKind::Int, Scalar(int64_t{0}));
}

} // namespace

void registerPoolShapes(Registry &registry) {
  definePools(registry, 2, "");
  definePools(registry, 3, "3D");
  for (const char *name : {"AvgPool", "MaxPool"})
    registry.define(name).inFormats({Format::NC1HWC0}).formats(formatPool);
}

} // namespace opforge

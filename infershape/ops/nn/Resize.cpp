#include "opforge/infershape/ops/nn/Resize.h"

#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/infershape/values/Ratios.h"
#include "opforge/registry/Axes.h"

#include <cmath>

namespace opforge {
namespace {

constexpr size_t kRoi = 1;
constexpr size_t kScales = 2;
constexpr size_t kSizes = 3;

using Axes = std::vector<size_t>;

Dim truncate(float size) {
  return size < 0x1p62F ? Dim(static_cast<int64_t>(size)) : Dim::invalid();
}

/// `size * p // q`, if the scale is the f32 nearest to a simple fraction p / q.
///
/// With n * p below 2^23, the two roundings move n * p / q by less than 1 / q,
/// so a product that is no integer keeps its floor. An integer does too, if the
/// scale errs upwards, or downwards by less than 2^-25, which rounding undoes.
Dim scaleByFraction(Dim size, float scale) {
  constexpr int64_t kLargestDenominator = 1024;
  constexpr int64_t kExactProducts = (1 << 23) - 1;
  for (int64_t q = 1; q <= kLargestDenominator; ++q) {
    double scaled = double{scale} * static_cast<double>(q);
    double p = std::round(scaled);
    if (p > kExactProducts || scaled - p > p * 0x1p-24 ||
        p - scaled >= p * 0x1p-25)
      continue;
    auto numerator = static_cast<int64_t>(p);
    if (InferContext::assume(
            size <= kExactProducts / numerator,
            fmt::format("inference took the scale {} to be the fraction {}/{}",
                        scale, numerator, q)))
      return floorDiv(size * numerator, q);
    break;
  }
  return Dim::unknown();
}

/// The floor of the f32 product, as in onnxruntime. A power of two is exact
/// even for a size that f32 cannot hold, so that it needs no assumption.
Dim scaleSize(Dim size, float scale) {
  constexpr int kLargestShift = 30;
  if (int exponent = 0; std::frexp(scale, &exponent) == 0.5F &&
                        std::abs(exponent) <= kLargestShift)
    return exponent > 0 ? size * (int64_t{1} << (exponent - 1))
                        : floorDiv(size, int64_t{2} << -exponent);
  return size.isConstant() ? truncate(scale * static_cast<float>(size.value()))
                           : scaleByFraction(size, scale);
}

Result<Axes> readAxes(const OpContext &op, size_t rank) {
  Ints given = op.hasAttr("axes") ? op.getInts("axes") : Ints();
  Axes axes(given.empty() ? rank : 0);
  std::iota(axes.begin(), axes.end(), 0);
  for (int64_t entry : given) {
    OPFORGE_ASSIGN(size_t axis, normalizeAxis(entry, rank));
    if (std::ranges::count(axes, axis) > 0)
      return makeError("'axes' is {}, expected no axis twice", given);
    axes.push_back(axis);
  }
  return axes;
}

Status checkCount(const OpContext &op, size_t input, size_t expected) {
  Dim count = op.shape(input).numElements();
  if (count.isConstant() && !count.is(static_cast<int64_t>(expected)))
    return makeError(
        "'{}' has {} entries, expected {} ({} for each resized axis)",
        op.inputName(input), count, expected, input == kRoi ? "two" : "one");
  return {};
}

Status readRoi(const OpContext &op, const Axes &axes,
               std::span<ResizedAxis> y) {
  if (op.getString("coordinate_transformation_mode") != "tf_crop_and_resize")
    return {};
  OPFORGE_TRY(checkCount(op, kRoi, 2 * axes.size()));
  std::optional<Floats> roi = op.floatConstants(kRoi);
  if (!roi || roi->size() != 2 * axes.size())
    return {};
  if (!std::ranges::all_of(*roi, [](double end) { return std::isfinite(end); }))
    return makeError("'roi' is {}, expected finite numbers", *roi);
  for (size_t at = 0; at < axes.size(); ++at) {
    y[axes[at]].start = (*roi)[at];
    y[axes[at]].end = (*roi)[axes.size() + at];
  }
  return {};
}

/// For a scale that is computed from sizes.
Dim scaleByRatio(Dim size, const Ratio &scale) {
  bool isPlain = scale.numerator.isConstant() && scale.numerator.value() > 0 &&
                 scale.denominator.is(1) && scale.holds.isProven();
  return isPlain ? scaleSize(size, static_cast<float>(scale.numerator.value()))
                 : floorOfProduct(size, scale);
}

Status readScales(const OpContext &op, const Shape &x, const Axes &axes,
                  std::span<ResizedAxis> y) {
  OPFORGE_TRY(checkCount(op, kScales, axes.size()));
  std::optional<Floats> scales = op.floatConstants(kScales);
  const std::optional<std::vector<Ratio>> &ratios = op.input(kScales).ratios;
  for (size_t at = 0; !scales && ratios && at < ratios->size(); ++at)
    y[axes[at]].size = scaleByRatio(x[axes[at]], (*ratios)[at]);
  for (size_t at = 0;
       scales && scales->size() == axes.size() && at < axes.size(); ++at) {
    auto scale = static_cast<float>((*scales)[at]);
    if (!std::isfinite(scale) || scale <= 0)
      return makeError(
          "'scales' is {} for axis {}, expected a finite number above 0", scale,
          axes[at]);
    y[axes[at]] = {scaleSize(x[axes[at]], scale), scale};
  }
  return {};
}

/// `size * to / from`, with halves rounded up. An empty axis has the scale 1.
Dim scaleAndRound(Dim size, Dim to, Dim from) {
  if (from.is(0))
    return size;
  if (!InferContext::assume(from >= 1, "inference took an axis that keeps its "
                                       "aspect ratio not to be empty"))
    return Dim::unknown();
  return size.isSameAs(from) ? to : floorDiv(2 * size * to + from, 2 * from);
}

/// Gives all the axes the least or the greatest of their scales. The sizes are
/// worked out in integers, so that no rounding decides a tie.
void keepAspectRatio(const Shape &x, const Axes &axes, bool takesLeast,
                     std::span<ResizedAxis> y) {
  std::vector<Dim> box;
  std::vector<float> scales;
  for (size_t axis : axes) {
    Dim size = box.emplace_back(y[axis].size);
    if (size.isConstant() && x[axis].isConstant())
      scales.push_back(x[axis].is(0) ? 1
                                     : static_cast<float>(size.value()) /
                                           static_cast<float>(x[axis].value()));
  }
  for (size_t axis : axes) {
    Dim size = scaleAndRound(x[axis], box[0], x[axes[0]]);
    for (size_t at = 1; at < axes.size(); ++at) {
      Dim other = scaleAndRound(x[axis], box[at], x[axes[at]]);
      size = takesLeast ? min(size, other) : max(size, other);
    }
    y[axis].size = size;
    if (scales.size() == axes.size())
      y[axis].scale =
          takesLeast ? std::ranges::min(scales) : std::ranges::max(scales);
  }
}

Status readSizes(const OpContext &op, const Shape &x, const Axes &axes,
                 std::span<ResizedAxis> y) {
  OPFORGE_TRY(checkCount(op, kSizes, axes.size()));
  std::optional<std::vector<Dim>> sizes = op.values(kSizes);
  if (!sizes)
    return {};
  for (size_t at = 0; at < axes.size(); ++at) {
    if (((*sizes)[at] >= 0).isRefuted())
      return makeError("'sizes' is {} for axis {}, expected at least 0",
                       (*sizes)[at], axes[at]);
    y[axes[at]].size = (*sizes)[at];
  }
  if (const std::string &policy = op.getString("keep_aspect_ratio_policy");
      policy != "stretch")
    keepAspectRatio(x, axes, policy == "not_larger", y);
  return {};
}

Status checkAttributes(const InferContext &ctx) {
  const std::string &mode = ctx.getString("mode");
  if (mode != "nearest" && !DTypeSet::floats().contains(ctx.dtype(kX)))
    return makeError("'x' has element type {}, expected {} in mode {:?}",
                     ctx.dtype(kX), DTypeSet::floats(), mode);
  if (mode == "nearest" && ctx.getInt("antialias") != 0)
    return makeError("'antialias' is {}, expected 0 in mode {:?}",
                     ctx.getInt("antialias"), mode);
  if (ctx.getString("coordinate_transformation_mode") != "tf_crop_and_resize")
    return {};
  Result<uint64_t> fill =
      encodeScalar(ctx.getNumber("extrapolation_value"), ctx.dtype(kX));
  return fill.ok()
             ? Status()
             : makeError("'extrapolation_value': {}", fill.error().message);
}

/// Without `axes`, there is a scale or a size for each axis.
Shape inputShape(const InferContext &ctx) {
  Dim entries =
      ctx.shape(kScales).numElements() + ctx.shape(kSizes).numElements();
  bool tellsRank = !ctx.hasAttr("axes") && entries.isConstant() &&
                   std::cmp_less_equal(entries.value(), kMaxRank);
  return !ctx.shape(kX).hasRank() && tellsRank ? Shape::ofRank(entries.value())
                                               : ctx.shape(kX);
}

Status inferResize(InferContext &ctx) {
  OPFORGE_TRY(checkAttributes(ctx));
  Dim scales = ctx.shape(kScales).numElements();
  Dim sizes = ctx.shape(kSizes).numElements();
  if (((scales == 0 && sizes > 0) || (scales > 0 && sizes == 0)).isRefuted())
    return makeError("'scales' has {} entries and 'sizes' has {}, expected "
                     "exactly one of them to be empty",
                     scales, sizes);
  const Shape x = inputShape(ctx);
  Shape y = x;
  if (x.hasRank()) {
    if (x.rank() == 0)
      return makeError("'x' has rank 0, expected at least 1");
    OPFORGE_ASSIGN(std::vector<ResizedAxis> axes, readResizedAxes(ctx, x));
    for (size_t axis = 0; axis < x.rank(); ++axis) {
      y[axis] = axes[axis].size;
      if (x[axis].is(0) && (y[axis] > 0).isProven())
        return makeError(
            "axis {} of 'x' has size 0, expected an element to make {} from",
            axis, y[axis]);
    }
  }
  ctx.addOutput(ctx.dtype(kX), std::move(y));
  return {};
}

} // namespace

Result<std::vector<ResizedAxis>> readResizedAxes(const OpContext &op,
                                                 const Shape &x) {
  OPFORGE_ASSIGN(Axes axes, readAxes(op, x.rank()));
  std::vector<ResizedAxis> y;
  y.reserve(x.rank());
  for (size_t axis = 0; axis < x.rank(); ++axis)
    y.push_back(
        {std::ranges::count(axes, axis) > 0 ? Dim::unknown() : x[axis]});
  if ((op.shape(kScales).numElements() > 0).isProven())
    OPFORGE_TRY(readScales(op, x, axes, y));
  else if ((op.shape(kSizes).numElements() > 0).isProven())
    OPFORGE_TRY(readSizes(op, x, axes, y));
  OPFORGE_TRY(readRoi(op, axes, y));
  return y;
}

void registerResizeShapes(Registry &registry) {
  registry.define("Resize")
      .summary("Resamples a tensor to other sizes")
      .input("x", DTypeSet::all() - DTypeSet::fourBit())
      .valueInput("roi", DTypeSet::floats())
      .valueInput("scales", {DType::F32})
      .valueInput("sizes")
      .output("y")
      .optionalAttr("mode", AttrKind::String, std::string("nearest"))
      .oneOf({"nearest", "linear", "cubic"})
      .optionalAttr("coordinate_transformation_mode", AttrKind::String,
                    std::string("half_pixel"))
      .oneOf({"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
              "align_corners", "asymmetric", "tf_half_pixel_for_nn",
              "tf_crop_and_resize"})
      .optionalAttr("nearest_mode", AttrKind::String,
                    std::string("round_prefer_floor"))
      .oneOf({"round_prefer_floor", "round_prefer_ceil", "floor", "ceil",
              "simple"})
      .optionalAttr("cubic_coeff_a", AttrKind::Number, Scalar(-0.75))
      .optionalAttr("exclude_outside", AttrKind::Int, Scalar(int64_t{0}))
      .optionalAttr("extrapolation_value", AttrKind::Number, Scalar(0.0))
      .optionalAttr("antialias", AttrKind::Int, Scalar(int64_t{0}))
      .optionalAttr("axes", AttrKind::Ints)
      .optionalAttr("keep_aspect_ratio_policy", AttrKind::String,
                    std::string("stretch"))
      .oneOf({"stretch", "not_larger", "not_smaller"})
      .inferShape(inferResize);
}

} // namespace opforge

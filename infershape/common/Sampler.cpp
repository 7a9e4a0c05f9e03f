#include "opforge/infershape/common/Sampler.h"

#include <limits>

namespace opforge {
namespace {

/// One pixel for each point, along one axis.
struct SampledPixel {
  /// Its share of the flat index. Always within the image.
  TensorRef offset;
  /// [batch, 1, points], like `weight`.
  TensorRef isInside;
  std::optional<TensorRef> weight;
};

/// Keys' cubic with a = -3/4, at distances up to 1, and from 1 to 2.
constexpr double kKeysSlope = -0.75;
TensorRef nearCubicWeight(TensorRef d) {
  return (d * (kKeysSlope + 2) - (kKeysSlope + 3)) * d * d + 1;
}
TensorRef farCubicWeight(TensorRef d) {
  return (((d - 5) * d + 8) * d - 4) * kKeysSlope;
}

/// Brings whole positions into the image, unless zeros surround it.
TensorRef foldIntoImage(Composer &op, Sampler::Outside outside, TensorRef at,
                        TensorRef last) {
  using enum Sampler::Outside;
  if (outside == Zeros)
    return at;
  if (outside == Border)
    return op.apply("ClipByValue", {at, at.like(0), last});
  TensorRef turn = outside == CentreMirror ? last * 2 : last * 2 + 1;
  TensorRef period = outside == CentreMirror
                         ? op.apply("Maximum", {turn, turn.like(1)})
                         : turn + 1;
  TensorRef phase = at - op.apply("Floor", {at / period}) * period;
  return op.apply("Minimum", {phase, turn - phase});
}

/// The pixels that a filter reads along an axis, which are `stride` apart.
std::vector<SampledPixel> findSampledPixels(Composer &op,
                                            const Sampler &sampler,
                                            TensorRef position, Dim size,
                                            TensorRef stride) {
  TensorRef last = op.cast(op.list({size - 1}), position.dtype());
  auto overChannels = [&](TensorRef x) {
    return op.apply("Unsqueeze", {x}, {{"axes", Ints{1}}});
  };
  auto pixel = [&](TensorRef whole, std::optional<TensorRef> weight) {
    TensorRef at = foldIntoImage(op, sampler.outside, whole, last);
    // A NaN is outside too.
    TensorRef isInside =
        op.apply("LogicalAnd", {op.apply("GreaterEqual", {at, at.like(0)}),
                                op.apply("LessEqual", {at, last})});
    TensorRef safe = op.apply("SelectV2", {isInside, at, at.like(0)});
    return SampledPixel{op.cast(safe, stride.dtype()) * stride,
                        overChannels(isInside), weight};
  };
  if (sampler.filter == Sampler::Filter::Nearest)
    return {pixel(op.apply("Round", {position}), std::nullopt)};
  TensorRef low = op.apply("Floor", {position});
  TensorRef past = overChannels(position - low);
  TensorRef toGo = past.like(1) - past;
  if (sampler.filter == Sampler::Filter::Linear)
    return {pixel(low, toGo), pixel(low + 1, past)};
  return {pixel(low - 1, farCubicWeight(past + 1)),
          pixel(low, nearCubicWeight(past)),
          pixel(low + 1, nearCubicWeight(toGo)),
          pixel(low + 2, farCubicWeight(toGo + 1))};
}

/// Filters along the first of `axes` what the others give.
TensorRef blendPixels(Composer &op, TensorRef images,
                      std::span<const std::vector<SampledPixel>> axes,
                      std::optional<TensorRef> offset) {
  if (axes.empty())
    return op.apply("GatherV2", {images, offset.value(), op.list({2})},
                    {{"batch_dims", Scalar(1)}});
  std::optional<TensorRef> sum;
  for (const SampledPixel &pixel : axes.front()) {
    TensorRef term =
        blendPixels(op, images, axes.subspan(1),
                    offset ? *offset + pixel.offset : pixel.offset);
    if (pixel.weight)
      term = term * *pixel.weight;
    term = op.apply("SelectV2", {pixel.isInside, term, term.like(0)});
    sum = sum ? *sum + term : term;
  }
  return sum.value();
}

} // namespace

TensorRef Sampler::sample(Composer &op, TensorRef images,
                          std::span<const Dim> sizes,
                          std::span<const TensorRef> positions) const {
  Shape image(std::vector(sizes.begin(), sizes.end()));
  // A chip computes with i32, and not with i64.
  bool fitsI32 =
      (image.numElements() <= std::numeric_limits<int32_t>::max()).isProven();
  std::vector<std::vector<SampledPixel>> axes;
  axes.reserve(sizes.size());
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    axes.push_back(
        findSampledPixels(op, *this, positions[axis], sizes[axis],
                          op.cast(op.list({countFrom(image, axis + 1)}),
                                  fitsI32 ? DType::I32 : DType::I64)));
  return blendPixels(op, images, axes, std::nullopt);
}

} // namespace opforge

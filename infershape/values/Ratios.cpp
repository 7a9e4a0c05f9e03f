#include "opforge/infershape/values/Ratios.h"

#include "opforge/infershape/Infer.h"
#include "opforge/infershape/values/DimArithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace opforge {
namespace {

/// Beyond it a constant such as 0.1f is no simple fraction.
constexpr int64_t kLargestDenominator = 1 << 10;

bool isExact(const Ratio &ratio) {
  return ratio.denominator.isConstant() &&
         ratio.denominator.value() <= kLargestDenominator &&
         std::has_single_bit(static_cast<uint64_t>(ratio.denominator.value()));
}

/// Below this bound a float holds a numerator exactly, and a quotient that is
/// no integer cannot round to one.
Ratio bounded(Ratio ratio, DType dtype) {
  int64_t bound = int64_t{1}
                  << (dtype == DType::F64 ? std::numeric_limits<double>::digits
                                          : std::numeric_limits<float>::digits);
  ratio.holds =
      ratio.holds && ratio.numerator < bound && ratio.numerator > -bound;
  return ratio;
}

struct Scaled {
  Elements numerators{0, 0, 0};
  int64_t denominator = 1;
  Condition holds = true;
};

std::optional<Scaled> overOneDenominator(std::span<const Ratio> ratios) {
  if (!std::ranges::all_of(ratios, isExact))
    return std::nullopt;
  Scaled scaled;
  for (const Ratio &ratio : ratios) {
    scaled.denominator =
        std::max(scaled.denominator, ratio.denominator.value());
    scaled.holds = scaled.holds && ratio.holds;
  }
  for (size_t index = 0; index < ratios.size(); ++index)
    scaled.numerators.at(index) =
        ratios[index].numerator *
        (scaled.denominator / ratios[index].denominator.value());
  return scaled;
}

/// For a primitive that needs no exact operand, so that only the integer which
/// comes out has to be certain.
std::optional<Ratio> applyToNearest(Primitive primitive, const Ratio &x,
                                    DType dtype) {
  Elements parts{x.numerator, x.denominator, 0};
  switch (primitive) {
  case Primitive::Floor:
    return Ratio{floorDiv(x.numerator, x.denominator), 1, x.holds};
  case Primitive::Ceil:
    return Ratio{ceilDiv(x.numerator, x.denominator), 1, x.holds};
  case Primitive::Abs:
  case Primitive::Neg:
    return Ratio{applyToDims(primitive, parts, dtype), x.denominator, x.holds};
  case Primitive::Sign:
    return Ratio{applyToDims(primitive, parts, dtype), 1, x.holds};
  case Primitive::Cast:
    if (kindOf(dtype) == DTypeKind::Float || dtype == DType::I1)
      return std::nullopt;
    return Ratio{applyToDims(Primitive::Div, parts, dtype), 1, x.holds};
  default:
    return std::nullopt;
  }
}

} // namespace

bool carriesRatios(const TensorDesc &tensor) {
  return (tensor.dtype == DType::F32 || tensor.dtype == DType::F64) &&
         !tensor.blocking && tensor.shape.isStatic() &&
         (tensor.shape.numElements() <= kMaxTrackedValues).isProven();
}

Ratio toRatio(const Scalar &number) {
  if (const auto *integer = std::get_if<int64_t>(&number))
    return {*integer, 1};
  for (int64_t denominator = 1; denominator <= kLargestDenominator;
       denominator *= 2) {
    double numerator = toDouble(number) * static_cast<double>(denominator);
    if (numerator == std::trunc(numerator) && std::abs(numerator) < 0x1p53)
      return {static_cast<int64_t>(numerator), denominator};
  }
  return kUnknownRatio;
}

Ratio ratioAt(const TensorDesc &tensor, int64_t index) {
  if (tensor.values)
    return {tensor.values->at(index), 1};
  if (tensor.floatValues)
    return toRatio(tensor.floatValues->at(index));
  return tensor.ratios ? tensor.ratios->at(index) : kUnknownRatio;
}

Ratio applyToRatios(Primitive primitive, std::span<const Ratio> operands,
                    DType dtype) {
  using enum Primitive;
  if (std::optional<Ratio> result =
          applyToNearest(primitive, operands[0], dtype))
    return *result;
  std::optional<Scaled> x = overOneDenominator(operands);
  if (!x)
    return kUnknownRatio;
  // Scaling both sides leaves a comparison as it is.
  if (dtype == DType::I1)
    return {applyToDims(primitive, x->numerators, dtype), 1, x->holds};
  switch (primitive) {
  case Mul:
    return bounded({operands[0].numerator * operands[1].numerator,
                    operands[0].denominator * operands[1].denominator,
                    x->holds},
                   dtype);
  case Div:
    return bounded(
        {x->numerators[0], x->numerators[1], x->holds && x->numerators[1] > 0},
        dtype);
  // Scaling every operand of these scales the result alike.
  case Add:
  case Sub:
  case Maximum:
  case Minimum:
  case Clip:
  case Select:
  case Cast:
    return bounded({applyToDims(primitive, x->numerators, dtype),
                    x->denominator, x->holds},
                   dtype);
  default:
    return kUnknownRatio;
  }
}

std::optional<std::vector<Dim>> assumeExact(std::span<const Ratio> ratios) {
  std::optional<Scaled> scaled = overOneDenominator(ratios);
  if (!scaled ||
      !std::ranges::all_of(
          scaled->numerators,
          [](Dim value) { return value.isConstant() || value.isSymbolic(); }) ||
      !InferContext::assume(
          scaled->holds,
          "inference took a float that is computed from sizes to be exact"))
    return std::nullopt;
  return std::vector(scaled->numerators.begin(),
                     scaled->numerators.begin() + std::ssize(ratios));
}

} // namespace opforge

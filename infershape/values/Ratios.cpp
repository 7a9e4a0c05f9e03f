#include "opforge/infershape/values/Ratios.h"

#include "opforge/infershape/Infer.h"
#include "opforge/infershape/values/ElementFormulas.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace opforge {
namespace {

constexpr Ratio kUnknown{Dim::unknown(), 1};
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

bool isOneOf(std::string_view op,
             std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, op) != names.end();
}

/// These need no exact input.
std::optional<Ratio> roundToInteger(std::string_view op, const Ratio &x,
                                    DType dtype) {
  if (op == "Floor")
    return Ratio{floorDiv(x.numerator, x.denominator), 1, x.holds};
  if (op == "Ceil")
    return Ratio{ceilDiv(x.numerator, x.denominator), 1, x.holds};
  if (op == "Cast" && kindOf(dtype) != DTypeKind::Float && dtype != DType::I1)
    return Ratio{
        findElementFormula("Div", dtype)({x.numerator, x.denominator, 0}), 1,
        x.holds};
  if (isOneOf(op, {"Abs", "Neg", "Sign"}))
    return Ratio{findElementFormula(op, DType::I64)({x.numerator, 0, 0}),
                 op == "Sign" ? 1 : x.denominator, x.holds};
  return std::nullopt;
}

} // namespace

bool carriesRatios(const TensorDesc &tensor) {
  return (tensor.dtype == DType::F32 || tensor.dtype == DType::F64) &&
         !tensor.blocking && tensor.shape.isStatic() &&
         (tensor.shape.numElements() <= kMaxTrackedValues).isProven();
}

Ratio ratioAt(const TensorDesc &tensor, int64_t index) {
  if (tensor.values)
    return {tensor.values->at(index), 1};
  if (!tensor.floatValues)
    return tensor.ratios ? tensor.ratios->at(index) : kUnknown;
  for (int64_t denominator = 1; denominator <= kLargestDenominator;
       denominator *= 2) {
    double numerator =
        tensor.floatValues->at(index) * static_cast<double>(denominator);
    if (numerator == std::trunc(numerator) && std::abs(numerator) < 0x1p53)
      return {static_cast<int64_t>(numerator), denominator};
  }
  return kUnknown;
}

Ratio computeRatio(std::string_view op, std::span<const Ratio> inputs,
                   DType dtype) {
  if (std::optional<Ratio> rounded = roundToInteger(op, inputs[0], dtype))
    return *rounded;
  std::optional<Scaled> x = overOneDenominator(inputs);
  if (!x)
    return kUnknown;
  if (op == "Mul")
    return bounded({inputs[0].numerator * inputs[1].numerator,
                    inputs[0].denominator * inputs[1].denominator, x->holds},
                   dtype);
  if (isOneOf(op, {"Div", "RealDiv"}))
    return bounded(
        {x->numerators[0], x->numerators[1], x->holds && x->numerators[1] > 0},
        dtype);
  // Scaling every input scales the result alike, or leaves it as it is.
  bool scalesAlike = dtype != DType::I1 &&
                     isOneOf(op, {"Add", "Sub", "Maximum", "Minimum",
                                  "ClipByValue", "Relu", "Cast", "SelectV2"});
  ElementFormula formula = findElementFormula(op, dtype);
  if (!formula || (!scalesAlike && dtype != DType::I1))
    return kUnknown;
  Ratio result{formula(x->numerators), scalesAlike ? x->denominator : 1,
               x->holds};
  return scalesAlike ? bounded(result, dtype) : result;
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

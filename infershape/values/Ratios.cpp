#include "opforge/infershape/values/Ratios.h"

#include "opforge/infershape/Infer.h"
#include "opforge/infershape/values/DimArithmetic.h"
#include "opforge/registry/symbolic/Arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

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

bool isRough(const Ratio &ratio) {
  return ratio.denominator.isConstant() && ratio.denominator.value() < 0;
}

/// Below this bound, an error of 2^-20 takes no quotient to the next integer.
Ratio inexact(Dim numerator, Dim denominator, const Condition &holds) {
  constexpr int64_t kBound = 1 << 20;
  return {numerator, denominator,
          holds && numerator < kBound && numerator > -kBound};
}

/// The product or quotient of a near ratio and an exact one. It is rough.
Ratio scaleNear(const Ratio &near, const Ratio &exact, bool divides) {
  Dim over = divides ? exact.denominator : exact.numerator;
  Dim under =
      near.denominator * (divides ? exact.numerator : exact.denominator);
  if (isRough(near) || !isExact(exact) || !under.isConstant() ||
      under.value() <= 0)
    return kUnknownRatio;
  return inexact(-(near.numerator * over), -under, near.holds && exact.holds);
}

/// An integer plus a constant such as 0.1, neither negative, is near.
Ratio addNear(const Ratio &integer, const Ratio &constant) {
  if (!integer.denominator.is(1) || !integer.numerator.isSymbolic() ||
      !constant.numerator.isConstant() || !constant.denominator.isConstant() ||
      !(constant.numerator > 0 && constant.denominator > 0 &&
        mod(constant.numerator, constant.denominator) != 0)
           .isProven())
    return kUnknownRatio;
  return inexact(integer.numerator * constant.denominator + constant.numerator,
                 constant.denominator,
                 integer.holds && constant.holds && integer.numerator >= 0);
}

/// For operands that are not all exact.
Ratio applyToInexact(Primitive primitive, std::span<const Ratio> x) {
  size_t odd = isExact(x[0]) ? 1 : 0;
  switch (primitive) {
  case Primitive::Add:
    return addNear(x[1 - odd], x[odd]);
  case Primitive::Mul:
    return scaleNear(x[odd], x[1 - odd], /*divides=*/false);
  case Primitive::Div:
    return odd == 0 ? scaleNear(x[0], x[1], /*divides=*/true) : kUnknownRatio;
  case Primitive::Cast:
    return inexact(x[0].numerator, x[0].denominator, x[0].holds);
  default:
    return kUnknownRatio;
  }
}

std::optional<int64_t> rootOfNumber(int64_t square) {
  int64_t root = std::llround(std::sqrt(std::abs(static_cast<double>(square))));
  return (Dim(root) * root).is(square) ? std::optional(root) : std::nullopt;
}

/// The root of a term that is a square, or else 0.
Dim rootOfTerm(const detail::Term &term) {
  std::vector<const detail::Atom *> factors = detail::factorsOf(term.atom);
  Dim root = rootOfNumber(term.coefficient).value_or(0);
  for (size_t index = 0; index < factors.size(); index += 2) {
    if (index + 1 == factors.size() || factors[index] != factors[index + 1])
      return 0;
    root = root * detail::toDim(factors[index]);
  }
  return root;
}

/// The root of the square of a sum of sizes and a constant, or else unknown.
Dim rootOfSquare(Dim square) {
  if (!square.isConstant() && !square.isSymbolic())
    return Dim::unknown();
  Dim terms = 0;
  for (const detail::Term &term : detail::termsOf(square))
    terms = terms + rootOfTerm(term);
  int64_t constant = rootOfNumber(detail::Access::constant(square)).value_or(0);
  for (Dim root : {terms + constant, terms - constant})
    if ((root * root).isSameAs(square))
      return max(root, -root);
  return Dim::unknown();
}

Ratio rootOfRatio(const Ratio &x) {
  return x.denominator.is(1) ? Ratio{rootOfSquare(x.numerator), 1, x.holds}
                             : kUnknownRatio;
}

Ratio powerOfRatio(const Ratio &x, const Ratio &exponent, DType dtype) {
  Ratio base{x.numerator, x.denominator, x.holds && exponent.holds};
  if (exponent.numerator.is(1) && exponent.denominator.is(2))
    return rootOfRatio(base);
  return exponent.numerator.is(2) && exponent.denominator.is(1) &&
                 x.denominator.is(1)
             ? bounded({x.numerator * x.numerator, 1, base.holds}, dtype)
             : kUnknownRatio;
}

/// The simplest fraction, but for those of a power of two, that rounds to it.
Ratio nearRatio(double number) {
  constexpr int64_t kLargestNearDenominator = 100;
  for (int64_t q = 3; q <= kLargestNearDenominator; ++q) {
    double scaled = number * static_cast<double>(q);
    double p = std::round(scaled);
    if (!(std::abs(p) < 0x1p20) || p == 0 ||
        std::abs(scaled - p) > std::abs(p) * 0x1p-24)
      continue;
    auto numerator = static_cast<int64_t>(p);
    Ratio ratio{numerator / std::gcd(numerator, q), q / std::gcd(numerator, q)};
    return isExact(ratio) ? kUnknownRatio : ratio;
  }
  return kUnknownRatio;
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
  if (isRough(x)) {
    // It could lie on either side of a quotient that is an integer.
    Ratio near{-x.numerator, -x.denominator, x.holds};
    bool roundsOff = primitive != Primitive::Abs && primitive != Primitive::Neg;
    return roundsOff && (mod(near.numerator, near.denominator) != 0).isProven()
               ? applyToNearest(primitive, near, dtype)
               : std::nullopt;
  }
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
  return nearRatio(toDouble(number));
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
    return kindOf(dtype) == DTypeKind::Float
               ? applyToInexact(primitive, operands)
               : kUnknownRatio;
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
  case Sqrt:
    return rootOfRatio(operands[0]);
  case Pow:
    return powerOfRatio(operands[0], operands[1], dtype);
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

Dim floorOfProduct(Dim size, const Ratio &scale) {
  Ratio product{size * scale.numerator, scale.denominator, scale.holds};
  if (isExact(scale)) {
    product = bounded(product, DType::F32);
  } else {
    if (!(mod(product.numerator, product.denominator) != 0).isProven())
      return Dim::unknown();
    product = inexact(product.numerator, product.denominator, product.holds);
  }
  Ratio whole{floorDiv(product.numerator, product.denominator), 1,
              product.holds};
  std::optional<std::vector<Dim>> exact = assumeExact({&whole, 1});
  return exact ? exact->front() : Dim::unknown();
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

#include "opforge/tiling/chip/Functions.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace opforge::chip {
namespace {

using enum Comparison;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// c[0] + c[1] x + c[2] x^2 + ...
Lanes polynomial(Lanes x, std::span<const double> c) {
  Lanes sum = x.like(c.back());
  for (size_t degree = c.size() - 1; degree-- > 0;)
    sum = x * sum + c[degree];
  return sum;
}

/// x p(x^2) / q(x^2), for an odd function that has reached 1 at `limit`. The
/// coefficients are fitted for the least relative error.
Lanes saturating(Lanes x, double limit, std::span<const double> p,
                 std::span<const double> q) {
  x = clamp(x, -limit, limit);
  Lanes square = x * x;
  Lanes numerator = x * polynomial(square, p);
  return clamp(numerator / polynomial(square, q), -1, 1);
}

Lanes isOdd(Lanes whole) {
  Lanes half = whole * 0.5;
  return compare(NE, half, half.to(DType::F32, Rounding::Down));
}

/// sin(x + shift pi) = (-1)^n sin(x - (n - shift) pi), for the n that makes the
/// second angle small.
Lanes shiftedSine(Lanes x, double shift) {
  constexpr double kLargest = 0x1p20;
  // All but the last have four bits, so their products with n are exact.
  constexpr std::array kPartsOfPi{0x1.ap1,    -0x1.cp-4,  0x1p-10,
                                  -0x1.2p-17, -0x1.6p-22, 0x1.10b462p-29};
  constexpr std::array kSine{1.0,           -0.166666672,
                             0.00833332725, -1.98404261e-4,
                             2.75057596e-6, -2.35836595e-8};
  Lanes n = x * std::numbers::inv_pi;
  n = (shift == 0 ? n : n + shift).to(DType::F32);
  Lanes turns = shift == 0 ? n : n + -shift;
  Lanes angle = x;
  for (double part : kPartsOfPi)
    angle = angle - turns * part;
  Lanes result = angle * polynomial(angle * angle, kSine);
  Lanes isNegated = isOdd(n);
  result = select(isNegated, result * -1, result);
  return select(compare(LE, x.apply(Instruction::Abs), kLargest), result,
                x.like(kNan));
}

Lanes wholePower(Lanes base, int exponent) {
  if (exponent < 0)
    return base.like(1) / wholePower(base, -exponent);
  if (exponent <= 1)
    return exponent == 1 ? base : base.like(1);
  Lanes half = wholePower(base, exponent / 2);
  return exponent % 2 == 0 ? half * half : half * half * base;
}

} // namespace

Lanes hyperbolicTangent(Lanes x) {
  return saturating(
      x, 9.095,
      std::array{1.0, 0.133797184, 0.00349403429, 2.05834785e-5, 1.33190694e-8},
      std::array{1.0, 0.467130333, 0.025871072, 3.28309252e-4, 7.7620183e-7});
}

Lanes errorFunction(Lanes x) {
  return saturating(x, 4,
                    std::array{1.12837911, 0.190595001, 0.0527694672,
                               0.00377260521, 2.84845068e-4, 2.04602156e-6},
                    std::array{1.0, 0.502243161, 0.11418324, 0.0149833076,
                               0.00116387173, 3.80477941e-5});
}

Lanes sine(Lanes x) { return shiftedSine(x, 0); }

Lanes cosine(Lanes x) { return shiftedSine(x, 0.5); }

Lanes power(Lanes base, Lanes exponent) {
  constexpr double kMostMultiplied = 4;
  if (exponent.isConstant() && std::abs(exponent.number()) <= kMostMultiplied &&
      exponent.number() == std::trunc(exponent.number()))
    return wholePower(base, static_cast<int>(exponent.number()));

  Lanes magnitude = base.apply(Instruction::Abs);
  Lanes result =
      (magnitude.apply(Instruction::Log) * exponent).apply(Instruction::Exp);
  // Here that product may be 0 times infinity.
  Lanes isOfOne = compare(EQ, base, 1);
  Lanes isOfMinusOne = compare(EQ, base, -1);
  isOfMinusOne = isOfMinusOne & compare(EQ, exponent, exponent);
  result = select(isOfOne | isOfMinusOne | compare(EQ, exponent, 0),
                  base.like(1), result);

  // The reciprocal shows the sign of a zero.
  Lanes isBelowZero = compare(LT, base, 0);
  Lanes hasMinus = isBelowZero | compare(LT, base.like(1) / base, 0);
  Lanes isWhole = compare(EQ, exponent, exponent.to(DType::F32));
  Lanes isNegated = hasMinus & isWhole;
  isNegated = isNegated & isOdd(exponent);
  result = select(isNegated, result * -1, result);
  Lanes isComplex = isBelowZero & ~isWhole;
  return select(isComplex & compare(LT, magnitude, kInfinity), base.like(kNan),
                result);
}

Lanes logistic(Lanes x) {
  return x.like(1) / ((x * -1).apply(Instruction::Exp) + 1);
}

} // namespace opforge::chip

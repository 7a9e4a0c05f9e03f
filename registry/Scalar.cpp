#include "opforge/registry/Scalar.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace opforge {
namespace {

static_assert(std::endian::native == std::endian::little,
              "buffers are little-endian");

// Every Scalar converts to this without rounding.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

constexpr uint64_t lowBits(int count) { return ~uint64_t{0} >> (64 - count); }

/// A binary floating-point format. The methods give bit patterns without the
/// sign.
struct FloatFormat {
  int exponentBits;
  int mantissaBits;
  bool hasInfinity = true;
  bool hasNaN = true;

  int width() const { return exponentBits + mantissaBits; }
  int minExponent() const { return 2 - (1 << (exponentBits - 1)); }
  uint64_t infinity() const { return lowBits(exponentBits) << mantissaBits; }
  uint64_t quietNaN() const {
    return hasInfinity ? infinity() | uint64_t{1} << (mantissaBits - 1)
                       : lowBits(width());
  }
  uint64_t largest() const {
    if (hasInfinity)
      return infinity() - 1;
    return lowBits(width()) - (hasNaN ? 1 : 0);
  }
};

FloatFormat floatFormatOf(DType dtype) {
  switch (dtype) {
  case DType::F4E2M1FN:
    return {2, 1, /*hasInfinity=*/false, /*hasNaN=*/false};
  case DType::F8E4M3FN:
    return {4, 3, /*hasInfinity=*/false};
  case DType::F8E5M2:
    return {5, 2};
  case DType::F16:
    return {5, 10};
  case DType::BF16:
    return {8, 7};
  case DType::F64:
    return {11, 52};
  default: // f32, alone or as a real part.
    return {8, 23};
  }
}

double decodeMagnitude(uint64_t bits, const FloatFormat &format) {
  if (bits > format.largest())
    return format.hasInfinity && bits == format.infinity() ? INFINITY : NAN;
  // A subnormal has the exponent of the smallest normal, and no implicit 1.
  uint64_t binade = std::max<uint64_t>(bits >> format.mantissaBits, 1) - 1;
  auto significand =
      static_cast<double>(bits - (binade << format.mantissaBits));
  return std::ldexp(significand, static_cast<int>(binade) +
                                     format.minExponent() -
                                     format.mantissaBits);
}

uint64_t encodeMagnitude(Exact value, const FloatFormat &format) {
  int exponent = value == 0 ? format.minExponent()
                            : std::max(std::ilogb(value), format.minExponent());
  // A significand that rounds up to a power of two carries into the exponent.
  auto significand = static_cast<uint64_t>(
      std::nearbyint(std::ldexp(value, format.mantissaBits - exponent)));
  return (static_cast<uint64_t>(exponent - format.minExponent())
          << format.mantissaBits) +
         significand;
}

Result<uint64_t> encodeFloat(const Scalar &scalar, Exact value, DType dtype) {
  FloatFormat format = floatFormatOf(dtype);
  uint64_t sign = std::signbit(value) ? uint64_t{1} << format.width() : 0;
  if (std::isnan(value) && format.hasNaN)
    return sign | format.quietNaN();
  if (std::isinf(value) && format.hasInfinity)
    return sign | format.infinity();
  double largest = decodeMagnitude(format.largest(), format);
  if (std::abs(value) <= largest)
    return sign | encodeMagnitude(std::abs(value), format);
  return makeError("{} does not fit {}, expected {} to {}", toString(scalar),
                   dtype, -largest, largest);
}

Result<uint64_t> encodeInteger(const Scalar &scalar, Exact value, DType dtype) {
  int bits = storageBits(dtype);
  bool isSigned = kindOf(dtype) == DTypeKind::Signed;
  uint64_t highest = lowBits(isSigned ? bits - 1 : bits);
  int64_t lowest = isSigned ? -static_cast<int64_t>(highest) - 1 : 0;
  bool wraps = !isSigned && !std::holds_alternative<double>(scalar);
  bool fits = value <= highest &&
              value >= (wraps ? -static_cast<Exact>(highest) : lowest);
  if (!fits)
    return makeError("{} does not fit {}, expected {} to {}", toString(scalar),
                     dtype, lowest, highest);
  auto magnitude = static_cast<uint64_t>(std::abs(value));
  return (value < 0 ? 0 - magnitude : magnitude) & lowBits(bits);
}

} // namespace

std::string toString(const Scalar &scalar) {
  return std::visit([](auto value) { return fmt::format("{}", value); },
                    scalar);
}

double toDouble(const Scalar &scalar) {
  return std::visit([](auto value) { return static_cast<double>(value); },
                    scalar);
}

Result<uint64_t> encodeScalar(const Scalar &scalar, DType dtype) {
  Exact value = std::visit(
      [](auto number) { return static_cast<Exact>(number); }, scalar);
  switch (kindOf(dtype)) {
  case DTypeKind::Bool:
    return uint64_t{value != 0 ? 1U : 0U};
  case DTypeKind::Signed:
  case DTypeKind::Unsigned:
    return encodeInteger(scalar, value, dtype);
  default:
    return encodeFloat(scalar, value, dtype);
  }
}

Scalar decodeScalar(uint64_t bits, DType dtype) {
  if (dtype == DType::F32)
    return double{std::bit_cast<float>(static_cast<uint32_t>(bits))};
  switch (kindOf(dtype)) {
  case DTypeKind::Bool:
    return uint64_t{bits != 0};
  case DTypeKind::Unsigned:
    return bits;
  case DTypeKind::Signed: {
    int unused = 64 - storageBits(dtype);
    return static_cast<int64_t>(bits << unused) >> unused;
  }
  default: {
    FloatFormat format = floatFormatOf(dtype);
    double magnitude = decodeMagnitude(bits & lowBits(format.width()), format);
    return (bits >> format.width() & 1) != 0 ? -magnitude : magnitude;
  }
  }
}

uint64_t loadElement(const std::byte *data, int64_t index, DType dtype) {
  int64_t width = storageBits(dtype) / 8;
  if (width == 0)
    return static_cast<uint64_t>(data[index / 2]) >> (index % 2 * 4) & 0xF;
  uint64_t bits = 0;
  std::memcpy(&bits, data + index * width, width);
  return bits;
}

void storeElement(std::byte *data, int64_t index, DType dtype, uint64_t bits) {
  int64_t width = storageBits(dtype) / 8;
  if (width != 0) {
    std::memcpy(data + index * width, &bits, width);
    return;
  }
  int64_t shift = index % 2 * 4;
  std::byte &pair = data[index / 2];
  pair = (pair & ~(std::byte{0xF} << shift)) |
         static_cast<std::byte>(bits & 0xF) << shift;
}

} // namespace opforge

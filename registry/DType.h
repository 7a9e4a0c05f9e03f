// Element types, and sets of them.

#ifndef OPFORGE_REGISTRY_DTYPE_H
#define OPFORGE_REGISTRY_DTYPE_H

#include "opforge/registry/Formatting.h"
#include "opforge/registry/Math.h"

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opforge {

enum class DType : uint8_t {
  I1,
  I4,
  I8,
  I16,
  I32,
  I64,
  UI4,
  UI8,
  UI16,
  UI32,
  UI64,
  F4E2M1FN,
  F8E4M3FN,
  F8E5M2,
  F16,
  BF16,
  F32,
  F64,
  ComplexF32,
};
constexpr int kNumDTypes = static_cast<int>(DType::ComplexF32) + 1;

enum class DTypeKind : uint8_t { Bool, Signed, Unsigned, Float, Complex };

DTypeKind kindOf(DType dtype);

/// The bits an element takes in a buffer: i1 takes a byte, and 4-bit types are
/// packed low nibble first.
int storageBits(DType dtype);

/// The bytes that `elements` packed elements take.
inline int64_t storageBytes(DType dtype, int64_t elements) {
  int bits = storageBits(dtype);
  return bits < 8 ? divideCeil(elements, 8 / bits) : elements * (bits / 8);
}

/// The usual C0 of a blocked format: one 32-byte block, but at least 16
/// elements.
inline int64_t defaultC0(DType dtype) {
  return std::max(256 / storageBits(dtype), 16);
}

inline bool isHalf(DType dtype) {
  return dtype == DType::F16 || dtype == DType::BF16;
}

/// The type that `dtype` computes in, and that its sums are kept in.
inline DType accumulatorOf(DType dtype) {
  return isHalf(dtype) ? DType::F32 : dtype;
}

/// MLIR's spelling: "bf16", "ui8", "complex<f32>".
std::string_view toString(DType dtype);
std::optional<DType> parseDType(std::string_view name);

class DTypeSet {
public:
  constexpr DTypeSet() = default;
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
    for (DType dtype : dtypes)
      insert(dtype);
  }

  static constexpr DTypeSet all() { return DTypeSet((1U << kNumDTypes) - 1); }
  /// The types of paddings, axes and shapes.
  static constexpr DTypeSet indices() { return {DType::I32, DType::I64}; }
  static constexpr DTypeSet floats() {
    return {DType::F16, DType::BF16, DType::F32, DType::F64};
  }
  static constexpr DTypeSet fourBit() {
    return {DType::I4, DType::UI4, DType::F4E2M1FN};
  }
  static constexpr DTypeSet fp8() { return {DType::F8E4M3FN, DType::F8E5M2}; }
  /// The types that can be computed with. The others are only moved.
  static constexpr DTypeSet arithmetic() { return all() - fourBit() - fp8(); }

  constexpr void insert(DType dtype) { mask |= bit(dtype); }
  constexpr bool contains(DType dtype) const {
    return (mask & bit(dtype)) != 0;
  }
  constexpr DTypeSet operator|(DTypeSet other) const {
    return DTypeSet(mask | other.mask);
  }
  constexpr DTypeSet operator-(DTypeSet other) const {
    return DTypeSet(mask & ~other.mask);
  }
  constexpr bool operator==(const DTypeSet &) const = default;
  std::vector<DType> members() const;

private:
  constexpr explicit DTypeSet(uint32_t mask) : mask(mask) {}
  static constexpr uint32_t bit(DType dtype) {
    return 1U << static_cast<int>(dtype);
  }

  uint32_t mask = 0;
};

/// "i32 or i64", or "any type but ..." where that is shorter.
std::string toString(DTypeSet set);

} // namespace opforge

template <>
struct fmt::formatter<opforge::DType>
    : opforge::ToStringFormatter<opforge::DType> {};
template <>
struct fmt::formatter<opforge::DTypeSet>
    : opforge::ToStringFormatter<opforge::DTypeSet> {};

#endif // OPFORGE_REGISTRY_DTYPE_H

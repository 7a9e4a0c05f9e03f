// What is known about one tensor.

#ifndef OPFORGE_REGISTRY_TENSORDESC_H
#define OPFORGE_REGISTRY_TENSORDESC_H

#include "opforge/registry/DType.h"
#include "opforge/registry/Shape.h"

namespace opforge {

/// Integer tensors up to this size carry their values. Paddings need twice the
/// rank.
constexpr int64_t kMaxTrackedValues = 2 * kMaxRank;

struct TensorDesc {
  DType dtype = DType::F32;
  Shape shape;
  /// The elements of a small integer tensor, flat, where they are known.
  std::optional<std::vector<Dim>> values;

  /// Requires a static shape that passes `checkLimits`.
  int64_t numBytes() const {
    return storageBytes(dtype, shape.numElements().value());
  }
};

/// Refuses a rank above kMaxRank, a negative or overflowed dim, and a size in
/// bytes that 64-bit offsets could not address safely.
Status checkLimits(const TensorDesc &tensor);

/// "f16[2, ?]", followed by the values where they are known.
std::string toString(const TensorDesc &tensor);

} // namespace opforge

template <>
struct fmt::formatter<opforge::TensorDesc>
    : opforge::ToStringFormatter<opforge::TensorDesc> {};

#endif // OPFORGE_REGISTRY_TENSORDESC_H

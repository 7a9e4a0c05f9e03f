// Single numbers, and their bit patterns in each element type.

#ifndef OPFORGE_REGISTRY_SCALAR_H
#define OPFORGE_REGISTRY_SCALAR_H

#include "opforge/registry/DType.h"
#include "opforge/registry/Result.h"

#include <cstddef>
#include <variant>

namespace opforge {

/// A number that keeps its own type, so that no integer passes through a
/// double.
using Scalar = std::variant<int64_t, uint64_t, double>;

std::string toString(const Scalar &scalar);

/// The bits of `scalar` as a `dtype`, by PyTorch's rules for a fill value: a
/// value out of range is an error and never saturates, a fraction truncates
/// towards zero for integers, and a negative integer down to -max wraps for
/// unsigned types. Floats round to nearest even, once.
Result<uint64_t> encodeScalar(const Scalar &scalar, DType dtype);

/// The number that `bits` stands for. A complex number gives its real part.
Scalar decodeScalar(uint64_t bits, DType dtype);

double toDouble(const Scalar &scalar);

/// The bits of element `index` of a packed buffer.
uint64_t loadElement(const std::byte *data, int64_t index, DType dtype);
void storeElement(std::byte *data, int64_t index, DType dtype, uint64_t bits);

} // namespace opforge

#endif // OPFORGE_REGISTRY_SCALAR_H

// The precision of sums.

#ifndef OPFORGE_TILING_COMMON_ACCUMULATOR_H
#define OPFORGE_TILING_COMMON_ACCUMULATOR_H

#include "opforge/registry/DType.h"

namespace opforge {

/// The type that sums of `dtype` are kept in.
inline DType accumulatorOf(DType dtype) {
  return dtype == DType::F16 || dtype == DType::BF16 ? DType::F32 : dtype;
}

} // namespace opforge

#endif // OPFORGE_TILING_COMMON_ACCUMULATOR_H

// The choices of `--precision`. It needs no header of MLIR.

#ifndef OPFORGE_OPS_PRECISION_H
#define OPFORGE_OPS_PRECISION_H

#include <cstdint>

namespace opforge {

/// The type that a graph's f32 weights and activations are kept in.
enum class Precision : uint8_t { F32, F16, BF16 };

} // namespace opforge

#endif // OPFORGE_OPS_PRECISION_H

// Kernels take a true to be the byte 1. Other programs write any byte but 0.

#ifndef OPFORGE_KERNELS_LAUNCH_BOOLS_H
#define OPFORGE_KERNELS_LAUNCH_BOOLS_H

#include <cstddef>
#include <span>

namespace opforge {

bool areZerosAndOnes(std::span<const std::byte> bools);

/// Writes 1 for each byte that is not 0.
void normalizeBools(std::span<const std::byte> bools, std::byte *out);

} // namespace opforge

#endif // OPFORGE_KERNELS_LAUNCH_BOOLS_H

#include "opforge/kernels/launch/Bools.h"

#include <algorithm>

namespace opforge {

bool areZerosAndOnes(std::span<const std::byte> bools) {
  // Without an early exit, the loop is vectorized.
  std::byte allBits{};
  for (std::byte element : bools)
    allBits |= element;
  return allBits <= std::byte{1};
}

void normalizeBools(std::span<const std::byte> bools, std::byte *out) {
  std::ranges::transform(bools, out, [](std::byte element) {
    return std::min(element, std::byte{1});
  });
}

} // namespace opforge

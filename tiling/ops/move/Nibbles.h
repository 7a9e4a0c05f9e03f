// The loop between 4-bit elements and bytes.

#ifndef OPFORGE_TILING_OPS_MOVE_NIBBLES_H
#define OPFORGE_TILING_OPS_MOVE_NIBBLES_H

#include <cstdint>
#include <string_view>

namespace opforge {

/// The grid is the pairs of elements, so that no two tiles share a byte.
struct NibbleLoops {
  static constexpr std::string_view kEngine = "nibbles";

  int64_t elements;
  bool packs;
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_MOVE_NIBBLES_H

// Lets a loop that computes fetch what later loops will read or write, so that
// memory is not idle meanwhile.

#ifndef OPFORGE_KERNELS_SIMD_UPCOMING_H
#define OPFORGE_KERNELS_SIMD_UPCOMING_H

#include <array>
#include <cstddef>
#include <cstdint>

namespace opforge {

/// Dense tensors, which the loop follows element by element. They need not
/// exist that far.
struct Upcoming {
  static constexpr size_t kMostStreams = 3;

  struct Stream {
    const std::byte *data = nullptr;
    /// Bytes in an element.
    int64_t width = 0;
  };

  std::array<Stream, kMostStreams> streams;
  size_t count = 0;

  /// The cache line of element `index` of each. There must be one.
  void fetch(int64_t index) const {
    __builtin_prefetch(streams[0].data + index * streams[0].width);
    if (count > 1) [[unlikely]] {
      __builtin_prefetch(streams[1].data + index * streams[1].width);
      if (count > 2)
        __builtin_prefetch(streams[2].data + index * streams[2].width);
    }
  }
  void skip(int64_t elements) {
#pragma GCC unroll 3
    for (size_t at = 0; at < kMostStreams && at < count; ++at)
      streams[at].data += elements * streams[at].width;
  }
};

} // namespace opforge

#endif // OPFORGE_KERNELS_SIMD_UPCOMING_H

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

  /// The cache line of element `index` of each.
  void fetch(int64_t index) const {
#pragma GCC unroll 3
    for (size_t at = 0; at < kMostStreams && at < count; ++at)
      __builtin_prefetch(streams[at].data + index * streams[at].width);
  }
  void skip(int64_t elements) {
    for (Stream &stream : streams)
      stream.data += elements * stream.width;
  }
};

} // namespace opforge

#endif // OPFORGE_KERNELS_SIMD_UPCOMING_H

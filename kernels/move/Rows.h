// The unit of work of the inner loops.

#ifndef OPFORGE_KERNELS_MOVE_ROWS_H
#define OPFORGE_KERNELS_MOVE_ROWS_H

#include <cstddef>
#include <cstdint>

namespace opforge {

/// A cache line.
constexpr int64_t kLineBytes = 64;

/// The first address from `data` on that starts a cache line.
inline std::byte *alignToLine(std::byte *data) {
  return data + -reinterpret_cast<uintptr_t>(data) % kLineBytes;
}

/// `count` rows that are treated alike, so that a loop chooses its method once
/// for all of them. Strides are in bytes. Rows with no input are fill.
struct Rows {
  std::byte *out;
  const std::byte *in;
  int64_t outStride = 0;
  int64_t inStride = 0;
  int64_t count = 1;

  /// The same rows, further along by these bytes.
  Rows shifted(int64_t outBytes, int64_t inBytes) const {
    return {out + outBytes, in ? in + inBytes : nullptr, outStride, inStride,
            count};
  }

  Rows slice(int64_t first, int64_t length) const {
    Rows part = shifted(first * outStride, first * inStride);
    part.count = length;
    return part;
  }

  /// Whether rows of `bytes` follow each other without a gap, on both sides.
  bool areContiguous(int64_t bytes) const {
    return outStride == bytes && (!in || inStride == bytes);
  }
};

/// `count` sets of rows, each these bytes further along than the last.
struct Planes {
  Rows first;
  int64_t outStride = 0;
  int64_t inStride = 0;
  int64_t count = 1;

  void dropFirst() {
    first.out += outStride;
    first.in += inStride;
    --count;
  }
};

} // namespace opforge

#endif // OPFORGE_KERNELS_MOVE_ROWS_H

// Copying and filling rows of any length. Included once for each Highway
// target.

#if defined(OPFORGE_KERNELS_MOVE_BYTES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_MOVE_BYTES_INL_H
#undef OPFORGE_KERNELS_MOVE_BYTES_INL_H
#else
#define OPFORGE_KERNELS_MOVE_BYTES_INL_H
#endif

#include "opforge/kernels/move/BlockTable.h"

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t kVectorBytes = HWY_MAX_BYTES;
template <int64_t kBytes>
using ByteTag = hn::FixedTag<uint8_t, kBytes>;

template <int64_t kBytes>
HWY_INLINE auto loadBytes(const void *from) {
  return hn::LoadU(ByteTag<kBytes>(), static_cast<const uint8_t *>(from));
}

template <typename V>
HWY_INLINE void storeBytes(V vector, void *to) {
  hn::Repartition<uint8_t, hn::DFromV<V>> bytes;
  hn::StoreU(hn::BitCast(bytes, vector), bytes, static_cast<uint8_t *>(to));
}

/// The first `kBytes` of `pattern` repeated.
template <int64_t kBytes>
HWY_INLINE auto splat(uint64_t pattern) {
  if constexpr (kBytes >= 8)
    return hn::BitCast(ByteTag<kBytes>(),
                       hn::Set(hn::FixedTag<uint64_t, kBytes / 8>(), pattern));
  else
    return loadBytes<kBytes>(&pattern);
}

/// In the numbering of `__builtin_prefetch`.
enum class Cache : uint8_t { L2 = 2, L1 = 3 };

/// Starts to fetch these bytes, which need not exist.
template <Cache kInto = Cache::L1>
HWY_INLINE void prefetchBytes(const std::byte *first, int64_t bytes) {
  for (int64_t offset = 0; offset < bytes; offset += kLineBytes)
    __builtin_prefetch(first + offset, 0, static_cast<int>(kInto));
}

/// Fetches a line of the next four pages, taking turns among them as `in` moves
/// through its own four. Memory serves four streams sooner than one.
HWY_INLINE void prefetchNextPages(const std::byte *in) {
  constexpr uintptr_t kPages = 4;
  constexpr uintptr_t kPageBytes = 4096;
  constexpr uintptr_t kGroupBytes = kPages * kPageBytes;
  uintptr_t offset = reinterpret_cast<uintptr_t>(in) % kGroupBytes;
  uintptr_t line = offset / kLineBytes;
  hwy::Prefetch(in - offset + kGroupBytes + line % kPages * kPageBytes +
                line / kPages * kLineBytes);
}

/// The bytes from `out` to the next aligned vector, if the elements are
/// aligned. A store that straddles two cache lines costs double.
template <int64_t kElementBytes>
HWY_INLINE int64_t toNextVector(const std::byte *out) {
  return kVectorBytes - static_cast<int64_t>(reinterpret_cast<uintptr_t>(out) &
                                             (kVectorBytes - kElementBytes));
}

/// `writeRows` for rows of more than one vector.
template <int64_t kElementBytes, typename Reader>
HWY_NOINLINE void writeLongRows(Rows rows, int64_t bytes, Reader read) {
  int64_t last = bytes - kVectorBytes;
  for (int64_t row = 0; row < rows.count; ++row) {
    std::byte *out = rows.out + row * rows.outStride;
    const std::byte *in = rows.in + row * rows.inStride;
    auto put = [&](int64_t offset) HWY_ATTR {
      storeBytes(read.template at<kVectorBytes>(in, offset), out + offset);
    };
    put(0);
    int64_t offset = toNextVector<kElementBytes>(out);
    HWY_UNROLL(1)
    for (; offset + kVectorBytes < last; offset += 2 * kVectorBytes) {
      put(offset);
      put(offset + kVectorBytes);
    }
    if (offset < last)
      put(offset);
    put(last);
  }
}

/// Writes `bytes` of each row, taking them from `read.at<kBytes>(in, offset)` a
/// vector at a time. The last vector overlaps the one before, so nothing
/// outside the row is touched and no tail is done bytewise.
template <int64_t kElementBytes, int64_t kBytes = kVectorBytes, typename Reader>
HWY_INLINE void writeRows(Rows rows, int64_t bytes, Reader read) {
  if constexpr (kBytes > kElementBytes) {
    if (bytes < kBytes)
      return writeRows<kElementBytes, kBytes / 2>(rows, bytes, read);
  }
  int64_t last = bytes - kBytes;
  if (last > kBytes)
    return writeLongRows<kElementBytes>(rows, bytes, read);
  for (int64_t row = 0; row < rows.count; ++row) {
    std::byte *out = rows.out + row * rows.outStride;
    const std::byte *in = rows.in + row * rows.inStride;
    storeBytes(read.template at<kBytes>(in, 0), out);
    if (last != 0)
      storeBytes(read.template at<kBytes>(in, last), out + last);
  }
}

struct ForwardReader {
  template <int64_t kBytes>
  HWY_INLINE auto at(const std::byte *in, int64_t offset) const {
    return loadBytes<kBytes>(in + offset);
  }
};

struct PatternReader {
  uint64_t pattern;

  template <int64_t kBytes>
  HWY_INLINE auto at(const std::byte * /*in*/, int64_t /*offset*/) const {
    return splat<kBytes>(pattern);
  }
};

template <int64_t kElementBytes>
void fillRows(const Rows &rows, int64_t bytes, uint64_t pattern) {
  writeRows<kElementBytes>({rows.out, nullptr, rows.outStride, 0, rows.count},
                           bytes, PatternReader{pattern});
}

/// The windows of a step, side by side.
template <int64_t kBytes>
HWY_INLINE auto loadWindows(const std::byte *first, const std::byte *second) {
  if constexpr (kBytes > kWindowBytes)
    return hn::Combine(ByteTag<kBytes>(), loadBytes<kWindowBytes>(second),
                       loadBytes<kWindowBytes>(first));
  else
    return loadBytes<kWindowBytes>(first);
}

} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_MOVE_BYTES_INL_H

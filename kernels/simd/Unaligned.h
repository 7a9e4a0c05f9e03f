// Single elements of buffers that have no alignment.

#ifndef OPFORGE_KERNELS_SIMD_UNALIGNED_H
#define OPFORGE_KERNELS_SIMD_UNALIGNED_H

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace opforge {

constexpr int64_t kFloatBytes = sizeof(float);

template <typename T>
T loadAt(const std::byte *data, int64_t index) {
  T element;
  std::memcpy(&element, data + index * int64_t{sizeof(T)}, sizeof(T));
  return element;
}

template <typename T>
void storeAt(std::byte *data, int64_t index, std::type_identity_t<T> element) {
  std::memcpy(data + index * int64_t{sizeof(T)}, &element, sizeof(T));
}

/// Calls `visit` with an unsigned integer of 1, 2, 4 or 8 bytes.
template <typename Visitor>
auto withWordOf(int64_t bytes, const Visitor &visit) {
  switch (bytes) {
  case 1:
    return visit(uint8_t{});
  case 2:
    return visit(uint16_t{});
  case 4:
    return visit(uint32_t{});
  default:
    return visit(uint64_t{});
  }
}

} // namespace opforge

#endif // OPFORGE_KERNELS_SIMD_UNALIGNED_H

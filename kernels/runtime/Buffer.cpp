#include "opforge/kernels/runtime/Buffer.h"

#include "opforge/kernels/move/Rows.h"
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

namespace opforge {

Result<Buffer> Buffer::allocate(int64_t bytes) {
  constexpr int64_t kHugePage = 2 << 20;
  bool isLarge = bytes >= 2 * kHugePage;
  void *pointer = nullptr;
  if (posix_memalign(&pointer, isLarge ? kHugePage : kLineBytes,
                     std::max<int64_t>(bytes, 1)) != 0)
    return makeError("cannot allocate {} bytes: out of memory", bytes);
  // Only advice: it saves most page faults and TLB misses where the system
  // takes it.
  if (isLarge)
    madvise(pointer, bytes, MADV_HUGEPAGE);
  return adopt(static_cast<std::byte *>(pointer), bytes,
               [](std::byte *own) { std::free(own); });
}

Buffer Buffer::adopt(std::byte *data, int64_t bytes,
                     std::function<void(std::byte *)> release) {
  Buffer buffer;
  buffer.memory = {data, std::move(release)};
  buffer.bytes = bytes;
  return buffer;
}

} // namespace opforge

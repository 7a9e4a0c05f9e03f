#include "opforge/kernels/Buffer.h"

#include "opforge/kernels/Rows.h"
#include <sys/mman.h>

#include <algorithm>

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
  Buffer buffer;
  buffer.memory.reset(static_cast<std::byte *>(pointer));
  buffer.bytes = bytes;
  return buffer;
}

Result<SharedBuffer> BufferPool::acquire(int64_t bytes) {
  auto smallest = std::ranges::lower_bound(idle, bytes, {}, &Buffer::size);
  if (smallest == idle.end()) {
    // All of them are too small. Giving them back first keeps growing shapes
    // from piling up memory.
    idle.clear();
    OPFORGE_ASSIGN(Buffer buffer, Buffer::allocate(bytes));
    return std::make_shared<Buffer>(std::move(buffer));
  }
  SharedBuffer buffer = std::move(*smallest);
  idle.erase(smallest);
  return buffer;
}

void BufferPool::release(SharedBuffer &buffer) {
  if (buffer.use_count() == 1) {
    auto place =
        std::ranges::upper_bound(idle, buffer->size(), {}, &Buffer::size);
    idle.insert(place, std::move(buffer));
  }
  buffer = nullptr;
}

} // namespace opforge

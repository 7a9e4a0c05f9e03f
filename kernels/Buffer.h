// Memory for tensors.

#ifndef OPFORGE_KERNELS_BUFFER_H
#define OPFORGE_KERNELS_BUFFER_H

#include "opforge/registry/Result.h"

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <vector>

namespace opforge {

/// Uninitialised bytes that start on a cache line.
class Buffer {
public:
  Buffer() = default;
  static Result<Buffer> allocate(int64_t bytes);

  /// Null only for a default or moved-from buffer.
  std::byte *data() const { return memory.get(); }
  int64_t size() const { return bytes; }

private:
  struct Free {
    void operator()(std::byte *pointer) const { std::free(pointer); }
  };

  std::unique_ptr<std::byte, Free> memory;
  int64_t bytes = 0;
};

/// A view, or a value that a loop carries, shares its source's buffer.
using SharedBuffer = std::shared_ptr<Buffer>;

/// Keeps released buffers, so that repeated calls reuse memory that is already
/// mapped.
class BufferPool {
public:
  /// A buffer of at least `bytes`.
  Result<SharedBuffer> acquire(int64_t bytes);
  /// Gives up one share, which may be null. The last one returns the buffer.
  void release(SharedBuffer &buffer);

private:
  /// By ascending size.
  std::vector<SharedBuffer> idle;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_BUFFER_H

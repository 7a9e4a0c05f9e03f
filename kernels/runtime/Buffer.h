// Memory for tensors.

#ifndef OPFORGE_KERNELS_RUNTIME_BUFFER_H
#define OPFORGE_KERNELS_RUNTIME_BUFFER_H

#include "opforge/registry/Result.h"

#include <cstddef>
#include <cstdlib>
#include <memory>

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

} // namespace opforge

#endif // OPFORGE_KERNELS_RUNTIME_BUFFER_H

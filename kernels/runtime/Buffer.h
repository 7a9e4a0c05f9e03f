// Memory for tensors.

#ifndef OPFORGE_KERNELS_RUNTIME_BUFFER_H
#define OPFORGE_KERNELS_RUNTIME_BUFFER_H

#include "opforge/registry/Result.h"

#include <cstddef>
#include <functional>
#include <memory>

namespace opforge {

/// Uninitialised bytes that start on a cache line.
class Buffer {
public:
  Buffer() = default;
  static Result<Buffer> allocate(int64_t bytes);
  /// Memory from elsewhere, such as a device's.
  static Buffer adopt(std::byte *data, int64_t bytes,
                      std::function<void(std::byte *)> release);

  /// Null only for a default or moved-from buffer.
  std::byte *data() const { return memory.get(); }
  int64_t size() const { return bytes; }

private:
  std::unique_ptr<std::byte, std::function<void(std::byte *)>> memory;
  int64_t bytes = 0;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_RUNTIME_BUFFER_H

// One tensor of a running program.

#ifndef OPFORGE_KERNELS_RUNTIME_SLOT_H
#define OPFORGE_KERNELS_RUNTIME_SLOT_H

#include "opforge/kernels/runtime/BufferPool.h"
#include "opforge/registry/TensorDesc.h"

namespace opforge {

struct Mirror;

struct Slot {
  /// It outlasts the data, for casts to check.
  TensorDesc desc;
  /// Null while only a device has it.
  const std::byte *data = nullptr;
  /// Null where the memory is the caller's or a constant's.
  SharedBuffer buffer;
  /// Its place on a device, if there is one. Views share it.
  std::shared_ptr<Mirror> mirror;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_RUNTIME_SLOT_H

// An executor's side of a chip: where each tensor is, and the calls of each
// launch.

#ifndef OPFORGE_KERNELS_DEVICE_CHIPRUNNER_H
#define OPFORGE_KERNELS_DEVICE_CHIPRUNNER_H

#include "opforge/kernels/device/ChipProgram.h"
#include "opforge/kernels/device/Device.h"
#include "opforge/kernels/launch/LaunchCache.h"

namespace opforge {

/// A tensor's place on the device. It is copied either way only when the other
/// side needs it.
struct Mirror {
  Mirror(BufferPool &pool, bool isLasting) : pool(pool), isLasting(isLasting) {}
  Mirror(const Mirror &) = delete;
  Mirror &operator=(const Mirror &) = delete;
  ~Mirror() { pool.release(onDevice); }

  BufferPool &pool;
  /// Whether it follows from constants and sizes, and so outlasts the call.
  bool isLasting;
  /// Null until the device has it.
  SharedBuffer onDevice;
  /// A lasting tensor that the device made, once the host has needed it.
  SharedBuffer fetched;
};

/// How a launch runs at one set of sizes.
struct DeviceCalls {
  /// An error is why the host runs it.
  Result<ChipProgram::Calls> calls;
  /// For open kernels: the block and the tables of each call.
  std::vector<Buffer> blocks;
};

class ChipRunner {
public:
  /// The chip's program must outlive it, and it the slots that it has seen.
  ChipRunner(const ChipProgram &program, std::unique_ptr<Device> given);

  BufferPool &getPool() { return pool; }

  /// Gives a slot a new mirror, with nothing on the device.
  void startMirror(Slot &slot, bool isLasting) {
    slot.mirror = std::make_shared<Mirror>(pool, isLasting);
  }
  /// Makes sure that the host has the tensor.
  Status fetch(Slot &slot, BufferPool &hostPool);

  /// Tiles launch `index` for its sizes, unless they are fixed.
  Result<DeviceCalls> prepare(size_t index, const PreparedOp &op,
                              std::span<const TensorDesc> inputs,
                              const Target &target);

  /// The outputs have new mirrors. Gives false, before any kernel could trap,
  /// if an index is out of range.
  Result<bool> run(size_t index, const Program::Launch &launch,
                   const DeviceCalls &prepared, std::span<Slot> slots,
                   BufferPool &hostPool);

private:
  Result<SharedBuffer> acquire(int64_t bytes, bool isLasting) {
    return isLasting ? pool.acquireLasting(bytes) : pool.acquire(bytes);
  }
  Status place(Slot &slot, bool uploads);
  Result<bool> hasIndicesIn(const chip::IndexRange &range, Slot &indices,
                            BufferPool &hostPool);
  template <typename T>
  Result<Buffer> uploadAll(const std::vector<T> &entries);

  const ChipProgram &program;
  std::unique_ptr<Device> device;
  BufferPool pool;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_DEVICE_CHIPRUNNER_H

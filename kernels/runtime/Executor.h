// Runs a program.

#ifndef OPFORGE_KERNELS_RUNTIME_EXECUTOR_H
#define OPFORGE_KERNELS_RUNTIME_EXECUTOR_H

#include "opforge/kernels/DeviceApi.h"
#include "opforge/kernels/Kernel.h"
#include "opforge/kernels/TensorView.h"
#include "opforge/kernels/runtime/BufferPool.h"
#include "opforge/kernels/runtime/Program.h"
#include "opforge/registry/Registry.h"
#include "opforge/tiling/Target.h"

#include <memory>

namespace opforge {

struct ChipProgram;

/// Owns the memory of a program's tensors, and caches each launch's plans by
/// shape. Use one for each calling thread. The program and the registry must
/// outlive it.
class Executor {
public:
  static Result<Executor> create(const Program &program,
                                 const Registry &registry, Target target,
                                 int threads);
  Executor(Executor &&) noexcept;
  Executor &operator=(Executor &&) noexcept;
  ~Executor();

  /// Memory that a result is to be written into, or null for the executor's.
  using Destination = std::span<std::byte>;

  /// Calls the program, with a destination for every result or for none. An
  /// error starts with the failing op's source location, if an op failed.
  Status run(std::span<const TensorView> arguments,
             std::span<const Destination> destinations = {});

  /// As `run`, with results that are the caller's to keep. Kernels write
  /// straight into them: only a view of another tensor is copied.
  Result<std::vector<OwnedTensor>>
  runOwning(std::span<const TensorView> arguments);

  /// A result of the last call, which must have succeeded. Without a
  /// destination it may be an argument, a constant or another result. It lasts
  /// until the next call, and through it as an argument.
  const TensorView &result(size_t index) const { return results[index]; }

  const Program &getProgram() const;

  /// The results of a call, as far as the shape rules tell without running it.
  /// They may read the values of the small arguments that have data.
  Result<std::vector<TensorDesc>>
  predict(std::span<const TensorView> arguments) const;

  /// Shows each output of each launch, while it is alive. If the observer
  /// points `data` at other elements, the call goes on with a copy of those. An
  /// error from it fails the call.
  using Observer = std::function<Status(const Program::Launch &, size_t output,
                                        TensorView &)>;
  void setObserver(Observer observer);

  /// From now on, launches run on this device as `chip` says, and tensors stay
  /// there until the host needs them. Call it before the first run. `chip` must
  /// outlive the executor.
  Status useDevice(const ChipProgram &chip, const OpforgeDevice &device);

  /// With a device: told of each launch that works on the call's data on the
  /// host, by its number. The reason is empty unless it arose at run time.
  using HostObserver = std::function<void(size_t launch, const std::string &)>;
  void setHostObserver(HostObserver observer);

private:
  explicit Executor(std::unique_ptr<OpforgeFrame> frame);

  Status checkArguments(std::span<const TensorView> arguments) const;
  Status checkSignature(std::span<const TensorView> arguments) const;
  void recycle(std::span<const TensorView> arguments,
               std::span<const Destination> destinations);
  Status bind(std::span<const TensorView> arguments,
              std::span<const Destination> destinations);
  Status deliver(std::span<const Destination> destinations);

  std::unique_ptr<OpforgeFrame> frame;
  std::vector<TensorView> results;
  /// The buffers of earlier results that the caller may still be using.
  std::vector<SharedBuffer> lent;
  /// The sizes of the signature's dims in the last call, and whether they met
  /// it.
  mutable Ints namedSizes;
  mutable bool meetsSignature = false;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_RUNTIME_EXECUTOR_H

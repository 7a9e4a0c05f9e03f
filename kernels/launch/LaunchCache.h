// One launch's operator, prepared for the last few shapes it met.

#ifndef OPFORGE_KERNELS_LAUNCH_LAUNCHCACHE_H
#define OPFORGE_KERNELS_LAUNCH_LAUNCHCACHE_H

#include "opforge/kernels/launch/PreparedOp.h"
#include "opforge/kernels/runtime/Program.h"
#include "opforge/kernels/runtime/Slot.h"
#include "opforge/registry/Registry.h"

namespace opforge {

struct DeviceCalls;

class LaunchCache {
public:
  /// Fails unless the registry has the operator, and it takes these inputs.
  static Result<LaunchCache> create(const Program &program,
                                    const Program::Launch &launch,
                                    const Registry &registry);

  const OpDef &getDef() const { return *def; }

  /// The operator for the inputs that are in `slots` now. It lasts until the
  /// next call.
  Result<const PreparedOp *> prepare(std::span<const Slot> slots,
                                     const Target &target);

  /// For the operator that `prepare` last gave. Null until a device sets it.
  std::shared_ptr<DeviceCalls> &deviceCalls() {
    return entries.front().onDevice;
  }

  /// Adds what the launch's declared types say to the outputs that its rule
  /// gave. Fails if the two disagree.
  Status meetDeclaredTypes(std::span<TensorDesc> outputs) const;

  /// Gives the outputs in `slots` the data-dependent sizes that the kernel
  /// found, and checks their declared types.
  Status settleOutputs(std::span<Slot> slots,
                       std::span<const int64_t> sizes) const;

private:
  struct Entry {
    Ints signature;
    PreparedOp op;
    std::shared_ptr<DeviceCalls> onDevice;
  };

  const TensorDesc &declaredType(size_t output) const {
    return program->slots[launch->outputs[output]].type;
  }
  Error contradiction(size_t output, const TensorDesc &found) const;
  void takeSignature(std::span<const Slot> slots);
  Status checkLayoutsAreDeclared(const OpContext &op) const;
  Result<PreparedOp> prepareAnew(std::span<const Slot> slots,
                                 const Target &target) const;

  const Program *program = nullptr;
  const Program::Launch *launch = nullptr;
  const OpDef *def = nullptr;
  /// Holds `def`, for a fused launch.
  std::shared_ptr<const OpDef> fused;
  /// Most recently used first.
  std::vector<Entry> entries;
  /// A member, so that a repeated call allocates nothing.
  Ints signature;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_LAUNCH_LAUNCHCACHE_H

// A plan, made ready to run on this machine.

#ifndef OPFORGE_KERNELS_KERNEL_H
#define OPFORGE_KERNELS_KERNEL_H

#include "opforge/kernels/Parallel.h"
#include "opforge/tiling/Plan.h"

#include <cstddef>
#include <span>

namespace opforge {

/// Buffers are packed and row-major, and need no alignment. Outputs overlap
/// nothing.
struct KernelArgs {
  std::span<const std::byte *const> inputs;
  std::span<std::byte *const> outputs;
  /// `Plan::workspaceBytes` long.
  std::byte *workspace = nullptr;
  int threads = 1;
  /// By output. Where a dim is data-dependent, the buffer has room for its
  /// bound, and the kernel writes the tensor packed and puts the dim's size
  /// here.
  std::span<int64_t> dataDependentSizes = {}; // NOLINT(*-redundant-member-init)
};

/// Whatever depends on the plan alone is worked out in the constructor, so that
/// a run does nothing but the work. The plan outlives the kernel.
class Kernel {
public:
  explicit Kernel(const Plan &plan) : plan(plan) {}
  virtual ~Kernel() = default;

  /// Fails where the data is at fault, as with an index out of range.
  virtual Status run(const KernelArgs &args) const = 0;

protected:
  /// Calls `visit(size_t grid, const Box &)` for every tile, sharing the plan's
  /// cores among the threads.
  template <typename Visitor>
  void forEachTile(const KernelArgs &args, const Visitor &visit) const {
    parallelFor(plan.blockDim(), args.threads, [&](int64_t begin, int64_t end) {
      plan.forEachTile({begin, end}, visit);
    });
  }

  const Plan &getPlan() const { return plan; }

private:
  const Plan &plan;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_KERNEL_H

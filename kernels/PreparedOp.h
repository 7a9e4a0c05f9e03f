// One operator at fixed shapes: inferred, planned and ready to run any number
// of times.

#ifndef OPFORGE_KERNELS_PREPAREDOP_H
#define OPFORGE_KERNELS_PREPAREDOP_H

#include "opforge/kernels/Kernel.h"
#include "opforge/registry/OpContext.h"

namespace opforge {

class PreparedOp {
public:
  /// Every shape, and every value that the op's rules need, must be known.
  static Result<PreparedOp> prepare(const OpContext &op, const Target &target);
  /// A strided map that belongs to no operator, such as a change of a file's
  /// element order.
  static Result<PreparedOp> prepareMove(StridedMap map, TensorDesc output,
                                        const Target &target);

  const std::vector<TensorDesc> &getOutputs() const { return outputs; }
  const Plan &getPlan() const { return *plan; }

  /// Uses fewer than `args.threads` where the work is too small to repay them.
  void run(KernelArgs args) const;

private:
  PreparedOp(std::vector<TensorDesc> results, Plan chosen,
             const KernelFactory &makeKernel);

  std::vector<TensorDesc> outputs;
  /// On the heap, because the kernel refers to it.
  std::unique_ptr<Plan> plan;
  std::unique_ptr<Kernel> kernel;
  int usefulThreads;
  /// Where the output ends in half a byte, that byte.
  std::optional<int64_t> halfUsedByte;
};

/// The elements of a static integer tensor, if it is small enough for rules to
/// read.
std::optional<std::vector<Dim>> readValues(const TensorDesc &tensor,
                                           const std::byte *data);

} // namespace opforge

#endif // OPFORGE_KERNELS_PREPAREDOP_H

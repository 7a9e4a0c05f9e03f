// One operator at fixed shapes: inferred, planned and ready to run any number
// of times.

#ifndef OPFORGE_KERNELS_LAUNCH_PREPAREDOP_H
#define OPFORGE_KERNELS_LAUNCH_PREPAREDOP_H

#include "opforge/kernels/Kernel.h"
#include "opforge/registry/OpContext.h"

namespace opforge {

class PreparedOp {
public:
  /// Every shape, and every value that the op's rules need, must be known.
  static Result<PreparedOp> prepare(const OpContext &op, const Target &target);
  /// For a plan that `planOp` gave for `def`, with these outputs.
  static Result<PreparedOp>
  fromPlan(const OpDef &def, std::vector<TensorDesc> outputs, Plan plan);
  /// A strided map that belongs to no operator, such as a change of a file's
  /// element order.
  static Result<PreparedOp> prepareMove(StridedMap map, TensorDesc output,
                                        const Target &target);

  /// A data-dependent dim is at its bound.
  const std::vector<TensorDesc> &getOutputs() const { return outputs; }
  /// If so, `run` needs a `dataDependentSizes` for each output.
  bool dependsOnData() const { return hasDataDependentDim; }
  const Plan &getPlan() const { return *plan; }

  /// Set where the output can share this input's bytes, instead of `run`
  /// copying them.
  std::optional<size_t> getViewedInput() const { return viewedInput; }

  /// Uses fewer than `args.threads` where the work is too small to repay them.
  Status run(KernelArgs args) const;

private:
  PreparedOp(std::vector<TensorDesc> results, Plan chosen,
             const KernelFactory &makeKernel);

  Status runAndCheckSizes(const KernelArgs &args) const;

  std::vector<TensorDesc> outputs;
  bool hasDataDependentDim;
  /// On the heap, because the kernel refers to it.
  std::unique_ptr<Plan> plan;
  std::unique_ptr<Kernel> kernel;
  int usefulThreads;
  std::optional<size_t> viewedInput;
  /// The outputs that end in half a byte.
  std::vector<size_t> halfByteOutputs;
};

/// Sets the values of a static tensor from its data, if it is small enough for
/// rules to read, and otherwise clears them.
void readValues(TensorDesc &tensor, const std::byte *data);

} // namespace opforge

#endif // OPFORGE_KERNELS_LAUNCH_PREPAREDOP_H

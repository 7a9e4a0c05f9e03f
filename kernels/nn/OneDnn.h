// Runs a convolution or a matrix product on oneDNN, in parts that our threads
// share. The plan's tiles are the target's, and are not followed.

#ifndef OPFORGE_KERNELS_NN_ONEDNN_H
#define OPFORGE_KERNELS_NN_ONEDNN_H

#include "opforge/kernels/Kernel.h"
#include "opforge/kernels/nn/DnnParts.h"
#include "opforge/registry/TensorDesc.h"

namespace opforge {

/// One of the op's tensors.
struct DnnOperand {
  /// All that its buffer holds.
  int64_t elements = 0;
  /// The part that the primitive uses, as it would lie in the buffer in f32.
  dnnl::memory::desc layout;
  /// Set for a blocked tensor that oneDNN is not shown as it is. `layout` and
  /// `elements` then describe a plain copy in the workspace.
  std::optional<TensorDesc> blocked;

  /// `sizes` with these `strides`, in elements.
  static DnnOperand strided(const Ints &sizes, const Ints &strides,
                            int64_t elements);
  static DnnOperand dense(const Ints &sizes) {
    return strided(sizes, denseStrides(sizes), product(sizes));
  }
  /// The same plain operand, for a tensor that may be stored otherwise.
  DnnOperand storedAs(const TensorDesc &tensor) const;
  int64_t storedElements() const {
    return blocked ? blocked->numStored() : elements;
  }
};

struct DnnProblem {
  DType dtype;
  DnnOperand source;
  DnnOperand weights;
  /// Without elements if there is none.
  DnnOperand bias;
  DnnOperand result;
  /// How many results in a row share an element of the bias.
  int64_t biasRun = 1;
  /// Results that the primitive leaves out are the bias.
  bool leavesResultsOut = false;
  /// Null if the sums have no terms.
  std::function<std::vector<DnnPart>(const DnnPart &whole, int threads)> cut;
};

/// What `describe` or oneDNN refuses is reported when the kernel runs.
std::unique_ptr<Kernel>
makeDnnKernel(const Plan &plan, Result<DnnProblem> (*describe)(const Plan &));

} // namespace opforge

#endif // OPFORGE_KERNELS_NN_ONEDNN_H

// Runs a convolution or a matrix product on oneDNN, which cuts the work in its
// own way: the plan's tiles are the target's, and are not followed.

#ifndef OPFORGE_KERNELS_ONEDNN_H
#define OPFORGE_KERNELS_ONEDNN_H

#include "opforge/kernels/Kernel.h"
#include "opforge/registry/TensorDesc.h"

#include <oneapi/dnnl/dnnl.hpp>

namespace opforge {

/// One of the op's tensors.
struct DnnOperand {
  /// All that its buffer holds.
  int64_t elements = 0;
  /// The part that the primitive uses, as it would lie in the buffer in f32. It
  /// is reordered through the workspace if the primitive wants another layout.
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

  /// The same sizes, in whichever layout a primitive likes best.
  dnnl::memory::desc anyLayout() const;
};

struct DnnProblem {
  using Chooser = std::function<dnnl::primitive_desc(
      const DnnProblem &, const dnnl::primitive_attr &, const dnnl::engine &)>;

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
  Chooser choose;
};

/// What `describe` or oneDNN refuses is reported when the kernel runs.
std::unique_ptr<Kernel>
makeDnnKernel(const Plan &plan, Result<DnnProblem> (*describe)(const Plan &));

} // namespace opforge

#endif // OPFORGE_KERNELS_ONEDNN_H

// The dims of every value, as expressions over the sizes of its function's
// arguments.

#ifndef OPFORGE_OPS_SHAPEANALYSIS_H
#define OPFORGE_OPS_SHAPEANALYSIS_H

#include "opforge/registry/TensorDesc.h"

#include <mlir/IR/Value.h>

#include <memory>

namespace opforge::npu {

/// Works as an MLIR analysis, or on its own. It reports nothing, and leaves the
/// IR as it found it; an op that its rule refuses has what its types say.
///
/// Answers hold for every run that succeeds, so they use what later ops
/// require. The dims belong to this object: compare and compute with them while
/// it lives, from one thread at a time.
class ShapeAnalysis {
public:
  /// `root` is a function, or holds functions.
  explicit ShapeAnalysis(mlir::Operation *root);
  ~ShapeAnalysis();

  /// A tensor's origin shape. A size that nothing determines has a symbol of
  /// its own. Unranked if the rank is unknown, or the value is new to the
  /// analysis.
  Shape getShape(mlir::Value value) const;
  /// Also the layout, and the elements of a small integer tensor. An integer or
  /// index counts as a scalar tensor. Nothing for any other value.
  std::optional<TensorDesc> describe(mlir::Value value) const;

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_SHAPEANALYSIS_H

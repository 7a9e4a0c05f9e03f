// Bringing a dumped layer and its reference to one origin.

#ifndef OPFORGE_TOOLS_COMPARE_ALIGNMENT_H
#define OPFORGE_TOOLS_COMPARE_ALIGNMENT_H

#include "opforge/tools/io/TensorFile.h"

namespace opforge::tools {

/// As its header or index says, and otherwise plain. `other` is the origin of
/// what it is compared with, for a header that has none.
Result<LaidOutTensor> layOutDumped(const TensorFile &file,
                                   const std::optional<Shape> &other);

/// Two tensors with one origin shape and one origin format.
struct AlignedPair {
  /// They must have as many elements. A compiler reshapes freely, so the
  /// reference's shape is taken.
  static Result<AlignedPair> of(const LaidOutTensor &actual,
                                const LaidOutTensor &reference);

  LaidOutTensor actual;
  /// Plain.
  LaidOutTensor reference;
  /// What had to be converted.
  std::vector<Tensor> copies;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_COMPARE_ALIGNMENT_H

// Naming what the bad elements of a comparison have in common.

#ifndef OPFORGE_TOOLS_COMPARE_PATTERNS_H
#define OPFORGE_TOOLS_COMPARE_PATTERNS_H

#include "opforge/tools/compare/BadSpread.h"

namespace opforge::tools {

/// For the tensors that were compared. Nothing if no pattern is clear.
Result<std::optional<Pattern>> findPattern(const Comparison &comparison,
                                           const LaidOutTensor &actual,
                                           const LaidOutTensor &reference);

/// What the search looks at.
struct Evidence {
  std::string nameOf(size_t axis) const { return nameOfAxis(axisNames, axis); }

  const Comparison &comparison;
  /// The actual tensor's. A plain one of rank 4 or 5 is taken to be NCHW or
  /// NCDHW, unless it says otherwise.
  Layout layout;
  std::string axisNames;
  /// Both plain.
  TensorView actual;
  TensorView reference;
  /// Bad elements, spread over all of them.
  Ints samples;
};

/// The right values in the wrong places: axes swapped, or another C0 or format.
std::optional<Pattern> findMisreading(const Evidence &evidence);
/// Bad elements that keep to one part of the tensor.
std::optional<Pattern> findRegion(const Evidence &evidence);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_COMPARE_PATTERNS_H

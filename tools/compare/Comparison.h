// Where two tensors of one origin differ, whatever their layouts.

#ifndef OPFORGE_TOOLS_COMPARE_COMPARISON_H
#define OPFORGE_TOOLS_COMPARE_COMPARISON_H

#include "opforge/tools/compare/Tolerance.h"
#include "opforge/tools/io/Tensor.h"
#include "opforge/tools/report/Json.h"
#include "opforge/tools/report/Table.h"

#include <array>

namespace opforge::tools {

/// What the bad elements have in common, which hints at the cause.
struct Pattern {
  /// For programs, as in "tail_tile".
  std::string kind;
  std::string text;
};

/// An element is bad if |a - b| > atol + rtol * |b|.
struct Comparison {
  /// One element of the origin, in both tensors.
  struct Element {
    Ints position;
    std::array<std::string, 2> values;
    /// From the start of each tensor's data.
    std::array<int64_t, 2> byteOffsets;
  };
  struct Padding {
    int64_t lanes = 0;
    int64_t dirty = 0;
    int64_t firstDirtyByte = 0;
  };

  /// Both have the same origin shape and origin format. NaN equals NaN.
  static Result<Comparison> of(const LaidOutTensor &a, const LaidOutTensor &b,
                               Tolerance tolerance);
  /// The same, with the pattern. The tolerance is by default that of the types.
  static Result<Comparison> explained(const LaidOutTensor &a,
                                      const LaidOutTensor &b,
                                      std::optional<Tolerance> tolerance);

  /// `labels` are what the two tensors are called.
  std::vector<TableRow>
  describe(const std::array<std::string, 2> &labels) const;
  json::Value toJson() const;

  Tolerance tolerance;
  /// One letter for each axis, or empty if they have no names.
  std::string axisNames;
  Ints sizes;
  int64_t elements = 0;
  int64_t bad = 0;
  /// For each element of the origin.
  std::vector<bool> isBad;
  /// Infinite where only one side is finite.
  double largestError = 0;
  /// The largest error, as a multiple of what the tolerance allows there.
  double timesTolerance = 0;
  /// The norm of the errors over that of the reference.
  double relativeError = 0;
  /// NaN if a NaN or an infinity has no equal on the other side. Otherwise over
  /// the finite elements: 1 if both sides are all zero, and 0 if only one is.
  double cosine = 1;
  std::optional<Element> worst;
  std::optional<Element> firstBad;
  std::array<Padding, 2> padding;
  std::optional<Pattern> pattern;
};

/// The place of element `index` in a row-major tensor.
Ints positionOf(int64_t index, const Ints &sizes);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_COMPARE_COMPARISON_H

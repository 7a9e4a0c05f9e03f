// Where two tensors of one origin differ, whatever their layouts.

#ifndef OPFORGE_TOOLS_REPORT_COMPARISON_H
#define OPFORGE_TOOLS_REPORT_COMPARISON_H

#include "opforge/tools/cli/Command.h"
#include "opforge/tools/io/Tensor.h"
#include "opforge/tools/report/Json.h"

#include <array>

namespace opforge::tools {

/// An element is bad if |a - b| > atol + rtol * |b|.
struct Tolerance {
  double rtol = 0;
  double atol = 0;
};

class ToleranceFlags {
public:
  explicit ToleranceFlags(cl::SubCommand &subcommand)
      : subcommand(subcommand) {}

  Status check() const;
  bool isGiven() const {
    return rtol.getNumOccurrences() + atol.getNumOccurrences() > 0;
  }
  /// With neither flag, a tolerance that suits the coarser of the two types.
  /// With one, the other is 0.
  Tolerance get(DType a, DType b) const;

private:
  cl::SubCommand &subcommand;
  cl::opt<double> rtol{
      "rtol", cl::desc("The relative tolerance (default: by element type)"),
      cl::sub(subcommand)};
  cl::opt<double> atol{
      "atol", cl::desc("The absolute tolerance (default: by element type)"),
      cl::sub(subcommand)};
};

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

  /// `labels` are what the two tensors are called.
  void print(llvm::raw_ostream &stream,
             const std::array<std::string, 2> &labels) const;
  json::Value toJson() const;

  Tolerance tolerance;
  /// One letter for each axis, or empty if they have no names.
  std::string axisNames;
  int64_t elements = 0;
  int64_t bad = 0;
  /// Infinite where only one side is finite.
  double largestError = 0;
  /// NaN if a NaN or an infinity has no equal on the other side. Otherwise over
  /// the finite elements: 1 if both sides are all zero, and 0 if only one is.
  double cosine = 1;
  std::optional<Element> worst;
  std::optional<Element> firstBad;
  std::array<Padding, 2> padding;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_COMPARISON_H

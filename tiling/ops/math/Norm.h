// The loop nest of a normalization.

#ifndef OPFORGE_TILING_OPS_MATH_NORM_H
#define OPFORGE_TILING_OPS_MATH_NORM_H

#include "opforge/tiling/common/Lines.h"
#include "opforge/tiling/ops/math/Elementwise.h"

namespace opforge {

/// `(x - mean) / sqrt(variance + epsilon) * gamma + beta` on contiguous lines.
struct NormLoops {
  static constexpr std::string_view kEngine = "norm";

  enum class Statistics : uint8_t {
    /// Those of each line, which are the outputs after `y`.
    MeanAndRstd,
    MeanAndVariance,
    /// The same about a mean of 0, with no beta.
    Rstd,
    /// The inputs after gamma and beta, laid out as those are.
    Given,
  };

  /// An input after `x`.
  struct Parameter {
    int64_t size;
    /// Where it is widened to f32, if it is not that or f64 already.
    std::optional<int64_t> workspaceOffset;
  };

  Statistics statistics;
  DType dtype;
  double epsilon;
  Lines lines;
  std::vector<Parameter> parameters;
  /// With the strides of gamma and beta: from line to line, and within one.
  std::vector<ElementwiseLoops::Axis> across;
  std::vector<ElementwiseLoops::Axis> within;

  std::vector<std::string> describeAxes(size_t /*grid*/) const {
    return lines.describeAxes("normalize");
  }
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_MATH_NORM_H

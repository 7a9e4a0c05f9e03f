// The loop nest of a softmax.

#ifndef OPFORGE_TILING_OPS_MATH_SOFTMAX_H
#define OPFORGE_TILING_OPS_MATH_SOFTMAX_H

#include "opforge/tiling/common/Lines.h"

namespace opforge {

struct SoftmaxLoops {
  static constexpr std::string_view kEngine = "softmax";

  DType dtype;
  Lines lines;
  bool takesLog;

  std::vector<std::string> describeAxes(size_t /*grid*/) const {
    return lines.describeAxes("normalize");
  }
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_MATH_SOFTMAX_H

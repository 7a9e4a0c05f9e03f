// The loop nest of running sums and products.

#ifndef OPFORGE_TILING_OPS_MATH_CUMSUM_H
#define OPFORGE_TILING_OPS_MATH_CUMSUM_H

#include "opforge/tiling/common/Lines.h"

namespace opforge {

struct CumsumLoops {
  static constexpr std::string_view kEngine = "scan";

  DType dtype;
  Lines lines;
  bool isExclusive;
  bool isReversed;

  std::vector<std::string> describeAxes(size_t /*grid*/) const {
    return lines.describeAxes("accumulate");
  }
};

struct CumprodLoops : CumsumLoops {};
struct LogCumsumLoops : CumsumLoops {};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_MATH_CUMSUM_H

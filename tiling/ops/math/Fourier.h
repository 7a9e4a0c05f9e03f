// The loop nest of the discrete Fourier transform.

#ifndef OPFORGE_TILING_OPS_MATH_FOURIER_H
#define OPFORGE_TILING_OPS_MATH_FOURIER_H

#include "opforge/tiling/common/Lines.h"

namespace opforge {

/// The grid is the lines, flat.
struct FourierLoops {
  static constexpr std::string_view kEngine = "fourier";

  DType dtype;
  /// Of the input's numbers, each of which has `inputParts` elements.
  Lines lines;
  int64_t inputParts;
  /// Each line is cut, or padded with zeros, to this.
  int64_t length;
  /// The numbers in a line of the output.
  int64_t kept;
  bool isInverse;
  /// From half of a spectrum to a real signal.
  bool givesReals;

  std::vector<std::string> describeAxes(size_t /*grid*/) const {
    return {fmt::format("transform {}, keep {}", length, kept)};
  }
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_MATH_FOURIER_H

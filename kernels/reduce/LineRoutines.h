// The inner loops of operators that work on whole lines. Each is for one
// element type, and the best instruction set that this CPU has. "Wide" is the
// type that it computes in.

#ifndef OPFORGE_KERNELS_REDUCE_LINEROUTINES_H
#define OPFORGE_KERNELS_REDUCE_LINEROUTINES_H

#include "opforge/kernels/simd/Upcoming.h"
#include "opforge/registry/DType.h"

#include <cstddef>

namespace opforge {

/// `count` lines of `size` elements, laid out alike in `in` and `out`. With a
/// `step` of 1 they follow each other, and otherwise they lie side by side.
struct LineBlock {
  std::byte *out;
  const std::byte *in;
  int64_t size;
  /// From one element of a line to the next.
  int64_t step;
  int64_t count;
  Upcoming upcoming;
};

using SoftmaxLoop = void (*)(LineBlock, bool takesLog);
SoftmaxLoop selectSoftmaxLoop(DType dtype);

using CumsumLoop = void (*)(LineBlock, bool isExclusive, bool isReversed);
CumsumLoop selectCumsumLoop(DType dtype);

struct Moments {
  double mean;
  double variance;
};

/// `(x - mean) * rstd * gamma + beta`.
struct Affine {
  /// Wide elements.
  struct Operand {
    const std::byte *data;
    /// 1, or 0 for a single element.
    int64_t step;
  };

  double mean;
  double rstd;
  Operand gamma;
  Operand beta;
};

/// For lines that are not empty.
struct NormLineLoops {
  Moments (*measure)(const std::byte *x, int64_t size);
  void (*apply)(std::byte *y, const std::byte *x, int64_t size,
                const Affine &affine, const Upcoming &upcoming);
};
NormLineLoops selectNormLoops(DType dtype);

} // namespace opforge

#endif // OPFORGE_KERNELS_REDUCE_LINEROUTINES_H

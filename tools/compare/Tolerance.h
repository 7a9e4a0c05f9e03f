// How far an element may be from its reference.

#ifndef OPFORGE_TOOLS_COMPARE_TOLERANCE_H
#define OPFORGE_TOOLS_COMPARE_TOLERANCE_H

#include "opforge/kernels/TensorView.h"

#include <cmath>

namespace opforge::tools {

struct Tolerance {
  /// A few units in the last place of the coarser type. Integers are exact.
  static Tolerance forTypes(DType a, DType b);
  /// For a layer of a network. The error of a sum follows the size of its terms
  /// and not its own, so `atol` is `share` of the reference's typical size.
  static Tolerance forLayer(double share, const TensorView &reference);

  bool accepts(double actual, double reference) const {
    return std::abs(actual - reference) <= atol + rtol * std::abs(reference);
  }

  double rtol = 0;
  double atol = 0;
};

/// The share by which a right layer that rounds to this type may be off.
double layerShareOf(DType dtype);

/// What a sample of a tensor's finite elements is like.
struct Magnitude {
  static Magnitude of(const TensorView &tensor);

  /// Their root mean square, but for those of a mask.
  double typical = 0;
  bool isWholeNumbers = true;
};

/// A complex number gives its real part.
double realAt(const TensorView &tensor, int64_t index);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_COMPARE_TOLERANCE_H

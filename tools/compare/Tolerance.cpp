#include "opforge/tools/compare/Tolerance.h"

#include "opforge/registry/Scalar.h"

namespace opforge::tools {

static Tolerance defaultTolerance(DType dtype) {
  switch (dtype) {
  case DType::BF16:
    return {1.6e-2, 1e-5};
  case DType::F16:
    return {1e-3, 1e-5};
  case DType::F32:
  case DType::ComplexF32:
    return {1.3e-6, 1e-5};
  case DType::F64:
    return {1e-7, 1e-7};
  default:
    return {};
  }
}

Magnitude Magnitude::of(const TensorView &tensor) {
  constexpr int64_t kSamples = 1 << 16;
  int64_t count = tensor.desc.numStored();
  double squares = 0;
  double finite = 0;
  double least = 0;
  double greatest = 0;
  bool isWholeNumbers = true;
  // An odd step does not keep to one lane or one column.
  for (int64_t index = 0; index < count; index += count / kSamples | 1) {
    double value = realAt(tensor, index);
    if (!std::isfinite(value * value))
      continue;
    squares += value * value;
    finite += 1;
    isWholeNumbers &= value == std::floor(value);
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  double size = finite > 0 ? std::sqrt(squares / finite) : 0;
  // The huge negative numbers of a mask say nothing of the scores beside them.
  constexpr double kMasked = -9999;
  bool isMasked = least <= kMasked && greatest > 0;
  return {isMasked ? std::min(size, greatest) : size, isWholeNumbers};
}

Tolerance Tolerance::forTypes(DType a, DType b) {
  return std::ranges::max({defaultTolerance(a), defaultTolerance(b)}, {},
                          &Tolerance::rtol);
}

Tolerance Tolerance::forLayer(double share, const TensorView &reference) {
  return {share, share * Magnitude::of(reference).typical};
}

double layerShareOf(DType dtype) {
  switch (dtype) {
  case DType::F8E4M3FN:
  case DType::F8E5M2:
    return 0.25;
  case DType::BF16:
    return 4e-2;
  case DType::F16:
    return 5e-3;
  case DType::F32:
  case DType::ComplexF32:
    return 1e-4;
  case DType::F64:
    return 1e-10;
  default:
    return 0;
  }
}

double realAt(const TensorView &tensor, int64_t index) {
  DType dtype = tensor.desc.dtype;
  return toDouble(decodeScalar(loadElement(tensor.data, index, dtype), dtype));
}

} // namespace opforge::tools

// The functions of f32 that a vector core lacks, from those that it has. The
// bounds take its arithmetic to round correctly.

#ifndef OPFORGE_TILING_CHIP_FUNCTIONS_H
#define OPFORGE_TILING_CHIP_FUNCTIONS_H

#include "opforge/tiling/chip/Lanes.h"

namespace opforge::chip {

/// Within 8 ULP.
Lanes hyperbolicTangent(Lanes x);
Lanes errorFunction(Lanes x);

/// Within 3e-7 up to a magnitude of 2^20, and NaN beyond.
Lanes sine(Lanes x);
Lanes cosine(Lanes x);

/// Within `2 + 3 |exponent * log(base)|` ULP.
Lanes power(Lanes base, Lanes exponent);

Lanes logistic(Lanes x);

} // namespace opforge::chip

#endif // OPFORGE_TILING_CHIP_FUNCTIONS_H

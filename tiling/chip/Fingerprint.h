// Names a kernel of open sizes, so that a deployed graph can find it by its
// class.

#ifndef OPFORGE_TILING_CHIP_FINGERPRINT_H
#define OPFORGE_TILING_CHIP_FINGERPRINT_H

#include "opforge/tiling/chip/Kernels.h"

namespace opforge::chip {

/// A hash of every field, which is the same on every machine.
uint64_t fingerprintOf(const KernelClass &kernel);

} // namespace opforge::chip

#endif // OPFORGE_TILING_CHIP_FINGERPRINT_H

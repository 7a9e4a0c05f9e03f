// Numbers at the edges of each type, and rounding that shares no code with the
// kernels.

#ifndef OPFORGE_TESTS_UNIT_KERNELS_NUMBERS_H
#define OPFORGE_TESTS_UNIT_KERNELS_NUMBERS_H

#include "kernels/Harness.h"

namespace opforge::test {

/// The bits of the float nearest to `value`. Overflow gives infinity, or NaN in
/// a type that has none.
uint64_t roundedBits(const Scalar &value, DType dtype);

/// A flat tensor of zeros, limits, ties, subnormals, infinities and NaN, as far
/// as the type has them, and a few other values.
HostTensor edgeValues(DType dtype, Random &random);

/// As `sameBits`, but any NaN matches any other, and inferred values are
/// ignored.
testing::AssertionResult sameNumbers(HostTensor actual,
                                     const HostTensor &expected);

/// The index of `position` in a tensor whose trailing axes are `sizes`, where
/// an axis of size 1 ignores it.
int64_t broadcastOffset(const Ints &position, const Ints &sizes);

} // namespace opforge::test

#endif // OPFORGE_TESTS_UNIT_KERNELS_NUMBERS_H

// What the vector instructions make of a row of elements. Floats round
// correctly, a NaN spreads through a maximum, and integers wrap.

#ifndef OPFORGE_OPS_PTO_SIM_ARITHMETIC_H
#define OPFORGE_OPS_PTO_SIM_ARITHMETIC_H

#include "opforge/ops/pto/ir/Dialect.h"

namespace opforge::pto {

/// For an instruction of the form Unary, which ignores `b`, or Binary, or for a
/// shift.
void applyToRow(Instruction instruction, DType dtype, std::byte *out,
                const std::byte *a, const std::byte *b, int64_t count);

/// Sets a bit of `mask` for each element, from the lowest.
void compareRow(Comparison comparison, DType dtype, std::byte *mask,
                const std::byte *a, const std::byte *b, int64_t count);

void convertRow(DType from, DType to, Rounding rounding, std::byte *out,
                const std::byte *in, int64_t count);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_SIM_ARITHMETIC_H

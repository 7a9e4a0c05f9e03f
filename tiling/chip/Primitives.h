// The primitives of element programs on a vector core, which computes in f16,
// f32 and i32. It holds narrower integers as i32, and truth values as masks.

#ifndef OPFORGE_TILING_CHIP_PRIMITIVES_H
#define OPFORGE_TILING_CHIP_PRIMITIVES_H

#include "opforge/tiling/chip/Lanes.h"

namespace opforge::chip {

/// The type that holds values of `dtype`, if any does.
Result<DType> heldTypeOf(DType dtype);
Lanes toConstant(Lanes::Steps &steps, DType dtype, uint64_t bits);

/// Between a tensor's elements, as a `Read` or a `Write` has them, and values.
Lanes fromStored(Lanes stored, DType dtype);
Lanes toStored(Lanes value, DType dtype);

/// Brings an i32 back into the range of a narrower `dtype`.
Lanes wrap(Lanes x, DType dtype);

/// `from` is the type of its last operand.
Result<Lanes> applyPrimitive(const ElementProgram::Step &step, DType from,
                             std::span<const Lanes> operands);

/// The instruction that folds a reduction of `dtype`.
Result<Instruction> arithmeticOf(Reduction reduction, DType dtype);

} // namespace opforge::chip

#endif // OPFORGE_TILING_CHIP_PRIMITIVES_H

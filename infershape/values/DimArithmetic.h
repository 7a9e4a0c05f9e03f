// The primitives on dims, for the elements of small integer tensors.

#ifndef OPFORGE_INFERSHAPE_VALUES_DIMARITHMETIC_H
#define OPFORGE_INFERSHAPE_VALUES_DIMARITHMETIC_H

#include "opforge/registry/element/Program.h"

#include <array>

namespace opforge {

/// One element of each operand.
using Elements = std::array<Dim, 3>;

/// For a result of `dtype`. It is exact, and has yet to wrap.
Dim applyToDims(Primitive primitive, const Elements &x, DType dtype);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_VALUES_DIMARITHMETIC_H

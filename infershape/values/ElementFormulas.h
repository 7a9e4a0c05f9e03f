// What elementwise operators do to the elements of small integer tensors.
// Results are exact, and wrap afterwards.

#ifndef OPFORGE_INFERSHAPE_VALUES_ELEMENTFORMULAS_H
#define OPFORGE_INFERSHAPE_VALUES_ELEMENTFORMULAS_H

#include "opforge/registry/DType.h"
#include "opforge/registry/Dim.h"

#include <array>

namespace opforge {

/// One element of each input.
using Elements = std::array<Dim, 3>;
using ElementFormula = Dim (*)(const Elements &);

/// The formula of operator `op` for a result of `dtype`. Null if it has none.
ElementFormula findElementFormula(std::string_view op, DType dtype);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_VALUES_ELEMENTFORMULAS_H

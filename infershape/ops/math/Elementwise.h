// What the other layers need to know about the elementwise operators.

#ifndef OPFORGE_INFERSHAPE_OPS_MATH_ELEMENTWISE_H
#define OPFORGE_INFERSHAPE_OPS_MATH_ELEMENTWISE_H

#include "opforge/registry/OpContext.h"

namespace opforge {

/// The names of the operators whose every result element depends only on the
/// input elements at its position.
std::vector<std::string_view> elementwiseOps();

/// What becomes of each element: the operator's name, or "GeluTanh".
std::string_view readElementFunction(const OpContext &op);

/// Whether some elements make its kernel fail.
bool mayDivideByZero(const OpContext &op);

/// The numeric attributes, which that function takes after the elements.
Floats readElementConstants(const OpContext &op);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_MATH_ELEMENTWISE_H

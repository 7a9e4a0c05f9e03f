// The element types whose arithmetic is exact.

#ifndef OPFORGE_REGISTRY_SUPPORT_INTEGRAL_H
#define OPFORGE_REGISTRY_SUPPORT_INTEGRAL_H

#include "opforge/registry/DType.h"

namespace opforge {

/// As in C++: an integer of either sign, or i1.
inline bool isIntegral(DType dtype) {
  return kindOf(dtype) <= DTypeKind::Unsigned;
}

} // namespace opforge

#endif // OPFORGE_REGISTRY_SUPPORT_INTEGRAL_H

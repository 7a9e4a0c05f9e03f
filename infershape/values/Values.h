// The elements of small integer tensors, which wrap where dims would not.

#ifndef OPFORGE_INFERSHAPE_VALUES_VALUES_H
#define OPFORGE_INFERSHAPE_VALUES_VALUES_H

#include "opforge/registry/TensorDesc.h"

namespace opforge {

/// Whether a tensor is small enough, and of a type, to carry `values`.
bool carriesValues(const TensorDesc &tensor);

/// What an element of `dtype` can be, as far as int64_t holds it.
Interval rangeOf(DType dtype);

/// `value` as an element of `dtype`. A constant wraps. An expression that might
/// wrap is unknown, except that sizes are taken to fit 64 bits, and assumed to
/// fit 32.
Dim asElement(Dim value, DType dtype);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_VALUES_VALUES_H

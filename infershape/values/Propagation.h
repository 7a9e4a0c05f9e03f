// Follows the elements of small tensors through an element program.

#ifndef OPFORGE_INFERSHAPE_VALUES_PROPAGATION_H
#define OPFORGE_INFERSHAPE_VALUES_PROPAGATION_H

#include "opforge/registry/element/Program.h"

namespace opforge {

/// Sets what is known of the elements of `output`, which is the program's value
/// `result` with the inputs broadcast to its shape.
void propagateValues(const ElementProgram &program, size_t result,
                     std::span<const TensorDesc> inputs, TensorDesc &output);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_VALUES_PROPAGATION_H

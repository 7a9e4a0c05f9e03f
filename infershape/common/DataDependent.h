// Outputs with a dim that only their kernel can tell.

#ifndef OPFORGE_INFERSHAPE_COMMON_DATADEPENDENT_H
#define OPFORGE_INFERSHAPE_COMMON_DATADEPENDENT_H

#include "opforge/registry/OpDef.h"

namespace opforge {

/// `outputs` with each data-dependent dim at its bound, which is what plans and
/// buffers are for. They keep their `dataDependent`. Fails unless every size is
/// then known.
Result<std::vector<TensorDesc>> atBounds(const OpDef &def,
                                         std::span<const TensorDesc> outputs);

/// Gives a data-dependent dim, if there is one, this size. The tensor is then
/// like any other.
void settle(TensorDesc &output, Dim size);

bool dependsOnData(std::span<const TensorDesc> outputs);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_COMMON_DATADEPENDENT_H

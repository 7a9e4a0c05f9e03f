// The shapes that a call would give, from the shape rules alone.

#ifndef OPFORGE_KERNELS_PREDICTION_H
#define OPFORGE_KERNELS_PREDICTION_H

#include "opforge/kernels/Executor.h"
#include "opforge/kernels/LaunchCache.h"

namespace opforge {

/// Runs the rules of the launches that always run. What outlined code or
/// control flow makes is known only by its type. Fails where the call must.
Result<std::vector<TensorDesc>>
predictResults(const Program &program, std::span<const LaunchCache> launches,
               std::span<const TensorView> arguments);

} // namespace opforge

#endif // OPFORGE_KERNELS_PREDICTION_H

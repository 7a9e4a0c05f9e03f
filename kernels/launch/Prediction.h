// The shapes that a call would give, from the shape rules alone.

#ifndef OPFORGE_KERNELS_LAUNCH_PREDICTION_H
#define OPFORGE_KERNELS_LAUNCH_PREDICTION_H

#include "opforge/kernels/launch/LaunchCache.h"
#include "opforge/kernels/runtime/Executor.h"

namespace opforge {

/// Runs the rules of the launches that always run. What outlined code or
/// control flow makes is known only by its type. Fails where the call must.
Result<std::vector<TensorDesc>>
predictResults(const Program &program, std::span<const LaunchCache> launches,
               std::span<const TensorView> arguments);

} // namespace opforge

#endif // OPFORGE_KERNELS_LAUNCH_PREDICTION_H

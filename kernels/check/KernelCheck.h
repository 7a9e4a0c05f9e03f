// Running an operator on every target between guard bytes, to see what its
// kernel writes.

#ifndef OPFORGE_KERNELS_CHECK_KERNELCHECK_H
#define OPFORGE_KERNELS_CHECK_KERNELCHECK_H

#include "opforge/registry/OpContext.h"
#include "opforge/tiling/Target.h"

namespace opforge {

using Bytes = std::vector<std::byte>;

/// For an op that can be planned, and the `outputs` that its shape rule gave:
/// on each target, tiles fit the buffer and cover each output exactly once, and
/// the kernel writes all of the outputs and nothing else. Returns the outputs'
/// bytes, which must be the same on each, up to a data-dependent size.
///
/// `dataIsRefused` is set if the first target's kernel returned an error, so
/// that other data may fare better.
Result<std::vector<Bytes>> checkKernel(const OpContext &op,
                                       const std::vector<TensorDesc> &outputs,
                                       const std::vector<Bytes> &inputs,
                                       std::span<const Target> targets,
                                       bool &dataIsRefused);

} // namespace opforge

#endif // OPFORGE_KERNELS_CHECK_KERNELCHECK_H

// Tests that a shape rule says of symbols what it says of numbers.

#ifndef OPFORGE_KERNELS_CHECK_SYMBOLICCHECK_H
#define OPFORGE_KERNELS_CHECK_SYMBOLICCHECK_H

#include "opforge/registry/OpContext.h"

namespace opforge {

/// `real` is a valid, static use of an op, and `outputs` what it gives. Runs
/// the rule again with a symbol for each size and needed value that `hides`
/// picks. Every expression, range and requirement must then agree, unless an
/// assumption fails.
Status checkSymbolically(const OpContext &real,
                         std::span<const TensorDesc> outputs,
                         const std::function<bool()> &hides);

} // namespace opforge

#endif // OPFORGE_KERNELS_CHECK_SYMBOLICCHECK_H

// Testing one use of an operator at many sizes: what `opforge check` does.

#ifndef OPFORGE_KERNELS_CHECK_OPCHECK_H
#define OPFORGE_KERNELS_CHECK_OPCHECK_H

#include "opforge/kernels/check/KernelCheck.h"

namespace opforge {

struct CheckSummary {
  /// Distinct choices of sizes and values.
  int64_t passed = 0;
  int64_t skipped = 0;
  /// Why the last one was skipped.
  std::string reasonSkipped;
};

/// Chooses real sizes for what `op` leaves unknown, 0 and 1 among them, and
/// real values for its inputs. Choices that the shape rule refuses are skipped.
/// For the others, what the rule infers from less must agree with the real
/// shapes, and `checkKernel` must pass on every built-in target.
///
/// `constants` has an entry for each input: its elements, or null.
Result<CheckSummary> checkOperator(const OpContext &op,
                                   std::span<const std::byte *const> constants,
                                   uint64_t seed);

} // namespace opforge

#endif // OPFORGE_KERNELS_CHECK_OPCHECK_H

// Index operands, as the converters of the moves read them.

#ifndef OPFORGE_OPS_LINALG_LISTS_H
#define OPFORGE_OPS_LINALG_LISTS_H

#include "opforge/ops/linalg/Context.h"

namespace opforge::npu::upstream {

/// Requires that the rules can read each value input, as they can if its shape
/// is static.
inline Status requireStaticLists(const LoweringContext &ctx) {
  for (size_t input = 0; ctx.hasInput(input); ++input)
    if (ctx.getDef().inputAt(input).needsValue && !ctx.values(input))
      return makeError("'{}' has shape {}, expected a static one",
                       ctx.inputName(input), ctx.shape(input));
  return {};
}

/// Whether `index`, which counts from the end if negative, names `axis`.
inline Condition namesAxis(Dim index, int64_t axis, int64_t rank) {
  return index == axis || index == axis - rank;
}

/// For axes that arrive at run time.
inline void requireDistinctAxes(LoweringContext &ctx, std::string_view name,
                                llvm::ArrayRef<Dim> axes, int64_t rank) {
  std::vector<Dim> earlier;
  for (Dim given : axes) {
    ctx.getChecks().require(given >= -rank && given < rank,
                            "'{}': axis {} is out of range, expected {} to {}",
                            name, given, -rank, rank - 1);
    Dim axis = ctx.select(given < 0, given + rank, given);
    for (Dim other : earlier)
      ctx.getChecks().require(axis != other,
                              "'{}' repeats axis {}, expected each axis once",
                              name, given);
    earlier.push_back(axis);
  }
}

} // namespace opforge::npu::upstream

#endif // OPFORGE_OPS_LINALG_LISTS_H

// What the shape rules of the moves share: lists and axes given as operands.

#ifndef OPFORGE_INFERSHAPE_COMMON_MOVEOPERANDS_H
#define OPFORGE_INFERSHAPE_COMMON_MOVEOPERANDS_H

#include "opforge/infershape/Infer.h"

namespace opforge {

/// The `count` entries of a list, unknown where its type leaves them open.
std::vector<Dim> entriesOf(const OpContext &op, size_t input, size_t count);

/// Requires that a list has no more entries than a tensor has axes.
Status requireAtMostMaxRank(const InferContext &ctx, size_t input);

/// The shape of input 0, with the rank that lists of one entry an axis imply.
Result<Shape> rankedByLists(const InferContext &ctx,
                            std::initializer_list<size_t> lists);

/// `axis` counted from the front, unless it is not constant. `name` says where
/// it came from.
Result<std::optional<size_t>> checkAxis(const InferContext &ctx,
                                        std::string_view name, Dim axis,
                                        size_t rank);

/// Of two dims that are equal, whether `b` says more than `a`.
inline bool isBetterKnown(Dim b, Dim a) {
  return !a.isConstant() && (b.isConstant() || a.isUnknown());
}

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_COMMON_MOVEOPERANDS_H

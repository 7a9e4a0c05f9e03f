#include "opforge/infershape/common/MoveOperands.h"

#include "opforge/registry/Axes.h"

namespace opforge {

std::vector<Dim> entriesOf(const OpContext &op, size_t input, size_t count) {
  return op.values(input).value_or(std::vector<Dim>(count, Dim::unknown()));
}

Status requireAtMostMaxRank(const InferContext &ctx, size_t input) {
  Dim count = ctx.shape(input).numElements();
  return ctx.require(
      count <= static_cast<int64_t>(kMaxRank),
      "'{}' has {} entries, expected at most {} (the highest rank)",
      ctx.inputName(input), count, kMaxRank);
}

Result<Shape> rankedByLists(const InferContext &ctx,
                            std::initializer_list<size_t> lists) {
  Shape x = ctx.shape(0);
  for (size_t list : lists) {
    Dim count = ctx.shape(list).numElements();
    if (x.hasRank()) {
      OPFORGE_TRY(ctx.require(
          count == static_cast<int64_t>(x.rank()),
          "'{}' has {} entries, expected {} (one for each axis of '{}')",
          ctx.inputName(list), count, x.rank(), ctx.inputName(0)));
    } else if (count.isConstant()) {
      OPFORGE_TRY(requireAtMostMaxRank(ctx, list));
      x = Shape::ofRank(count.value());
    }
  }
  return x;
}

Result<std::optional<size_t>> checkAxis(const InferContext &ctx,
                                        std::string_view name, Dim axis,
                                        size_t rank) {
  auto count = static_cast<int64_t>(rank);
  if (!axis.isConstant()) {
    OPFORGE_TRY(ctx.require(
        count > 0 && axis >= -count && axis < count,
        "'{}': axis {} is out of range, expected one of a tensor of rank {}",
        name, axis, rank));
    return std::nullopt;
  }
  Result<size_t> normalized = normalizeAxis(axis.value(), rank);
  if (!normalized.ok())
    return makeError("'{}': {}", name, normalized.error().message);
  return *normalized;
}

} // namespace opforge

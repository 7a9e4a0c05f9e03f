#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/common/Picks.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/infershape/values/Values.h"

namespace opforge {
namespace {

constexpr size_t kUpdates = 2;

/// `picked` is the shape of what the indices select.
Status checkUpdates(const InferContext &ctx, const Shape &picked) {
  OPFORGE_TRY(requireSameType(ctx, kUpdates));
  constexpr DTypeSet kReducible =
      DTypeSet::arithmetic() - DTypeSet{DType::ComplexF32};
  if (ctx.getString("reduction") != "none" &&
      !kReducible.contains(ctx.dtype(kX)))
    return makeError("'{}' has element type {}, expected {} with a reduction",
                     ctx.inputName(kX), ctx.dtype(kX), kReducible);
  if (!picked.hasRank())
    return {};
  OPFORGE_ASSIGN(Shape updates, shapeOfRank(ctx, kUpdates, picked.rank()));
  for (size_t axis = 0; axis < picked.rank(); ++axis)
    OPFORGE_TRY(ctx.require(
        {{kUpdates, axis}}, updates[axis] == picked[axis],
        "'updates' has shape {}, expected {} (what 'indices' selects)", updates,
        picked));
  return {};
}

std::optional<std::vector<Dim>> scatterValues(const InferContext &ctx,
                                              const Picks &picks,
                                              std::span<const Dim> indices) {
  std::vector<Dim> values = ctx.carriedValues(kX).value_or(
      std::vector(ctx.input(kX).numStored(), Dim::unknown()));
  std::optional<std::vector<Dim>> updates = ctx.carriedValues(kUpdates);
  int64_t length = picks.rowLength;
  for (int64_t pick = 0; length > 0 && pick < picks.count; ++pick) {
    std::optional<int64_t> row = picks.rowOf(pick, indices);
    if (!row || !updates)
      return std::nullopt;
    std::copy_n(updates->begin() + pick * length, length,
                values.begin() + *row * length);
  }
  return values;
}

void addScattered(InferContext &ctx, Shape shape,
                  const std::function<Picks()> &readPicks) {
  TensorDesc y{ctx.dtype(kX), std::move(shape)};
  std::optional<std::vector<Dim>> indices = ctx.carriedValues(kIndices);
  if (indices && carriesValues(ctx.input(kX)) &&
      ctx.getString("reduction") == "none")
    y.values = scatterValues(ctx, readPicks(), *indices);
  ctx.addOutput(std::move(y));
}

Status inferScatterElements(InferContext &ctx) {
  int64_t axis = ctx.getInt("axis");
  OPFORGE_ASSIGN(Shape picked, inferPickedElements(ctx, axis));
  OPFORGE_TRY(checkUpdates(ctx, picked));
  Shape y = picked.hasRank() ? *shapeOfRank(ctx, kX, picked.rank()) : picked;
  addScattered(ctx, std::move(y), [&] { return Picks::ofElements(ctx, axis); });
  return {};
}

Status inferTensorScatterUpdate(InferContext &ctx) {
  OPFORGE_ASSIGN(Shape picked, inferPickedSlices(ctx, 0));
  OPFORGE_TRY(checkUpdates(ctx, picked));
  addScattered(ctx, ctx.shape(kX), [&] { return Picks::ofSlices(ctx, 0); });
  return {};
}

OpDef &defineScatter(Registry &registry, const char *name,
                     const char *indexed) {
  constexpr DTypeSet kTypes = DTypeSet::all() - DTypeSet::fourBit();
  return registry.define(name)
      .input(indexed, kTypes)
      .input("indices", DTypeSet::indices())
      .input("updates", kTypes)
      .output("y");
}

} // namespace

void registerScatterShapes(Registry &registry) {
  defineScatter(registry, "ScatterElements", "data")
      .summary("Updates one element along an axis for each index")
      .optionalAttr("axis", AttrKind::Int, Scalar(int64_t{0}))
      .inferShape(inferScatterElements);
  defineScatter(registry, "TensorScatterUpdate", "x")
      .summary("Updates slices by their leading coordinates")
      .inferShape(inferTensorScatterUpdate);
  for (const char *name : {"ScatterElements", "TensorScatterUpdate"})
    registry.define(name)
        .optionalAttr("reduction", AttrKind::String, std::string("none"))
        .oneOf({"none", "add", "mul", "max", "min"});
}

} // namespace opforge

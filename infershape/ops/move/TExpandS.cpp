#include "opforge/infershape/ops/move/TExpandS.h"

#include "opforge/infershape/ops/Families.h"

#include <algorithm>

namespace opforge {
namespace {

// Part of the tile instruction's definition, whatever the target.
constexpr int64_t kBlockBytes = 32;

Status requireMatrixShape(const InferContext &ctx, std::string_view name,
                          const Ints &sizes, int64_t least) {
  OPFORGE_TRY(ctx.require(sizes.size() == 2 && std::ranges::min(sizes) >= least,
                          "'{}' is {}, expected 2 sizes of at least {}", name,
                          sizes, least));
  if (Status status = checkLimits({ctx.dtype(0), Shape::fromSizes(sizes)});
      !status.ok())
    return makeError("'{}' {}", name, status.error().message);
  return {};
}

Status inferTExpandS(InferContext &ctx) {
  const Ints &shape = ctx.getInts("shape");
  const Ints &valid = readValidShape(ctx);
  OPFORGE_TRY(ctx.requireScalar(0));
  OPFORGE_TRY(requireMatrixShape(ctx, "shape", shape, 0));
  OPFORGE_TRY(
      requireMatrixShape(ctx, "tile_shape", ctx.getInts("tile_shape"), 1));
  OPFORGE_TRY(requireMatrixShape(ctx, "valid_shape", valid, 0));
  for (std::string_view name : {"shape", "tile_shape"}) {
    const Ints &bound = ctx.getInts(name);
    OPFORGE_TRY(ctx.require(
        valid[0] <= bound[0] && valid[1] <= bound[1],
        "the valid region is {}, expected it to fit '{}', which is {}", valid,
        name, bound));
  }
  OPFORGE_TRY(readTileLayout(ctx));
  ctx.addOutput(ctx.dtype(0), Shape::fromSizes(shape));
  return {};
}

} // namespace

Result<TileLayout> readTileLayout(const OpContext &op) {
  const Ints &tile = op.getInts("tile_shape");
  int64_t rowsBytes = storageBytes(op.dtype(0), tile[0]);
  int64_t columnsBytes = storageBytes(op.dtype(0), tile[1]);
  if (rowsBytes % kBlockBytes == 0)
    return TileLayout::ColumnMajor;
  if (columnsBytes % kBlockBytes == 0)
    return TileLayout::RowMajor;
  return makeError("'tile_shape' {} of {} spans {} bytes down and {} across, "
                   "expected a multiple of {} either way",
                   tile, op.dtype(0), rowsBytes, columnsBytes, kBlockBytes);
}

const Ints &readValidShape(const OpContext &op) {
  return op.getInts(op.hasAttr("valid_shape") ? "valid_shape" : "shape");
}

void registerTExpandSShapes(Registry &registry) {
  registry.define("TExpandS")
      .summary("Broadcasts a scalar over the valid region of one tile")
      .input("scalar", DTypeSet::all() - DTypeSet::fourBit())
      .output("y")
      .requiredAttr("shape", AttrKind::Ints)
      .requiredAttr("tile_shape", AttrKind::Ints)
      .optionalAttr("valid_shape", AttrKind::Ints)
      .optionalAttr("pad_value", AttrKind::String, "null")
      .oneOf({"null", "zero", "max", "min"})
      .inferShape(inferTExpandS);
}

} // namespace opforge

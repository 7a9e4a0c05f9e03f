// TExpandS: one TEXPANDS and one TSTORE, of just the tile that it asks for.

#include "opforge/ops/pto/lowering/Schemes.h"

#include <mlir/Dialect/MemRef/IR/MemRef.h>

using namespace mlir;

namespace opforge::pto {

void build(KernelBuilder &builder, const chip::KernelClass &,
           const chip::StatedTileKernel &kernel) {
  auto index = [&](int64_t number) { return Index(number).get(builder); };
  Value scalar = memref::LoadOp::create(builder, builder.input(0), index(0));
  Order order = symbolizeOrder(kernel.layout).value();
  auto type = TileType::get(
      builder.getContext(), kernel.capacity[0], kernel.capacity[1],
      scalar.getType(), ShapedType::kDynamic, ShapedType::kDynamic, order,
      symbolizePadValue(kernel.padValue).value(), TileKind::Vec);
  Value rows = index(kernel.valid[0]);
  Value columns = index(kernel.valid[1]);
  Value tile =
      AssignOp::create(builder, type, "tile", index(0), {rows, columns});
  ExpandsOp::create(builder, tile, scalar);
  // All elements are equal, so their order in memory does not matter.
  Value one = index(1);
  Value view = ViewOp::create(
      builder, ViewType::get(builder.getContext(), scalar.getType(), order),
      builder.output(0), index(0), rows, columns,
      type.isRowMajor() ? columns : one, type.isRowMajor() ? one : rows);
  StoreOp::create(builder, view, tile);
}

} // namespace opforge::pto

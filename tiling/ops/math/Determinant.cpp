#include "opforge/tiling/ops/math/Determinant.h"

#include "opforge/tiling/common/Items.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {

static Result<Plan> tileDeterminant(const TilingContext &ctx) {
  return tileItems(ctx,
                   DeterminantLoops{ctx.dtype(0), ctx.inputSizes(0).back()},
                   ctx.output(0).numStored());
}

void registerDeterminantTiling(Registry &registry) {
  registry.define("MatrixDeterminant").tiling(tileDeterminant);
}

} // namespace opforge

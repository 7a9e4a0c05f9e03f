#include "opforge/tiling/ops/math/Fourier.h"

#include "opforge/tiling/common/Items.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {

static Result<Plan> tileFourier(const TilingContext &ctx) {
  int64_t length = ctx.constants(1).value().front();
  OPFORGE_ASSIGN(Lines lines,
                 linesAlong(ctx, ctx.constants(2).value().front()));
  int64_t parts = ctx.inputSizes(0).back();
  lines.inner /= parts;
  bool isInverse = ctx.getBool("inverse");
  bool isOneSided = ctx.getBool("onesided");
  return tileItems(
      ctx,
      FourierLoops{.dtype = ctx.dtype(0),
                   .lines = lines,
                   .inputParts = parts,
                   .length = length,
                   .kept = isOneSided && !isInverse ? length / 2 + 1 : length,
                   .isInverse = isInverse,
                   .givesReals = isInverse && isOneSided},
      lines.outer * lines.inner);
}

void registerFourierTiling(Registry &registry) {
  registry.define("DFT").tiling(tileFourier);
}

} // namespace opforge

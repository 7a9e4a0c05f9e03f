#include "opforge/tiling/ops/index/Suppression.h"

#include "opforge/tiling/common/Items.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {

static Result<Plan> tileSuppression(const TilingContext &ctx) {
  Ints scores = ctx.inputSizes(1);
  int64_t limit =
      std::clamp<int64_t>(ctx.constants(2).value().front(), 0, scores[2]);
  int64_t lists = limit == 0 ? 0 : scores[0] * scores[1];
  OPFORGE_ASSIGN(
      Plan plan,
      tileItems(ctx,
                SuppressionLoops{scores[0], scores[1], scores[2], limit,
                                 ctx.getBool("center_point_box")},
                lists));
  plan.workspaceBytes = storageBytes(DType::I64, lists);
  return plan;
}

void registerSuppressionTiling(Registry &registry) {
  registry.define("NonMaxSuppressionV6").tiling(tileSuppression);
}

} // namespace opforge

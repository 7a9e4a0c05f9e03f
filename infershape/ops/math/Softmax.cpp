#include "opforge/infershape/ops/math/Softmax.h"

#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/Axes.h"

namespace opforge {

static Status inferSoftmax(InferContext &ctx) {
  if (ctx.getInts("axes").empty())
    return makeError("'axes' is empty, expected at least 1 axis");
  if (ctx.shape(0).hasRank())
    OPFORGE_TRY(readSoftmaxAxes(ctx));
  ctx.addOutput(ctx.dtype(0), ctx.shape(0));
  return {};
}

Result<std::vector<size_t>> readSoftmaxAxes(const OpContext &op) {
  size_t rank = op.shape(0).rank();
  if (rank == 0)
    return makeError("'x' has rank 0, expected at least 1");
  const Ints &given = op.getInts("axes");
  OPFORGE_ASSIGN(std::vector<size_t> axes,
                 normalizeReduceAxes(given, rank, /*noopWithEmptyAxes=*/false));
  if (axes.back() - axes.front() >= axes.size())
    return makeError("'axes' is {}, expected adjacent axes", given);
  return axes;
}

void registerSoftmaxShapes(Registry &registry) {
  auto define = [&](const char *name, const char *summary) {
    registry.define(name)
        .summary(summary)
        .input("x", DTypeSet::floats())
        .output("y")
        .optionalAttr("axes", AttrKind::Ints, Ints{-1})
        .inferShape(inferSoftmax);
  };
  define("SoftmaxV2", "Exponentials, scaled to sum to 1 over the given axes");
  define("LogSoftmaxV2", "The logarithm of a softmax");
}

} // namespace opforge

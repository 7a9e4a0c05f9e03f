// Softmax and its logarithm.

#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/element/Builder.h"

namespace opforge {

/// `axes`, counted from the front: at least one, ascending and adjacent.
static Result<std::vector<size_t>> readSoftmaxAxes(const OpContext &op) {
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

static Status inferSoftmax(InferContext &ctx) {
  if (ctx.getInts("axes").empty())
    return makeError("'axes' is empty, expected at least 1 axis");
  if (ctx.shape(0).hasRank())
    OPFORGE_TRY(readSoftmaxAxes(ctx));
  ctx.addOutput(ctx.dtype(0), ctx.shape(0));
  return {};
}

/// With s = x - max(x): exp(s) / sum(exp(s)), or s - log(sum(exp(s))).
static Result<MapReduce> describeSoftmax(const OpContext &op, Routine routine) {
  OPFORGE_ASSIGN(std::vector<size_t> axes, readSoftmaxAxes(op));
  ElementBuilder builder(op, 1);
  Element x = builder.getInputs()[kX];
  Element shifted = x - builder.reduce(Reduction::Max, x);
  Element sum = builder.reduce(Reduction::Sum, exp(shifted));
  Element y = cast(routine == Routine::Softmax ? exp(shifted) / sum
                                               : shifted - log(sum),
                   x.dtype());
  builder.mark(routine, {x}, {y});
  OPFORGE_ASSIGN(ElementProgram program, builder.finish({&y, 1}));
  return MapReduce{std::move(program),
                   op.shape(kX),
                   {op.shape(kX)},
                   axes.front(),
                   axes.back() + 1};
}

void registerSoftmaxShapes(Registry &registry) {
  auto define = [&](const char *name, Routine routine, const char *summary) {
    registry.define(name)
        .summary(summary)
        .input("x", DTypeSet::floats())
        .output("y")
        .optionalAttr("axes", AttrKind::Ints, Ints{-1})
        .inferShape(inferSoftmax)
        .mapReduce([routine](const OpContext &op) {
          return describeSoftmax(op, routine);
        });
  };
  define("SoftmaxV2", Routine::Softmax,
         "Exponentials, scaled to sum to 1 over the given axes");
  define("LogSoftmaxV2", Routine::LogSoftmax, "The logarithm of a softmax");
}

} // namespace opforge

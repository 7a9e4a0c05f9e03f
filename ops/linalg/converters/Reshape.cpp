// New shapes as tensor.collapse_shape and tensor.expand_shape.

#include "opforge/infershape/ops/move/Reshape.h"

#include "opforge/ops/linalg/Converters.h"
#include "opforge/ops/linalg/Moves.h"

namespace opforge::npu::upstream {
namespace {

Status convertToResultShape(LoweringContext &ctx) {
  const Shape &shape = ctx.output(0).shape;
  if (!shape.hasRank())
    return makeError(
        "has a rank that only run time knows, expected a static one");
  ctx.addResult(reshape(ctx, ctx.operand(0), shape));
  return {};
}

Status convertReshape(LoweringContext &ctx) {
  std::optional<std::vector<Dim>> entries = ctx.values(1);
  OPFORGE_ASSIGN(std::optional<ReplacedAxes> run, readReplacedAxes(ctx));
  if (!entries || !run || ctx.constants(1))
    return convertToResultShape(ctx);

  // Only run time knows which entries are 0 or -1.
  const Shape &x = ctx.shape(0);
  Position sizes = *entries;
  Checks &checks = ctx.getChecks();
  Dim rest = 1;
  Dim inferredSizes = 0;
  Position factors;
  for (auto [index, size] : llvm::enumerate(sizes)) {
    if (!ctx.getBool("allowzero") && run->begin + index < x.rank())
      size = ctx.select(size == 0, x[run->begin + index], size);
    factors.push_back(ctx.select(size < 0, 1, size));
    rest = ctx.compute(rest * factors.back());
    inferredSizes = ctx.compute(inferredSizes + ctx.select(size < 0, 1, 0));
  }
  Dim elements = ctx.compute(run->of(x).numElements());
  Dim inferred = ctx.compute(floorDiv(elements, max(rest, 1)));
  checks.requireCountable(factors);
  checks.require(inferredSizes <= 1,
                 "'shape' has -1 more than once, expected at most one");
  checks.require(inferredSizes == 0 || rest > 0,
                 "the sizes beside -1 hold 0 elements, expected at least 1");
  checks.require(rest * ctx.select(inferredSizes == 0, 1, inferred) == elements,
                 "cannot reshape {} to 'shape', expected as many elements", x);
  for (Dim &size : sizes)
    size = ctx.compute(max(ctx.select(size < 0, inferred, size), 0));
  ctx.addResult(reshape(ctx, ctx.operand(0), run->replace(x, sizes)));
  return {};
}

} // namespace

void registerReshapeConverters(Converters &converters) {
  converters["Reshape"] = convertReshape;
  for (const char *name : {"SqueezeV3", "UnsqueezeV3"})
    converters[name] = [](LoweringContext &ctx) -> Status {
      if (!ctx.constants(1))
        return makeError(
            "has 'axes' that only run time knows, expected a constant");
      return convertToResultShape(ctx);
    };
  for (const char *name : {"Squeeze", "Unsqueeze", "Flatten"})
    converters[name] = convertToResultShape;
}

} // namespace opforge::npu::upstream

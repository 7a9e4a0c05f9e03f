#include "opforge/infershape/common/FormulaRules.h"

#include "opforge/infershape/common/BlockedRules.h"
#include "opforge/infershape/ops/move/Broadcast.h"
#include "opforge/infershape/values/Propagation.h"

namespace opforge {
namespace {

/// The size at `axis` once `shape` has gained leading 1s up to `rank`.
Dim alignedDim(const Shape &shape, size_t rank, size_t axis) {
  size_t missing = rank - shape.rank();
  return axis < missing ? Dim(1) : shape[axis - missing];
}

Status requireBroadcastable(const InferContext &ctx, size_t first,
                            size_t second) {
  const Shape &a = ctx.shape(first);
  const Shape &b = ctx.shape(second);
  if (!a.hasRank() || !b.hasRank())
    return {};
  size_t rank = std::max(a.rank(), b.rank());
  for (size_t axis = rank - std::min(a.rank(), b.rank()); axis < rank; ++axis) {
    Dim left = alignedDim(a, rank, axis);
    Dim right = alignedDim(b, rank, axis);
    if (left.isSameAs(right))
      continue;
    OPFORGE_TRY(ctx.require(
        {{first, axis + a.rank() - rank}, {second, axis + b.rank() - rank}},
        left == right || left == 1 || right == 1,
        "cannot broadcast {} with {}: axis {} has sizes {} "
        "and {}, expected them equal or one of them 1",
        a, b, axis, left, right));
  }
  return {};
}

Shape broadcastShapes(Shape a, const Shape &b) {
  if (!a.hasRank() || !b.hasRank())
    return Shape::unranked();
  if (a.rank() < b.rank())
    a = withLeadingOnes(a.dims(), b.rank());
  for (size_t axis = 0; axis < a.rank(); ++axis)
    a[axis] = broadcast(a[axis], alignedDim(b, a.rank(), axis));
  return a;
}

Result<Shape> broadcastInputs(const InferContext &ctx) {
  Shape result = ctx.shape(0);
  for (size_t input = 1; ctx.hasInput(input); ++input) {
    for (size_t earlier = 0; earlier < input; ++earlier)
      OPFORGE_TRY(requireBroadcastable(ctx, earlier, input));
    result = broadcastShapes(std::move(result), ctx.shape(input));
  }
  return result;
}

/// Refuses a divisor that is known to hold a 0.
Status requireDivisors(const InferContext &ctx, const ElementProgram &program,
                       const Shape &shape) {
  for (const ElementProgram::Step &step : program.steps) {
    if (step.fault.empty() || step.is(Primitive::Pow))
      continue;
    const auto *input =
        program.steps[step.operands[1]].as<ElementProgram::Input>();
    if (!input)
      continue;
    for (Dim divisor :
         ctx.carriedValues(input->index).value_or(std::vector<Dim>()))
      OPFORGE_TRY(ctx.require(shape.numElements() == 0 || divisor != 0, "{}",
                              step.fault));
  }
  return {};
}

} // namespace

Status inferFormula(InferContext &ctx) {
  OPFORGE_ASSIGN(ElementProgram program, buildProgram(ctx));
  OPFORGE_ASSIGN(Shape shape, broadcastInputs(ctx));
  OPFORGE_TRY(requireDivisors(ctx, program, shape));
  for (size_t result : program.results) {
    TensorDesc output{program.steps[result].dtype, shape};
    propagateValues(program, result, ctx.getInputs(), output);
    ctx.addOutput(std::move(output));
  }
  return {};
}

Status formatFormula(FormatContext &ctx) {
  OPFORGE_ASSIGN(Layout layout, ctx.commonLayout());
  OPFORGE_TRY(ctx.blockOutputs(layout, Lanes::Computed));
  OPFORGE_ASSIGN(ElementProgram program, buildProgram(ctx));
  if (program.mayFail())
    OPFORGE_TRY(ctx.require(isUnpadded(ctx.output(0)),
                            "the result is {}, expected no padding: an integer "
                            "division by its lanes could fail",
                            ctx.output(0)));
  StorageView &view = ctx.viewStorage();
  for (size_t input = 0; ctx.hasInput(input); ++input) {
    OPFORGE_ASSIGN(Shape shape, broadcastInStorage(ctx, input));
    view.inputs[input] = {ctx.dtype(input), std::move(shape)};
  }
  return {};
}

} // namespace opforge

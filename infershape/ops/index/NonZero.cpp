// NonZero and non-maximum suppression, whose results are as long as what they
// find.

#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/ops/Families.h"

namespace opforge {
namespace {

Status inferNonZero(InferContext &ctx) {
  OPFORGE_ASSIGN(DType dtype, readIndexType(ctx, "dtype"));
  const Shape &x = ctx.shape(0);
  for (size_t axis = 0; dtype == DType::I32 && x.hasRank() && axis < x.rank();
       ++axis)
    OPFORGE_TRY(ctx.require(
        x[axis] <= int64_t{1} << 31,
        "axis {} has size {}, expected positions that fit i32", axis, x[axis]));
  size_t counted = ctx.getBool("transpose") ? 1 : 0;
  TensorDesc y{dtype, Shape::ofRank(2)};
  if (x.hasRank())
    y.shape[1 - counted] = static_cast<int64_t>(x.rank());
  y.dataDependent = {counted, x.numElements()};
  ctx.addOutput(std::move(y));
  return {};
}

Status inferNonMaxSuppression(InferContext &ctx) {
  constexpr size_t kBoxes = 0;
  constexpr size_t kScores = 1;
  constexpr size_t kLimit = 2;
  OPFORGE_ASSIGN(Shape boxes, shapeOfRank(ctx, kBoxes, 3));
  OPFORGE_ASSIGN(Shape scores, shapeOfRank(ctx, kScores, 3));
  OPFORGE_TRY(ctx.require({{kBoxes, 2}}, boxes[2] == 4,
                          "axis 2 of 'boxes' has size {}, expected 4",
                          boxes[2]));
  for (size_t input = kLimit; ctx.hasInput(input); ++input)
    OPFORGE_TRY(ctx.requireScalar(input));
  OPFORGE_ASSIGN(Dim batch, matchDims(ctx, {kBoxes, 0}, {kScores, 0}));
  OPFORGE_ASSIGN(Dim perClass, matchDims(ctx, {kBoxes, 1}, {kScores, 2}));
  // Exporters say "no limit" with a number that would overflow the product.
  std::optional<Ints> limit = ctx.constants(kLimit);
  if (limit && limit->front() < std::numeric_limits<int32_t>::max())
    perClass = min(perClass, std::max<int64_t>(limit->front(), 0));
  TensorDesc selected{DType::I64, {Dim::unknown(), 3}};
  selected.dataDependent = {0, batch * scores[1] * perClass};
  ctx.addOutput(std::move(selected));
  return {};
}

} // namespace

void registerNonZeroShapes(Registry &registry) {
  registry.define("NonZero")
      .summary("Lists the coordinates of the elements that are not zero")
      .input("x", DTypeSet::all() - DTypeSet::fourBit())
      .output("y")
      .optionalAttr("transpose", AttrKind::Bool, false)
      .optionalAttr("dtype", AttrKind::Type, DType::I64)
      .inferShape(inferNonZero);
  registry.define("NonMaxSuppressionV6")
      .summary("Selects the best of overlapping boxes")
      .input("boxes", {DType::F32})
      .input("scores", {DType::F32})
      .valueInput("max_output_size")
      .input("iou_threshold", {DType::F32})
      .optionalInput("score_threshold", {DType::F32})
      .output("selected_indices")
      .optionalAttr("center_point_box", AttrKind::Bool, false)
      .inferShape(inferNonMaxSuppression);
}

} // namespace opforge

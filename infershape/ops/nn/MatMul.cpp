#include "opforge/infershape/ops/nn/MatMul.h"

#include "opforge/infershape/FormatRule.h"
#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/infershape/ops/move/Broadcast.h"

namespace opforge {
namespace {

Result<Shape> broadcastBatches(const InferContext &ctx,
                               const std::vector<Dim> &first,
                               const std::vector<Dim> &second) {
  size_t rank = std::max(first.size(), second.size());
  std::vector<Dim> left = withLeadingOnes(first, rank);
  std::vector<Dim> right = withLeadingOnes(second, rank);
  Shape batch;
  for (size_t axis = 0; axis < rank; ++axis) {
    Dim a = left[axis];
    Dim b = right[axis];
    // An axis that one operand lacks is 1, and so is never at fault.
    OPFORGE_TRY(ctx.require(
        {{0, axis + first.size() - rank}, {1, axis + second.size() - rank}},
        a == b || a == 1 || b == 1,
        "batch axis {} has size {} in 'x1' and {} in 'x2', expected them equal "
        "or one of them 1",
        axis, a, b));
    batch.append(broadcast(a, b));
  }
  return batch;
}

Result<Shape> productShape(const InferContext &ctx) {
  for (size_t input : {0, 1})
    if (ctx.shape(input).hasRank() && ctx.shape(input).rank() == 0)
      return makeError("'{}' has rank 0, expected at least 1",
                       ctx.inputName(input));
  if (!ctx.shape(0).hasRank() || !ctx.shape(1).hasRank())
    return Shape::unranked();
  Matrices left = readMatrices(ctx, 0);
  Matrices right = readMatrices(ctx, 1);
  Dim columns = ctx.shape(0)[left.depthAxis];
  Dim rows = ctx.shape(1)[right.depthAxis];
  OPFORGE_TRY(ctx.require({{0, left.depthAxis}, {1, right.depthAxis}},
                          columns == rows,
                          "axis {} of 'x1' has size {} and axis {} of 'x2' has "
                          "{}, expected them equal",
                          left.depthAxis, columns, right.depthAxis, rows));
  OPFORGE_ASSIGN(Shape y, broadcastBatches(ctx, left.batch, right.batch));
  for (const std::optional<Dim> &kept : {left.kept, right.kept})
    if (kept)
      y.append(*kept);
  return y;
}

Status inferMatMul(InferContext &ctx) {
  OPFORGE_ASSIGN(Shape x1, shapeOfRank(ctx, 0, 2));
  OPFORGE_ASSIGN(Shape x2, shapeOfRank(ctx, 1, 2));
  OPFORGE_TRY(productShape(ctx));
  Shape y{x1[ctx.getBool("transpose_x1") ? 1 : 0],
          x2[ctx.getBool("transpose_x2") ? 0 : 1]};
  OPFORGE_TRY(matchTypesAndBias(ctx, y[1]));
  ctx.addOutput(ctx.dtype(0), std::move(y));
  return {};
}

Status inferBatchMatMul(InferContext &ctx) {
  OPFORGE_ASSIGN(Shape y, productShape(ctx));
  bool hasColumns = y.hasRank() && ctx.shape(1).rank() > 1;
  Dim otherwise = y.hasRank() ? Dim(1) : Dim::unknown();
  OPFORGE_TRY(matchTypesAndBias(ctx, hasColumns ? y[y.rank() - 1] : otherwise));
  ctx.addOutput(ctx.dtype(0), std::move(y));
  return {};
}

/// One for all, or one for each row of `x1` or column of `x2`. Those are a
/// vector, or have the matrices' last axes with 1 for the summed one.
Status checkZeroPoint(const InferContext &ctx, size_t operand) {
  size_t input = kFirstZeroPoint + operand;
  if (ctx.dtype(input) != ctx.dtype(operand))
    return makeError("'{}' has element type {}, expected {} (that of '{}')",
                     ctx.inputName(input), ctx.dtype(input), ctx.dtype(operand),
                     ctx.inputName(operand));
  const Shape &shape = ctx.shape(input);
  if (!shape.hasRank() || !ctx.shape(operand).hasRank())
    return {};
  Matrices matrices = readMatrices(ctx, operand);
  Dim lines = matrices.kept.value_or(1);
  Shape full(matrices.batch);
  full.append(operand == 0 ? lines : 1);
  full.append(operand == 0 ? 1 : lines);
  if (shape.rank() > full.rank())
    return makeError("'{}' has rank {}, expected at most {}",
                     ctx.inputName(input), shape.rank(), full.rank());
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    Dim wanted =
        shape.rank() == 1 ? lines : full[full.rank() - shape.rank() + axis];
    OPFORGE_TRY(ctx.require(
        shape[axis] == wanted || shape.numElements() == 1,
        "'{}' has shape {}, expected one element, [{}] or the last axes of {}",
        ctx.inputName(input), shape, lines, full));
  }
  return {};
}

Status inferMatMulInteger(InferContext &ctx) {
  OPFORGE_ASSIGN(Shape y, productShape(ctx));
  for (size_t operand = 0; ctx.hasInput(kFirstZeroPoint + operand); ++operand)
    OPFORGE_TRY(checkZeroPoint(ctx, operand));
  ctx.addOutput(DType::I32, std::move(y));
  return {};
}

/// The result is blocked with the C0 of the first operand in FRACTAL_NZ.
Status formatProduct(FormatContext &ctx) {
  if (const std::optional<Blocking> &right = ctx.input(1).blocking;
      right && right->layout.storage == Format::K1MK0) {
    if (ctx.input(0).blocking || ctx.shape(1).rank() < 2)
      return makeError("'x1' is {} and 'x2' is {}, expected a plain 'x1' and "
                       "matrices in K1MK0",
                       ctx.input(0), ctx.input(1));
    return {};
  }
  for (size_t input : {0, 1})
    if (ctx.shape(input).rank() < 2)
      return makeError("'{}' has rank 1, expected at least 2 where an operand "
                       "is blocked",
                       ctx.inputName(input));
  int64_t c0 = ctx.input(ctx.input(0).blocking ? 0 : 1).blocking->layout.c0;
  ctx.needZeroLanes();
  return ctx.blockOutputs({Format::ND, Format::FRACTAL_NZ, c0}, Lanes::Zero);
}

OpDef &declareProduct(OpDef &def) {
  for (const char *name : {"x1", "x2"})
    def.input(name, kProductTypes)
        .inFormats({Format::FRACTAL_NZ})
        .inRole(Role::Matrix);
  return def.inFormats({Format::K1MK0}).output("y").formats(formatProduct);
}

} // namespace

Status matchTypesAndBias(const InferContext &ctx, Dim &channels) {
  for (size_t input = 1; ctx.hasInput(input); ++input)
    OPFORGE_TRY(requireSameType(ctx, input));
  if (!ctx.hasInput(kBiasInput))
    return {};
  OPFORGE_ASSIGN(Shape bias, shapeOfRank(ctx, kBiasInput, 1));
  OPFORGE_TRY(ctx.require({{kBiasInput, 0}}, bias[0] == channels,
                          "'bias' has size {}, expected {}", bias[0],
                          channels));
  if (channels.isUnknown() || bias[0].isConstant())
    channels = bias[0];
  return {};
}

Matrices readMatrices(const OpContext &op, size_t input) {
  const std::vector<Dim> &dims = op.shape(input).dims();
  if (dims.size() == 1)
    return {{}, std::nullopt, 0, false};
  auto isSet = [&](std::string_view name) {
    return op.hasAttr(name) && op.getBool(name);
  };
  bool isTransposed = input == 0 ? isSet("transpose_x1") || isSet("adj_x1")
                                 : isSet("transpose_x2") || isSet("adj_x2");
  size_t keptAxis = dims.size() - 2;
  size_t depthAxis = dims.size() - 1;
  if (isTransposed == (input == 0))
    std::swap(keptAxis, depthAxis);
  return {
      {dims.begin(), dims.end() - 2}, dims[keptAxis], depthAxis, isTransposed};
}

void registerMatMulShapes(Registry &registry) {
  declareProduct(registry.define("MatMul"))
      .summary("Multiplies two matrices")
      .optionalInput("bias", kProductTypes)
      .optionalAttr("transpose_x1", AttrKind::Bool, false)
      .optionalAttr("transpose_x2", AttrKind::Bool, false)
      .inferShape(inferMatMul);
  declareProduct(registry.define("BatchMatMul"))
      .summary("Multiplies batches of matrices")
      .optionalInput("bias", kProductTypes)
      .optionalAttr("adj_x1", AttrKind::Bool, false)
      .optionalAttr("adj_x2", AttrKind::Bool, false)
      .inferShape(inferBatchMatMul);
  registry.define("MatMulInteger")
      .summary("Multiplies matrices of 8-bit integers")
      .description(
          "As `npu.batch_mat_mul`, of `x1 - x1_zero_point` and `x2 - "
          "x2_zero_point`. Sums are exact in i32, and wrap. A zero point has "
          "its operand's type, and is one element, or one for each row of "
          "`x1` (`[M]` or `[..., M, 1]`) or column of `x2` (`[N]` or `[..., "
          "1, N]`). `adj_x2`, which ONNX lacks, transposes only `x2`.")
      .input("x1", kQuantizedTypes)
      .input("x2", kQuantizedTypes)
      .output("y")
      .optionalInput("x1_zero_point", kQuantizedTypes)
      .optionalInput("x2_zero_point", kQuantizedTypes)
      .optionalAttr("adj_x2", AttrKind::Bool, false)
      .inferShape(inferMatMulInteger);
  registry.define("WideMatMul")
      .summary("Multiplies matrices of f64, or of 32- or 64-bit integers")
      .description("As `npu.batch_mat_mul`. Sums are in the operands' type, "
                   "and integers wrap.")
      .input("x1", kWideProductTypes)
      .input("x2", kWideProductTypes)
      .output("y")
      .inferShape(inferBatchMatMul);
}

} // namespace opforge

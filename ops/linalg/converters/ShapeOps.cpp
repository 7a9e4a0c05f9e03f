// Operators that turn a shape into numbers, or numbers into a sequence.

#include "opforge/ops/linalg/Converters.h"
#include "opforge/ops/linalg/Moves.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu::upstream {
namespace {

Value convertTo(LoweringContext &ctx, DType dtype, Value scalar) {
  ImplicitLocOpBuilder &builder = ctx.getBuilder();
  if (scalar.getType().isIndex())
    scalar =
        builder.createOrFold<arith::IndexCastOp>(builder.getI64Type(), scalar);
  return convertScalarToDtype(builder, builder.getLoc(), scalar,
                              ctx.getType(dtype), /*isUnsignedCast=*/false);
}

/// For an op whose result is the numbers that `query` reads from a shape.
Converter shapeQuery(Position (*query)(const Shape &)) {
  return [query](LoweringContext &ctx) -> Status {
    if (ctx.input(0).mayBeBlocked)
      return makeError(
          "'x' may be blocked, which its type does not say; expected "
          "a type with a layout, or the calls inlined");
    const TensorDesc &y = ctx.output(0);
    auto elements = llvm::map_to_vector(query(ctx.shape(0)), [&](Dim number) {
      return convertTo(ctx, y.dtype, ctx.emit(number));
    });
    if (elements.empty())
      ctx.addResult(empty(ctx, y.dtype, y.shape));
    else
      ctx.addResult(
          {tensor::FromElementsOp::create(
               ctx.getBuilder(), ctx.getType(y.dtype, y.shape), elements),
           y.dtype, y.shape});
    return {};
  };
}

/// The shape rule cannot state this with dims.
Dim floatLength(LoweringContext &ctx, Value start, Value limit, Value delta) {
  ImplicitLocOpBuilder &builder = ctx.getBuilder();
  Value steps = arith::DivFOp::create(
      builder, arith::SubFOp::create(builder, limit, start), delta);
  // A NaN or an infinity among the three makes this sum NaN.
  Value nothing = constant(ctx, DType::F64);
  for (Value number : {start, limit, delta, steps})
    nothing = arith::AddFOp::create(
        builder, nothing, arith::SubFOp::create(builder, number, number));
  Value most = arith::ConstantOp::create(
      builder, builder.getF64FloatAttr(static_cast<double>(kAnySize.max)));
  ctx.getChecks().require(
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OLE,
                            arith::AddFOp::create(builder, steps, nothing),
                            most),
      fmt::format("has no such length, expected finite numbers, a 'delta' that "
                  "is not 0, and at most 2^{} elements",
                  kMaxElementsLog2));
  steps = arith::MaximumFOp::create(builder, steps, constant(ctx, DType::F64));
  Value whole = convertTo(ctx, DType::I64, steps);
  Value hasFraction =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT,
                            convertTo(ctx, DType::F64, whole), steps);
  Value extra =
      arith::ExtUIOp::create(builder, builder.getI64Type(), hasFraction);
  return ctx.bind(arith::AddIOp::create(builder, whole, extra), {.min = 0});
}

/// Without the rule's expression, in which the distance may need 65 bits.
Dim integerLength(LoweringContext &ctx, Value start, Value limit, Value delta) {
  ImplicitLocOpBuilder &builder = ctx.getBuilder();
  ArithBuilder arithmetic(builder, builder.getLoc());
  ctx.getChecks().require(ctx.bind(delta) != 0,
                          "'delta' is 0, expected another step");
  Value zero = constant(ctx, DType::I64);
  Value ascends = arithmetic.sgt(delta, zero);
  Value low = arithmetic.select(ascends, start, limit);
  Value high = arithmetic.select(ascends, limit, start);
  Value step = arithmetic.select(ascends, delta, arithmetic.sub(zero, delta));
  Value count =
      arith::CeilDivUIOp::create(builder, arithmetic.sub(high, low), step);
  Dim length = ctx.bind(
      arithmetic.select(arithmetic.slt(low, high), count, zero), {.min = 0});
  ctx.getChecks().requireCountable(length);
  return length;
}

Status convertRange(LoweringContext &ctx) {
  ImplicitLocOpBuilder &builder = ctx.getBuilder();
  DType dtype = ctx.dtype(0);
  bool isFloat = kindOf(dtype) == DTypeKind::Float;
  DType wide = isFloat ? DType::F64 : DType::I64;
  auto read = [&](size_t input) {
    return convertTo(ctx, wide, extractScalar(ctx, ctx.operand(input)));
  };
  Value start = read(0);
  Value limit = read(1);
  Value delta = read(2);
  Dim length = ctx.output(0).shape[0];
  if (length.isUnknown() && isFloat) {
    length = floatLength(ctx, start, limit, delta);
  } else if (!length.isConstant()) {
    length = integerLength(ctx, start, limit, delta);
  }
  ctx.addResult(generate(ctx, dtype, {length}, [&](const Position &at) {
    ArithBuilder arithmetic(builder, builder.getLoc());
    Value index = convertTo(ctx, wide, ctx.emit(at[0]));
    return convertTo(ctx, dtype,
                     arithmetic.add(start, arithmetic.mul(index, delta)));
  }));
  return {};
}

} // namespace

void registerShapeOpsConverters(Converters &converters) {
  converters["Rank"] = shapeQuery(
      [](const Shape &x) { return Position{static_cast<int64_t>(x.rank())}; });
  converters["Shape"] = shapeQuery([](const Shape &x) { return x.dims(); });
  converters["Size"] =
      shapeQuery([](const Shape &x) { return Position{x.numElements()}; });
  converters["Range"] = convertRange;
}

} // namespace opforge::npu::upstream

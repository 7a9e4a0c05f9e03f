// Operators that turn a shape into numbers, or numbers into a sequence.

#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/infershape/values/Ratios.h"
#include "opforge/infershape/values/Values.h"

#include <cmath>

namespace opforge {
namespace {

constexpr size_t kStart = 0;
constexpr size_t kLimit = 1;
constexpr size_t kDelta = 2;

/// Unranked while the input's shape may be only its storage's.
Shape originOf(const InferContext &ctx) {
  return ctx.input(0).mayBeBlocked ? Shape::unranked() : ctx.shape(0);
}

Status inferRank(InferContext &ctx) {
  TensorDesc rank{DType::I32};
  if (Shape x = originOf(ctx); x.hasRank())
    rank.values = {static_cast<int64_t>(x.rank())};
  ctx.addOutput(std::move(rank));
  return {};
}

/// Adds a result of the type that `dtype` names, which must hold the `sizes`.
Status addSizes(InferContext &ctx, Shape shape,
                std::optional<std::vector<Dim>> sizes) {
  OPFORGE_ASSIGN(DType dtype, readIndexType(ctx, "dtype"));
  if (sizes && dtype == DType::I32)
    for (Dim size : *sizes)
      OPFORGE_TRY(ctx.require(size <= rangeOf(dtype).max,
                              "the size {} does not fit i32, expected at most "
                              "{}, or 'dtype' i64",
                              size, rangeOf(dtype).max));
  ctx.addOutput({dtype, std::move(shape), std::move(sizes)});
  return {};
}

Status inferShapeOp(InferContext &ctx) {
  Shape x = originOf(ctx);
  if (!x.hasRank())
    return addSizes(ctx, Shape::ofRank(1), std::nullopt);
  return addSizes(ctx, {static_cast<int64_t>(x.rank())}, x.dims());
}

Status inferSize(InferContext &ctx) {
  return addSizes(ctx, {}, std::vector{originOf(ctx).numElements()});
}

Dim integerOf(const InferContext &ctx, size_t input) {
  std::optional<std::vector<Dim>> values = ctx.values(input);
  return values ? values->front() : Dim::unknown();
}

Result<Dim> integerLength(const InferContext &ctx) {
  Dim start = integerOf(ctx, kStart);
  Dim limit = integerOf(ctx, kLimit);
  Dim delta = integerOf(ctx, kDelta);
  OPFORGE_TRY(ctx.require(delta != 0, "'delta' is 0, expected another step"));
  if (!start.isConstant() || !limit.isConstant() || !delta.isConstant()) {
    Dim length = max(ceilDiv(limit - start, delta), 0);
    return length.isInvalid() ? Dim::unknown() : length;
  }
  // The distance between two i64 values may need 65 bits.
  __extension__ using Wide = __int128;
  int64_t sign = delta.value() < 0 ? -1 : 1;
  Wide distance = (Wide{limit.value()} - start.value()) * sign;
  Wide step = Wide{delta.value()} * sign;
  Wide length = distance <= 0 ? 0 : (distance + step - 1) / step;
  return length > Interval().max ? Dim::invalid()
                                 : static_cast<int64_t>(length);
}

Result<Dim> floatLength(const InferContext &ctx) {
  Floats numbers;
  for (size_t input : {kStart, kLimit, kDelta}) {
    for (double number : ctx.floatConstants(input).value_or(Floats())) {
      if (!std::isfinite(number))
        return makeError("'{}' is {}, expected a finite number",
                         ctx.inputName(input), number);
      if (input == kDelta && number == 0)
        return makeError("'delta' is 0, expected another step");
      numbers.push_back(number);
    }
  }
  if (numbers.size() <= kDelta) {
    std::optional<std::vector<Dim>> exact = assumeExact(
        std::array{ratioAt(ctx.input(kStart), 0), ratioAt(ctx.input(kLimit), 0),
                   ratioAt(ctx.input(kDelta), 0)});
    return exact && ((*exact)[kDelta] != 0).isProven()
               ? max(ceilDiv((*exact)[kLimit] - (*exact)[kStart],
                             (*exact)[kDelta]),
                     0)
               : Dim::unknown();
  }
  double length = std::max(
      std::ceil((numbers[kLimit] - numbers[kStart]) / numbers[kDelta]), 0.0);
  return length < 0x1p63 ? static_cast<int64_t>(length) : Dim::invalid();
}

Status inferRange(InferContext &ctx) {
  DType dtype = ctx.dtype(kStart);
  for (size_t input : {kStart, kLimit, kDelta}) {
    OPFORGE_TRY(ctx.requireScalar(input));
    OPFORGE_TRY(requireSameType(ctx, input));
  }
  OPFORGE_ASSIGN(Dim length, kindOf(dtype) == DTypeKind::Float
                                 ? floatLength(ctx)
                                 : integerLength(ctx));
  TensorDesc y{dtype, {length}};
  if (carriesValues(y)) {
    std::vector<Dim> &values = y.values.emplace();
    for (Dim next = integerOf(ctx, kStart); std::ssize(values) < length.value();
         next = next + integerOf(ctx, kDelta))
      values.push_back(next);
  }
  ctx.addOutput(std::move(y));
  return {};
}

} // namespace

void registerShapeOpsShapes(Registry &registry) {
  registry.define("Rank")
      .summary("The number of dimensions, as an i32 scalar")
      .shapeInput("x")
      .output("y")
      .inferShape(inferRank);
  registry.define("Shape")
      .summary("The size of each dimension")
      .shapeInput("x")
      .output("y")
      .optionalAttr("dtype", AttrKind::Type, DType::I32)
      .inferShape(inferShapeOp);
  registry.define("Size")
      .summary("The number of elements, as a scalar")
      .shapeInput("x")
      .output("y")
      .optionalAttr("dtype", AttrKind::Type, DType::I32)
      .inferShape(inferSize);
  constexpr DTypeSet kNumbers{DType::I32, DType::I64, DType::F32, DType::F64};
  registry.define("Range")
      .summary("Evenly spaced numbers, up to a limit")
      .valueInput("start", kNumbers)
      .valueInput("limit", kNumbers)
      .valueInput("delta", kNumbers)
      .output("y")
      .inferShape(inferRange);
}

} // namespace opforge

#include "opforge/ops/linalg/Moves.h"

#include "opforge/ops/ir/Types.h"

#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;

namespace opforge::npu::upstream {
namespace {

using Groups = SmallVector<ReassociationIndices>;

TypedAttr bitsAttr(Type type, uint64_t bits) {
  APInt pattern = APInt(64, bits).zextOrTrunc(type.getIntOrFloatBitWidth());
  if (auto real = dyn_cast<FloatType>(type))
    return FloatAttr::get(real, APFloat(real.getFloatSemantics(), pattern));
  return IntegerAttr::get(type, pattern);
}

bool isEmpty(const Shape &shape) { return shape.numElements().is(0); }

bool areEqual(const Shape &a, const Shape &b) {
  return llvm::equal(a.dims(), b.dims(),
                     [](Dim x, Dim y) { return (x == y).isProven(); });
}

SmallVector<OpFoldResult> unitStrides(LoweringContext &ctx, size_t rank) {
  return ctx.emitMixed(Position(rank, 1));
}

/// The runs of `fine` whose products are provably the dims of `coarse`.
std::optional<Groups> findGroups(const Shape &coarse, const Shape &fine) {
  Groups groups;
  size_t next = 0;
  for (Dim size : coarse.dims()) {
    groups.emplace_back();
    Dim covered = 1;
    do {
      if (next == fine.rank())
        return std::nullopt;
      covered = covered * fine[next];
      groups.back().push_back(next++);
    } while (!(covered == size).isProven());
  }
  // With as many elements on both sides, the dims that remain are 1.
  for (; next < fine.rank() && !groups.empty(); ++next)
    groups.back().push_back(next);
  return groups;
}

Tensor collapse(LoweringContext &ctx, const Tensor &x, const Shape &shape,
                const Groups &groups) {
  return ctx.describe(
      tensor::CollapseShapeOp::create(ctx.getBuilder(), x.value, groups),
      x.dtype, shape);
}

Tensor expand(LoweringContext &ctx, const Tensor &x, const Shape &shape,
              const Groups &groups) {
  RankedTensorType type = ctx.getType(x.dtype, shape);
  // Upstream's lowering crashes on a dim that expands to two dynamic ones.
  auto isDynamic = [&](int64_t axis) { return type.isDynamicDim(axis); };
  if (llvm::any_of(groups, [&](const ReassociationIndices &group) {
        return llvm::count_if(group, isDynamic) > 1;
      })) {
    return gather(ctx, x, shape, [&](const Position &at) {
      Position source(groups.size(), 0);
      for (auto [index, group] : llvm::zip_equal(source, groups))
        for (int64_t axis : group)
          index = ctx.compute(index * shape[axis] + at[axis]);
      return source;
    });
  }
  Value source =
      castIfNeeded(ctx.getBuilder(), x.value,
                   tensor::CollapseShapeOp::inferCollapsedType(type, groups));
  return {tensor::ExpandShapeOp::create(ctx.getBuilder(), type, source, groups,
                                        ctx.emitMixed(shape.dims())),
          x.dtype, shape};
}

Groups oneGroup(size_t rank) {
  return {llvm::to_vector<2>(llvm::seq<int64_t>(rank))};
}

} // namespace

Value constant(LoweringContext &ctx, DType dtype, uint64_t bits) {
  ImplicitLocOpBuilder &builder = ctx.getBuilder();
  Type type = ctx.getType(dtype);
  auto complex = dyn_cast<ComplexType>(type);
  if (!complex)
    return arith::ConstantOp::create(builder, bitsAttr(type, bits));
  Type part = complex.getElementType();
  return complex::ConstantOp::create(
      builder, type,
      builder.getArrayAttr({bitsAttr(part, bits), bitsAttr(part, bits >> 32)}));
}

Value extract(LoweringContext &ctx, const Tensor &x, const Position &at) {
  return tensor::ExtractOp::create(
      ctx.getBuilder(), x.value,
      llvm::map_to_vector(at, [&](Dim index) { return ctx.emit(index); }));
}

Value extractScalar(LoweringContext &ctx, const Tensor &x) {
  return extract(ctx, x, Position(x.shape.rank(), 0));
}

Value extractIf(LoweringContext &ctx, const Condition &condition,
                const Tensor &x, Position at, Value otherwise) {
  if (condition.isRefuted())
    return otherwise;
  if (condition.isProven())
    return extract(ctx, x, at);
  ImplicitLocOpBuilder &builder = ctx.getBuilder();
  Value holds = ctx.emit(condition);
  Value first = ctx.emit(Dim(0));
  auto indices = llvm::map_to_vector(at, [&](Dim index) -> Value {
    return arith::SelectOp::create(builder, holds, ctx.emit(index), first);
  });
  return arith::SelectOp::create(
      builder, holds, tensor::ExtractOp::create(builder, x.value, indices),
      otherwise);
}

Tensor empty(LoweringContext &ctx, DType dtype, const Shape &shape) {
  return {tensor::EmptyOp::create(ctx.getBuilder(), ctx.emitMixed(shape.dims()),
                                  ctx.getType(dtype)),
          dtype, shape};
}

Tensor fill(LoweringContext &ctx, DType dtype, const Shape &shape,
            Value scalar) {
  Value init = empty(ctx, dtype, shape).value;
  return {linalg::FillOp::create(ctx.getBuilder(), scalar, init).getResult(0),
          dtype, shape};
}

Tensor pad(LoweringContext &ctx, const Tensor &x, const Position &low,
           const Position &high, Value scalar) {
  Shape shape = x.shape;
  for (size_t axis = 0; axis < shape.rank(); ++axis)
    shape[axis] = shape[axis] + low[axis] + high[axis];
  if (areEqual(shape, x.shape))
    return x;
  if (isEmpty(x.shape))
    return fill(ctx, x.dtype, shape, scalar);
  SmallVector<OpFoldResult> before = ctx.emitMixed(low);
  SmallVector<OpFoldResult> after = ctx.emitMixed(high);
  return ctx.describe(tensor::PadOp::create(ctx.getBuilder(), Type(), x.value,
                                            before, after, scalar),
                      x.dtype, shape);
}

Tensor slice(LoweringContext &ctx, const Tensor &x, const Position &start,
             const Shape &shape) {
  if (areEqual(shape, x.shape))
    return x;
  // Upstream refuses an offset at the end of an axis, even for no elements.
  if (isEmpty(shape) || isEmpty(x.shape))
    return empty(ctx, x.dtype, shape);
  SmallVector<OpFoldResult> offsets = ctx.emitMixed(start);
  SmallVector<OpFoldResult> sizes = ctx.emitMixed(shape.dims());
  return {tensor::ExtractSliceOp::create(ctx.getBuilder(), x.value, offsets,
                                         sizes, unitStrides(ctx, shape.rank())),
          x.dtype, shape};
}

Tensor insert(LoweringContext &ctx, const Tensor &part, const Tensor &whole,
              const Position &start) {
  if (isEmpty(part.shape) || isEmpty(whole.shape))
    return whole;
  SmallVector<OpFoldResult> offsets = ctx.emitMixed(start);
  SmallVector<OpFoldResult> sizes = ctx.emitMixed(part.shape.dims());
  return {tensor::InsertSliceOp::create(ctx.getBuilder(), part.value,
                                        whole.value, offsets, sizes,
                                        unitStrides(ctx, start.size())),
          whole.dtype, whole.shape};
}

Tensor reshape(LoweringContext &ctx, const Tensor &x, const Shape &shape) {
  size_t from = x.shape.rank();
  size_t to = shape.rank();
  if (areEqual(shape, x.shape) || (from == 1 && to == 1))
    return ctx.describe(x.value, x.dtype, shape);
  if (isEmpty(shape) || isEmpty(x.shape))
    return empty(ctx, x.dtype, shape);
  if (to == 0)
    return collapse(ctx, ctx.describe(x.value, x.dtype, Position(from, 1)),
                    shape, {});
  if (from == 0)
    return ctx.describe(expand(ctx, x, Position(to, 1), {}).value, x.dtype,
                        shape);
  if (from > to)
    if (std::optional<Groups> groups = findGroups(shape, x.shape))
      return collapse(ctx, x, shape, *groups);
  if (from < to)
    if (std::optional<Groups> groups = findGroups(x.shape, shape))
      return expand(ctx, x, shape, *groups);
  Tensor flat =
      from == 1 ? x : collapse(ctx, x, {shape.numElements()}, oneGroup(from));
  return to == 1 ? flat : expand(ctx, flat, shape, oneGroup(to));
}

Tensor transpose(LoweringContext &ctx, const Tensor &x,
                 ArrayRef<int64_t> order) {
  if (isIdentityPermutation(order))
    return x;
  Shape shape;
  for (int64_t axis : order)
    shape.append(x.shape[axis]);
  Value init = empty(ctx, x.dtype, shape).value;
  return {linalg::TransposeOp::create(ctx.getBuilder(), x.value, init, order)
              ->getResult(0),
          x.dtype, shape};
}

/// Where the body of a linalg op is, in loops over `shape`.
static Position loopPosition(LoweringContext &ctx, const Shape &shape) {
  Position at;
  for (auto [axis, size] : llvm::enumerate(shape.dims())) {
    int64_t most =
        std::clamp<int64_t>(size.range().max, 1, 1LL << kMaxElementsLog2);
    at.push_back(most == 1
                     ? 0
                     : ctx.bind(linalg::IndexOp::create(ctx.getBuilder(), axis),
                                {0, most - 1}));
  }
  return at;
}

Tensor generate(LoweringContext &ctx, DType dtype, const Shape &shape,
                function_ref<Value(const Position &)> element) {
  return map(ctx, {}, dtype, shape,
             [&](ValueRange) { return element(loopPosition(ctx, shape)); });
}

Tensor gather(LoweringContext &ctx, const Tensor &x, const Shape &shape,
              function_ref<Position(Position)> source) {
  return generate(ctx, x.dtype, shape, [&](const Position &at) {
    return extract(ctx, x, source(at));
  });
}

/// How `input` is read in loops over `shape`, unless only run time will tell
/// whether one of its axes is broadcast.
static AffineMap broadcastMap(const Shape &input, const Shape &shape,
                              Builder builder) {
  SmallVector<AffineExpr> indices;
  for (auto [axis, size] : llvm::enumerate(input.dims())) {
    size_t loop = axis + shape.rank() - input.rank();
    if ((size == shape[loop]).isProven() || (size != 1).isProven() ||
        shape[loop].is(1))
      indices.push_back(builder.getAffineDimExpr(loop));
    else if (size.is(1))
      indices.push_back(builder.getAffineConstantExpr(0));
    else
      return {};
  }
  return AffineMap::get(shape.rank(), 0, indices, builder.getContext());
}

static Value extractBroadcast(LoweringContext &ctx, const Tensor &x,
                              const Shape &shape) {
  Position at = loopPosition(ctx, shape);
  at.erase(at.begin(), at.end() - x.shape.rank());
  for (auto [index, size] : llvm::zip_equal(at, x.shape.dims()))
    index = ctx.select(size == 1, 0, index);
  return extract(ctx, x, at);
}

Tensor map(LoweringContext &ctx, ArrayRef<Tensor> inputs, DType dtype,
           const Shape &shape, function_ref<Value(ValueRange)> element) {
  Tensor init = empty(ctx, dtype, shape);
  if (isEmpty(shape))
    return init;
  ImplicitLocOpBuilder &builder = ctx.getBuilder();
  SmallVector<Value> operands;
  SmallVector<AffineMap> maps;
  for (const Tensor &input : inputs) {
    if (AffineMap indices = broadcastMap(input.shape, shape, builder)) {
      operands.push_back(input.value);
      maps.push_back(indices);
    }
  }
  maps.push_back(builder.getMultiDimIdentityMap(shape.rank()));
  auto body = [&](OpBuilder &inside, Location, ValueRange arguments) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(inside.getBlock());
    SmallVector<Value> scalars;
    auto next = arguments.begin();
    for (const Tensor &input : inputs)
      scalars.push_back(broadcastMap(input.shape, shape, builder)
                            ? *next++
                            : extractBroadcast(ctx, input, shape));
    linalg::YieldOp::create(builder, element(scalars));
  };
  auto loops = linalg::GenericOp::create(
      builder, init.value.getType(), operands, init.value, maps,
      SmallVector(shape.rank(), utils::IteratorType::parallel), body);
  return {loops.getResult(0), dtype, shape};
}

} // namespace opforge::npu::upstream

// Matrix products, convolutions and pools, each as one linalg.generic whose
// indexing maps upstream knows for a contraction or a convolution.

#include "opforge/infershape/common/SlidingWindow.h"
#include "opforge/infershape/ops/math/Reduce.h"
#include "opforge/infershape/ops/nn/MatMul.h"
#include "opforge/ops/linalg/Arithmetic.h"
#include "opforge/ops/linalg/Converters.h"
#include "opforge/ops/linalg/Scalars.h"

#include <mlir/Dialect/Linalg/IR/Linalg.h>

using namespace mlir;

namespace opforge::npu::upstream {
namespace {

using Indices = SmallVector<AffineExpr>;

struct Access {
  Tensor tensor;
  Indices indices;
};

/// A nest of loops that folds terms into a result.
class Nest {
public:
  explicit Nest(LoweringContext &ctx) : builder(ctx.getBuilder()) {}

  AffineExpr addParallel() { return add(utils::IteratorType::parallel); }
  AffineExpr addReduction() { return add(utils::IteratorType::reduction); }

  /// `step` gives the new total from the elements of the operands, of which the
  /// last is the result.
  Tensor fold(ArrayRef<Access> operands,
              function_ref<Value(ValueRange)> step) const {
    Tensor result = operands.back().tensor;
    SmallVector<Value> values;
    SmallVector<AffineMap> maps;
    for (const auto &[tensor, indices] : operands) {
      if (tensor.shape.numElements().is(0))
        return result;
      values.push_back(tensor.value);
      maps.push_back(
          AffineMap::get(iterators.size(), 0, indices, builder.getContext()));
    }
    auto body = [&](OpBuilder &inside, Location, ValueRange elements) {
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPointToEnd(inside.getBlock());
      linalg::YieldOp::create(builder, step(elements));
    };
    result.value =
        linalg::GenericOp::create(builder, result.value.getType(),
                                  ArrayRef(values).drop_back(), result.value,
                                  maps, iterators, body)
            .getResult(0);
    return result;
  }

  Tensor sumProducts(const Access &left, const Access &right,
                     const Access &sums) const {
    return fold({left, right, sums}, [&](ValueRange elements) -> Value {
      DType dtype = sums.tensor.dtype;
      Value a = convertScalar(builder, elements[0], left.tensor.dtype, dtype);
      Value b = convertScalar(builder, elements[1], right.tensor.dtype, dtype);
      if (kindOf(dtype) != DTypeKind::Float)
        return arith::AddIOp::create(builder, elements[2],
                                     arith::MulIOp::create(builder, a, b));
      return arith::AddFOp::create(builder, elements[2],
                                   arith::MulFOp::create(builder, a, b));
    });
  }

private:
  AffineExpr add(utils::IteratorType iterator) {
    iterators.push_back(iterator);
    return builder.getAffineDimExpr(iterators.size() - 1);
  }

  ImplicitLocOpBuilder &builder;
  SmallVector<utils::IteratorType> iterators;
};

Tensor broadcastTo(LoweringContext &ctx, const Tensor &x, DType dtype,
                   const Shape &shape) {
  return map(ctx, x, dtype, shape, [&](ValueRange element) {
    return convertScalar(ctx.getBuilder(), element[0], x.dtype, dtype);
  });
}

/// The result, in f32 at least, before any term is added. The bias has the
/// shape `biasShape`.
Tensor startSums(LoweringContext &ctx, const Shape &biasShape) {
  const Shape &shape = ctx.output(0).shape;
  DType dtype = accumulatorOf(ctx.dtype(0));
  if (!ctx.hasInput(kBiasInput))
    return fill(ctx, dtype, shape, constant(ctx, dtype));
  return broadcastTo(ctx, reshape(ctx, ctx.operand(kBiasInput), biasShape),
                     dtype, shape);
}

Status convertMatMul(LoweringContext &ctx) {
  std::array matrices{readMatrices(ctx, 0), readMatrices(ctx, 1)};
  const std::vector<Dim> &dims = ctx.output(0).shape.dims();
  size_t batchRank =
      std::max(matrices[0].batch.size(), matrices[1].batch.size());
  Nest nest(ctx);
  Access sums{startSums(ctx, matrices[1].kept ? Shape{dims.back()} : Shape())};
  while (sums.indices.size() < dims.size())
    sums.indices.push_back(nest.addParallel());
  AffineExpr depth = nest.addReduction();

  auto access = [&](size_t input) -> Access {
    const Matrices &operand = matrices[input];
    Tensor x = ctx.operand(input);
    if (!operand.kept)
      return {x, {depth}};
    Indices indices = llvm::to_vector(ArrayRef(sums.indices)
                                          .take_front(batchRank)
                                          .take_back(operand.batch.size()));
    Shape shape = x.shape;
    for (size_t axis = 0; axis < indices.size(); ++axis)
      shape[axis] = dims[batchRank - indices.size() + axis];
    if (!llvm::equal(shape.dims(), x.shape.dims(), std::mem_fn(&Dim::isSameAs)))
      x = broadcastTo(ctx, x, x.dtype, shape);
    indices.push_back(input == 0 ? sums.indices[batchRank]
                                 : sums.indices.back());
    indices.insert(indices.begin() + operand.depthAxis, depth);
    return {x, indices};
  };
  Access left = access(0);
  ctx.addResult(
      narrow(ctx, nest.sumProducts(left, access(1), sums), ctx.dtype(0)));
  return {};
}

/// An op's windows on its first operand.
struct Windows {
  LoweringContext &ctx;
  SlidingWindow window;
  Position taps;

  /// `x` with its padding, which holds `inside`, and with what the last window
  /// needs beyond that, which holds `beyond`.
  Tensor padded(const Tensor &x, Value inside, Value beyond) const {
    const Position none(x.shape.rank(), 0);
    Position low = none;
    Position high = none;
    Position more = none;
    for (size_t axis = 0; axis < taps.size(); ++axis) {
      size_t at = kFirstSpatialAxis + axis;
      Dim count = ctx.output(0).shape[at];
      std::tie(low[at], high[at]) =
          window.padding(axis, x.shape[at], count, taps[axis]);
      if (ctx.hasAttr("ceil_mode") && ctx.getBool("ceil_mode"))
        more[at] = max(window.span(axis, taps[axis], count) - low[at] -
                           x.shape[at] - high[at],
                       0);
    }
    return pad(ctx, pad(ctx, x, low, high, inside), none, more, beyond);
  }

  /// Appends the spatial indices of the three operands.
  void addLoops(Nest &nest, Access &x, Access &filter, Access &y) const {
    for (size_t axis = 0; axis < taps.size(); ++axis)
      y.indices.push_back(nest.addParallel());
    for (auto [axis, index] :
         llvm::enumerate(ArrayRef(y.indices).take_back(taps.size()))) {
      filter.indices.push_back(nest.addReduction());
      x.indices.push_back(index * window.stride(axis) +
                          filter.indices.back() * window.dilation(axis));
    }
  }

  Tensor pool(const Tensor &x, const Tensor &start,
              ScalarBuilder combine) const {
    Nest nest(ctx);
    Indices plane{nest.addParallel(), nest.addParallel()};
    Access terms{x, plane};
    // Only its shape matters, as in upstream's pools.
    Access filter{empty(ctx, DType::F32, taps)};
    Access totals{start, plane};
    addLoops(nest, terms, filter, totals);
    return nest.fold({terms, filter, totals}, [&](ValueRange elements) {
      Value term =
          convertScalar(ctx.getBuilder(), elements[0], x.dtype, start.dtype);
      return combine(ctx.getBuilder(), start.dtype, {elements[2], term});
    });
  }
};

Status convertConv(LoweringContext &ctx) {
  Position taps =
      ArrayRef(ctx.operand(1).shape.dims()).drop_front(kFirstSpatialAxis);
  OPFORGE_ASSIGN(SlidingWindow window, SlidingWindow::read(ctx, taps.size()));
  Windows windows{ctx, window, taps};
  const Shape &shape = ctx.output(0).shape;
  Shape biasShape = Position(shape.rank() - 1, 1);
  biasShape[0] = shape[1];
  Value zero = constant(ctx, ctx.dtype(0));

  Nest nest(ctx);
  AffineExpr image = nest.addParallel();
  AffineExpr output = nest.addParallel();
  AffineExpr input = nest.addReduction();
  Access x{windows.padded(ctx.operand(0), zero, zero), {image, input}};
  Access filter{ctx.operand(1), {output, input}};
  Access y{startSums(ctx, biasShape), {image, output}};
  if (int64_t groups = ctx.getInt("groups"); groups > 1) {
    AffineExpr group = nest.addParallel();
    for (auto [access, axis] : {std::pair{&x, 1}, {&filter, 0}, {&y, 1}}) {
      Position split = access->tensor.shape.dims();
      split[axis] = floorDiv(split[axis], groups);
      split.insert(split.begin() + axis, groups);
      access->tensor = reshape(ctx, access->tensor, split);
      access->indices.insert(access->indices.begin() + axis, group);
    }
  }
  windows.addLoops(nest, x, filter, y);
  ctx.addResult(narrow(ctx, reshape(ctx, nest.sumProducts(x, filter, y), shape),
                       ctx.dtype(0)));
  return {};
}

Result<Windows> readPool(LoweringContext &ctx) {
  size_t axes = ctx.shape(0).rank() - kFirstSpatialAxis;
  OPFORGE_ASSIGN(Ints taps, readSpatialList(ctx, "ksize", axes));
  OPFORGE_ASSIGN(SlidingWindow window, SlidingWindow::read(ctx, axes));
  return Windows{ctx, window, {taps.begin(), taps.end()}};
}

Status convertMaxPool(LoweringContext &ctx) {
  OPFORGE_ASSIGN(Windows windows, readPool(ctx));
  const Tensor &x = ctx.operand(0);
  auto least = [&](DType dtype) {
    return constant(ctx, dtype, identityOf(Reduction::Max, dtype));
  };
  Value padding = least(x.dtype);
  Tensor start = fill(ctx, accumulatorOf(x.dtype), ctx.output(0).shape,
                      least(accumulatorOf(x.dtype)));
  Tensor y = windows.pool(windows.padded(x, padding, padding), start,
                          combinerOf(Reduction::Max));
  ctx.addResult(narrow(ctx, y, x.dtype));
  return {};
}

Status convertAvgPool(LoweringContext &ctx) {
  OPFORGE_ASSIGN(Windows windows, readPool(ctx));
  const Tensor &x = ctx.operand(0);
  Value zero = constant(ctx, x.dtype);
  auto sum = [&](const Tensor &terms, Value padding) {
    Shape shape = ctx.output(0).shape;
    shape[0] = terms.shape[0];
    shape[1] = terms.shape[1];
    return windows.pool(windows.padded(terms, padding, zero),
                        fill(ctx, DType::F32, shape, constant(ctx, DType::F32)),
                        add);
  };
  // The divisors are the same pool of one plane of 1s.
  Shape plane = x.shape;
  plane[0] = plane[1] = 1;
  Value one = numberLike(ctx.getBuilder(), zero, 1);
  Tensor counts = sum(fill(ctx, x.dtype, plane, one),
                      ctx.getBool("count_include_pad") ? one : zero);
  Tensor means =
      compute(ctx, {sum(x, zero), counts}, DType::F32, ctx.output(0).shape,
              byKind<NoOp, NoOp, NoOp, arith::DivFOp>);
  ctx.addResult(narrow(ctx, means, x.dtype));
  return {};
}

} // namespace

void registerContractionConverters(Converters &converters) {
  for (const char *name : {"MatMul", "BatchMatMul", "WideMatMul"})
    converters[name] = convertMatMul;
  converters["Conv2D"] = converters["Conv3D"] = convertConv;
  converters["MaxPool"] = converters["MaxPool3D"] = convertMaxPool;
  converters["AvgPool"] = converters["AvgPool3D"] = convertAvgPool;
}

} // namespace opforge::npu::upstream

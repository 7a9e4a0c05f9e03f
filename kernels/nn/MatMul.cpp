// Describes a matrix product to oneDNN.

#include "opforge/tiling/ops/nn/MatMul.h"

#include "opforge/infershape/ops/nn/MatMul.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/nn/OneDnn.h"
#include "opforge/kernels/nn/Tuning.h"
#include "opforge/kernels/product/ProductKernel.h"

namespace opforge {

static DnnOperand describeMatrices(const MatMulLoops::Operand &operand,
                                   int64_t rows, int64_t columns) {
  Ints sizes = operand.batch;
  sizes.insert(sizes.end(), {rows, columns});
  Ints strides = denseStrides(sizes);
  // A single row or column is its own transpose.
  if (operand.isTransposed && rows > 1 && columns > 1) {
    strides[strides.size() - 2] = 1;
    strides.back() = rows;
  }
  return DnnOperand::strided(sizes, strides, product(sizes));
}

static dnnl::primitive_desc chooseMatMul(const DnnPart &part,
                                         const dnnl::primitive_attr &attributes,
                                         const dnnl::engine &engine) {
  return dnnl::matmul::primitive_desc({part.source.layout, part.weights.layout,
                                       part.bias.layout, part.result.layout},
                                      attributes, engine);
}

/// Cuts the longest batch axis, the rows and the columns. No sum is cut.
static std::vector<DnnPart> cutMatMul(const MatMulLoops &loops,
                                      const DnnPart &whole, int threads) {
  size_t batchAxis =
      std::ranges::max_element(loops.batch) - loops.batch.begin();
  size_t rowAxis = loops.batch.size();
  size_t columnAxis = rowAxis + 1;
  int64_t batches = loops.batch.empty() ? 1 : loops.batch[batchAxis];
  auto cost = [](const CutSizes &sizes) {
    auto [matrices, rows, columns] = sizes;
    return static_cast<double>(matrices) *
           (static_cast<double>(rows * columns) +
            nn_tuning::kPackingCost * static_cast<double>(rows + columns));
  };

  std::vector<DnnPart> parts;
  Cut cut({{{batches}, {loops.rows}, {loops.columns, nn_tuning::kColumnStep}}},
          threads, cost);
  for (int64_t index = 0; index < cut.size(); ++index) {
    auto [matrices, rows, columns] = cut[index];
    auto inBatch = [&](const DnnView &view) {
      bool isBroadcast = batches == 1 || view.layout.data.dims[batchAxis] == 1;
      return isBroadcast ? view : view.narrowed(batchAxis, matrices);
    };
    parts.push_back({inBatch(whole.source).narrowed(rowAxis, rows),
                     inBatch(whole.weights).narrowed(columnAxis, columns),
                     whole.bias.narrowed(columnAxis, columns),
                     inBatch(whole.result)
                         .narrowed(rowAxis, rows)
                         .narrowed(columnAxis, columns),
                     chooseMatMul});
  }
  return parts;
}

static Result<DnnProblem> describeMatMul(const Plan &plan) {
  constexpr size_t kMostBatchAxes = DNNL_MAX_NDIMS - 2;
  const auto &loops = plan.loops.get<MatMulLoops>();
  if (loops.batch.size() > kMostBatchAxes)
    return makeError("has {} batch axes that broadcast unlike their "
                     "neighbours, expected at most {} on the host",
                     loops.batch.size(), kMostBatchAxes);
  DnnProblem problem{
      .dtype = loops.dtype,
      .source = describeMatrices(loops.left, loops.rows, loops.depth)
                    .storedAs(loops.operands.left),
      .weights = describeMatrices(loops.right, loops.depth, loops.columns)
                     .storedAs(loops.operands.right),
      .bias = describeMatrices({Ints(loops.batch.size(), 1)}, 1,
                               loops.hasBias ? loops.columns : 0),
      .result = describeMatrices({loops.batch}, loops.rows, loops.columns)
                    .storedAs(loops.operands.result)};
  if (loops.depth > 0)
    problem.cut = std::bind_front(cutMatMul, std::cref(loops));
  return problem;
}

std::unique_ptr<Kernel> makeMatMulKernel(const Plan &plan) {
  DType dtype = plan.loops.get<MatMulLoops>().dtype;
  if (kQuantizedTypes.contains(dtype))
    return makeIntegerMatMulKernel(plan);
  if (kWideProductTypes.contains(dtype))
    return makeWideMatMulKernel(plan);
  if (std::unique_ptr<Kernel> own = findProductKernel({plan, plan}))
    return own;
  return makeDnnKernel(plan, describeMatMul);
}

} // namespace opforge

// Describes a matrix product to oneDNN.

#include "opforge/tiling/MatMul.h"

#include "opforge/kernels/Engines.h"
#include "opforge/kernels/OneDnn.h"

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

static dnnl::primitive_desc chooseMatMul(const DnnProblem &problem,
                                         const dnnl::primitive_attr &attributes,
                                         const dnnl::engine &engine) {
  return dnnl::matmul::primitive_desc(
      {problem.source.layout, problem.weights.layout, problem.bias.layout,
       problem.result.layout},
      attributes, engine);
}

static Result<DnnProblem> describeMatMul(const Plan &plan) {
  constexpr size_t kMostBatchAxes = DNNL_MAX_NDIMS - 2;
  const auto &loops = plan.loops.get<MatMulLoops>();
  if (loops.batch.size() > kMostBatchAxes)
    return makeError("has {} batch axes that broadcast unlike their "
                     "neighbours, expected at most {} on the host",
                     loops.batch.size(), kMostBatchAxes);
  return DnnProblem{
      .dtype = loops.dtype,
      .source = describeMatrices(loops.left, loops.rows, loops.depth)
                    .storedAs(loops.operands.left),
      .weights = describeMatrices(loops.right, loops.depth, loops.columns)
                     .storedAs(loops.operands.right),
      .bias = describeMatrices({Ints(loops.batch.size(), 1)}, 1,
                               loops.hasBias ? loops.columns : 0),
      .result = describeMatrices({loops.batch}, loops.rows, loops.columns)
                    .storedAs(loops.operands.result),
      .choose = loops.depth == 0 ? nullptr : chooseMatMul};
}

std::unique_ptr<Kernel> makeMatMulKernel(const Plan &plan) {
  return makeDnnKernel(plan, describeMatMul);
}

} // namespace opforge

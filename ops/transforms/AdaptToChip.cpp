// --npu-adapt-to-chip: exact rewrites that keep a launch off the host.

#include "opforge/infershape/ops/nn/MatMul.h"
#include "opforge/ops/Ops.h"
#include "opforge/ops/import/onnx/Builder.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/ops/transforms/SubPixel.h"
#include "opforge/ops/transforms/TargetPass.h"

using namespace mlir;

namespace opforge::npu {

#define GEN_PASS_DEF_ADAPTTOCHIPPASS
#include "opforge/ops/Passes.h.inc"

namespace {

/// The cube has no zero points.
void dropZeroPoints(Operation *op, Weights &weights) {
  while (op->getNumOperands() > kFirstZeroPoint) {
    Value last = op->getOperands().back();
    auto operand = cast<TensorType>(
        op->getOperand(op->getNumOperands() - 1 - kFirstZeroPoint).getType());
    // Otherwise its shape may have yet to be checked.
    if (!isAllZeros(last) ||
        (!operand.hasStaticShape() && findWeights(last).getNumElements() != 1))
      return;
    op->eraseOperand(op->getNumOperands() - 1);
    weights.eraseIfUnused(last);
  }
}

/// The row of a tensor that each list of coordinates picks, where its first
/// axes have `sizes`. Nothing if one is out of range, which a run reports.
std::optional<Ints> findPickedRows(ArrayRef<int64_t> coordinates,
                                   ArrayRef<int64_t> sizes) {
  Ints rows(coordinates.size() / sizes.size());
  for (auto [index, coordinate] : llvm::enumerate(coordinates)) {
    int64_t size = sizes[index % sizes.size()];
    if (coordinate < -size || coordinate >= size)
      return std::nullopt;
    int64_t &row = rows[index / sizes.size()];
    row = row * size + (coordinate < 0 ? coordinate + size : coordinate);
  }
  return rows;
}

/// A GatherNd by constants is a gather of rows, or a view if it takes them all
/// in order, as it does on an exported attention mask.
void gatherRows(GatherNdOp op, Weights &weights) {
  Result<TensorDesc> x = describeValue(op.getX());
  Result<TensorDesc> y = describeValue(op.getY());
  Value indices = op.getIndices();
  if (op.getBatchDims() != 0 || !findWeights(indices) || !x.ok() || !y.ok() ||
      !x->shape.isStatic() || !y->shape.isStatic() || y->numStored() == 0)
    return;
  importer::Tensor list{indices, *describeType(indices.getType())};
  Ints sizes = x->shape.toSizes();
  ArrayRef<int64_t> picked =
      ArrayRef(sizes).take_front(list.shape().dims().back().value());
  std::optional<Ints> coordinates = list.constants();
  std::optional<Ints> rows = coordinates && !picked.empty()
                                 ? findPickedRows(*coordinates, picked)
                                 : std::nullopt;
  if (!rows)
    return;

  OpBuilder builder(op);
  std::string name = nameOf(op.getY());
  importer::Builder graph(builder, op.getLoc(), name, /*mayNotRun=*/false);
  importer::Tensor result{op.getX(), *x};
  if (int64_t count = product(picked); !llvm::equal(*rows, llvm::seq(count)))
    result = graph.gather(
        graph.reshape(result, graph.ints({count, x->numStored() / count})),
        graph.ints(*rows));
  result = graph.reshape(result, graph.ints(y->shape.toSizes()));
  result.value.getDefiningOp()->setLoc(op.getLoc());
  op.getY().replaceAllUsesWith(
      castIfNeeded(builder, result.value, op.getType()));
  op.erase();
  weights.eraseIfUnused(indices);
}

struct AdaptToChipPass
    : TargetPass<impl::AdaptToChipPassBase<AdaptToChipPass>> {
  using TargetPass::TargetPass;

  LogicalResult runFor(const Target &chip) override {
    if (infer && failed(runInference()))
      return failure();
    SmallVector<Operation *> ops;
    if (chip.isa != Isa::None)
      getOperation().walk([&](Operation *op) {
        if ((isa<Conv2DTransposeOp, GatherNdOp>(op) || isIntegerProduct(op)) &&
            !isa<FusedOp>(op->getParentOp()))
          ops.push_back(op);
      });
    if (ops.empty() && !infer) {
      markAllAnalysesPreserved();
      return success();
    }
    Weights weights(getOperation(), releaseWeights);
    for (Operation *op : ops) {
      if (auto conv = dyn_cast<Conv2DTransposeOp>(op))
        replaceBySubPixelConv(conv, weights);
      else if (auto gather = dyn_cast<GatherNdOp>(op))
        gatherRows(gather, weights);
      else
        dropZeroPoints(op, weights);
    }
    return success();
  }
};

} // namespace

std::unique_ptr<Pass>
createAdaptToChipPass(Target target, const AdaptToChipPassOptions &options) {
  return std::make_unique<AdaptToChipPass>(std::move(target), options);
}

} // namespace opforge::npu

#include "opforge/ops/host/codegen/RuntimeChecks.h"

#include "opforge/ops/host/ForeignOps.h"
#include "opforge/registry/TensorDesc.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Affine/IR/AffineOps.h>
#include <mlir/Dialect/Affine/Utils.h>
#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/IntegerSet.h>
#include <mlir/Interfaces/RuntimeVerifiableOpInterface.h>

using namespace mlir;

namespace opforge::npu {
namespace {

constexpr int64_t kMostElements = int64_t{1} << kMaxElementsLog2;
constexpr StringLiteral kTooLarge =
    "a tensor is too large, expected at most 2^52 elements";
static_assert(kMaxElementsLog2 == 52);

/// Adds the checks that upstream lacks before an op.
class Checker {
public:
  explicit Checker(Operation *op) : b(op->getLoc(), op) {}

  void check(tensor::PadOp op) {
    for (auto [axis, low, high] :
         llvm::enumerate(op.getMixedLowPad(), op.getMixedHighPad())) {
      Value size = sizeOf(op.getSource(), axis);
      for (OpFoldResult amount : {low, high}) {
        // So that the sum cannot wrap around.
        require(Predicate::sle, valueOf(amount), constant(kMostElements),
                kTooLarge);
        require(Predicate::sge, valueOf(amount), constant(-kMostElements),
                kTooLarge);
        size = arith::AddIOp::create(b, size, valueOf(amount));
      }
      requireSize(size);
      requireDeclared(axis, size, op.getType().getDimSize(axis));
    }
  }

  void check(tensor::ConcatOp op) {
    for (auto [axis, declared] : llvm::enumerate(op.getType().getShape())) {
      Value size = sizeOf(op.getInputs().front(), axis);
      for (Value input : op.getInputs().drop_front()) {
        if (axis == op.getDim())
          size = arith::AddIOp::create(b, size, sizeOf(input, axis));
        else
          require(Predicate::eq, size, sizeOf(input, axis),
                  fmt::format("the inputs differ on axis {}, expected one size",
                              axis));
      }
      requireDeclared(axis, size, declared);
    }
  }

  void check(linalg::PackOp op) {
    if (op.getPaddingValue())
      return;
    for (auto [axis, tile] :
         llvm::zip_equal(op.getInnerDimsPos(), op.getMixedTiles()))
      require(
          Predicate::eq,
          arith::RemUIOp::create(b, sizeOf(op.getSource(), axis),
                                 valueOf(tile)),
          constant(0),
          fmt::format(
              "axis {} is no multiple of its tile, expected a padding_value",
              axis));
  }

  void check(affine::AffineDelinearizeIndexOp op) {
    for (Value size : op.getDynamicBasis())
      requireDivisor(size);
  }

  void checkDivisions(ArrayRef<AffineExpr> exprs, unsigned numDims,
                      ValueRange operands) {
    auto expand = [&](AffineExpr expr) {
      return affine::expandAffineExpr(b, b.getLoc(), expr,
                                      operands.take_front(numDims),
                                      operands.drop_front(numDims));
    };
    for (AffineExpr root : exprs)
      root.walk([&](AffineExpr expr) {
        auto division = dyn_cast<AffineBinaryOpExpr>(expr);
        if (!division || expr.getKind() == AffineExprKind::Add ||
            expr.getKind() == AffineExprKind::Mul)
          return;
        // Upstream refuses a constant divisor below 1 by itself.
        Value divisor = expand(division.getRHS());
        Value dividend = expand(division.getLHS());
        if (!divisor || !dividend)
          return;
        requireDivisor(divisor);
        if (expr.getKind() == AffineExprKind::CeilDiv)
          require(Predicate::ne, dividend,
                  constant(std::numeric_limits<int64_t>::min()),
                  "the least integer is divided by ceildiv, which overflows");
      });
  }
  void checkDivisions(AffineMap map, ValueRange operands) {
    checkDivisions(map.getResults(), map.getNumDims(), operands);
  }

  /// Upstream checks nothing once a loop is empty.
  void checkLoopSizes(linalg::LinalgOp op) {
    SmallVector<Value> loopSizes(op.getNumLoops());
    for (OpOperand &operand : op->getOpOperands())
      for (auto [axis, expr] :
           llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
        auto loop = dyn_cast<AffineDimExpr>(expr);
        if (!loop)
          continue;
        Value size = sizeOf(operand.get(), axis);
        if (Value &first = loopSizes[loop.getPosition()]; !first)
          first = size;
        else if (first != size)
          require(Predicate::eq, size, first,
                  fmt::format("axis {} of operand #{} has another size than "
                              "its loop, expected the same",
                              axis, operand.getOperandNumber()));
      }
  }

  /// For scf.parallel and scf.forall.
  void checkSteps(LoopLikeOpInterface op) {
    SmallVector<OpFoldResult> ends = *op.getLoopUpperBounds();
    SmallVector<OpFoldResult> steps = *op.getLoopSteps();
    for (auto [end, step] : llvm::zip_equal(ends, steps)) {
      require(Predicate::sgt, valueOf(step), constant(0), kBadStepMessage);
      require(
          Predicate::sle, valueOf(end),
          arith::SubIOp::create(
              b, constant(std::numeric_limits<int64_t>::max()), valueOf(step)),
          "the loop's counter would overflow, expected a lower end");
    }
  }

  void check(memref::SubViewOp op) {
    for (auto [size, stride] :
         llvm::zip_equal(op.getMixedSizes(), op.getMixedStrides())) {
      requireSize(size);
      // Upstream's check of the last position would wrap around.
      Value reach = valueOf(stride);
      multiply(valueOf(size),
               arith::MaxSIOp::create(
                   b, reach, arith::SubIOp::create(b, constant(0), reach)),
               std::numeric_limits<int64_t>::max(),
               "the slice runs out of bounds");
    }
  }

  void check(memref::ExpandShapeOp op) {
    SmallVector<OpFoldResult> sizes = op.getMixedOutputShape();
    for (auto [axis, group] : llvm::enumerate(op.getReassociationIndices()))
      require(
          Predicate::eq,
          countElements(ArrayRef(sizes).slice(group.front(), group.size())),
          memref::DimOp::create(b, op.getSrc(), axis),
          fmt::format(
              "the sizes that axis {} expands to do not multiply to its size",
              axis));
  }

  void check(memref::ReshapeOp op) {
    SmallVector<OpFoldResult> sizes;
    for (auto [axis, declared] : llvm::enumerate(op.getType().getShape())) {
      Value size = memref::LoadOp::create(b, op.getShape(), constant(axis));
      requireDeclared(axis, size, declared);
      sizes.push_back(size);
    }
    require(Predicate::eq, countElements(sizes),
            countElements(memref::getMixedSizes(b, b.getLoc(), op.getSource())),
            "the new shape has another number of elements, expected the same");
  }

  void check(scf::ForOp op) {
    Value zero =
        arith::ConstantOp::create(b, b.getZeroAttr(op.getStep().getType()));
    require(op.getUnsignedCmp() ? Predicate::ult : Predicate::slt, zero,
            op.getStep(), kBadStepMessage);
  }

  void check(math::IPowIOp op) {
    Value zero = arith::ConstantOp::create(b, b.getZeroAttr(op.getType()));
    Value isZero = arith::CmpIOp::create(b, Predicate::eq, op.getLhs(), zero);
    require(Predicate::sge,
            arith::SelectOp::create(b, isZero, op.getRhs(), zero), zero,
            "0 is raised to a negative power");
  }

  void check(memref::AllocOp op) {
    countElements(op.getMixedSizes());
    // The runtime's memory is aligned, and is known by its address.
    op.removeAlignmentAttr();
    b.setInsertionPointAfter(op);
    require(Predicate::ne,
            memref::ExtractAlignedPointerAsIndexOp::create(b, op), constant(0),
            "cannot allocate a tensor: out of memory");
  }

private:
  using Predicate = arith::CmpIPredicate;

  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  }
  Value valueOf(OpFoldResult size) {
    return getValueOrCreateConstantIndexOp(b, b.getLoc(), size);
  }

  void require(Predicate predicate, Value left, Value right,
               StringRef message) {
    cf::AssertOp::create(
        b, b.createOrFold<arith::CmpIOp>(predicate, left, right), message);
  }

  Value sizeOf(Value shaped, size_t axis) {
    return linalg::createOrFoldDimOp(b, b.getLoc(), shaped,
                                     static_cast<int64_t>(axis));
  }

  void requireDeclared(size_t axis, Value size, int64_t declared) {
    if (ShapedType::isStatic(declared))
      require(Predicate::eq, size, constant(declared),
              fmt::format(
                  "axis {} gets another size, expected {} (its declared type)",
                  axis, declared));
  }

  void requireDivisor(Value divisor) {
    require(Predicate::sgt, divisor, constant(0),
            "a divisor is 0 or negative, expected at least 1");
  }

  void requireSize(OpFoldResult size) {
    require(Predicate::sge, valueOf(size), constant(0),
            "a size is negative, expected at least 0");
  }

  Value multiply(Value left, Value right, int64_t most, StringRef message) {
    auto product = arith::MulUIExtendedOp::create(b, left, right);
    require(Predicate::eq, product.getHigh(), constant(0), message);
    require(Predicate::ule, product.getLow(), constant(most), message);
    return product.getLow();
  }

  Value countElements(ArrayRef<OpFoldResult> sizes) {
    Value count = constant(1);
    for (OpFoldResult size : sizes) {
      requireSize(size);
      count = multiply(count, valueOf(size), kMostElements, kTooLarge);
    }
    return count;
  }

  ImplicitLocOpBuilder b;
};

void addUpstreamChecks(Operation *op) {
  OpBuilder builder(op);
  if (auto verifiable = dyn_cast<RuntimeVerifiableOpInterface>(op))
    verifiable.generateRuntimeVerification(
        builder, op->getLoc(),
        [](Operation *, StringRef message) { return message.str(); });
}

template <typename Op>
SmallVector<Op> collect(ModuleOp module) {
  SmallVector<Op> ops;
  module.walk([&](Op op) { ops.push_back(op); });
  return ops;
}

void checkDivision(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  auto type = dyn_cast<IntegerType>(op->getResult(0).getType());
  // A function with a result is a helper of upstream's, and has no frame.
  if (!type || op->getParentOfType<LLVM::LLVMFuncOp>().getNumResults() > 0)
    return;
  auto constant = [&](const APInt &value) -> Value {
    return LLVM::ConstantOp::create(b, type, value);
  };
  auto differs = [&](unsigned operand, const APInt &value) -> Value {
    return LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne,
                                op->getOperand(operand), constant(value));
  };
  unsigned width = type.getWidth();
  cf::AssertOp::create(b, differs(1, APInt::getZero(width)),
                       "an integer is divided by zero");
  if (isa<LLVM::SDivOp>(op))
    cf::AssertOp::create(
        b,
        LLVM::OrOp::create(b, differs(0, APInt::getSignedMinValue(width)),
                           differs(1, APInt::getAllOnes(width))),
        "the least integer is divided by -1, which overflows");
  // That would trap too, although the remainder is 0, as it is by 1.
  if (isa<LLVM::SRemOp>(op))
    op->setOperand(1, LLVM::SelectOp::create(
                          b, differs(1, APInt::getAllOnes(width)),
                          op->getOperand(1), constant(APInt(width, 1))));
}

} // namespace

void checkTensorOps(ModuleOp module) {
  for (Operation *op : collect<Operation *>(module)) {
    Checker checker(op);
    llvm::TypeSwitch<Operation *>(op)
        .Case<tensor::PadOp, tensor::ConcatOp, linalg::PackOp,
              affine::AffineDelinearizeIndexOp>(
            [&](auto checked) { checker.check(checked); })
        .Case<scf::ParallelOp, scf::ForallOp>(
            [&](auto loop) { checker.checkSteps(loop); })
        .Case<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(
            [&](auto mapped) {
              checker.checkDivisions(mapped.getMap(), op->getOperands());
            })
        .Case([&](affine::AffineForOp loop) {
          checker.checkDivisions(loop.getLowerBoundMap(),
                                 loop.getLowerBoundOperands());
          checker.checkDivisions(loop.getUpperBoundMap(),
                                 loop.getUpperBoundOperands());
        })
        .Case([&](affine::AffineIfOp branch) {
          IntegerSet set = branch.getIntegerSet();
          checker.checkDivisions(set.getConstraints(), set.getNumDims(),
                                 op->getOperands());
        });
  }
}

void checkAccesses(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  for (linalg::LinalgOp op : collect<linalg::LinalgOp>(module))
    Checker(op).checkLoopSizes(op);
  for (linalg::GenericOp op : collect<linalg::GenericOp>(module)) {
    // Upstream checks a map at its two ends, which proves nothing of one that
    // turns back. As loops, each access is checked.
    if (llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
          return map.isProjectedPermutation(/*allowZeroInResults=*/true);
        }))
      continue;
    addUpstreamChecks(op);
    rewriter.setInsertionPoint(op);
    if (succeeded(linalg::linalgOpToLoops(rewriter, op)))
      rewriter.eraseOp(op);
  }
  for (Operation *op : collect<Operation *>(module)) {
    llvm::TypeSwitch<Operation *>(op)
        .Case<memref::SubViewOp, memref::ExpandShapeOp, memref::ReshapeOp,
              math::IPowIOp, scf::ForOp>(
            [](auto checked) { Checker(checked).check(checked); });
    // Upstream's check of this one is weaker than ours, and divides by zero.
    if (!isa<memref::ExpandShapeOp>(op))
      addUpstreamChecks(op);
  }
}

void checkAllocations(ModuleOp module) {
  for (memref::AllocOp op : collect<memref::AllocOp>(module))
    Checker(op).check(op);
}

void checkDivisions(ModuleOp module) {
  module.walk([](Operation *op) {
    if (isa<LLVM::SDivOp, LLVM::SRemOp, LLVM::UDivOp, LLVM::URemOp>(op))
      checkDivision(op);
  });
}

} // namespace opforge::npu

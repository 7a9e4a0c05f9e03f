#include "opforge/ops/codegen/RuntimeChecks.h"

#include "opforge/ops/ForeignOps.h"
#include "opforge/registry/TensorDesc.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Interfaces/RuntimeVerifiableOpInterface.h>

using namespace mlir;

namespace opforge::npu {
namespace {

/// Adds the checks that upstream lacks before an op.
class Checker {
public:
  explicit Checker(Operation *op) : b(op->getLoc(), op) {}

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

      if (ShapedType::isStatic(declared))
        require(
            Predicate::eq, size, constant(declared),
            fmt::format(
                "axis {} gets another size, expected {} (its declared type)",
                axis, declared));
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
      count = multiply(
          count, valueOf(size), int64_t{1} << kMaxElementsLog2,
          fmt::format("a tensor is too large, expected at most 2^{} elements",
                      kMaxElementsLog2));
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

void checkAccesses(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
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

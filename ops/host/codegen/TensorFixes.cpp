#include "opforge/ops/host/codegen/TensorFixes.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/UB/IR/UBOps.h>

using namespace mlir;

namespace opforge::npu {
namespace {

/// Upstream takes a pad that keeps the shape for its source, and cannot crop.
void cropBeforePadding(ImplicitLocOpBuilder &b, tensor::PadOp op) {
  SmallVector<OpFoldResult> lows = op.getMixedLowPad();
  SmallVector<OpFoldResult> highs = op.getMixedHighPad();
  auto mayCrop = [](OpFoldResult amount) {
    return getConstantIntValue(amount).value_or(-1) < 0;
  };
  if (llvm::none_of(lows, mayCrop) && llvm::none_of(highs, mayCrop))
    return;
  auto valueOf = [&](OpFoldResult size) {
    return getValueOrCreateConstantIndexOp(b, b.getLoc(), size);
  };
  Value zero = arith::ConstantIndexOp::create(b, 0);
  auto clamp = [&](Value value, Value most) {
    return b.createOrFold<arith::MinSIOp>(
        b.createOrFold<arith::MaxSIOp>(value, zero), most);
  };
  auto plus = [&](Value x, Value y) {
    return b.createOrFold<arith::AddIOp>(x, y);
  };
  auto minus = [&](Value x, Value y) {
    return b.createOrFold<arith::SubIOp>(x, y);
  };

  SmallVector<OpFoldResult> starts;
  SmallVector<OpFoldResult> lengths;
  for (auto [axis, low, high] : llvm::enumerate(lows, highs)) {
    Value size = b.createOrFold<tensor::DimOp>(op.getSource(), axis);
    Value total = plus(size, plus(valueOf(low), valueOf(high)));
    Value start = clamp(minus(zero, valueOf(low)), size);
    Value before = clamp(valueOf(low), total);
    Value length = b.createOrFold<arith::MinSIOp>(minus(size, start),
                                                  minus(total, before));
    starts.emplace_back(start);
    lengths.emplace_back(length);
    low = before;
    high = minus(minus(total, before), length);
  }
  SmallVector<OpFoldResult> steps(starts.size(), b.getIndexAttr(1));
  Value kept =
      tensor::ExtractSliceOp::create(b, op.getSource(), starts, lengths, steps);
  auto padded = tensor::PadOp::create(b, op.getType(), kept, lows, highs);
  padded.getRegion().takeBody(op.getRegion());
  op->replaceAllUsesWith(padded);
  op.erase();
}

/// Null for a type that has none.
Value createZero(ImplicitLocOpBuilder &b, Type type) {
  if (auto complex = dyn_cast<ComplexType>(type)) {
    Value part = createZero(b, complex.getElementType());
    return complex::CreateOp::create(b, type, part, part);
  }
  // arith takes only signless integers.
  if (type.isInteger() && !type.isSignlessInteger())
    return UnrealizedConversionCastOp::create(
               b, type,
               createZero(b, b.getIntegerType(type.getIntOrFloatBitWidth())))
        .getResult(0);
  TypedAttr zero = b.getZeroAttr(type);
  return zero ? arith::ConstantOp::create(b, zero) : Value();
}

bool ignoresElements(OpOperand &use) {
  auto structured = dyn_cast<linalg::LinalgOp>(use.getOwner());
  if (!structured)
    return isa<tensor::DimOp>(use.getOwner());
  return structured.isDpsInit(&use) &&
         !structured.payloadUsesValueFromOperand(&use) &&
         structured.getMatchingIndexingMap(&use).isPermutation();
}

/// A new tensor would otherwise show whatever the memory held before.
void zeroIfRead(ImplicitLocOpBuilder &b, Value fresh) {
  if (llvm::all_of(fresh.getUses(), ignoresElements))
    return;
  b.setInsertionPointAfterValue(fresh);
  if (Value zero = createZero(b, getElementTypeOrSelf(fresh))) {
    auto fill = linalg::FillOp::create(b, zero, fresh);
    fresh.replaceAllUsesExcept(fill.getResult(0), fill);
  }
}

/// Upstream compares only the low 32 bits, so the cases become 0, 1, 2, ...
void renumberCases(ImplicitLocOpBuilder &b, scf::IndexSwitchOp op) {
  Value chosen = arith::ConstantIndexOp::create(b, -1);
  for (auto [number, value] : llvm::enumerate(op.getCases())) {
    Value matches =
        arith::CmpIOp::create(b, arith::CmpIPredicate::eq, op.getArg(),
                              arith::ConstantIndexOp::create(b, value));
    chosen = arith::SelectOp::create(
        b, matches,
        arith::ConstantIndexOp::create(b, static_cast<int64_t>(number)),
        chosen);
  }
  op.getArgMutable().set(chosen);
  op.setCases(llvm::to_vector(llvm::seq<int64_t>(op.getNumCases())));
}

/// Poison passes any check, so an index made of it could read anywhere.
void dropPoisonFlags(Operation *op) {
  MLIRContext *context = op->getContext();
  if (auto wraps = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op))
    op->setAttr(wraps.getIntegerOverflowAttrName(),
                arith::IntegerOverflowFlagsAttr::get(
                    context, arith::IntegerOverflowFlags::none));
  if (auto fast = dyn_cast<arith::ArithFastMathInterface>(op);
      fast && fast.getFastMathFlagsAttr())
    op->setAttr(
        fast.getFastMathAttrName(),
        arith::FastMathFlagsAttr::get(
            context, bitEnumClear(fast.getFastMathFlagsAttr().getValue(),
                                  arith::FastMathFlags::nnan |
                                      arith::FastMathFlags::ninf)));
  llvm::TypeSwitch<Operation *>(op)
      .Case<arith::DivSIOp, arith::DivUIOp, arith::ShRSIOp, arith::ShRUIOp>(
          [](auto divides) { divides.setIsExact(false); });
}

} // namespace

void fixTensorOps(ModuleOp module) {
  module.walk([](Operation *op) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    dropPoisonFlags(op);
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](tensor::PadOp pad) { cropBeforePadding(b, pad); })
        .Case([&](tensor::EmptyOp empty) { zeroIfRead(b, empty); })
        .Case([&](bufferization::AllocTensorOp allocation) {
          if (!allocation.getCopy())
            zeroIfRead(b, allocation);
        })
        .Case([&](scf::IndexSwitchOp choice) { renumberCases(b, choice); })
        .Case([&](ub::PoisonOp poison) {
          if (Value zero = createZero(b, poison.getType())) {
            poison.replaceAllUsesWith(zero);
            poison.erase();
          }
        });
  });
}

} // namespace opforge::npu

#include "opforge/ops/host/codegen/ScalarFixes.h"

#include "opforge/ops/linalg/Scalars.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/Index/IR/IndexOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace opforge::npu {
namespace {

/// Each method gives what replaces its op's result, or null to leave it.
class ScalarFixer {
public:
  explicit ScalarFixer(Operation *op) : b(op->getLoc(), op) {}

  /// By the width or more, every bit leaves.
  template <typename Shift>
  Value shift(Operation *op) {
    Value x = op->getOperand(0);
    Value amount = op->getOperand(1);
    Value most = integerLike(x, widthOf(x) - 1);
    Value shifted =
        Shift::create(b, x, arith::MinUIOp::create(b, amount, most));
    if (std::is_same_v<Shift, arith::ShRSIOp>)
      return shifted;
    return arith::SelectOp::create(
        b, arith::CmpIOp::create(b, arith::CmpIPredicate::ule, amount, most),
        shifted, integerLike(x, 0));
  }

  /// As npu.cast: the nearest integer that the type has, and 0 for NaN.
  Value saturate(Operation *op, bool isSigned) {
    Value x = op->getOperand(0);
    Value result = b.clone(*op)->getResult(0);
    unsigned width = widthOf(result);
    auto replaceWhere = [&](arith::CmpFPredicate predicate, double bound,
                            const APInt &value) {
      Value limit = createScalarOrSplatConstant(
          b, b.getLoc(), x.getType(),
          b.getFloatAttr(getElementTypeOrSelf(x), bound).getValue());
      result = arith::SelectOp::create(
          b, arith::CmpFOp::create(b, predicate, x, limit),
          createScalarOrSplatConstant(b, b.getLoc(), result.getType(), value),
          result);
    };
    double beyond = std::ldexp(1, static_cast<int>(width) - (isSigned ? 1 : 0));
    replaceWhere(arith::CmpFPredicate::OGE, beyond,
                 isSigned ? APInt::getSignedMaxValue(width)
                          : APInt::getMaxValue(width));
    replaceWhere(arith::CmpFPredicate::OLE, isSigned ? -beyond : 0,
                 isSigned ? APInt::getSignedMinValue(width)
                          : APInt::getZero(width));
    replaceWhere(arith::CmpFPredicate::UNO, 0, APInt::getZero(width));
    return result;
  }

  /// Upstream would round twice, first to f32.
  Value integerToBf16(Operation *op, bool isSigned) {
    Value x = op->getOperand(0);
    if (!op->getResult(0).getType().isBF16() || widthOf(x) > 64)
      return nullptr;
    Value wide =
        convertScalarToDtype(b, b.getLoc(), x, b.getI64Type(), !isSigned);
    return upstream::convertScalar(b, wide, isSigned ? DType::I64 : DType::UI64,
                                   DType::BF16);
  }

  /// Upstream multiplies again and again, and inverts a power that may have
  /// overflowed.
  Value power(math::FPowIOp op) {
    if (!isa<FloatType>(op.getType()))
      return nullptr;
    auto convert = [&](Value value, Type type) {
      return convertScalarToDtype(b, b.getLoc(), value, type,
                                  /*isUnsignedCast=*/false);
    };
    Value base = convert(op.getLhs(), b.getF64Type());
    Value magnitude = math::PowFOp::create(
        b, math::AbsFOp::create(b, base), convert(op.getRhs(), b.getF64Type()));
    Value isOdd = convert(op.getRhs(), b.getI1Type());
    return convert(
        arith::SelectOp::create(
            b, isOdd, math::CopySignOp::create(b, magnitude, base), magnitude),
        op.getType());
  }

  /// Upstream's e^y - e^-y cancels for a small y.
  Value sineOrCosine(Operation *op, bool isSine) {
    Value z = op->getOperand(0);
    Value x = complex::ReOp::create(b, z);
    Value y = complex::ImOp::create(b, z);
    Value sine = math::SinOp::create(b, x);
    Value cosine = math::CosOp::create(b, x);
    Value slope = isSine ? cosine : arith::NegFOp::create(b, sine);
    Value real = arith::MulFOp::create(b, isSine ? sine : cosine,
                                       math::CoshOp::create(b, y));
    Value imaginary =
        arith::MulFOp::create(b, slope, math::SinhOp::create(b, y));
    return complex::CreateOp::create(b, z.getType(), real, imaginary);
  }

  /// index.ceildivs negates its dividend, which the least integer survives.
  Value ceilDivide(index::CeilDivSOp op) {
    return arith::CeilDivSIOp::create(b, op.getLhs(), op.getRhs());
  }

  /// A counter that steps over the largest integer would never reach the end,
  /// so the loop counts its iterations instead.
  Value countIterations(scf::ForOp loop) {
    Value first = loop.getLowerBound();
    Value end = loop.getUpperBound();
    Value step = loop.getStep();
    if (isOneInteger(step))
      return nullptr;
    Value zero = integerLike(step, 0);
    Value runs =
        arith::CmpIOp::create(b,
                              loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                                    : arith::CmpIPredicate::slt,
                              first, end);
    Value count = arith::CeilDivUIOp::create(
        b, arith::SubIOp::create(b, end, first), step);
    loop.setUpperBound(arith::SelectOp::create(b, runs, count, zero));
    loop.setLowerBound(zero);
    loop.setStep(integerLike(step, 1));
    loop.setUnsignedCmp(true);
    b.setInsertionPointToStart(loop.getBody());
    auto offset = arith::MulIOp::create(b, loop.getInductionVar(), step);
    loop.getInductionVar().replaceAllUsesExcept(
        arith::AddIOp::create(b, first, offset), offset);
    return nullptr;
  }

private:
  static unsigned widthOf(Value integer) {
    Type type = getElementTypeOrSelf(integer);
    return type.isIndex() ? IndexType::kInternalStorageBitWidth
                          : type.getIntOrFloatBitWidth();
  }

  Value integerLike(Value model, uint64_t value) {
    if (model.getType().isIndex())
      return arith::ConstantIndexOp::create(b, static_cast<int64_t>(value));
    return createScalarOrSplatConstant(b, b.getLoc(), model.getType(),
                                       APInt(widthOf(model), value));
  }

  ImplicitLocOpBuilder b;
};

void replaceResult(Operation *op, Value replacement) {
  op->getResult(0).replaceAllUsesWith(replacement);
  op->erase();
}

} // namespace

void fixScalarOps(ModuleOp module) {
  module.walk([](Operation *op) {
    ScalarFixer fix(op);
    Value replacement =
        llvm::TypeSwitch<Operation *, Value>(op)
            .Case<arith::ShLIOp, index::ShlOp>(
                [&](auto) { return fix.shift<arith::ShLIOp>(op); })
            .Case<arith::ShRUIOp, index::ShrUOp>(
                [&](auto) { return fix.shift<arith::ShRUIOp>(op); })
            .Case<arith::ShRSIOp, index::ShrSOp>(
                [&](auto) { return fix.shift<arith::ShRSIOp>(op); })
            .Case<arith::FPToSIOp, arith::FPToUIOp>([&](auto) {
              return fix.saturate(op, isa<arith::FPToSIOp>(op));
            })
            .Case<arith::SIToFPOp, arith::UIToFPOp>([&](auto) {
              return fix.integerToBf16(op, isa<arith::SIToFPOp>(op));
            })
            .Case<complex::SinOp, complex::CosOp>([&](auto) {
              return fix.sineOrCosine(op, isa<complex::SinOp>(op));
            })
            .Case([&](math::FPowIOp power) { return fix.power(power); })
            .Case([&](index::CeilDivSOp divide) {
              return fix.ceilDivide(divide);
            })
            .Case([&](scf::ForOp loop) { return fix.countIterations(loop); })
            .Default(Value());
    if (replacement)
      replaceResult(op, replacement);
  });
}

void fixFloatOps(ModuleOp module) {
  module.walk([](Operation *op) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    llvm::TypeSwitch<Operation *>(op)
        // With `contract`, a rounding and the widening after it would cancel.
        .Case<arith::ExtFOp, arith::TruncFOp>(
            [](auto cast) { cast.setFastmath(std::nullopt); })
        .Case([&](arith::MaximumFOp most) {
          replaceResult(
              op, LLVM::MaximumOp::create(b, most.getLhs(), most.getRhs()));
        })
        .Case([&](arith::MinimumFOp least) {
          replaceResult(
              op, LLVM::MinimumOp::create(b, least.getLhs(), least.getRhs()));
        });
  });
}

} // namespace opforge::npu

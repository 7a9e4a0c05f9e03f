// --npu-lower-precision: gives each op the types that PrecisionChoice picks,
// and puts casts where they fuse.

#include "opforge/ops/Ops.h"
#include "opforge/ops/Passes.h"
#include "opforge/ops/ir/CreateOperator.h"
#include "opforge/ops/ir/Fused.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/ops/transforms/LayoutChoices.h"
#include "opforge/ops/transforms/PrecisionChoice.h"
#include "opforge/ops/transforms/Weights.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/TypeUtilities.h>
#include <mlir/Pass/PassManager.h>

using namespace mlir;

namespace opforge::npu {

#define GEN_PASS_DEF_LOWERPRECISIONPASS
#include "opforge/ops/Passes.h.inc"

namespace {

class Narrower {
public:
  Narrower(func::FuncOp function, DType narrow, Weights &weights)
      : function(function), narrow(narrow), weights(weights),
        choice(PrecisionChoice::of(function, narrow)) {}

  void run() {
    SmallVector<OpOperand *> uses;
    function.walk<WalkOrder::PreOrder>([&](Operation *op) {
      for (OpOperand &use : op->getOpOperands())
        if (choice.narrowUses.contains(&use) ||
            choice.isStoredNarrow(use.get()))
          uses.push_back(&use);
    });
    for (Value result : choice.narrowResults)
      result.setType(withElement(result, narrow));
    for (OpOperand *use : uses)
      rewrite(*use);
    // One at a time, so that only one weight is ever held twice.
    for (Operation *op : castsOfConstants)
      weights.fold(cast<OperatorInterface>(op));
  }

private:
  static Type withElement(Value value, DType dtype) {
    return cast<TensorType>(value.getType())
        .clone(toElementType(dtype, value.getContext()));
  }

  /// A copy of "x" is called "x:f16".
  static Value createCast(OpBuilder &builder, Value value, DType dtype,
                          StringRef name) {
    TensorDesc desc = *describeType(withElement(value, dtype));
    Location loc = withResultNames(value.getLoc(),
                                   fmt::format("{}:{}", name.str(), dtype));
    return createOperator(builder, loc, "Cast", value, {{"dst_type", dtype}},
                          desc)
        ->getResult(0);
  }

  /// One copy, made at once, so that it fuses with the producer.
  Value narrowCopyOf(Value value) {
    if (choice.narrowResults.contains(value))
      return value;
    Value &copy = copies[value];
    if (copy)
      return copy;
    OpBuilder builder(value.getContext());
    builder.setInsertionPointAfterValue(value);
    copy = createCast(builder, value, narrow, nameOf(value));
    if (findWeights(value))
      castsOfConstants.push_back(copy.getDefiningOp());
    return copy;
  }

  /// Each wide user has a cast of its own, which then fuses with it.
  void rewrite(OpOperand &use) {
    Value value = use.get();
    Value copy = narrowCopyOf(value);
    if (choice.narrowUses.contains(&use))
      return use.set(copy);
    Value &wide = widened[{use.getOwner(), value}];
    OpBuilder builder(use.getOwner());
    if (!wide)
      wide = createCast(builder, copy, DType::F32, nameOf(value));
    use.set(wide);
  }

  func::FuncOp function;
  DType narrow;
  Weights &weights;
  PrecisionChoice choice;
  DenseMap<Value, Value> copies;
  DenseMap<std::pair<Operation *, Value>, Value> widened;
  SmallVector<Operation *> castsOfConstants;
};

struct LowerPrecisionPass : impl::LowerPrecisionPassBase<LowerPrecisionPass> {
  using Base::Base;

  LogicalResult initialize(MLIRContext *context) override {
    return loadPlugins(context, plugins);
  }

  void runOnOperation() override {
    OpPassManager inference(ModuleOp::getOperationName());
    inference.addPass(createInferShapesPass());
    if (infer && failed(runPipeline(inference, getOperation())))
      return signalPassFailure();
    if (precision == Precision::F32)
      return;
    dissolveFusions(getOperation());
    Weights weights(getOperation(), releaseWeights);
    getOperation().walk([&](func::FuncOp function) {
      weights.foldOps(function);
      Narrower(function, precision == Precision::F16 ? DType::F16 : DType::BF16,
               weights)
          .run();
    });
  }
};

} // namespace
} // namespace opforge::npu

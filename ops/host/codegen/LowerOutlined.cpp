#include "opforge/ops/host/codegen/LowerOutlined.h"

#include "opforge/ops/host/codegen/Decompose.h"
#include "opforge/ops/host/codegen/RuntimeAbi.h"
#include "opforge/ops/host/codegen/RuntimeChecks.h"
#include "opforge/ops/host/codegen/ScalarFixes.h"
#include "opforge/ops/host/codegen/TensorFixes.h"
#include "opforge/ops/ir/Locations.h"

#include <mlir/Conversion/AffineToStandard/AffineToStandard.h>
#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h>
#include <mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h>
#include <mlir/Conversion/ComplexToStandard/ComplexToStandard.h>
#include <mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h>
#include <mlir/Conversion/FuncToLLVM/ConvertFuncToLLVMPass.h>
#include <mlir/Conversion/IndexToLLVM/IndexToLLVM.h>
#include <mlir/Conversion/MathToFuncs/MathToFuncs.h>
#include <mlir/Conversion/MathToLLVM/MathToLLVM.h>
#include <mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h>
#include <mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h>
#include <mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h>
#include <mlir/Conversion/UBToLLVM/UBToLLVM.h>
#include <mlir/Dialect/Affine/Transforms/Passes.h>
#include <mlir/Dialect/Arith/Transforms/Passes.h>
#include <mlir/Dialect/Bufferization/Pipelines/Passes.h>
#include <mlir/Dialect/Bufferization/Transforms/Passes.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Linalg/Passes.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/MemRef/Transforms/Passes.h>
#include <mlir/InitAllDialects.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Transforms/Passes.h>

using namespace mlir;

namespace opforge::npu {
namespace {

/// Runs passes and plain rewrites in order, until a pass fails.
class Stages {
public:
  explicit Stages(ModuleOp module)
      : module(module), pending(module.getContext()) {}

  OpPassManager &passes() { return pending; }
  void add(std::unique_ptr<Pass> pass) { pending.addPass(std::move(pass)); }
  void add(void (*rewrite)(ModuleOp)) {
    if (succeeded(finish()))
      rewrite(module);
  }

  LogicalResult finish() {
    if (succeeded(outcome) && !pending.empty())
      outcome = pending.run(module);
    pending.clear();
    return outcome;
  }

private:
  ModuleOp module;
  PassManager pending;
  LogicalResult outcome = success();
};

void loadDialects(MLIRContext *context) {
  // For the interfaces that bufferize and check each dialect's ops.
  DialectRegistry registry;
  registerAllDialects(registry);
  context->appendDialectRegistry(registry);
  for (StringRef name :
       {"affine", "arith", "bufferization", "cf", "complex", "index", "linalg",
        "llvm", "math", "memref", "scf", "tensor"})
    context->getOrLoadDialect(name);
}

/// Whatever is made of an op then carries its name, for messages.
void putNamesInLocations(ModuleOp module) {
  module.walk([](Operation *op) {
    op->setLoc(NameLoc::get(op->getName().getIdentifier(), op->getLoc()));
  });
}

/// Upstream casts a view with dynamic strides to a packed buffer unchecked,
/// since a packed buffer's strides are dynamic too. Its rows may well have
/// gaps.
void copyViewsToPackedBuffers(ModuleOp module) {
  module.walk([](memref::CastOp op) {
    auto from = dyn_cast<MemRefType>(op.getSource().getType());
    auto to = dyn_cast<MemRefType>(op.getType());
    if (!from || !to || from.getLayout().isIdentity() ||
        !to.getLayout().isIdentity())
      return;
    ImplicitLocOpBuilder b(op.getLoc(), op);
    SmallVector<Value> sizes;
    for (int64_t axis = 0; axis < to.getRank(); ++axis)
      if (to.isDynamicDim(axis))
        sizes.push_back(memref::DimOp::create(b, op.getSource(), axis));
    Value packed = memref::AllocOp::create(b, to, sizes);
    memref::CopyOp::create(b, op.getSource(), packed);
    op.replaceAllUsesWith(packed);
    op.erase();
  });
}

/// Nothing canonicalizes tensors: that would fold them into constants.
void addBufferization(Stages &stages) {
  stages.add(checkTensorOps);
  stages.add(fixTensorOps);
  stages.add(createLowerAffinePass());
  stages.add(decomposeTensorOps);
  stages.add(createConvertElementwiseToLinalgPass());
  stages.add(passOperandsThroughFrame);
  stages.add(bufferization::createEmptyTensorToAllocTensorPass());
  stages.add(bufferization::createOneShotBufferizePass(
      {.allowReturnAllocsFromLoops = true, .allowUnknownOps = true}));
  stages.add(copyViewsToPackedBuffers);
}

void addChecksAndDeallocation(Stages &stages) {
  stages.add(checkAccesses);
  bufferization::buildBufferDeallocationPipeline(stages.passes());
  stages.add(createConvertBufferizationToMemRefPass());
  stages.passes().addNestedPass<func::FuncOp>(
      bufferization::createOptimizeAllocationLivenessPass());
  stages.add(checkAllocations);
}

void addLoops(Stages &stages) {
  stages.add(decomposeMemRefOps);
  stages.add(createConvertLinalgToLoopsPass());
  stages.add(memref::createExpandStridedMetadataPass());
  stages.add(affine::createAffineExpandIndexOpsPass());
  stages.add(createLowerAffinePass());
}

void addConversionToLLVM(Stages &stages) {
  stages.add(fixScalarOps);
  stages.add(createConvertComplexToStandardPass());
  stages.add(createConvertMathToFuncs());
  stages.add(decomposeScalarOps);
  // LLVM would call a function for each rounding to bf16.
  stages.add(arith::createArithEmulateUnsupportedFloats({{"bf16"}, "f32"}));
  stages.add(fixFloatOps);
  stages.add(arith::createArithExpandOpsPass({.includeBf16 = true}));
  stages.add(createSCFToControlFlowPass());
  stages.add(createConvertMathToLLVMPass());
  stages.add(createConvertComplexToLLVMPass());
  stages.add(createFinalizeMemRefToLLVMConversionPass());
  stages.add(createConvertIndexToLLVMPass());
  stages.add(createArithToLLVMConversionPass());
  stages.add(createUBToLLVMConversionPass());
  stages.add(createConvertFuncToLLVMPass());
  stages.add(checkDivisions);
  stages.add(callRuntime);
  stages.add(createConvertControlFlowToLLVMPass());
  stages.add(createReconcileUnrealizedCastsPass());
}

/// Names the source op behind the first op that `isLeftOver` picks.
LogicalResult refuseLeftovers(ModuleOp module,
                              function_ref<bool(Operation *)> isLeftOver) {
  Operation *culprit = nullptr;
  module.getBody()->walk([&](Operation *op) {
    // Casts surround the op that is at fault.
    auto isCast = [](Operation *other) {
      return isa<UnrealizedConversionCastOp>(other) ||
             other->getName().getDialectNamespace() == "bufferization";
    };
    if (isLeftOver(op) && (!culprit || (isCast(culprit) && !isCast(op))))
      culprit = op;
  });
  if (!culprit)
    return success();
  return emitError(culprit->getLoc())
         << "'" << nameIn(culprit->getLoc())
         << "' op cannot be lowered: upstream MLIR has no code for it, or for "
            "its types";
}

} // namespace

LogicalResult lowerOutlined(ModuleOp module) {
  loadDialects(module.getContext());
  Stages stages(module);
  stages.add(putNamesInLocations);
  addBufferization(stages);
  auto makesTensor = [](Operation *op) {
    return llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
  };
  if (failed(stages.finish()) || failed(refuseLeftovers(module, makesTensor)))
    return failure();
  addChecksAndDeallocation(stages);
  addLoops(stages);
  addConversionToLLVM(stages);
  if (failed(stages.finish()) ||
      failed(refuseLeftovers(module, [](Operation *op) {
        return op->getName().getDialectNamespace() != "llvm";
      })))
    return failure();
  stages.add(createStripDebugInfoPass());
  return stages.finish();
}

} // namespace opforge::npu

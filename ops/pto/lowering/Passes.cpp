// --npu-lower-to-pto, --pto-verify and --pto-to-emitc.

#include "opforge/ops/pto/ir/DeviceState.h"
#include "opforge/ops/pto/lowering/Lowering.h"
#include "opforge/ops/pto/lowering/ToEmitC.h"
#include "opforge/ops/pto/sim/Simulator.h"
#include "opforge/ops/transforms/TargetPass.h"

#include <mlir/Dialect/EmitC/IR/EmitC.h>

using namespace mlir;

namespace opforge::npu {

#define GEN_PASS_DEF_LOWERTOPTOPASS
#define GEN_PASS_DEF_VERIFYPTOPASS
#define GEN_PASS_DEF_PTOTOEMITCPASS
#include "opforge/ops/Passes.h.inc"

namespace {

LogicalResult checkRunsTiles(ModuleOp module, const Target &chip) {
  if (Status status = pto::checkRunsTiles(chip); !status.ok())
    return emitError(UnknownLoc::get(module.getContext()),
                     status.error().message);
  return success();
}

LogicalResult verifyKernels(ModuleOp module, const Target &chip) {
  bool allValid = true;
  for (func::FuncOp function : module.getOps<func::FuncOp>()) {
    if (!pto::isKernel(function))
      continue;
    if (failed(checkRunsTiles(module, chip)))
      return failure();
    pto::addResets(function, chip.isa);
    allValid &= succeeded(pto::verifyKernel(function, chip));
  }
  return success(allValid);
}

struct LowerToPtoPass : TargetPass<impl::LowerToPtoPassBase<LowerToPtoPass>> {
  using TargetPass::TargetPass;

  LogicalResult runFor(const Target &chip) override {
    for (func::FuncOp function :
         llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      if (pto::isKernel(function) || function.isExternal())
        continue;
      if (failed(checkRunsTiles(getOperation(), chip)) ||
          failed(pto::TilePrograms(function, chip).addTo(getOperation())))
        return failure();
      function.erase();
    }
    return success();
  }
};

struct VerifyPtoPass : TargetPass<impl::VerifyPtoPassBase<VerifyPtoPass>> {
  using TargetPass::TargetPass;

  LogicalResult runFor(const Target &chip) override {
    return verifyKernels(getOperation(), chip);
  }
};

struct PtoToEmitCPass : TargetPass<impl::PtoToEmitCPassBase<PtoToEmitCPass>> {
  using TargetPass::TargetPass;

  LogicalResult runFor(const Target &chip) override {
    if (failed(verifyKernels(getOperation(), chip)))
      return failure();
    return pto::convertToEmitC(getOperation());
  }
};

} // namespace
} // namespace opforge::npu

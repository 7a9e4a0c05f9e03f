// What the passes that work for a target share.

#ifndef OPFORGE_OPS_TRANSFORMS_TARGETPASS_H
#define OPFORGE_OPS_TRANSFORMS_TARGETPASS_H

#include "opforge/ops/Passes.h"
#include "opforge/ops/ir/Adapter.h"

namespace opforge::npu {

/// `Generated` is a pass's base class, with `target` and `plugins` options.
template <typename Generated>
class TargetPass : public Generated {
public:
  using Generated::Generated;

  template <typename... Options>
  explicit TargetPass(Target target, const Options &...options)
      : Generated(options...), loaded(std::move(target)) {}

  mlir::LogicalResult initialize(mlir::MLIRContext *context) override {
    return loadPlugins(context, this->plugins);
  }

  void runOnOperation() override {
    Result<Target> chip = loaded ? *loaded : Target::load(this->target);
    if (!chip.ok())
      mlir::emitError(mlir::UnknownLoc::get(&this->getContext()),
                      chip.error().message);
    if (!chip.ok() || mlir::failed(runFor(*chip)))
      this->signalPassFailure();
  }

protected:
  virtual mlir::LogicalResult runFor(const Target &chip) = 0;

  mlir::LogicalResult runInference() {
    mlir::OpPassManager inference(mlir::ModuleOp::getOperationName());
    inference.addPass(createInferShapesPass());
    return this->runPipeline(inference, this->getOperation());
  }

private:
  std::optional<Target> loaded;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_TARGETPASS_H

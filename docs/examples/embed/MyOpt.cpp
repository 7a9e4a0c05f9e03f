// An opt tool with opforge's dialect and passes, and a pipeline of its own.

#include <mlir/IR/DialectRegistry.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>
#include <mlir/Transforms/Passes.h>
#include <opforge/ops/Init.h>
#include <opforge/ops/Passes.h>

static void buildMyPipeline(mlir::OpPassManager &manager) {
  manager.addPass(mlir::createCSEPass());
  opforge::npu::buildCompilePipeline(manager, {.target = "ascend910b"});
}

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  opforge::registerDialects(registry);
  opforge::registerPasses();
  mlir::PassPipelineRegistration<> pipeline(
      "my-compile", "CSE, then compile for Ascend 910B", buildMyPipeline);
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "my-opt\n", registry));
}

// A pass that knows only upstream's InferShapedTypeOpInterface, and remarks on
// what it answers.

#include <mlir/Interfaces/InferTypeOpInterface.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Tools/Plugins/PassPlugin.h>

using namespace mlir;

namespace {

struct AskShapes : PassWrapper<AskShapes, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AskShapes)

  StringRef getArgument() const override { return "test-ask-shapes"; }

  void runOnOperation() override {
    getOperation()->walk(
        [](InferShapedTypeOpInterface op) {
          SmallVector<ShapedTypeComponents> results;
          if (failed(op.inferReturnTypeComponents(
                  op.getContext(), op.getLoc(), op->getOperands(),
                  op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                  op->getRegions(), results)))
            return;
          for (const ShapedTypeComponents &result : results)
            op.emitRemark()
                << (result.hasRank()
                        ? Type(RankedTensorType::get(result.getDims(),
                                                     result.getElementType(),
                                                     result.getAttribute()))
                        : UnrankedTensorType::get(result.getElementType()));
        });
  }
};

} // namespace

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo
mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "ShapeInterface", "1",
          [] { PassRegistration<AskShapes>(); }};
}

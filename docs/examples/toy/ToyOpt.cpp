// A dialect of one op, which is bound to a rule that this program registers.

#include <mlir/IR/BuiltinOps.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>
#include <opforge/infershape/Infer.h>
#include <opforge/ops/Dialect.h>
#include <opforge/ops/Init.h>
#include <opforge/ops/ShapeAnalysis.h>
#include <opforge/tiling/Tiling.h>

namespace toy {

using namespace mlir;
using namespace opforge;

/// Stacks a tensor on itself, along its first axis.
struct TwiceOp : Op<TwiceOp, OpTrait::OneOperand, OpTrait::OneResult> {
  using Op::Op;
  static StringRef getOperationName() { return "toy.twice"; }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }
};

struct ToyDialect : Dialect {
  explicit ToyDialect(MLIRContext *context)
      : Dialect("toy", context, TypeID::get<ToyDialect>()) {
    addOperations<TwiceOp>();
  }
  static StringRef getDialectNamespace() { return "toy"; }
};

static Status inferTwice(InferContext &ctx) {
  Shape shape = ctx.shape(0);
  if (shape.hasRank()) {
    OPFORGE_TRY(
        ctx.require(shape.rank() > 0, "'x' has rank 0, expected at least 1"));
    shape[0] = shape[0] * 2;
  }
  ctx.addOutput(ctx.dtype(0), shape);
  return {};
}

static Result<Plan> tileTwice(const TilingContext &ctx) {
  Segment whole{product(ctx.inputSizes(0)), 0, 1};
  return ctx.move({ctx.dtype(0), {MapPiece::dense({{whole, whole}})}});
}

struct TwiceBinding
    : npu::OperatorInterface::ExternalModel<TwiceBinding, TwiceOp> {
  static StringRef getOperatorName(Operation *) { return "Twice"; }
};

static void bindTwice(MLIRContext *context, ToyDialect *) {
  npu::getRegistry(context)
      .define("Twice")
      .input("x", DTypeSet::all())
      .output("y")
      .inferShape(inferTwice)
      .tiling(tileTwice);
  TwiceOp::attachInterface<TwiceBinding>(*context);
}

struct PrintShapes : PassWrapper<PrintShapes, OperationPass<ModuleOp>> {
  StringRef getArgument() const override { return "toy-print-shapes"; }

  void runOnOperation() override {
    const auto &analysis = getAnalysis<npu::ShapeAnalysis>();
    getOperation().walk([&](npu::OperatorInterface op) {
      llvm::outs() << op->getName() << " "
                   << toString(analysis.getShape(op->getResult(0))) << "\n";
    });
    markAllAnalysesPreserved();
  }
};

} // namespace toy

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<toy::ToyDialect>();
  opforge::registerDialects(registry);
  registry.addExtension(toy::bindTwice);
  opforge::registerPasses();
  mlir::PassRegistration<toy::PrintShapes>();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "toy-opt\n", registry));
}

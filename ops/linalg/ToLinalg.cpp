// --npu-to-linalg. The dialect conversion driver is not used: the rules read
// layouts from an operand's producers and enclosing function, so these stay as
// they are until every operator has been converted.

#include "opforge/infershape/FormatRule.h"
#include "opforge/infershape/Infer.h"
#include "opforge/ops/Ops.h"
#include "opforge/ops/Passes.h"
#include "opforge/ops/analysis/Reify.h"
#include "opforge/ops/ir/Locations.h"
#include "opforge/ops/linalg/Cleanup.h"
#include "opforge/ops/linalg/Converters.h"
#include "opforge/ops/linalg/Retype.h"
#include "opforge/registry/support/Guarded.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlow.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Interfaces/FunctionInterfaces.h>
#include <mlir/Pass/PassManager.h>

using namespace mlir;

namespace opforge::npu {

#define GEN_PASS_DEF_TOLINALGPASS
#include "opforge/ops/Passes.h.inc"

using namespace upstream;

namespace {

Status checkTypes(std::string_view role, TypeRange types) {
  for (auto [index, type] : llvm::enumerate(types)) {
    OPFORGE_ASSIGN(TensorDesc desc, describeType(type));
    if (DTypeSet::fourBit().contains(desc.dtype))
      return makeError("{} #{} has element type {}, expected at least 8 bits "
                       "or i1: upstream does not pack 4-bit types",
                       role, index, desc.dtype);
    if (!desc.shape.hasRank())
      return makeError("{} #{} has an unknown rank, expected a known one", role,
                       index);
  }
  return {};
}

/// `lowerTypes` removes the cast. It is made even between equal types, so that
/// no replacement is itself a result that will be replaced.
Value bridge(ImplicitLocOpBuilder &builder, Type type, Value value) {
  return UnrealizedConversionCastOp::create(builder, type, value).getResult(0);
}

class ModuleConverter {
public:
  explicit ModuleConverter(bool keepsChecks) : keepsChecks(keepsChecks) {}

  LogicalResult convert(ModuleOp module) {
    bool allConverted = true;
    module.walk([&](Operation *op) {
      if (!isa<OperatorInterface>(op) &&
          !isa_and_present<NpuDialect>(op->getDialect()))
        return;
      if (Status status = convert(op); !status.ok()) {
        op->emitOpError("cannot be lowered to linalg: ")
            << status.error().message;
        allConverted = false;
      }
    });
    if (!allConverted)
      return failure();
    for (auto &[op, values] : replacements) {
      op->replaceAllUsesWith(values);
      op->erase();
    }
    return success();
  }

private:
  Status convert(Operation *op) {
    if (!isa<OperatorInterface, ConstantOp>(op))
      return makeError("expected an operator or a constant, as before tiling");
    OPFORGE_TRY(checkTypes("operand", op->getOperandTypes()));
    OPFORGE_TRY(checkTypes("result", op->getResultTypes()));
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    SmallVector<Value> values;
    if (auto constant = dyn_cast<ConstantOp>(op)) {
      values.push_back(arith::ConstantOp::create(
          builder, cast<TypedAttr>(lowerElements(constant.getValue()))));
    } else {
      OPFORGE_ASSIGN(values, convert(cast<OperatorInterface>(op), builder));
    }
    for (auto [value, type] : llvm::zip_equal(values, op->getResultTypes()))
      value =
          bridge(builder, type, castIfNeeded(builder, value, lowerType(type)));
    replacements.emplace_back(op, std::move(values));
    return {};
  }

  Result<SmallVector<Value>> convert(OperatorInterface op,
                                     ImplicitLocOpBuilder &builder) {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return bridge(builder, lowerType(operand.getType()), operand);
    });
    IndexSymbols symbols(op.getLoc());
    OPFORGE_ASSIGN(ReifiedOp symbolic,
                   ReifiedOp::create(op, operands, symbols));
    OpContext reified = symbolic.use.getContext();
    if (reified.getDef().getFormatRule() && hasBlockedInput(reified))
      return makeError("has a blocked operand, expected plain ones, as before "
                       "--npu-assign-formats");
    auto inputs = llvm::to_vector_of<TensorDesc, 3>(reified.getInputs());
    OpContext use(reified.getDef(), inputs, reified.getAttributes());
    std::vector<TensorDesc> outputs = symbolic.results;
    for (auto [input, original, lowered] :
         llvm::zip_equal(inputs, op->getOperands(), operands)) {
      if (input.blocking && !input.shape.isStatic()) {
        OPFORGE_TRY(bindBlocked(input, original, lowered, symbols, builder));
        OPFORGE_ASSIGN(outputs, inferShapes(use, LogLevel::Trace));
      }
    }

    Checks checks(symbols, builder,
                  fmt::format("{}: {}", describePlace(op.getLoc()),
                              op.getOperatorName().str()),
                  keepsChecks);
    checks.requireFacts();
    LoweringContext ctx(use, outputs, operands, symbols, checks, builder);
    OPFORGE_TRY(guarded("converter", [&] { return convertOperator(ctx); }));
    if (ctx.emittedUnknown() || checks.missedOne())
      return makeError("has a size that its shape rule cannot express, "
                       "expected static sizes and constant operands");
    for (auto [result, output] : llvm::zip_equal(op->getResults(), outputs))
      if (output.blocking)
        for (Dim size : output.shape.dims())
          origins[result].push_back(symbols.emit(builder, size));
    return SmallVector<Value>(ctx.getResults());
  }

  /// Lowered types do not carry an origin. Its dynamic sizes come from the
  /// operator that made the tensor, or else from the storage where they can.
  Status bindBlocked(TensorDesc &input, Value original, Value lowered,
                     IndexSymbols &symbols,
                     ImplicitLocOpBuilder &builder) const {
    auto bindSize = [&](OpFoldResult size) {
      return symbols.bind(
          getValueOrCreateConstantIndexOp(builder, builder.getLoc(), size),
          {.min = 0});
    };
    Shape &storage = input.blocking->storage;
    for (size_t axis = 0; axis < storage.rank(); ++axis)
      if (!storage[axis].isConstant())
        storage[axis] = bindSize(
            tensor::getMixedSize(builder, builder.getLoc(), lowered, axis));
    while (auto cast = original.getDefiningOp<tensor::CastOp>())
      original = cast.getSource();
    SmallVector<OpFoldResult> carried = origins.lookup(original);
    for (size_t axis = 0; axis < input.shape.rank(); ++axis)
      if (!input.shape[axis].isConstant())
        input.shape[axis] = axis < carried.size() && carried[axis]
                                ? bindSize(carried[axis])
                                : Dim::unknown();
    OPFORGE_ASSIGN(
        input.shape,
        completeOrigin(input.shape, input.blocking->layout, storage));
    return {};
  }

  bool keepsChecks;
  SmallVector<std::pair<Operation *, SmallVector<Value>>> replacements;
  /// The origin sizes of blocked results. An unknown one is null.
  DenseMap<Value, SmallVector<OpFoldResult>> origins;
};

bool isOurs(NamedAttribute attr) {
  return isa_and_present<NpuDialect>(attr.getNameDialect());
}

/// Removes what inference recorded on a function, its arguments and results.
void dropAnnotations(FunctionOpInterface function) {
  auto others = [](auto attrs) {
    return llvm::filter_to_vector(attrs, std::not_fn(isOurs));
  };
  function->setDiscardableAttrs(others(function->getDiscardableAttrs()));
  for (unsigned index = 0; index < function.getNumArguments(); ++index)
    function.setArgAttrs(index, others(function.getArgAttrs(index)));
  for (unsigned index = 0; index < function.getNumResults(); ++index)
    function.setResultAttrs(index, others(function.getResultAttrs(index)));
}

struct ToLinalgPass : impl::ToLinalgPassBase<ToLinalgPass> {
  using Base::Base;

  LogicalResult initialize(MLIRContext *context) override {
    return loadPlugins(context, plugins);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    // Converters need the ranks and layouts that types may leave out.
    OpPassManager inference(ModuleOp::getOperationName());
    inference.addPass(createInferShapesPass());
    if (failed(runPipeline(inference, module)) ||
        (!dropChecks && failed(checkAssumptions(module))) ||
        failed(ModuleConverter(!dropChecks).convert(module)))
      return signalPassFailure();
    lowerTypes(module);
    module.walk(dropAnnotations);
    eraseUnusedUpstreamOps(module);
  }
};

} // namespace
} // namespace opforge::npu

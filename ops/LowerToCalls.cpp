// --npu-lower-to-calls: a tiled function becomes a constant launch table, and
// one `call(frame, index)` for each launch. That JIT-compiles some thirty times
// faster than calls that pass memref descriptors.

#include "opforge/ops/Adapter.h"
#include "opforge/ops/FrameLayout.h"
#include "opforge/ops/Passes.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace opforge::npu {

#define GEN_PASS_DEF_LOWERTOCALLSPASS
#include "opforge/ops/Passes.h.inc"

namespace {

constexpr StringLiteral kLaunchSymbol = "opforge_launch";
constexpr StringLiteral kCheckSymbol = "opforge_check";

/// LLVM's code generator is superlinear in the size of a function.
constexpr size_t kMaxCallsPerFunction = 256;

struct Call {
  func::FuncOp callee;
  int64_t index;
  Location loc;
};

class ModuleLowering {
public:
  explicit ModuleLowering(ModuleOp module)
      : module(module), symbols(module), builder(module.getContext()),
        frameType(LLVM::LLVMPointerType::get(module.getContext())) {}

  LogicalResult lower(func::FuncOp function) {
    FailureOr<FrameLayout> layout = FrameLayout::compute(function);
    if (failed(layout))
      return failure();
    SmallVector<Call> calls = buildTable(function, *layout);

    function.eraseBody();
    function.removeArgAttrsAttr();
    function.removeResAttrsAttr();
    function.setFunctionType(builder.getFunctionType({frameType}, {}));
    if (calls.size() <= kMaxCallsPerFunction) {
      emitCalls(function, calls);
      return success();
    }
    SmallVector<func::FuncOp> parts;
    for (size_t first = 0; first < calls.size();
         first += kMaxCallsPerFunction) {
      parts.push_back(addPrivateFunction(
          (function.getName() + "_part" + Twine(parts.size())).str(),
          {frameType}));
      emitCalls(parts.back(), ArrayRef(calls).drop_front(first).take_front(
                                  kMaxCallsPerFunction));
    }
    builder.setInsertionPointToStart(function.addEntryBlock());
    for (func::FuncOp part : parts)
      func::CallOp::create(builder, function.getLoc(), part,
                           function.getArguments());
    func::ReturnOp::create(builder, function.getLoc());
    return success();
  }

private:
  /// Returns the calls that run the table's entries, in order.
  SmallVector<Call> buildTable(func::FuncOp function,
                               const FrameLayout &layout) {
    builder.setInsertionPoint(function);
    auto table = LaunchTableOp::create(
        builder, function.getLoc(), function.getName(),
        layout.slotsOf(function.getArguments()),
        layout.slotsOf(function.front().getTerminator()->getOperands()));
    OpBuilder entries =
        OpBuilder::atBlockEnd(&table.getEntries().emplaceBlock());
    for (auto [index, value] : llvm::enumerate(layout.getSlots())) {
      ElementsAttr constant;
      matchPattern(value, m_Constant(&constant));
      TableSlotOp::create(entries, value.getLoc(), index,
                          cast<TensorType>(value.getType()), constant);
    }
    SmallVector<Call> calls;
    int64_t launches = 0;
    int64_t checks = 0;
    for (Operation &op : function.getOps()) {
      if (auto launch = dyn_cast<LaunchOp>(op)) {
        TableLaunchOp::create(
            entries, op.getLoc(), launches, launch.getOperatorName(),
            launch.getOperatorAttrs(), layout.slotsOf(launch.getInputs()),
            layout.slotsOf(launch.getOutputs()), layout.slotsFreedBy(launch));
        calls.push_back(
            {getKernel(launch.getOperatorNameAttr()), launches++, op.getLoc()});
      } else if (auto cast = dyn_cast<tensor::CastOp>(op)) {
        TableCheckOp::create(entries, op.getLoc(), checks,
                             layout.slotsOf(cast.getSource()).front(),
                             cast.getType());
        calls.push_back(
            {getRuntimeFunction(kCheckSymbol), checks++, op.getLoc()});
      }
    }
    return calls;
  }

  void emitCalls(func::FuncOp function, ArrayRef<Call> calls) {
    builder.setInsertionPointToStart(function.addEntryBlock());
    for (const Call &call : calls) {
      Value index =
          arith::ConstantIntOp::create(builder, call.loc, call.index, 64);
      func::CallOp::create(builder, call.loc, call.callee,
                           {function.getArgument(0), index});
    }
    func::ReturnOp::create(builder, function.getLoc());
  }

  /// The name changes if it is taken.
  func::FuncOp addPrivateFunction(StringRef name, TypeRange arguments) {
    auto function = func::FuncOp::create(
        module.getLoc(), name, builder.getFunctionType(arguments, {}));
    function.setPrivate();
    symbols.insert(function);
    return function;
  }

  func::FuncOp getRuntimeFunction(StringRef name) {
    if (auto declared = symbols.lookup<func::FuncOp>(name))
      return declared;
    return addPrivateFunction(name, {frameType, builder.getI64Type()});
  }

  /// A symbol that names the kernel. It forwards to the runtime, which
  /// therefore needs no export for each operator.
  func::FuncOp getKernel(StringAttr operatorName) {
    func::FuncOp &kernel = kernels[operatorName];
    if (kernel)
      return kernel;
    kernel = addPrivateFunction(
        "opforge_kernel_" + llvm::convertToSnakeFromCamelCase(operatorName),
        {frameType, builder.getI64Type()});
    OpBuilder body = OpBuilder::atBlockEnd(kernel.addEntryBlock());
    func::CallOp::create(body, module.getLoc(),
                         getRuntimeFunction(kLaunchSymbol),
                         kernel.getArguments());
    func::ReturnOp::create(body, module.getLoc());
    return kernel;
  }

  ModuleOp module;
  SymbolTable symbols;
  OpBuilder builder;
  Type frameType;
  DenseMap<StringAttr, func::FuncOp> kernels;
};

LogicalResult checkNotLowered(ModuleOp module) {
  if (auto tables = module.getOps<LaunchTableOp>(); !tables.empty())
    return (*tables.begin())
        .emitOpError("shows that the module is already lowered, expected "
                     "functions of tensors");
  for (StringRef name : {kLaunchSymbol, kCheckSymbol})
    if (Operation *taken = module.lookupSymbol(name))
      return taken->emitOpError("is named @")
             << name << ", expected a name that the runtime does not use";
  return success();
}

struct LowerToCallsPass : impl::LowerToCallsPassBase<LowerToCallsPass> {
  void runOnOperation() override {
    if (failed(checkNotLowered(getOperation())))
      return signalPassFailure();
    ModuleLowering lowering(getOperation());
    for (func::FuncOp function :
         llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (!function.isExternal() && failed(lowering.lower(function)))
        signalPassFailure();
  }
};

} // namespace
} // namespace opforge::npu

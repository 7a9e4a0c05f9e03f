// --npu-lower-to-calls: a tiled function becomes a constant launch table, and
// one `call(frame, index)` for each step. That JIT-compiles some thirty times
// faster than calls that pass memref descriptors.

#include "opforge/ops/Passes.h"
#include "opforge/ops/host/FrameLayout.h"
#include "opforge/ops/host/Outline.h"
#include "opforge/ops/host/Signature.h"
#include "opforge/ops/host/Slots.h"
#include "opforge/ops/ir/DimNames.h"

#include <llvm/Support/SaveAndRestore.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace opforge::npu {

#define GEN_PASS_DEF_LOWERTOCALLSPASS
#include "opforge/ops/Passes.h.inc"

namespace {

constexpr StringLiteral kLaunchSymbol = "opforge_launch";
constexpr StringLiteral kCheckSymbol = "opforge_check";
constexpr StringLiteral kMoveSymbol = "opforge_move";
constexpr StringLiteral kCallSymbol = "opforge_call";
constexpr StringLiteral kTestSymbol = "opforge_test";

/// LLVM's code generator is superlinear in the size of a function.
constexpr size_t kMaxCallsPerFunction = 256;

/// The functions that lowered code calls.
class KernelSymbols {
public:
  KernelSymbols(ModuleOp module, SymbolTable &symbols)
      : symbols(symbols), builder(module.getContext()), loc(module.getLoc()) {}

  Type getFrameType() { return builder.getType<LLVM::LLVMPointerType>(); }

  /// The name changes if it is taken.
  func::FuncOp addPrivate(const Twine &name, TypeRange arguments,
                          TypeRange results = {}) {
    auto function = func::FuncOp::create(
        loc, name.str(), builder.getFunctionType(arguments, results));
    function.setPrivate();
    symbols.insert(function);
    return function;
  }

  func::FuncOp getRuntimeFunction(StringRef name) {
    if (auto declared = symbols.lookup<func::FuncOp>(name))
      return declared;
    Type word = builder.getI64Type();
    return addPrivate(name, {getFrameType(), word},
                      name == kTestSymbol ? TypeRange(word) : TypeRange());
  }

  /// A symbol that names the kernel. It forwards to the runtime, which
  /// therefore needs no export for each operator.
  func::FuncOp getKernel(StringAttr operatorName) {
    func::FuncOp &kernel = kernels[operatorName];
    if (kernel)
      return kernel;
    std::string name = llvm::convertToSnakeFromCamelCase(operatorName);
    std::ranges::replace(name, '+', '_');
    kernel = addPrivate("opforge_kernel_" + name,
                        {getFrameType(), builder.getI64Type()});
    OpBuilder body = OpBuilder::atBlockEnd(kernel.addEntryBlock());
    func::CallOp::create(body, loc, getRuntimeFunction(kLaunchSymbol),
                         kernel.getArguments());
    func::ReturnOp::create(body, loc);
    return kernel;
  }

private:
  SymbolTable &symbols;
  Builder builder;
  Location loc;
  DenseMap<StringAttr, func::FuncOp> kernels;
};

class FunctionLowering {
public:
  FunctionLowering(func::FuncOp function, KernelSymbols &callees)
      : function(function), callees(callees), entries(function) {}

  void lower(const FrameLayout &layout, const Signature &signature) {
    auto table = LaunchTableOp::create(
        entries, function.getLoc(), function.getName(),
        layout.slotsOf(function.getArguments()),
        layout.slotsOf(function.front().getTerminator()->getOperands()));
    entries.createBlock(&table.getEntries());
    for (auto [index, slot] : llvm::enumerate(layout.getSlots()))
      TableSlotOp::create(entries, slot.loc, index, slot.type, slot.constant);

    for (const auto &[name, argument, axis] : signature.dims)
      TableDimOp::create(entries, function.getLoc(), name, argument, axis);
    for (const auto &[condition, message] : signature.requirements)
      TableRequireOp::create(entries, function.getLoc(), condition, message);
    for (const auto &[result, axis, size] : signature.resultSizes)
      TableSizeOp::create(entries, function.getLoc(), size, result, axis);

    // The steps refer to the old body.
    Region old;
    old.takeBody(function.getBody());
    function->removeAttr(kConditionsAttr);
    function.removeArgAttrsAttr();
    function.removeResAttrsAttr();
    function.setFunctionType(
        entries.getFunctionType({callees.getFrameType()}, {}));
    fill(function, layout.getSteps());
  }

private:
  /// Where code goes, and the frame that it has there.
  struct Code {
    OpBuilder &builder;
    Value frame;
  };

  void fill(func::FuncOp target, ArrayRef<Step> steps) {
    OpBuilder builder = OpBuilder::atBlockEnd(target.addEntryBlock());
    Code code{builder, target.getArgument(0)};
    size_t partSize = 1;
    while (partSize * kMaxCallsPerFunction < steps.size())
      partSize *= kMaxCallsPerFunction;
    for (size_t first = 0; first < steps.size(); first += partSize) {
      if (partSize == 1)
        emit(code, steps[first]);
      else
        emitPart(code, steps.drop_front(first).take_front(partSize));
    }
    func::ReturnOp::create(builder, function.getLoc());
  }

  /// Calls a new function that runs the steps.
  void emitPart(Code code, ArrayRef<Step> steps) {
    if (steps.empty())
      return;
    func::FuncOp part =
        callees.addPrivate(function.getName() + "_part" + Twine(parts++),
                           {callees.getFrameType()});
    fill(part, steps);
    func::CallOp::create(code.builder, function.getLoc(), part, code.frame);
  }

  static func::CallOp emitCall(Code code, Location loc, func::FuncOp callee,
                               int64_t index) {
    Value constant = arith::ConstantIntOp::create(code.builder, loc, index, 64);
    return func::CallOp::create(code.builder, loc, callee,
                                {code.frame, constant});
  }

  Value emitTest(Code code, const Step &step) {
    Location loc = step.op->getLoc();
    func::CallOp test =
        emitCall(code, loc, callees.getRuntimeFunction(kTestSymbol),
                 step.inputs.front());
    return arith::TruncIOp::create(code.builder, loc, code.builder.getI1Type(),
                                   test.getResult(0));
  }

  void emitControlFlow(Code code, const Step &step) {
    llvm::SaveAndRestore inside(isConditional, true);
    Location loc = step.op->getLoc();
    auto emitRegion = [&](size_t region, OpBuilder &builder) {
      emitPart({builder, code.frame}, step.regions[region]);
      scf::YieldOp::create(builder, loc);
    };
    if (step.kind == Step::Kind::If) {
      scf::IfOp::create(
          code.builder, loc, emitTest(code, step),
          [&](OpBuilder &builder, Location) { emitRegion(0, builder); },
          [&](OpBuilder &builder, Location) { emitRegion(1, builder); });
      return;
    }
    scf::WhileOp::create(
        code.builder, loc, TypeRange(), ValueRange(),
        [&](OpBuilder &builder, Location, ValueRange) {
          emitPart({builder, code.frame}, step.regions[0]);
          scf::ConditionOp::create(builder, loc,
                                   emitTest({builder, code.frame}, step),
                                   ValueRange());
        },
        [&](OpBuilder &builder, Location, ValueRange) {
          emitRegion(1, builder);
        });
  }

  /// Adds the step's entry to the table, and returns the function that runs it.
  func::FuncOp addEntry(const Step &step, int64_t index) {
    Location loc = step.op->getLoc();
    if (step.kind == Step::Kind::Launch) {
      auto launch = cast<LaunchOp>(step.op);
      TableLaunchOp::create(entries, loc, index, launch.getOperatorName(),
                            launch.getOperatorAttrs(), step.inputs,
                            step.outputs, step.frees, isConditional,
                            launch.getStepsAttr());
      return callees.getKernel(launch.getOperatorNameAttr());
    }
    if (step.kind == Step::Kind::Check) {
      TableCheckOp::create(entries, loc, index, step.inputs.front(),
                           getSlotType(step.op->getResult(0).getType()),
                           isConditional);
      return callees.getRuntimeFunction(kCheckSymbol);
    }
    if (step.kind == Step::Kind::Call) {
      TableCallOp::create(entries, loc, index,
                          cast<func::CallOp>(step.op).getCallee(), step.inputs,
                          step.outputs, step.frees);
      return callees.getRuntimeFunction(kCallSymbol);
    }
    TableMoveOp::create(entries, loc, index, step.inputs, step.outputs,
                        step.frees);
    return callees.getRuntimeFunction(kMoveSymbol);
  }

  void emit(Code code, const Step &step) {
    if (!step.regions.empty())
      return emitControlFlow(code, step);
    int64_t index = counts[step.kind]++;
    emitCall(code, step.op->getLoc(), addEntry(step, index), index);
  }

  func::FuncOp function;
  KernelSymbols &callees;
  OpBuilder entries;
  std::map<Step::Kind, int64_t> counts;
  int64_t parts = 0;
  bool isConditional = false;
};

LogicalResult checkNotLowered(ModuleOp module, const SymbolTable &symbols) {
  if (auto tables = module.getOps<LaunchTableOp>(); !tables.empty())
    return (*tables.begin())
        .emitOpError("shows that the module is already lowered, expected "
                     "functions of tensors");
  for (StringRef name :
       {kLaunchSymbol, kCheckSymbol, kMoveSymbol, kCallSymbol, kTestSymbol})
    if (Operation *taken = symbols.lookup(name))
      return taken->emitOpError("is named @")
             << name << ", expected a name that the runtime does not use";
  return success();
}

struct LowerToCallsPass : impl::LowerToCallsPassBase<LowerToCallsPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    addOutliningDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    if (failed(checkNotLowered(module, symbols)))
      return signalPassFailure();
    KernelSymbols callees(module, symbols);
    for (func::FuncOp function :
         llvm::to_vector(module.getOps<func::FuncOp>())) {
      if (function.isExternal())
        continue;
      Signature signature = readSignature(function);
      FailureOr<FrameLayout> layout = failure();
      if (succeeded(outlineForeignOps(function, symbols)))
        layout = FrameLayout::compute(function);
      if (succeeded(layout))
        FunctionLowering(function, callees).lower(*layout, signature);
      else
        signalPassFailure();
    }
  }
};

} // namespace
} // namespace opforge::npu

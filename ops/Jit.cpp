#include "opforge/ops/Jit.h"

#include "opforge/ops/Adapter.h"
#include "opforge/ops/LaunchOps.h"
#include "opforge/ops/Locations.h"

#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/FuncToLLVM/ConvertFuncToLLVMPass.h>
#include <mlir/ExecutionEngine/ExecutionEngine.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Transforms/Passes.h>

using namespace mlir;

namespace opforge::npu {
namespace {

std::vector<size_t> toIndices(ArrayRef<int64_t> slots) {
  return {slots.begin(), slots.end()};
}

llvm::orc::SymbolMap runtimeSymbols(llvm::orc::MangleAndInterner mangle) {
  auto define = [](auto *function) {
    return llvm::orc::ExecutorSymbolDef(
        llvm::orc::ExecutorAddr::fromPtr(function),
        llvm::JITSymbolFlags::Exported);
  };
  return {{mangle("opforge_launch"), define(opforge_launch)},
          {mangle("opforge_check"), define(opforge_check)}};
}

llvm::Expected<std::unique_ptr<ExecutionEngine>> createEngine(ModuleOp module) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  auto host = llvm::orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  // The code only calls kernels, so there is nothing to optimise. The engine's
  // option for that does not reach the machine that it would make itself.
  auto machine = host->setCodeGenOptLevel(llvm::CodeGenOptLevel::None)
                     .createTargetMachine();
  if (!machine)
    return machine.takeError();
  return ExecutionEngine::create(module,
                                 {.enableGDBNotificationListener = false,
                                  .enablePerfNotificationListener = false},
                                 std::move(*machine));
}

} // namespace

JitProgram::JitProgram() = default;
JitProgram::JitProgram(JitProgram &&) noexcept = default;
JitProgram::~JitProgram() = default;

Status JitProgram::readEntry(Operation &entry) {
  if (auto slot = dyn_cast<TableSlotOp>(entry)) {
    OPFORGE_ASSIGN(TensorDesc type, describeType(slot.getType()));
    program.slots.push_back({std::move(type)});
    if (ElementsAttr value = slot.getValueAttr()) {
      OPFORGE_ASSIGN(ConstantData constant, ConstantData::read(value));
      program.slots.back().constant =
          constants.emplace_back(std::move(constant)).data();
    }
  } else if (auto launch = dyn_cast<TableLaunchOp>(entry)) {
    OPFORGE_ASSIGN(Attributes attributes,
                   toAttributes(launch.getOperatorAttrs()));
    program.launches.push_back(
        {launch.getOperatorName().str(), std::move(attributes),
         toIndices(launch.getInputs()), toIndices(launch.getOutputs()),
         toIndices(launch.getFrees()), describePlace(entry.getLoc()),
         nameIn(entry.getLoc())});
  } else if (auto check = dyn_cast<TableCheckOp>(entry)) {
    OPFORGE_ASSIGN(TensorDesc type, describeType(check.getType()));
    program.checks.push_back(
        {check.getSlot(), std::move(type), describePlace(entry.getLoc())});
  }
  return {};
}

LogicalResult JitProgram::compileCalls(ModuleOp module, StringRef entry) {
  // The user's name might mean something to LLVM or the C library.
  SymbolTable symbols(module);
  Operation *function = symbols.lookup(entry);
  symbols.remove(function);
  SymbolTable::setSymbolName(function, "opforge_entry");
  StringAttr name = symbols.insert(function);

  registerBuiltinDialectTranslation(*module.getContext());
  registerLLVMDialectTranslation(*module.getContext());
  PassManager manager(module.getContext());
  manager.addPass(createStripDebugInfoPass());
  manager.addPass(createArithToLLVMConversionPass());
  manager.addPass(createConvertFuncToLLVMPass());
  if (failed(manager.run(module)))
    return failure();

  llvm::Expected<std::unique_ptr<ExecutionEngine>> created =
      createEngine(module);
  if (!created)
    return module.emitError("cannot start the JIT: ")
           << llvm::toString(created.takeError());
  engine = std::move(*created);
  engine->registerSymbols(runtimeSymbols);
  llvm::Expected<void *> address = engine->lookup(name);
  if (!address)
    return module.emitError("cannot compile the calls: ")
           << llvm::toString(address.takeError());
  program.entry = reinterpret_cast<decltype(program.entry)>(*address);
  return success();
}

FailureOr<JitProgram> JitProgram::compile(ModuleOp module, StringRef entry) {
  auto tables = llvm::to_vector(module.getOps<LaunchTableOp>());
  auto *table = llvm::find_if(
      tables, [&](LaunchTableOp op) { return op.getFunction() == entry; });
  if (table == tables.end())
    return module.emitError("found no launch table for @")
           << entry << ", expected --npu-lower-to-calls to have made one";

  JitProgram jit;
  jit.program.arguments = toIndices(table->getArgumentSlots());
  jit.program.results = toIndices(table->getResultSlots());
  for (Operation &op : table->getOps())
    if (Status status = jit.readEntry(op); !status.ok())
      return emitError(op.getLoc(), status.error().message);
  for (LaunchTableOp op : tables)
    op.erase();
  if (failed(jit.compileCalls(module, entry)))
    return failure();
  return jit;
}

} // namespace opforge::npu

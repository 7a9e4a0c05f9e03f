#include "opforge/ops/host/codegen/CompiledProgram.h"

#include "opforge/ops/host/codegen/LowerOutlined.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/Fused.h"
#include "opforge/ops/ir/Locations.h"
#include "opforge/ops/ir/Names.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h>
#include <mlir/Conversion/FuncToLLVM/ConvertFuncToLLVMPass.h>
#include <mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>
#include <mlir/Transforms/Passes.h>

using namespace mlir;

namespace opforge::npu {
namespace {

std::vector<size_t> toIndices(ArrayRef<int64_t> slots) {
  return {slots.begin(), slots.end()};
}

Status readEntry(Operation &entry, CompiledProgram &compiled) {
  Program &program = compiled.program;
  if (auto slot = dyn_cast<TableSlotOp>(entry)) {
    OPFORGE_ASSIGN(TensorDesc type, describeType(slot.getType()));
    program.slots.push_back({std::move(type)});
    if (ElementsAttr value = slot.getValueAttr()) {
      OPFORGE_ASSIGN(ConstantData constant, ConstantData::read(value));
      program.slots.back().constant =
          compiled.constants.emplace_back(std::move(constant)).data();
    }
  } else if (auto launch = dyn_cast<TableLaunchOp>(entry)) {
    OPFORGE_ASSIGN(Attributes attributes,
                   toAttributes(launch.getOperatorAttrs()));
    OPFORGE_ASSIGN(std::vector<FusedStep> steps,
                   readSteps(launch.getStepsAttr()));
    std::vector<std::string> names(launch.getOutputs().size());
    for (auto [index, name] : llvm::enumerate(names))
      name = resultNameIn(entry.getLoc(), index);
    program.launches.push_back(
        {launch.getOperatorName().str(), std::move(attributes),
         toIndices(launch.getInputs()), toIndices(launch.getOutputs()),
         toIndices(launch.getFrees()), describePlace(entry.getLoc()),
         std::move(names), launch.getConditional(), std::move(steps)});
  } else if (auto check = dyn_cast<TableCheckOp>(entry)) {
    OPFORGE_ASSIGN(TensorDesc type, describeType(check.getType()));
    program.checks.push_back({check.getSlot(), std::move(type),
                              describePlace(entry.getLoc()),
                              check.getConditional()});
  } else if (auto dim = dyn_cast<TableDimOp>(entry)) {
    program.signature.dims.push_back(
        {dim.getDimName().str(), dim.getArgument(), dim.getAxis()});
  } else if (auto require = dyn_cast<TableRequireOp>(entry)) {
    program.signature.requirements.push_back(
        {require.getCondition().str(), require.getMessage().str()});
  } else if (auto size = dyn_cast<TableSizeOp>(entry)) {
    program.signature.resultSizes.push_back(
        {size.getResultIndex(), size.getAxis(), size.getSize().str()});
  } else if (auto move = dyn_cast<TableMoveOp>(entry)) {
    program.moves.push_back({toIndices(move.getInputs()),
                             toIndices(move.getOutputs()),
                             toIndices(move.getFrees())});
  } else if (auto call = dyn_cast<TableCallOp>(entry)) {
    program.calls.push_back(
        {toIndices(call.getInputs()), toIndices(call.getOutputs()),
         toIndices(call.getFrees()), describePlace(entry.getLoc())});
  }
  return {};
}

/// Translates a module of the LLVM dialect. `expose` then gives it the one
/// symbol that other objects can see.
FailureOr<Object> compileModule(ModuleOp module, Cpu cpu, Effort effort,
                                function_ref<void(llvm::Module &)> expose) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> code = translateModuleToLLVMIR(module, context);
  if (!code)
    return failure();
  for (llvm::GlobalValue &global : code->global_values())
    if (!global.isDeclaration())
      global.setLinkage(llvm::GlobalValue::InternalLinkage);
  expose(*code);
  Result<Object> object = emitObject(*code, cpu, effort);
  if (!object.ok())
    return module.emitError(object.error().message);
  return *std::move(object);
}

void exposeToOtherObjects(llvm::GlobalValue &global, StringRef name) {
  // The user may have chosen the name too.
  if (llvm::GlobalValue *holder = global.getParent()->getNamedValue(name))
    holder->setName("");
  global.setName(name);
  global.setLinkage(llvm::GlobalValue::ExternalLinkage);
  global.setVisibility(llvm::GlobalValue::HiddenVisibility);
}

/// The code only calls the runtime, so there is nothing to optimise.
FailureOr<Object> compileCalls(ModuleOp module, StringRef entry, Cpu cpu) {
  PassManager manager(module.getContext());
  manager.enableVerifier(false);
  manager.addPass(createStripDebugInfoPass());
  manager.addPass(createSCFToControlFlowPass());
  manager.addPass(createArithToLLVMConversionPass());
  manager.addPass(createConvertFuncToLLVMPass());
  manager.addPass(createConvertControlFlowToLLVMPass());
  if (failed(manager.run(module)))
    return failure();
  return compileModule(module, cpu, Effort::None, [&](llvm::Module &code) {
    exposeToOtherObjects(*code.getFunction(entry), kEntrySymbol);
  });
}

FailureOr<Object> compileOutlined(ModuleOp module, ArrayRef<std::string> names,
                                  Cpu cpu) {
  if (failed(lowerOutlined(module)))
    return failure();
  return compileModule(module, cpu, Effort::Full, [&](llvm::Module &code) {
    auto functions =
        llvm::map_to_vector(names, [&](StringRef name) -> llvm::Constant * {
          return code.getFunction(name);
        });
    auto *type =
        llvm::ArrayType::get(functions.front()->getType(), functions.size());
    auto *table = code.getOrInsertGlobal(kOutlinedSymbol, type);
    table->setInitializer(llvm::ConstantArray::get(type, functions));
    table->setConstant(true);
    exposeToOtherObjects(*table, kOutlinedSymbol);
  });
}

} // namespace

FailureOr<CompiledProgram> CompiledProgram::compile(ModuleOp module,
                                                    StringRef entry, Cpu cpu) {
  auto tables = llvm::to_vector(module.getOps<LaunchTableOp>());
  if (tables.size() != 1 || tables.front().getFunction() != entry)
    return module.emitError("has ")
           << tables.size()
           << " launch tables, expected --npu-lower-to-calls to have made one, "
              "for @"
           << entry;
  LaunchTableOp table = tables.front();

  CompiledProgram compiled;
  compiled.program.arguments = toIndices(table.getArgumentSlots());
  compiled.program.results = toIndices(table.getResultSlots());
  for (Operation &op : table.getOps())
    if (Status status = readEntry(op, compiled); !status.ok())
      return emitError(op.getLoc(), status.error().message);

  // Outlined code gets a module of its own, since it alone is optimised.
  OwningOpRef<ModuleOp> outlined = ModuleOp::create(module.getLoc());
  SmallVector<std::string> names;
  SymbolTable symbols(module);
  for (TableCallOp call : table.getOps<TableCallOp>()) {
    Operation *function = symbols.lookup(call.getCallee());
    function->moveBefore(outlined->getBody(), outlined->getBody()->end());
    SymbolTable::setSymbolName(
        function, names.emplace_back(fmt::format("outlined{}", names.size())));
  }
  table.erase();
  // The user's name might mean something to LLVM or the C library.
  Operation *function = symbols.lookup(entry);
  symbols.remove(function);
  SymbolTable::setSymbolName(function, kEntrySymbol);
  StringAttr name = symbols.insert(function);

  registerBuiltinDialectTranslation(*module.getContext());
  registerLLVMDialectTranslation(*module.getContext());
  auto keep = [&](FailureOr<Object> object) {
    if (succeeded(object))
      compiled.objects.push_back(std::move(*object));
    return succeeded(object);
  };
  if (!keep(compileCalls(module, name, cpu)) ||
      (!names.empty() && !keep(compileOutlined(*outlined, names, cpu))))
    return failure();
  return compiled;
}

} // namespace opforge::npu

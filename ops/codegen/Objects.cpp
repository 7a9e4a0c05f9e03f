#include "opforge/ops/codegen/Objects.h"

#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <mlir/ExecutionEngine/OptUtils.h>

using llvm::orc::JITTargetMachineBuilder;

namespace opforge::npu {

static llvm::Expected<Object> compile(llvm::Module &code, Cpu cpu,
                                      Effort effort) {
  llvm::Expected<JITTargetMachineBuilder> builder =
      cpu == Cpu::Host ? JITTargetMachineBuilder::detectHost()
                       : JITTargetMachineBuilder(
                             llvm::Triple(llvm::sys::getProcessTriple()));
  if (!builder)
    return builder.takeError();
  auto machine = builder->setRelocationModel(llvm::Reloc::PIC_)
                     .setCodeModel(llvm::CodeModel::Small)
                     .setCodeGenOptLevel(effort == Effort::Full
                                             ? llvm::CodeGenOptLevel::Default
                                             : llvm::CodeGenOptLevel::None)
                     .createTargetMachine();
  if (!machine)
    return machine.takeError();
  code.setTargetTriple((*machine)->getTargetTriple());
  code.setDataLayout((*machine)->createDataLayout());
  if (effort == Effort::Full)
    if (llvm::Error error =
            mlir::makeOptimizingTransformer(2, 0, machine->get())(&code))
      return error;
  return llvm::orc::SimpleCompiler(**machine)(code);
}

Result<Object> emitObject(llvm::Module &code, Cpu cpu, Effort effort) {
  static const bool hasTarget = !llvm::InitializeNativeTarget() &&
                                !llvm::InitializeNativeTargetAsmPrinter() &&
                                !llvm::InitializeNativeTargetAsmParser();
  if (!hasTarget)
    return makeError(
        "cannot generate code: LLVM has no back end for this machine");
  llvm::Expected<Object> object = compile(code, cpu, effort);
  if (!object)
    return makeError("cannot generate code: {}",
                     llvm::toString(object.takeError()));
  return std::move(*object);
}

} // namespace opforge::npu

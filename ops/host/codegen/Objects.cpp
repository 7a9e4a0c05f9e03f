#include "opforge/ops/host/codegen/Objects.h"

#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <mlir/ExecutionEngine/OptUtils.h>

using llvm::orc::JITTargetMachineBuilder;

namespace opforge::npu {

/// The back end calls this even to select between two bf16 values, and GCC 12's
/// library lacks it. It returns an f16, which goes in the same register.
static void defineBFloatRounding(llvm::Module &code) {
  llvm::IRBuilder<> b(code.getContext());
  auto *function = llvm::Function::Create(
      llvm::FunctionType::get(b.getHalfTy(), b.getFloatTy(), false),
      llvm::GlobalValue::InternalLinkage, "__truncsfbf2", code);
  b.SetInsertPoint(llvm::BasicBlock::Create(code.getContext(), "", function));
  llvm::Value *value = function->getArg(0);
  llvm::Value *bits = b.CreateBitCast(value, b.getInt32Ty());
  llvm::Value *isOdd = b.CreateAnd(b.CreateLShr(bits, 16), 1);
  llvm::Value *rounded =
      b.CreateAdd(bits, b.CreateAdd(isOdd, b.getInt32(0x7FFF)));
  // A NaN that was a bf16 keeps its bits, and any other is made quiet.
  llvm::Value *nan = b.CreateSelect(b.CreateIsNull(b.CreateAnd(bits, 0xFFFF)),
                                    bits, b.CreateOr(bits, 0x400000));
  llvm::Value *result =
      b.CreateSelect(b.CreateFCmpUNO(value, value), nan, rounded);
  b.CreateRet(b.CreateBitCast(
      b.CreateTrunc(b.CreateLShr(result, 16), b.getInt16Ty()), b.getHalfTy()));
}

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
  if (effort == Effort::Full) {
    if (llvm::Error error =
            mlir::makeOptimizingTransformer(2, 0, machine->get())(&code))
      return error;
    defineBFloatRounding(code);
  }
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

#include "opforge/ops/host/Jit.h"

#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>

using namespace mlir;
namespace orc = llvm::orc;

namespace opforge::npu {

/// By address, since a plugin's host does not export them.
static orc::SymbolMap runtimeSymbols(orc::LLJIT &jit) {
  orc::SymbolMap symbols;
  auto define = [&](StringRef name, auto *function) {
    symbols[jit.mangleAndIntern(name)] = orc::ExecutorSymbolDef::fromPtr(
        function, llvm::JITSymbolFlags::Exported);
  };
  define("opforge_launch", opforge_launch);
  define("opforge_check", opforge_check);
  define("opforge_move", opforge_move);
  define("opforge_call", opforge_call);
  define("opforge_test", opforge_test);
  define("opforge_allocate", opforge_allocate);
  define("opforge_release", opforge_release);
  define("opforge_result", opforge_result);
  define("opforge_fail", opforge_fail);
  return symbols;
}

template <typename Pointer>
static llvm::Error lookUp(orc::LLJIT &jit, StringRef name, Pointer &pointer) {
  llvm::Expected<orc::ExecutorAddr> address = jit.lookup(name);
  if (address)
    pointer = address->toPtr<Pointer>();
  return address.takeError();
}

JitProgram::JitProgram(CompiledProgram compiled)
    : compiled(std::move(compiled)) {}
JitProgram::JitProgram(JitProgram &&) noexcept = default;
JitProgram::~JitProgram() = default;

llvm::Error JitProgram::link() {
  if (llvm::Error error = orc::LLJITBuilder()
                              .setPlatformSetUp(orc::setUpInactivePlatform)
                              .create()
                              .moveInto(jit))
    return error;
  // The default reporter prints. The lookup that caused the error fails too.
  jit->getExecutionSession().setErrorReporter(
      [causes = causes](llvm::Error error) {
        *causes += llvm::toString(std::move(error)) + ": ";
      });
  if (llvm::Error error = jit->getMainJITDylib().define(
          orc::absoluteSymbols(runtimeSymbols(*jit))))
    return error;
  for (Object &object : compiled.objects)
    if (llvm::Error error = jit->addObjectFile(std::move(object)))
      return error;
  if (!compiled.program.calls.empty())
    if (llvm::Error error =
            lookUp(*jit, kOutlinedSymbol, compiled.program.outlined))
      return error;
  return lookUp(*jit, kEntrySymbol, compiled.program.entry);
}

FailureOr<JitProgram> JitProgram::compile(ModuleOp module, StringRef entry) {
  FailureOr<CompiledProgram> compiled =
      CompiledProgram::compile(module, entry, Cpu::Host);
  if (failed(compiled))
    return failure();
  JitProgram program(std::move(*compiled));
  if (llvm::Error error = program.link())
    return module.emitError("cannot link the compiled code: ")
           << *program.causes << llvm::toString(std::move(error));
  return program;
}

} // namespace opforge::npu

// Links a compiled graph with the system's C compiler.

#ifndef OPFORGE_TOOLS_CLI_LINKER_H
#define OPFORGE_TOOLS_CLI_LINKER_H

#include "opforge/kernels/runtime/Library.h"
#include "opforge/ops/host/codegen/Objects.h"

#include <filesystem>

namespace opforge::tools {

/// The runtime that this process has loaded, wherever it is installed.
Result<std::filesystem::path> findRuntime();

/// The bytes of a shared library called `soname`, which exports `function` and
/// needs only the runtime. It runs $CC, or `cc`, and leaves no file behind.
Result<std::unique_ptr<llvm::MemoryBuffer>>
linkLibrary(const StoredProgram &stored, llvm::ArrayRef<npu::Object> code,
            llvm::StringRef function, llvm::StringRef soname);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_CLI_LINKER_H

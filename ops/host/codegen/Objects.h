// From LLVM IR to machine code.

#ifndef OPFORGE_OPS_HOST_CODEGEN_OBJECTS_H
#define OPFORGE_OPS_HOST_CODEGEN_OBJECTS_H

#include "opforge/registry/Result.h"

#include <llvm/Support/MemoryBuffer.h>

namespace llvm {
class Module;
} // namespace llvm

namespace opforge::npu {

/// This machine's processor, or any of its architecture.
enum class Cpu : uint8_t { Host, Generic };
enum class Effort : uint8_t { None, Full };

/// The bytes of a position-independent object file.
using Object = std::unique_ptr<llvm::MemoryBuffer>;

Result<Object> emitObject(llvm::Module &code, Cpu cpu, Effort effort);

} // namespace opforge::npu

#endif // OPFORGE_OPS_HOST_CODEGEN_OBJECTS_H

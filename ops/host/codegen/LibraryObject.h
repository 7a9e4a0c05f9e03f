// The data of a compiled library, and the one function that it exports.

#ifndef OPFORGE_OPS_HOST_CODEGEN_LIBRARYOBJECT_H
#define OPFORGE_OPS_HOST_CODEGEN_LIBRARYOBJECT_H

#include "opforge/kernels/runtime/Library.h"
#include "opforge/ops/host/codegen/Objects.h"

namespace opforge::npu {

/// A program's description, and its constants at aligned offsets.
class LibraryData {
public:
  /// The constants must outlive this.
  explicit LibraryData(const StoredProgram &stored);

  const std::string &getDescription() const { return description; }
  uint64_t getConstantsBytes() const { return constantsBytes; }
  void writeConstants(llvm::raw_ostream &stream) const;
  /// The bytes of the library's raw section: those, and then the description.
  void write(llvm::raw_ostream &stream) const;

  /// An object that takes that section from the file `path`, and defines
  /// `const OpforgeLibrary *function(void)`. It is to be linked with a
  /// CompiledProgram's objects.
  Result<Object> emit(llvm::StringRef function, llvm::StringRef path) const;

private:
  /// In order of their offsets. Slots with the same data share one.
  std::vector<llvm::StringRef> constants;
  uint64_t constantsBytes = 0;
  std::string description;
  size_t outlinedCount;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_HOST_CODEGEN_LIBRARYOBJECT_H

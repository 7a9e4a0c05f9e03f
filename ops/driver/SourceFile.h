// Reading the user's files.

#ifndef OPFORGE_OPS_DRIVER_SOURCEFILE_H
#define OPFORGE_OPS_DRIVER_SOURCEFILE_H

#include "opforge/registry/Result.h"

#include <llvm/Support/MemoryBuffer.h>

namespace opforge::driver {

/// Maps a binary file.
Result<std::unique_ptr<llvm::MemoryBuffer>> readFile(const std::string &path);

/// An MLIR file, or standard input for "-", without any byte-order mark. Given
/// `contents`, the path only names them.
Result<std::unique_ptr<llvm::MemoryBuffer>>
readSource(const std::string &path,
           std::optional<std::string_view> contents = std::nullopt);

} // namespace opforge::driver

#endif // OPFORGE_OPS_DRIVER_SOURCEFILE_H

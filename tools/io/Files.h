// Writing the user's files.

#ifndef OPFORGE_TOOLS_IO_FILES_H
#define OPFORGE_TOOLS_IO_FILES_H

#include "opforge/registry/Result.h"

#include <llvm/Support/FileSystem/UniqueID.h>
#include <llvm/Support/raw_ostream.h>

#include <map>

namespace opforge::tools {

/// Files that replace what was there together or not at all. Each is written
/// beside its destination, and renamed only by `commit`.
class OutputFiles {
public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles &) = delete;
  OutputFiles &operator=(const OutputFiles &) = delete;
  ~OutputFiles();

  /// No output may replace the file at `path`, under any name. `role` says what
  /// it is, as in "the model".
  void spare(const std::string &path, std::string_view role);
  /// Fails as `write` would for a file that is spared, but before any work.
  Status checkSpared(const std::string &path) const;

  /// "-" is standard output. It, like any device or pipe, is written at once.
  Status write(const std::string &path,
               llvm::function_ref<void(llvm::raw_ostream &)> produce);
  Status commit();

private:
  /// The temporary file for each destination.
  std::map<std::string, std::string> pending;
  /// The role of each.
  std::map<llvm::sys::fs::UniqueID, std::string> spared;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_IO_FILES_H

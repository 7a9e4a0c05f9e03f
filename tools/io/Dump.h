// Saves the tensors of a run, for `--dump`.

#ifndef OPFORGE_TOOLS_IO_DUMP_H
#define OPFORGE_TOOLS_IO_DUMP_H

#include "opforge/kernels/runtime/Executor.h"
#include "opforge/tools/io/Files.h"
#include "opforge/tools/report/Json.h"

#include <llvm/ADT/StringMap.h>

namespace opforge::tools {

/// One .npy file for each launch's result, and an index.json that says what
/// each is.
class Dump {
public:
  /// It replaces nothing that `files` or `inputs` spare.
  Dump(std::string folder, OutputFiles &files, const OutputFiles &inputs)
      : folder(std::move(folder)), files(files), inputs(inputs) {}

  /// Creates the folder.
  Status start();
  Status add(const Program::Launch &launch, const TensorView &tensor);
  Status finish();

private:
  /// A name that is safe as a file's, and not yet taken.
  std::string chooseFileName(const Program::Launch &launch);

  /// The path of a file of the dump, if that would replace nothing of the
  /// user's.
  Result<std::string> claim(const std::string &file) const;

  std::string folder;
  OutputFiles &files;
  const OutputFiles &inputs;
  /// If so, the files in the folder are ours to replace.
  bool holdsEarlierDump = false;
  llvm::StringMap<int64_t> timesUsed;
  json::Array index;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_IO_DUMP_H

// Saves the tensors of a run, for `--dump`.

#ifndef OPFORGE_TOOLS_DUMP_H
#define OPFORGE_TOOLS_DUMP_H

#include "opforge/kernels/Executor.h"
#include "opforge/tools/Files.h"
#include "opforge/tools/Json.h"

#include <llvm/ADT/StringMap.h>

namespace opforge::tools {

/// One .npy file for each launch's result, and an index.json that says what
/// each is.
class Dump {
public:
  Dump(std::string folder, OutputFiles &files)
      : folder(std::move(folder)), files(files) {}

  /// Creates the folder.
  Status start() const;
  Status add(const Program::Launch &launch, const TensorView &tensor);
  Status finish();

private:
  /// A name that is safe as a file's, and not yet taken.
  std::string chooseFileName(const Program::Launch &launch);

  std::string folder;
  OutputFiles &files;
  llvm::StringMap<int64_t> timesUsed;
  json::Array index;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_DUMP_H

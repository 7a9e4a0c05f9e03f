// Saves the tensors of a run, for `--dump`.

#ifndef OPFORGE_TOOLS_IO_DUMP_H
#define OPFORGE_TOOLS_IO_DUMP_H

#include "opforge/tools/io/Files.h"
#include "opforge/tools/io/Layers.h"
#include "opforge/tools/report/Json.h"

namespace opforge::tools {

constexpr const char *kIndexFile = "index.json";

/// The index of the dump in `folder`, if it has one of ours.
std::optional<json::Object> readDumpIndex(const std::string &folder);

/// One .npy file for each argument and each launch's result, and an index.json
/// that says what each is.
class Dump {
public:
  /// It replaces nothing that `files` or `inputs` spare.
  Dump(std::string folder, OutputFiles &files, const OutputFiles &inputs)
      : folder(std::move(folder)), files(files), inputs(inputs) {}

  /// Creates the folder.
  Status start();
  Status add(const Layer &layer, const TensorView &tensor);
  Status finish();

private:
  /// A name that is safe as a file's, and not yet taken.
  std::string chooseFileName(const Layer &layer);

  /// The path of a file of the dump, if that would replace nothing of the
  /// user's.
  Result<std::string> claim(const std::string &file) const;

  std::string folder;
  OutputFiles &files;
  const OutputFiles &inputs;
  /// If so, the files in the folder are ours to replace.
  bool holdsEarlierDump = false;
  NameCounter fileNames;
  json::Array inputEntries;
  json::Array tensorEntries;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_IO_DUMP_H

#include "opforge/tools/io/Dump.h"

#include "opforge/ops/driver/SourceFile.h"
#include "opforge/tools/io/Npy.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>

namespace opforge::tools {

constexpr const char *kInputPrefix = "input~";

/// Without any "~2".
static llvm::StringRef sourceNameOf(const Layer &layer) {
  auto [name, count] = llvm::StringRef(layer.name).rsplit('~');
  return !count.empty() && llvm::all_of(count, llvm::isDigit) ? name
                                                              : layer.name;
}

std::optional<json::Object> readDumpIndex(const std::string &folder) {
  Result<std::unique_ptr<llvm::MemoryBuffer>> file =
      driver::readSource(folder + "/" + kIndexFile);
  std::optional<json::Value> parsed =
      file.ok() ? llvm::expectedToOptional(json::parse((*file)->getBuffer()))
                : std::nullopt;
  json::Object *index = parsed ? parsed->getAsObject() : nullptr;
  if (!index || !index->getArray("tensors"))
    return std::nullopt;
  auto isEntry = [](const json::Value &entry) {
    const json::Object *fields = entry.getAsObject();
    return fields && fields->getString("file") && fields->getString("op");
  };
  for (const auto &[key, entries] : *index)
    if ((key != "tensors" && key != "inputs") || !entries.getAsArray() ||
        !llvm::all_of(*entries.getAsArray(), isEntry))
      return std::nullopt;
  return std::move(*index);
}

Result<std::string> Dump::claim(const std::string &file) const {
  std::string path = folder + "/" + file;
  OPFORGE_TRY(inputs.checkSpared(path));
  if (!holdsEarlierDump && llvm::sys::fs::is_regular_file(path))
    return makeError("cannot write '{}': it exists, and is not from a dump; "
                     "expected another folder for --dump",
                     path);
  return path;
}

Status Dump::start() {
  if (std::error_code error = llvm::sys::fs::create_directories(folder))
    return makeError("cannot create the folder '{}': {}", folder,
                     error.message());
  holdsEarlierDump = readDumpIndex(folder).has_value();
  OPFORGE_TRY(claim(kIndexFile));
  return {};
}

std::string Dump::chooseFileName(const Layer &layer) {
  constexpr size_t kLongestName = 200;
  std::string name = sourceNameOf(layer).take_front(kLongestName).str();
  // A name from a location can hold anything, and must not leave the folder.
  for (char &letter : name)
    if (!llvm::isAlnum(letter) && letter != '-' &&
        (letter != '.' || &letter == name.data()))
      letter = '_';
  // No name has a '~' left, so the prefix and the suffix cannot clash.
  return fileNames.use((layer.op == kInputOp ? kInputPrefix : "") + name) +
         ".npy";
}

Status Dump::add(const Layer &layer, const TensorView &tensor) {
  const TensorDesc &desc = tensor.desc;
  std::string file = chooseFileName(layer);
  json::Object entry = toJson(desc);
  entry["file"] = file;
  entry["name"] = json::fixUTF8(sourceNameOf(layer));
  entry["op"] = layer.op;
  entry["reads"] =
      json::Array(llvm::map_range(layer.reads.value(), json::fixUTF8));
  if (!layer.node.empty()) {
    entry["node"] = json::fixUTF8(layer.node);
    entry["output"] = static_cast<int64_t>(layer.output);
  }
  bool isInput = layer.op == kInputOp;
  (isInput ? inputEntries : tensorEntries).emplace_back(std::move(entry));
  OPFORGE_ASSIGN(std::string path, claim(file));
  // Inside a graph, rows of 4-bit elements need not be whole bytes. Those are
  // saved flat.
  const Shape &stored = desc.storageShape();
  bool splitsBytes =
      storageBits(desc.dtype) < 8 &&
      (stored.rank() == 0 || stored.dims().back().value() % 2 != 0);
  return writeNpy(files, path,
                  splitsBytes
                      ? TensorView{{DType::UI8, {desc.numBytes()}}, tensor.data}
                      : tensor);
}

Status Dump::finish() {
  json::Value all = json::Object{{"inputs", std::move(inputEntries)},
                                 {"tensors", std::move(tensorEntries)}};
  return files.write(folder + "/" + kIndexFile, [&](llvm::raw_ostream &stream) {
    stream << llvm::formatv("{0:2}", all) << "\n";
  });
}

} // namespace opforge::tools

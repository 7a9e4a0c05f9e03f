#include "opforge/tools/io/Dump.h"

#include "opforge/ops/driver/SourceFile.h"
#include "opforge/tools/io/Npy.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>

namespace opforge::tools {

constexpr const char *kIndexFile = "index.json";

static bool isIndexOfDump(const std::string &path) {
  Result<std::unique_ptr<llvm::MemoryBuffer>> file = driver::readFile(path);
  std::optional<json::Value> parsed =
      file.ok() ? llvm::expectedToOptional(json::parse((*file)->getBuffer()))
                : std::nullopt;
  const json::Object *index = parsed ? parsed->getAsObject() : nullptr;
  const json::Array *tensors =
      index && index->size() == 1 ? index->getArray("tensors") : nullptr;
  return tensors && llvm::all_of(*tensors, [](const json::Value &entry) {
           return entry.getAsObject() && entry.getAsObject()->get("file") &&
                  entry.getAsObject()->get("op");
         });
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
  holdsEarlierDump = isIndexOfDump(folder + "/" + kIndexFile);
  OPFORGE_TRY(claim(kIndexFile));
  return {};
}

std::string Dump::chooseFileName(const Program::Launch &launch) {
  constexpr size_t kLongestName = 200;
  std::string name =
      (launch.name.empty() ? launch.op : launch.name).substr(0, kLongestName);
  // A name from a location can hold anything, and must not leave the folder.
  for (char &letter : name)
    if (!llvm::isAlnum(letter) && letter != '-' &&
        (letter != '.' || &letter == name.data()))
      letter = '_';
  // No name has a '~' left, so the suffix cannot clash.
  int64_t use = ++timesUsed[name];
  return use == 1 ? name + ".npy" : fmt::format("{}~{}.npy", name, use);
}

Status Dump::add(const Program::Launch &launch, const TensorView &tensor) {
  const TensorDesc &desc = tensor.desc;
  std::string file = chooseFileName(launch);
  OPFORGE_ASSIGN(std::string path, claim(file));
  json::Object entry = toJson(desc);
  entry["file"] = file;
  entry["name"] = json::fixUTF8(launch.name);
  entry["op"] = launch.op;
  index.emplace_back(std::move(entry));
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
  json::Value all = json::Object{{"tensors", std::move(index)}};
  return files.write(folder + "/" + kIndexFile, [&](llvm::raw_ostream &stream) {
    stream << llvm::formatv("{0:2}", all) << "\n";
  });
}

} // namespace opforge::tools

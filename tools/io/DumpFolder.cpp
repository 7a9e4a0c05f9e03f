#include "opforge/tools/io/DumpFolder.h"

#include "opforge/ops/driver/SourceFile.h"
#include "opforge/registry/support/Text.h"
#include "opforge/tools/io/CannDump.h"
#include "opforge/tools/io/Dump.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>

using llvm::StringRef;

namespace opforge::tools {
namespace {

struct Listing {
  std::vector<std::string> files;
  std::vector<std::string> folders;
};

/// In the order of their names, with 2 before 10. Hidden ones are left out.
Result<Listing> listEntries(const std::string &folder) {
  Listing listing;
  std::error_code error;
  for (llvm::sys::fs::directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    if (llvm::sys::path::filename(entry->path()).starts_with("."))
      continue;
    if (llvm::sys::fs::is_directory(entry->path()))
      listing.folders.push_back(entry->path());
    else if (llvm::sys::fs::is_regular_file(entry->path()))
      listing.files.push_back(entry->path());
  }
  if (error)
    return makeError("cannot read the folder '{}': {}", folder,
                     error.message());
  for (std::vector<std::string> *paths : {&listing.files, &listing.folders})
    llvm::sort(*paths, [](StringRef a, StringRef b) {
      return a.compare_numeric(b) < 0;
    });
  return listing;
}

Status readLayout(const json::Object &entry, DumpedLayer &layer) {
  const json::Object *fields = entry.getObject("layout");
  if (!fields)
    return {};
  OPFORGE_ASSIGN(NamedFormat storage,
                 parseFormat(fields->getString("format").value_or("")));
  OPFORGE_ASSIGN(
      Format origin,
      parsePlainFormat(fields->getString("origin_format").value_or("")));
  Layout layout{origin, storage.format, fields->getInteger("c0").value_or(0),
                fields->getInteger("groups").value_or(1)};
  OPFORGE_TRY(layout.check());
  Ints sizes;
  json::Path::Root root;
  const json::Value *shape = entry.get("origin_shape");
  if (!shape || !json::fromJSON(*shape, sizes, root))
    return makeError(
        "it has a layout, expected the sizes of its origin_shape too");
  layer.layout = layout;
  layer.origin = Shape::fromSizes(sizes);
  return {};
}

Result<DumpFolder> listOurs(const std::string &path,
                            const json::Object &index) {
  DumpFolder folder{.path = path,
                    .kind = DumpFolder::Kind::Ours,
                    .order = DumpFolder::Order::ByTime,
                    .files = {path + "/" + kIndexFile}};
  NameCounter names;
  for (StringRef key : {"inputs", "tensors"}) {
    const json::Array *entries = index.getArray(key);
    if (!entries)
      continue;
    for (const json::Value &value : *entries) {
      const json::Object &entry = *value.getAsObject();
      auto textOf = [&](StringRef field) {
        return entry.getString(field).value_or("").str();
      };
      DumpedLayer layer{
          {.name = names.use(textOf(textOf("name").empty() ? "op" : "name")),
           .op = textOf("op"),
           .node = textOf("node"),
           .output =
               static_cast<size_t>(entry.getInteger("output").value_or(0))},
          path + "/" + textOf("file"),
          parseDType(textOf("dtype"))};
      json::Path::Root root;
      if (const json::Value *reads = entry.get("reads");
          reads && json::fromJSON(*reads, layer.reads, root))
        folder.order = DumpFolder::Order::Graph;
      if (Status status = readLayout(entry, layer); !status.ok())
        return makeError("'{}/{}': '{}': {}", path, kIndexFile, layer.name,
                         status.error().message);
      folder.files.push_back(layer.path);
      folder.layers.push_back(std::move(layer));
    }
  }
  return folder;
}

/// The files of a folder that has no index.
class FileLister {
public:
  Status add(const std::string &path) {
    if (StringRef(path).ends_with_insensitive(".npy")) {
      addArray(path);
      return {};
    }
    OPFORGE_ASSIGN(std::unique_ptr<llvm::MemoryBuffer> file,
                   driver::readFile(path));
    CannName named = readCannName(path);
    if (!named.time && !CannDump::isOne(file->getBuffer()))
      return {};
    // A log's name may end in numbers too, but not in a time in microseconds.
    constexpr uint64_t kLeastTime = 1'000'000'000'000'000;
    if (Result<CannDump> dump = CannDump::parse(file->getBuffer()); dump.ok())
      addCann(path, named, *dump);
    else if (named.time >= kLeastTime || CannDump::isOne(file->getBuffer()))
      addDamaged(path, named);
    return {};
  }

  DumpFolder finish(const std::string &path) {
    // Among CANN's files, arrays are what a user has converted or brought.
    bool isFromCann = !ops.empty();
    if (!isFromCann)
      std::swap(ops, arrays);
    bool hasTimes = llvm::all_of(ops, [](const Op &op) { return op.time > 0; });
    DumpFolder folder{
        path, isFromCann ? DumpFolder::Kind::Cann : DumpFolder::Kind::Arrays,
        hasTimes ? DumpFolder::Order::ByTime : DumpFolder::Order::ByName};
    for (const Op &array : arrays) {
      folder.ignored.push_back(array.path);
      folder.files.push_back(array.path);
    }
    if (hasTimes)
      llvm::sort(ops, [](const Op &a, const Op &b) {
        return std::tie(a.time, a.path) < std::tie(b.time, b.path);
      });
    // Of an op that ran more than once, the last run counts, as in msprobe.
    llvm::StringMap<const Op *> latest;
    for (const Op &op : ops)
      latest[op.name] = &op;
    for (const Op &op : ops) {
      folder.files.push_back(op.path);
      if (latest[op.name] != &op)
        continue;
      if (folder.layers.empty() && op.hasInput && hasTimes)
        folder.firstInput = op.path + ":input:0";
      llvm::append_range(folder.layers, op.layers);
    }
    return folder;
  }

private:
  struct Op {
    std::string path;
    uint64_t time = 0;
    std::string name;
    bool hasInput = false;
    std::vector<DumpedLayer> layers;
  };

  /// What a file's name says of its op.
  struct CannName {
    std::string type;
    std::string op;
    /// Nothing if the name is not of CANN's form. `op` is then all of it.
    std::optional<uint64_t> time;
  };

  /// Among ".task.stream.time" and what may follow, the time is the largest.
  static uint64_t latestTimeIn(StringRef numbers) {
    uint64_t largest = 0;
    for (StringRef digits : llvm::split(numbers, '.'))
      if (uint64_t number = 0; !digits.getAsInteger(10, number))
        largest = std::max(largest, number);
    return largest;
  }

  CannName readCannName(const std::string &path) const {
    StringRef name = llvm::sys::path::filename(path);
    // CANN replaces a name that is too long by a number.
    llvm::SmallVector<StringRef> parts;
    if (!cannName.match(name, &parts))
      return {.op = name.str()};
    return {parts[1].str(), parts[2].str(), latestTimeIn(parts[3])};
  }

  void addCann(const std::string &path, const CannName &named,
               const CannDump &dump) {
    Op op{.path = path,
          .time = dump.time > 0 ? dump.time : named.time.value_or(0),
          .name = dump.opName.empty() ? named.op : dump.opName,
          .hasInput = !dump.inputs.empty()};
    for (auto [index, output] : llvm::enumerate(dump.outputs)) {
      bool hasOrigin = !output.originOp.empty();
      op.layers.push_back({{.op = named.type,
                            .node = hasOrigin ? output.originOp : op.name,
                            .output = hasOrigin ? output.originOutput : index},
                           fmt::format("{}:output:{}", path, index)});
    }
    ops.push_back(std::move(op));
  }

  /// A run that crashed leaves such a file. Without a time, it comes last.
  void addDamaged(const std::string &path, const CannName &named) {
    DumpedLayer layer{{.op = named.type, .node = named.op}, path + ":output:0"};
    layer.isDamaged = true;
    ops.push_back(
        {.path = path,
         .time = named.time.value_or(std::numeric_limits<uint64_t>::max()),
         .name = named.op,
         .layers = {layer}});
  }

  void addArray(const std::string &path) {
    StringRef stem = llvm::sys::path::stem(path);
    Op op{.path = path,
          .name = stem.str(),
          .layers = {{{.name = stem.str()}, path}}};
    if (llvm::SmallVector<StringRef> parts;
        timedArrayName.match(stem, &parts)) {
      Layer &layer = op.layers.front();
      layer = {.node = parts[1].str()};
      std::ignore = parts[2].getAsInteger(10, layer.output);
      op.time = latestTimeIn(parts[3]);
      op.name = layer.label();
    }
    arrays.push_back(std::move(op));
  }

  /// TYPE.NAME.TASK.STREAM.TIME, where the stream may be missing.
  llvm::Regex cannName{R"(^([^.]+)\.([^.]+)((\.[0-9]+){2,})$)"};
  /// NODE.OUTPUT.TIME, as msprobe saves a reference.
  llvm::Regex timedArrayName{R"(^(.+)\.([0-9]+)\.([0-9]{10,})$)"};
  std::vector<Op> ops;
  std::vector<Op> arrays;
};

Result<DumpFolder> listFirstWithTensors(const std::string &path) {
  // CANN's are TIME/DEVICE/MODEL/ID/STEP. The limit stops a cycle of links.
  constexpr int kMostLevels = 8;
  std::string folder = path;
  for (int level = 0; level < kMostLevels; ++level) {
    if (std::optional<json::Object> index = readDumpIndex(folder))
      return listOurs(folder, *index);
    if (llvm::sys::fs::exists(folder + "/" + kIndexFile))
      return makeError("'{}/{}' is damaged or from another tool, expected the "
                       "index that --dump writes, or none",
                       folder, kIndexFile);
    OPFORGE_ASSIGN(Listing listing, listEntries(folder));
    FileLister lister;
    for (const std::string &file : listing.files)
      OPFORGE_TRY(lister.add(file));
    if (DumpFolder found = lister.finish(folder); !found.layers.empty())
      return found;
    if (listing.folders.size() > 1)
      return makeError(
          "'{}' has no tensors and {}, expected one of those, such as '{}'",
          folder, countOf(listing.folders.size(), "folder"),
          listing.folders.front());
    if (listing.folders.empty())
      break;
    folder = listing.folders.front();
  }
  return makeError("'{}' has no tensors, expected .npy files, or CANN's dumps "
                   "of ops' outputs",
                   path);
}

/// CANN's files lie under a folder that is named after the time.
Status checkNoCannDumpBelow(const std::string &folder) {
  OPFORGE_ASSIGN(Listing listing, listEntries(folder));
  for (const std::string &inner : listing.folders) {
    if (!llvm::all_of(llvm::sys::path::filename(inner), llvm::isDigit))
      continue;
    if (Result<DumpFolder> found = listFirstWithTensors(inner);
        found.ok() && found->kind == DumpFolder::Kind::Cann)
      return makeError("'{}' has .npy files, and '{}' has CANN's dumps; "
                       "expected a folder with one of the two",
                       folder, found->path);
  }
  return {};
}

} // namespace

Result<TensorFile> DumpedLayer::read() const {
  OPFORGE_ASSIGN(TensorFile file,
                 TensorFile::read(path, dtype, /*insists=*/false));
  // A user may have put the plain tensor in its place.
  if (layout && origin && !meet(file.desc().shape, *origin)) {
    file.statedLayout = layout;
    file.statedOrigin = origin;
  }
  return file;
}

Result<DumpFolder> DumpFolder::list(const std::string &path) {
  OPFORGE_ASSIGN(DumpFolder folder, listFirstWithTensors(path));
  if (folder.kind == Kind::Arrays)
    OPFORGE_TRY(checkNoCannDumpBelow(folder.path));
  return folder;
}

} // namespace opforge::tools

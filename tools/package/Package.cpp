#include "opforge/tools/package/Package.h"

#include "opforge/ops/driver/SourceFile.h"
#include "opforge/ops/host/codegen/CompiledProgram.h"
#include "opforge/ops/pto/lowering/ToEmitC.h"
#include "opforge/tools/cli/LibraryHeader.h"
#include "opforge/tools/cli/Linker.h"
#include "opforge/tools/package/KernelSources.h"
#include "opforge/tools/package/ModelSource.h"

#include <filesystem>
#include <set>

using namespace mlir;

namespace opforge::tools {
namespace {

using Path = std::filesystem::path;

struct PackageFile {
  std::string_view name;
  std::string_view bytes;
};

/// Those that every package has.
constexpr std::array kTemplate{
#include "PackageTemplate.inc"
};

constexpr StringLiteral kSettingsFile = "settings.cmake";
constexpr StringLiteral kSettingsMark = "# Written by `opforge compile`.";

std::string spellSettings(const std::string &name, const Target &target,
                          const KernelSources &kernels, bool hasHostCode) {
  bool usesBf16 = StringRef(kernels.vector).contains("bfloat16_t") ||
                  StringRef(kernels.cube).contains("bfloat16_t");
  return fmt::format(
      "{}\nset(name {})\nset(chip {})\nset(uses_bf16 {})\nset(host_code {})\n",
      kSettingsMark.str(), name,
      target.isa == Isa::A5 ? "dav-c310" : "dav-c220", usesBf16,
      hasHostCode ? "host_code.o" : "\"\"");
}

/// "my_net" for "out/my-net/".
std::string nameAfter(const std::string &folder) {
  std::error_code ignored;
  Path whole =
      (std::filesystem::absolute(folder, ignored) / "").lexically_normal();
  return pto::toWords(toIdentifier(whole.parent_path().filename()));
}

/// A wheel has its own copies of oneDNN and the like, under names that no
/// system has. Any other installation has none.
std::set<Path> listBundledLibraries(const Path &ourLibraries) {
  std::set<Path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator
           entry(ourLibraries / "../../opforge.libs", error),
       end;
       !error && entry != end; entry.increment(error))
    paths.insert(entry->path());
  return paths;
}

class PackageWriter {
public:
  PackageWriter(Path folder, OutputFiles &files)
      : folder(std::move(folder)), files(files) {}

  Status write(const Path &name,
               llvm::function_ref<void(llvm::raw_ostream &)> produce) {
    std::error_code error;
    Path path = folder / name;
    std::filesystem::create_directories(path.parent_path(), error);
    if (error)
      return makeError("cannot create '{}': {}", path.parent_path().string(),
                       error.message());
    return files.write(path, produce);
  }

  Status write(ArrayRef<PackageFile> all) {
    for (const PackageFile &file : all)
      OPFORGE_TRY(write(
          file.name, [&](llvm::raw_ostream &stream) { stream << file.bytes; }));
    return {};
  }

  /// The tilers that fill a kernel's block are in these, so a package keeps the
  /// ones that its kernels were made with.
  Status copyRuntime() {
    OPFORGE_ASSIGN(Path runtime, findRuntime());
    Path libraries = runtime.parent_path();
    std::vector<Path> wanted{libraries / "libOpforgeRuntime.so.0",
                             libraries / "libOpforgeRules.so.0"};
    std::set<Path> bundled = listBundledLibraries(libraries);
    while (!wanted.empty()) {
      Path path = wanted.back();
      wanted.pop_back();
      OPFORGE_ASSIGN(std::unique_ptr<llvm::MemoryBuffer> library,
                     driver::readFile(path));
      StringRef bytes = library->getBuffer();
      OPFORGE_TRY(write({{("runtime" / path.filename()).string(), bytes}}));
      // A library holds the names of those that it needs.
      auto isNeeded = [&](const Path &other) {
        return bytes.contains(other.filename().string());
      };
      llvm::copy_if(bundled, std::back_inserter(wanted), isNeeded);
      std::erase_if(bundled, isNeeded);
    }
    return {};
  }

private:
  Path folder;
  OutputFiles &files;
};

} // namespace

Status checkPackageFolder(const std::string &folder) {
  std::error_code error;
  bool exists = std::filesystem::exists(folder, error);
  if (folder.empty() || folder == "-" ||
      (exists && !std::filesystem::is_directory(folder, error)))
    return makeError("-o is '{}', expected a folder for the package", folder);
  if (!exists)
    return {};
  // A run that failed may have left folders, but no files.
  std::filesystem::recursive_directory_iterator entry(folder, error);
  while (!error && entry != decltype(entry)() && entry->is_directory(error))
    entry.increment(error);
  Result<std::unique_ptr<llvm::MemoryBuffer>> settings =
      driver::readFile(Path(folder) / kSettingsFile.str());
  if (entry == decltype(entry)() ||
      (settings.ok() && (*settings)->getBuffer().starts_with(kSettingsMark)))
    return {};
  return makeError("cannot write a package into '{}': it holds other files; "
                   "expected a new folder, an empty one or an earlier package",
                   folder);
}

Status writePackage(driver::Graph &graph, const Target &target,
                    const std::string &folder, OutputFiles &files) {
  std::string name = nameAfter(folder);
  func::FuncOp entry = graph.getEntry();
  StoredProgram stored{.target = target,
                       .argumentNames = graph.argumentNames(),
                       .resultNames = graph.resultNames()};
  FailureOr<KernelSources> kernels;
  if (pto::TilePrograms programs(entry, target); succeeded(programs.verify())) {
    kernels = KernelSources::of(programs, name, entry.getLoc());
    stored.chip = programs.describe();
  }
  OPFORGE_TRY(graph.check(kernels));

  std::string entryName = entry.getName().str();
  OPFORGE_TRY(graph.lowerToCalls());
  std::string steps = spellSteps(entry);
  FailureOr<npu::CompiledProgram> compiled = npu::CompiledProgram::compile(
      graph.getModule(), entryName, npu::Cpu::Generic);
  OPFORGE_TRY(graph.check(compiled));
  stored.program = std::move(compiled->program);
  npu::LibraryData data(stored);
  size_t outlined = stored.program.calls.size();
  std::string function = name + "_library";

  PackageWriter writer(folder, files);
  OPFORGE_TRY(writer.write(kTemplate));
  OPFORGE_TRY(writer.write(
      {{kSettingsFile, spellSettings(name, target, *kernels, outlined > 0)},
       {"graph.json", data.getDescription()},
       {"model.h", spellHeader(stored, function)},
       {"model.c", spellModel(steps, function, data, outlined)},
       {"kernels/vector.cpp", kernels->vector},
       {"kernels/cube.cpp", kernels->cube},
       {"kernels/programs.mlir", kernels->programs},
       {"kernels/target.json", target.toJson()}}));
  OPFORGE_TRY(writer.write("weights.bin", [&](llvm::raw_ostream &stream) {
    data.writeConstants(stream);
  }));
  if (outlined > 0)
    OPFORGE_TRY(
        writer.write({{"host_code.o", compiled->objects.back()->getBuffer()}}));
  OPFORGE_TRY(writer.copyRuntime());
  return files.commit();
}

} // namespace opforge::tools

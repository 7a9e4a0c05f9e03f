#include "opforge/tools/cli/Linker.h"

#include "opforge/ops/driver/SourceFile.h"
#include "opforge/ops/host/codegen/LibraryObject.h"
#include "opforge/tools/io/Files.h"
#include "opforge/tools/io/Temporaries.h"

#include <dlfcn.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/StringSaver.h>

#include <filesystem>

using llvm::StringRef;

namespace opforge::tools {
namespace {

Result<std::filesystem::path> createTemporaryFolder() {
  std::error_code error;
  std::string folder = std::filesystem::absolute(
      std::filesystem::temp_directory_path(error) / "opforge-XXXXXX");
  if (!error && !mkdtemp(folder.data()))
    error = llvm::errnoAsErrorCode();
  if (error)
    return makeError("cannot create a temporary folder: {}", error.message());
  noteTemporary(folder);
  return std::filesystem::path(folder);
}

/// $CC may have arguments, as in "ccache gcc". No shell reads it.
Status runCompiler(llvm::ArrayRef<std::string> arguments) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char *> words;
  llvm::cl::TokenizeGNUCommandLine(
      llvm::sys::Process::GetEnv("CC").value_or(""), saver, words);
  if (words.empty())
    words.push_back("cc");
  llvm::ErrorOr<std::string> program =
      llvm::sys::findProgramByName(words.front());
  if (!program)
    return makeError("cannot find '{}', expected a C compiler to link with: "
                     "install one, or set CC",
                     words.front());
  llvm::SmallVector<StringRef> command(words.begin(), words.end());
  llvm::append_range(command, arguments);
  std::string problem;
  int status = llvm::sys::ExecuteAndWait(*program, command, std::nullopt, {}, 0,
                                         0, &problem);
  if (status != 0)
    return makeError("linking with '{}' failed: {}", words.front(),
                     problem.empty()
                         ? fmt::format("it exited with status {}", status)
                         : problem);
  return {};
}

} // namespace

Result<std::filesystem::path> findRuntime() {
  Dl_info info{};
  std::error_code error;
  // The address of a function might be that of a stub in the executable.
  if (dladdr(dlsym(RTLD_NEXT, "opforge_launch"), &info) != 0)
    if (std::filesystem::path path =
            std::filesystem::canonical(info.dli_fname, error);
        !error)
      return path;
  return makeError(
      "cannot find libOpforgeRuntime.so, expected opforge to have loaded it");
}

Result<std::unique_ptr<llvm::MemoryBuffer>>
linkLibrary(const StoredProgram &stored, llvm::ArrayRef<npu::Object> code,
            StringRef function, StringRef soname) {
  OPFORGE_ASSIGN(std::filesystem::path runtime, findRuntime());
  OPFORGE_ASSIGN(std::filesystem::path folder, createTemporaryFolder());
  llvm::scope_exit cleanUp([&] {
    std::ignore = llvm::sys::fs::remove_directories(folder.string());
  });
  auto inFolder = [&](const std::string &name) {
    std::string path = folder / name;
    noteTemporary(path);
    return path;
  };

  npu::LibraryData data(stored);
  std::string section = inFolder("data");
  OutputFiles files;
  OPFORGE_TRY(files.write(
      section, [&](llvm::raw_ostream &stream) { data.write(stream); }));
  OPFORGE_TRY(files.commit());
  OPFORGE_ASSIGN(npu::Object dataObject, data.emit(function, section));

  std::string output = inFolder("library.so");
  std::vector<std::string> arguments{"-shared", "-o", output};
  for (const npu::Object &object :
       llvm::concat<const npu::Object>(code, llvm::ArrayRef(dataObject))) {
    arguments.push_back(inFolder(fmt::format("{}.o", arguments.size())));
    OPFORGE_TRY(files.write(arguments.back(), [&](llvm::raw_ostream &stream) {
      stream << object->getBuffer();
    }));
  }
  OPFORGE_TRY(files.commit());
  dataObject.reset();
  // Through the library, a foreign function interface finds the runtime too.
  arguments.insert(
      arguments.end(),
      {"-Wl,-z,defs,--enable-new-dtags,--no-as-needed", runtime, "-lm"});
  // Unlike -Wl, -Xlinker leaves commas alone.
  for (const std::string &option :
       {"-soname=" + soname.str(), std::string("-rpath=$ORIGIN"),
        "-rpath=" + runtime.parent_path().string()})
    arguments.insert(arguments.end(), {"-Xlinker", option});
  OPFORGE_TRY(runCompiler(arguments));
  return driver::readFile(output);
}

} // namespace opforge::tools

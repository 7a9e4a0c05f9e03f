#include "opforge/tools/io/Files.h"

#include "opforge/tools/io/Temporaries.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Process.h>

#include <csignal>
#include <filesystem>

namespace fs = llvm::sys::fs;

namespace opforge::tools {
namespace {

Error cannotWrite(const std::string &path, const std::string &reason) {
  return makeError("cannot write '{}': {}", path, reason);
}

Status fill(llvm::raw_fd_ostream &stream, const std::string &path,
            llvm::function_ref<void(llvm::raw_ostream &)> produce) {
  produce(stream);
  stream.flush();
  std::error_code error = stream.error();
  // A stream that is destroyed with an error aborts.
  stream.clear_error();
  return error ? cannotWrite(path, error.message()) : Status();
}

} // namespace

OutputFiles::~OutputFiles() {
  for (const auto &[destination, temporary] : pending)
    std::ignore = fs::remove(temporary);
}

void OutputFiles::spare(const std::string &path, std::string_view role) {
  if (fs::file_status file;
      path != "-" && !fs::status(path, file) && fs::is_regular_file(file))
    spared.try_emplace(file.getUniqueID(), role);
}

Status OutputFiles::checkSpared(const std::string &path) const {
  fs::UniqueID file;
  if (path == "-" || fs::getUniqueID(path, file) || !spared.contains(file))
    return {};
  return cannotWrite(
      path, fmt::format("it is {}, expected another file", spared.at(file)));
}

Status
OutputFiles::write(const std::string &path,
                   llvm::function_ref<void(llvm::raw_ostream &)> produce) {
  OPFORGE_TRY(checkSpared(path));
  fs::file_status existing;
  bool exists = !fs::status(path, existing);
  if (path == "-" || (exists && !fs::is_regular_file(existing))) {
    std::error_code error;
    llvm::raw_fd_ostream stream(path, error);
    return error ? cannotWrite(path, error.message())
                 : fill(stream, path, produce);
  }
  if (exists && !fs::can_write(path))
    return cannotWrite(path, "it is read-only");

  // A symbolic link stays, and the file behind it is replaced.
  std::error_code error;
  std::filesystem::path destination = std::filesystem::weakly_canonical(
      std::filesystem::absolute(path, error), error);
  if (error || !destination.has_filename())
    return cannotWrite(path, error ? error.message() : "it names a folder");
  if (pending.contains(destination))
    return makeError(
        "'{}' is named twice, expected a different file for each output", path);
  // LLVM's TempFile is not used: it would fill in a '%' in the folder's name.
  std::string temporary =
      destination.parent_path() /
      fmt::format(".opforge-{:08x}-{}", llvm::sys::Process::GetRandomNumber(),
                  pending.size());
  noteTemporary(temporary);
  llvm::raw_fd_ostream stream(temporary, error, fs::CD_CreateNew);
  if (error)
    return cannotWrite(path, error.message());
  pending.emplace(destination, temporary);
  if (exists)
    std::ignore = fs::setPermissions(temporary, existing.permissions());
  return fill(stream, path, produce);
}

Status OutputFiles::commit() {
  // An interrupt waits, or it would leave some files old and some new.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  llvm::scope_exit unblock(
      [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); });
  for (const auto &[destination, temporary] : pending)
    if (std::error_code error = fs::rename(temporary, destination))
      return cannotWrite(destination, error.message());
  pending.clear();
  return {};
}

} // namespace opforge::tools

#include "opforge/tools/cli/Main.h"

#include "opforge/ops/driver/Diagnostics.h"
#include "opforge/registry/Log.h"
#include "opforge/tools/io/Temporaries.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/PrettyStackTrace.h>

#include <csignal>

namespace cl = llvm::cl;

namespace opforge::tools {

/// Tensors fail one by one, with their sizes. This is for any other allocation,
/// and must make none itself.
static void exitForLackOfMemory(void *tool, const char *, bool) {
  llvm::errs() << llvm::sys::path::filename(static_cast<const char *>(tool))
               << ": error: out of memory\n";
  removeTemporaries();
  std::_Exit(EXIT_FAILURE);
}

int runTool(int argc, char **argv, const std::string &overview,
            Session &session, llvm::function_ref<Status()> run) {
  removeTemporariesOnSignals();
  llvm::InitLLVM llvm(argc, argv, /*InstallPipeSignalExitHandler=*/false);
  llvm::install_bad_alloc_error_handler(exitForLackOfMemory, argv[0]);
  // A write past the user's limit on file size then fails as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  llvm::setBugReportMsg("This is a bug in opforge. Please report it with the "
                        "input and this backtrace.\n");
  cl::SetVersionPrinter([](llvm::raw_ostream &stream) {
    stream << "opforge " OPFORGE_VERSION " (MLIR " LLVM_VERSION_STRING ")\n";
  });
  static cl::opt<std::string> logLevel(
      "log-level",
      cl::desc(
          "debug traces every shape and tiling rule; also trace, info, warn "
          "(default), error or off"),
      cl::value_desc("level"), cl::init("warn"),
      cl::sub(cl::SubCommand::getAll()));

  static cl::list<std::string> plugins(
      "plugin", cl::desc("A library of operators to load; may be repeated"),
      cl::value_desc("LIB.so"), cl::sub(cl::SubCommand::getAll()));

  auto parseAndRun = [&]() -> Status {
    if (!cl::ParseCommandLineOptions(argc, argv, overview, &llvm::errs()))
      return makeError("invalid command line; see --help");
    OPFORGE_TRY(setLogLevel(logLevel));
    for (const std::string &path : plugins)
      OPFORGE_TRY(session.loadPlugin(path));
    session.printDiagnosticsTo(llvm::errs());
    Status outcome = run();
    llvm::outs().flush();
    std::error_code error = llvm::outs().error();
    llvm::outs().clear_error();
    return error && outcome.ok()
               ? makeError("cannot write to standard output: {}",
                           error.message())
               : outcome;
  };
  Status status = parseAndRun();
  bool needsPrinting = !status.ok() && !status.error().message.empty() &&
                       status.error().kind != Error::Kind::Diagnostics;
  if (needsPrinting)
    driver::printMessage(llvm::errs(), mlir::DiagnosticSeverity::Error,
                         llvm::sys::path::filename(argv[0]),
                         status.error().message);
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}

} // namespace opforge::tools

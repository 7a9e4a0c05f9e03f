// The `opforge-opt` executable: mlir-opt, with our dialects and passes.

#include "opforge/ops/Init.h"
#include "opforge/ops/driver/Graph.h"
#include "opforge/ops/driver/Limits.h"
#include "opforge/ops/driver/SourceFile.h"
#include "opforge/tools/cli/Main.h"
#include "opforge/tools/io/Files.h"

#include <llvm/Support/CommandLine.h>
#include <mlir/IR/AsmState.h>
#include <mlir/IR/DialectRegistry.h>
#include <mlir/InitAllDialects.h>
#include <mlir/InitAllExtensions.h>
#include <mlir/InitAllPasses.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Support/Timing.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

using namespace opforge;
namespace cl = llvm::cl;

// The files are opened here because upstream's driver deletes an existing
// output file when a pass fails.
static Status transformFile(const std::string &input, const std::string &output,
                            mlir::DialectRegistry &registry,
                            const Session &session) {
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  // These two print a list, and must not wait for standard input.
  std::unique_ptr<llvm::MemoryBuffer> source =
      llvm::MemoryBuffer::getMemBuffer("");
  if (!config.shouldShowDialects() && !config.shouldListPasses()) {
    OPFORGE_ASSIGN(source, driver::readSource(input));
    OPFORGE_TRY(driver::checkNesting(*source, registry));
  }
  tools::OutputFiles files;
  for (const std::string &plugin : session.getPluginPaths())
    files.spare(plugin, "a plugin");
  bool succeeded = false;
  OPFORGE_TRY(files.write(output, [&](llvm::raw_ostream &stream) {
    succeeded = mlir::succeeded(
        mlir::MlirOptMain(stream, std::move(source), registry, config));
  }));
  return succeeded ? files.commit() : Error();
}

int main(int argc, char **argv) {
  Session session;
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllPasses();
  registerDialects(registry);
  driver::registerOperators(registry, session.getRegistry());
  registerPasses();

  cl::opt<std::string> input(cl::Positional, cl::desc("<input file>"),
                             cl::init("-"));
  cl::opt<std::string> output("o", cl::desc("Output file"),
                              cl::value_desc("filename"), cl::init("-"));
  std::string overview =
      mlir::registerCLIOptions("mlir-opt with the npu dialect\n", registry);
  return tools::runTool(argc, argv, overview, session, [&] {
    return transformFile(input, output, registry, session);
  });
}

// The `opforge` executable.

#include "opforge/tools/cli/Command.h"
#include "opforge/tools/cli/Main.h"

#include <array>

using namespace opforge;
using namespace opforge::tools;

int main(int argc, char **argv) {
  // libLLVM registers hundreds of flags of its own.
  cl::HideUnrelatedOptions(llvm::ArrayRef<const cl::OptionCategory *>());
  std::array commands{
      makeCheckCommand(),  makeCompareCommand(), makeCompileCommand(),
      makeFormatCommand(), makeImportCommand(),  makeOpsCommand(),
      makePlanCommand(),   makeRunCommand(),     makeShapesCommand()};
  Session session;
  return runTool(
      argc, argv, "shapes, plans and runs graphs of NPU operators\n", session,
      [&]() -> Status {
        for (const std::unique_ptr<Command> &command : commands)
          if (command->wasChosen())
            return command->runIn(session);
        return makeError(
            "got no command, expected one of those that --help lists");
      });
}

// `opforge plan`: the formats, the tiles and the traffic of each launch.

#include "opforge/tools/cli/Command.h"
#include "opforge/tools/io/Files.h"
#include "opforge/tools/report/Dot.h"
#include "opforge/tools/report/PlanPage.h"
#include "opforge/tools/report/PlanTables.h"

namespace opforge::tools {
namespace {

class PlanCommand : public TargetCommand {
public:
  PlanCommand()
      : TargetCommand("plan",
                      "Show each launch's formats and tiles for a target") {}

  Status run() override {
    if (asJson && asDot)
      return makeError("got --json and --dot, expected one of them");
    OPFORGE_ASSIGN(Target target, Target::load(targetName));
    OPFORGE_ASSIGN(std::unique_ptr<driver::Graph> graph, loadGraph());
    OPFORGE_ASSIGN(driver::PlanReport report,
                   driver::PlanReport::of(*graph, target, optimizations()));
    if (!page.empty()) {
      OutputFiles files;
      spareSources(*graph, files);
      OPFORGE_TRY(files.write(page, [&](llvm::raw_ostream &stream) {
        printPlanPage(stream, file, graph->getEntry(), report, target);
      }));
      OPFORGE_TRY(files.commit());
    }
    if (page == "-")
      return {};
    if (asDot)
      printDot(llvm::outs(), graph->getEntry(), report);
    else if (asJson)
      printJson(planToJson(report, target));
    else
      describePlan(report, target).print(llvm::outs());
    return {};
  }

private:
  cl::opt<bool> asJson{"json", cl::desc("Print JSON"), cl::sub(subcommand)};
  cl::opt<std::string> page{"html",
                            cl::desc("Also write a page with the graph, its "
                                     "formats and its estimated times"),
                            cl::value_desc("FILE.html"), cl::sub(subcommand)};
  cl::opt<bool> asDot{
      "dot", cl::desc("Print a graph for Graphviz, coloured by format"),
      cl::sub(subcommand)};
};

} // namespace

std::unique_ptr<Command> makePlanCommand() {
  return std::make_unique<PlanCommand>();
}

} // namespace opforge::tools

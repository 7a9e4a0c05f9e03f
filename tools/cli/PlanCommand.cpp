// `opforge plan`: the formats, the tiles and the traffic of each launch.

#include "opforge/ops/driver/Graph.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/registry/support/Text.h"
#include "opforge/tools/cli/Command.h"
#include "opforge/tools/report/Dot.h"
#include "opforge/tools/report/Json.h"
#include "opforge/tools/report/Table.h"

using namespace mlir;

namespace opforge::tools {
namespace {

using npu::GridAttr;
using npu::LaunchOp;
using npu::PlanAttr;

std::string describeTiles(PlanAttr plan) {
  std::vector<std::string> parts;
  for (GridAttr grid : plan.getGrids().getAsRange<GridAttr>())
    parts.push_back(
        fmt::format("{} of {}", fmt::join(grid.getTile().asArrayRef(), "x"),
                    fmt::join(grid.getExtents().asArrayRef(), "x")));
  constexpr size_t kMostShown = 2;
  if (size_t count = parts.size(); count > kMostShown) {
    parts.resize(kMostShown);
    parts.push_back(fmt::format("{} more", count - kMostShown));
  }
  if (DictionaryAttr notes = plan.getNotes())
    parts.push_back(toString(*npu::toAttributes(notes)));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string showBytes(Dim bytes) {
  return bytes.isConstant() ? formatBytes(bytes.value()) : "known at run time";
}

void printLaunches(const driver::PlanReport &report) {
  std::vector<TableRow> rows{{"name", "op", "result", "engine", "cores",
                              "tiles", "buffer", "moved", "tile"}};
  bool showsFormats =
      llvm::any_of(report.launches, [](const driver::LaunchReport &launch) {
        return llvm::any_of(launch.op->getOperandTypes(), npu::getLayoutAttr);
      });
  for (driver::LaunchReport launch : report.launches) {
    TableRow &row = rows.emplace_back(TableRow{
        npu::nameOf(launch.op.getResult(0)), launch.op.getOperatorName().str(),
        driver::describeTensor(launch.result)});
    if (PlanAttr plan = launch.op.getPlanAttr())
      row.insert(row.end(),
                 {plan.getEngine().str(), std::to_string(plan.getBlockDim()),
                  std::to_string(plan.getTiles()),
                  formatBytes(plan.getBufferBytes()),
                  formatBytes(plan.getBytesMoved()), describeTiles(plan)});
    else
      row.emplace_back("planned at run time");
    if (showsFormats)
      row.insert(row.begin() + 2,
                 fmt::to_string(fmt::join(launch.inputFormats, ", ")));
  }
  if (showsFormats)
    rows.front().insert(rows.front().begin() + 2, "reads");
  printTable(llvm::outs(), rows);
}

void printConversions(const driver::PlanReport &report) {
  std::vector<TableRow> rows{{"conversion", "to", "moved", "forced by"}};
  for (driver::LaunchReport launch : report.launches)
    if (launch.conversions > 0)
      rows.push_back({npu::nameOf(launch.op.getResult(0)),
                      driver::formatOf(launch.op.getResult(0)),
                      showBytes(launch.conversionBytes), launch.forcedBy});
  if (rows.size() == 1)
    return;
  llvm::outs() << "\n";
  printTable(llvm::outs(), rows);
}

void printPlan(const driver::PlanReport &report, const Target &target) {
  llvm::outs() << fmt::format(
      "target {}: {}, {} of buffer each\n", escapeControls(target.name),
      countOf(target.cores, "core"), formatBytes(target.bufferBytes));
  if (!report.assumedSizes.empty())
    llvm::outs() << fmt::format(
        "costed at {}; --dim gives other sizes\n",
        fmt::join(driver::toDimBounds(report.assumedSizes), ", "));
  llvm::outs() << "\n";
  printLaunches(report);
  printConversions(report);
  llvm::outs() << fmt::format("\nlaunches: {}\nmoved: {}\n",
                              report.launches.size(),
                              showBytes(report.bytesMoved));
  if (report.conversions > 0)
    llvm::outs() << fmt::format("conversions: {}, {}\n", report.conversions,
                                showBytes(report.conversionBytes));
  llvm::outs() << "peak memory: " << showBytes(report.peakBytes);
  if (report.liveBytes.isConstant())
    llvm::outs() << fmt::format(" (largest live set: {})",
                                showBytes(report.liveBytes));
  llvm::outs() << "\n";
}

using tools::toJson;

json::Value toJson(GridAttr grid) {
  auto axes = llvm::map_range(grid.getAxes().getAsValueRange<StringAttr>(),
                              [](StringRef axis) { return axis.str(); });
  return json::Object{{"extents", json::Array(grid.getExtents().asArrayRef())},
                      {"tile", json::Array(grid.getTile().asArrayRef())},
                      {"axes", json::Array(axes)}};
}

json::Value toJson(const driver::LaunchReport &report) {
  LaunchOp launch = report.op;
  PlanAttr plan = launch.getPlanAttr();
  auto field = [&](auto getter) {
    return plan ? json::Value(std::invoke(getter, plan)) : nullptr;
  };
  json::Object entry{{"op", launch.getOperatorName()},
                     {"name", json::fixUTF8(npu::nameOf(launch.getResult(0)))},
                     {"format", driver::formatOf(launch.getResult(0))},
                     {"input_formats", json::Array(report.inputFormats)},
                     {"engine", field(&PlanAttr::getEngine)},
                     {"block_dim", field(&PlanAttr::getBlockDim)},
                     {"tiles", field(&PlanAttr::getTiles)},
                     {"buffer_bytes", field(&PlanAttr::getBufferBytes)},
                     {"bytes_moved", field(&PlanAttr::getBytesMoved)},
                     {"workspace_bytes", field(&PlanAttr::getWorkspaceBytes)},
                     {"grids", nullptr}};
  for (auto &[key, value] : toJson(report.result))
    entry[key] = std::move(value);
  if (!report.forcedBy.empty())
    entry["forced_by"] = json::fixUTF8(report.forcedBy);
  if (!plan)
    return entry;
  entry["grids"] =
      json::Array(llvm::map_range(plan.getGrids().getAsRange<GridAttr>(),
                                  [](GridAttr grid) { return toJson(grid); }));
  if (DictionaryAttr notes = plan.getNotes())
    entry["notes"] = toJson(*npu::toAttributes(notes));
  return entry;
}

json::Value toJson(const driver::PlanReport &report, const Target &target) {
  json::Object sizes;
  for (const auto &[name, size] : report.assumedSizes)
    sizes[name] = size;
  return json::Object{{"target", json::fixUTF8(target.name)},
                      {"assumed_sizes", std::move(sizes)},
                      {"launches", json::Array(llvm::map_range(
                                       report.launches,
                                       [](const driver::LaunchReport &launch) {
                                         return toJson(launch);
                                       }))},
                      {"bytes_moved", toJson(report.bytesMoved)},
                      {"conversions", report.conversions},
                      {"conversion_bytes", toJson(report.conversionBytes)},
                      {"peak_bytes", toJson(report.peakBytes)},
                      {"live_bytes", toJson(report.liveBytes)}};
}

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
    if (asDot)
      printDot(llvm::outs(), graph->getEntry(), report);
    else if (asJson)
      printJson(toJson(report, target));
    else
      printPlan(report, target);
    return {};
  }

private:
  cl::opt<bool> asJson{"json", cl::desc("Print JSON"), cl::sub(subcommand)};
  cl::opt<bool> asDot{
      "dot", cl::desc("Print a graph for Graphviz, coloured by format"),
      cl::sub(subcommand)};
};

} // namespace

std::unique_ptr<Command> makePlanCommand() {
  return std::make_unique<PlanCommand>();
}

} // namespace opforge::tools

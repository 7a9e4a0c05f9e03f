// `opforge plan`: the formats, the tiles and the traffic of each launch.

#include "opforge/ops/driver/Graph.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/registry/support/Text.h"
#include "opforge/tools/cli/Command.h"
#include "opforge/tools/report/Dot.h"
#include "opforge/tools/report/Json.h"
#include "opforge/tools/report/KernelRuns.h"
#include "opforge/tools/report/TimeReport.h"

using namespace mlir;

namespace opforge::tools {
namespace {

using npu::GridAttr;
using npu::LaunchOp;
using npu::PlanAttr;

using Grid = chip::KernelCall::Grid;

/// The tiles of a launch's kernels, if it has any, and otherwise of its plan.
struct Tiling {
  int64_t cores;
  int64_t tiles;
  int64_t bufferBytes;
  int64_t workspaceBytes;
  std::vector<Grid> grids;

  static Tiling of(PlanAttr plan,
                   const std::optional<driver::ChipReport> &chip) {
    if (chip && chip->estimate)
      return {chip->cores, chip->tiles, chip->bufferBytes, chip->workspaceBytes,
              chip->grids};
    Tiling tiling{plan.getBlockDim(), plan.getTiles(), plan.getBufferBytes(),
                  plan.getWorkspaceBytes()};
    for (GridAttr grid : plan.getGrids().getAsRange<GridAttr>())
      tiling.grids.push_back(
          {grid.getExtents().asArrayRef(), grid.getTile().asArrayRef()});
    return tiling;
  }
};

std::string describeTiles(PlanAttr plan, ArrayRef<Grid> grids) {
  std::vector<std::string> parts;
  for (const Grid &grid : grids)
    parts.push_back(fmt::format("{} of {}", fmt::join(grid.tile, "x"),
                                fmt::join(grid.extents, "x")));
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
    if (PlanAttr plan = launch.op.getPlanAttr()) {
      Tiling tiling = Tiling::of(plan, launch.chip);
      row.insert(row.end(),
                 {plan.getEngine().str(), std::to_string(tiling.cores),
                  std::to_string(tiling.tiles), formatBytes(tiling.bufferBytes),
                  showBytes(launch.bytesMoved),
                  describeTiles(plan, tiling.grids)});
    } else {
      row.emplace_back("planned at run time");
    }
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

void printEstimates(const driver::PlanReport &report) {
  std::vector<TableRow> rows{
      {"name", "unit", "estimate", "bound", "of the floor"}};
  std::vector<TableRow> onHost{{"on the host", "op", "because"}};
  for (driver::LaunchReport launch : report.launches) {
    if (!launch.chip)
      return;
    std::string name = npu::nameOf(launch.op.getResult(0));
    if (launch.chip->unit == pto::LoweredLaunch::Unit::Host) {
      onHost.push_back(
          {name, launch.op.getOperatorName().str(), launch.chip->reason});
      continue;
    }
    TableRow &row = rows.emplace_back(
        TableRow{name, std::string(toString(launch.chip->unit))});
    llvm::append_range(row, describeEstimate(*launch.chip));
  }
  for (const std::vector<TableRow> *table : {&rows, &onHost}) {
    if (table->size() == 1)
      continue;
    llvm::outs() << "\n";
    printTable(llvm::outs(), *table);
  }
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
  printEstimates(report);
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
  if (report.estimatedSeconds)
    TimeReport(report).print(llvm::outs());
}

using tools::toJson;

/// `axes` are the plan's, where it has a grid of the same extents.
json::Value toJson(const Grid &grid, PlanAttr plan) {
  json::Array axes;
  for (GridAttr own : plan.getGrids().getAsRange<GridAttr>())
    if (axes.empty() &&
        llvm::equal(own.getExtents().asArrayRef(), grid.extents))
      for (StringRef axis : own.getAxes().getAsValueRange<StringAttr>())
        axes.push_back(axis.str());
  return json::Object{{"extents", json::Array(grid.extents)},
                      {"tile", json::Array(grid.tile)},
                      {"axes", std::move(axes)}};
}

void addUnit(json::Object &entry, const driver::ChipReport &chip) {
  entry["unit"] = StringRef(toString(chip.unit));
  if (chip.unit == pto::LoweredLaunch::Unit::Host)
    entry["reason"] = json::fixUTF8(chip.reason);
  else if (chip.unit != pto::LoweredLaunch::Unit::View)
    entry["estimate"] = nullptr;
  if (!chip.estimate)
    return;
  entry["estimate"] = toJson(*chip.estimate);
  entry["floor_seconds"] = chip.floorSeconds;
  entry["kernels"] = chip.kernels;
}

json::Value toJson(const driver::LaunchReport &report) {
  LaunchOp launch = report.op;
  json::Object entry{{"op", launch.getOperatorName()},
                     {"name", json::fixUTF8(npu::nameOf(launch.getResult(0)))},
                     {"format", driver::formatOf(launch.getResult(0))},
                     {"input_formats", json::Array(report.inputFormats)}};
  for (StringRef key : {"engine", "block_dim", "tiles", "buffer_bytes",
                        "bytes_moved", "workspace_bytes", "grids"})
    entry[key] = nullptr;
  for (auto &[key, value] : toJson(report.result))
    entry[key] = std::move(value);
  if (!report.forcedBy.empty())
    entry["forced_by"] = json::fixUTF8(report.forcedBy);
  if (report.chip)
    addUnit(entry, *report.chip);
  PlanAttr plan = launch.getPlanAttr();
  if (!plan)
    return entry;
  Tiling tiling = Tiling::of(plan, report.chip);
  entry["engine"] = plan.getEngine();
  entry["block_dim"] = tiling.cores;
  entry["tiles"] = tiling.tiles;
  entry["buffer_bytes"] = tiling.bufferBytes;
  entry["bytes_moved"] = toJson(report.bytesMoved);
  entry["workspace_bytes"] = tiling.workspaceBytes;
  entry["grids"] = json::Array(llvm::map_range(
      tiling.grids, [&](const Grid &grid) { return toJson(grid, plan); }));
  if (DictionaryAttr notes = plan.getNotes())
    entry["notes"] = toJson(*npu::toAttributes(notes));
  return entry;
}

json::Value toJson(const driver::PlanReport &report, const Target &target) {
  json::Object sizes;
  for (const auto &[name, size] : report.assumedSizes)
    sizes[name] = size;
  json::Object all{{"target", json::fixUTF8(target.name)},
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
                   {"live_bytes", toJson(report.liveBytes)},
                   {"estimated_seconds", report.estimatedSeconds}};
  if (report.estimatedSeconds)
    TimeReport(report).addTo(all);
  return all;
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

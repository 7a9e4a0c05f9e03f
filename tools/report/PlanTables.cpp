#include "opforge/tools/report/PlanTables.h"

#include "opforge/ops/ir/Adapter.h"
#include "opforge/registry/support/Text.h"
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

void addLaunches(Document &document, const driver::PlanReport &report) {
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
  document.addTable(std::move(rows));
}

void addConversions(Document &document, const driver::PlanReport &report) {
  std::vector<TableRow> rows{{"conversion", "to", "moved", "forced by"}};
  for (driver::LaunchReport launch : report.launches)
    if (launch.conversions > 0)
      rows.push_back({npu::nameOf(launch.op.getResult(0)),
                      driver::formatOf(launch.op.getResult(0)),
                      showBytes(launch.conversionBytes), launch.forcedBy});
  if (rows.size() == 1)
    return;
  document.addGap();
  document.addTable(std::move(rows));
}

void addEstimates(Document &document, const driver::PlanReport &report) {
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
    document.addGap();
    document.addTable(*table);
  }
}

/// `axes` are the plan's, where it has a grid of the same extents.
json::Value gridToJson(const Grid &grid, PlanAttr plan) {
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

json::Value launchToJson(const driver::LaunchReport &report) {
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
      tiling.grids, [&](const Grid &grid) { return gridToJson(grid, plan); }));
  if (DictionaryAttr notes = plan.getNotes())
    entry["notes"] = toJson(*npu::toAttributes(notes));
  return entry;
}

} // namespace

Document describePlan(const driver::PlanReport &report, const Target &target) {
  Document document;
  document.addLine(fmt::format("target {}: {}, {} of buffer each", target.name,
                               countOf(target.cores, "core"),
                               formatBytes(target.bufferBytes)));
  if (!report.assumedSizes.empty())
    document.addLine(
        fmt::format("costed at {}; --dim gives other sizes",
                    fmt::join(driver::toDimBounds(report.assumedSizes), ", ")));
  document.addGap();
  addLaunches(document, report);
  addConversions(document, report);
  addEstimates(document, report);
  document.addGap();
  document.addLine(fmt::format("launches: {}", report.launches.size()));
  document.addLine("moved: " + showBytes(report.bytesMoved));
  if (report.conversions > 0)
    document.addLine(fmt::format("conversions: {}, {}", report.conversions,
                                 showBytes(report.conversionBytes)));
  std::string memory = "peak memory: " + showBytes(report.peakBytes);
  if (report.liveBytes.isConstant())
    memory +=
        fmt::format(" (largest live set: {})", showBytes(report.liveBytes));
  document.addLine(memory);
  if (report.estimatedSeconds)
    TimeReport(report).addTo(document);
  return document;
}

json::Value planToJson(const driver::PlanReport &report, const Target &target) {
  json::Object sizes;
  for (const auto &[name, size] : report.assumedSizes)
    sizes[name] = size;
  json::Object all{{"target", json::fixUTF8(target.name)},
                   {"assumed_sizes", std::move(sizes)},
                   {"launches", json::Array(llvm::map_range(
                                    report.launches,
                                    [](const driver::LaunchReport &launch) {
                                      return launchToJson(launch);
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

} // namespace opforge::tools

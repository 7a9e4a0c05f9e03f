// `opforge plan`: how each launch is tiled for a target.

#include "opforge/ops/Adapter.h"
#include "opforge/ops/FrameLayout.h"
#include "opforge/ops/Outline.h"
#include "opforge/registry/Text.h"
#include "opforge/tools/Command.h"
#include "opforge/tools/Graph.h"
#include "opforge/tools/Json.h"
#include "opforge/tools/Table.h"

using namespace mlir;

namespace opforge::tools {
namespace {

using npu::GridAttr;
using npu::LaunchOp;
using npu::PlanAttr;

/// For a value that has a slot, and so a valid type.
TensorDesc descOf(Value value) { return *npu::describeType(value.getType()); }

/// The most bytes that results, intermediates and workspace hold at once. Slots
/// that share a buffer each count it, and outlined code's temporaries are left
/// out.
class PeakMemory {
public:
  explicit PeakMemory(const npu::FrameLayout &layout) : layout(layout) {
    follow(layout.getSteps(), 0);
  }

  Dim getBytes() const { return peak; }

private:
  Dim bytesOf(ArrayRef<int64_t> slots) const {
    Dim bytes = 0;
    for (int64_t slot : slots) {
      TensorDesc desc = *npu::describeType(layout.getSlots()[slot].type);
      bytes = bytes + (desc.storageShape().isStatic() ? desc.numBytes()
                                                      : Dim::unknown());
    }
    return bytes;
  }

  /// Returns the bytes that are live after the steps.
  Dim follow(ArrayRef<npu::Step> steps, Dim live) {
    using Kind = npu::Step::Kind;
    for (const npu::Step &step : steps) {
      if (!step.regions.empty()) {
        // Both branches end alike, and a loop is left from its first region.
        Dim after = follow(step.regions[0], live);
        follow(step.regions[1], step.kind == Kind::If ? live : after);
        live = after;
        continue;
      }
      live = live + bytesOf(step.outputs);
      if (step.kind == Kind::Call)
        peak = max(peak, live);
      if (step.kind == Kind::Launch) {
        PlanAttr plan = cast<LaunchOp>(step.op).getPlanAttr();
        peak = max(peak,
                   live + (plan ? plan.getWorkspaceBytes() : Dim::unknown()));
      }
      live = live - bytesOf(step.frees);
    }
    return live;
  }

  const npu::FrameLayout &layout;
  Dim peak = 0;
};

/// Unknown if a launch is in a branch or a loop.
Dim totalBytesMoved(ArrayRef<LaunchOp> launches) {
  Dim total = 0;
  for (LaunchOp launch : launches) {
    PlanAttr plan = launch.getPlanAttr();
    total = total + (plan && npu::alwaysRuns(launch) ? plan.getBytesMoved()
                                                     : Dim::unknown());
  }
  return total;
}

std::string describeResult(const TensorDesc &desc) {
  return desc.blocking ? fmt::format("{}{} {}", desc.dtype, desc.storageShape(),
                                     desc.blocking->layout.storage)
                       : toString(desc);
}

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

void printPlan(ArrayRef<LaunchOp> launches, Dim peak, const Target &target) {
  llvm::outs() << fmt::format("target {}: {}, {} of buffer each\n\n",
                              target.name, countOf(target.cores, "core"),
                              formatBytes(target.bufferBytes));
  std::vector<TableRow> rows{{"name", "op", "result", "engine", "cores",
                              "tiles", "buffer", "moved", "tile"}};
  for (LaunchOp launch : launches) {
    Value result = launch.getResult(0);
    TableRow &row = rows.emplace_back(TableRow{nameOf(result),
                                               launch.getOperatorName().str(),
                                               describeResult(descOf(result))});
    if (PlanAttr plan = launch.getPlanAttr())
      row.insert(row.end(),
                 {plan.getEngine().str(), std::to_string(plan.getBlockDim()),
                  std::to_string(plan.getTiles()),
                  formatBytes(plan.getBufferBytes()),
                  formatBytes(plan.getBytesMoved()), describeTiles(plan)});
    else
      row.emplace_back("planned at run time");
  }
  printTable(llvm::outs(), rows);
  auto show = [](Dim bytes) {
    return bytes.isConstant() ? formatBytes(bytes.value())
                              : "known at run time";
  };
  llvm::outs() << fmt::format("\nmoved: {}\npeak memory: {}\n",
                              show(totalBytesMoved(launches)), show(peak));
}

using tools::toJson;

json::Value toJson(GridAttr grid) {
  auto axes = llvm::map_range(grid.getAxes().getAsValueRange<StringAttr>(),
                              [](StringRef axis) { return axis.str(); });
  return json::Object{{"extents", json::Array(grid.getExtents().asArrayRef())},
                      {"tile", json::Array(grid.getTile().asArrayRef())},
                      {"axes", json::Array(axes)}};
}

json::Value toJson(LaunchOp launch) {
  PlanAttr plan = launch.getPlanAttr();
  auto field = [&](auto getter) {
    return plan ? json::Value(std::invoke(getter, plan)) : nullptr;
  };
  json::Object entry{{"op", launch.getOperatorName()},
                     {"name", json::fixUTF8(nameOf(launch.getResult(0)))},
                     {"engine", field(&PlanAttr::getEngine)},
                     {"block_dim", field(&PlanAttr::getBlockDim)},
                     {"tiles", field(&PlanAttr::getTiles)},
                     {"buffer_bytes", field(&PlanAttr::getBufferBytes)},
                     {"bytes_moved", field(&PlanAttr::getBytesMoved)},
                     {"workspace_bytes", field(&PlanAttr::getWorkspaceBytes)},
                     {"grids", nullptr}};
  for (auto &[key, value] : toJson(descOf(launch.getResult(0))))
    entry[key] = std::move(value);
  if (!plan)
    return entry;
  entry["grids"] =
      json::Array(llvm::map_range(plan.getGrids().getAsRange<GridAttr>(),
                                  [](GridAttr grid) { return toJson(grid); }));
  if (DictionaryAttr notes = plan.getNotes())
    entry["notes"] = toJson(*npu::toAttributes(notes));
  return entry;
}

class PlanCommand : public TargetCommand {
public:
  PlanCommand()
      : TargetCommand("plan", "Show how each launch is tiled for a target") {}

  Status run() override {
    OPFORGE_ASSIGN(Target target, Target::load(targetName));
    OPFORGE_ASSIGN(std::unique_ptr<Graph> graph, loadGraph());
    OPFORGE_TRY(graph->tile(target));
    SymbolTable symbols(graph->getModule());
    if (failed(npu::outlineForeignOps(graph->getEntry(), symbols)))
      return Error();
    FailureOr<npu::FrameLayout> layout =
        npu::FrameLayout::compute(graph->getEntry());
    if (failed(layout))
      return Error();
    SmallVector<LaunchOp> launches;
    graph->getEntry().walk(
        [&](LaunchOp launch) { launches.push_back(launch); });
    Dim peak = PeakMemory(*layout).getBytes();
    if (asJson)
      printJson(json::Object{
          {"target", json::fixUTF8(target.name)},
          {"launches",
           json::Array(llvm::map_range(
               launches, [](LaunchOp launch) { return toJson(launch); }))},
          {"bytes_moved", toJson(totalBytesMoved(launches))},
          {"peak_bytes", toJson(peak)}});
    else
      printPlan(launches, peak, target);
    return {};
  }

private:
  cl::opt<bool> asJson{"json", cl::desc("Print JSON"), cl::sub(subcommand)};
};

} // namespace

std::unique_ptr<Command> makePlanCommand() {
  return std::make_unique<PlanCommand>();
}

} // namespace opforge::tools

#include "opforge/tools/report/TimeReport.h"

#include "opforge/tools/report/KernelRuns.h"

namespace opforge::tools {

constexpr size_t kCostliestShown = 10;

TableRow describeEstimate(const driver::ChipReport &launch) {
  if (!launch.estimate)
    return {};
  double seconds = launch.estimate->seconds;
  return {formatSeconds(seconds), stringifyPipe(launch.estimate->bound).str(),
          fmt::format("{:.0f}%", 100 * launch.floorSeconds / seconds)};
}

void TimeReport::add(std::vector<Share> &shares, std::string_view name,
                     double seconds) {
  auto share = std::ranges::find(shares, name, &Share::name);
  if (share == shares.end())
    share = shares.insert(share, {std::string(name)});
  ++share->launches;
  share->seconds += seconds;
}

TimeReport::TimeReport(const driver::PlanReport &plan) : plan(plan) {
  for (const driver::LaunchReport &launch : plan.launches) {
    if (!launch.chip->estimate)
      continue;
    double seconds = launch.chip->estimate->seconds;
    add(units, toString(launch.chip->unit), seconds);
    add(ops, npu::LaunchOp(launch.op).getOperatorName(), seconds);
    costliest.push_back(&launch);
  }
  for (std::vector<Share> *shares : {&units, &ops})
    std::ranges::sort(*shares, {}, [](const Share &share) {
      return std::pair(-share.seconds, share.name);
    });
  std::ranges::sort(costliest, {}, [](const driver::LaunchReport *launch) {
    return std::pair(-launch->chip->estimate->seconds, launch);
  });
  costliest.resize(std::min(costliest.size(), kCostliestShown));
}

std::string TimeReport::percentOf(double seconds) const {
  return fmt::format("{:.0f}%", 100 * seconds / plan.estimatedSeconds.value());
}

void TimeReport::addTo(Document &document) const {
  document.addLine("estimated time on the chip: " +
                   formatSeconds(plan.estimatedSeconds.value()));
  if (costliest.size() < 2)
    return;
  for (const std::vector<Share> *shares : {&units, &ops}) {
    std::vector<TableRow> rows{{shares == &units ? "by unit" : "by op",
                                "launches", "estimate", "share"}};
    for (const auto &[name, launches, seconds] : *shares)
      rows.push_back({name, std::to_string(launches), formatSeconds(seconds),
                      percentOf(seconds)});
    document.addGap();
    document.addTable(std::move(rows));
  }
  std::vector<TableRow> rows{{"costliest", "op", "unit", "share", "estimate",
                              "bound", "of the floor"}};
  for (const driver::LaunchReport *launch : costliest) {
    npu::LaunchOp op = launch->op;
    rows.push_back({npu::nameOf(op.getResult(0)), op.getOperatorName().str(),
                    std::string(toString(launch->chip->unit)),
                    percentOf(launch->chip->estimate->seconds)});
    llvm::append_range(rows.back(), describeEstimate(*launch->chip));
  }
  document.addGap();
  document.addTable(std::move(rows));
}

void TimeReport::addTo(json::Object &report) const {
  for (const std::vector<Share> *shares : {&units, &ops}) {
    json::Object seconds;
    for (const Share &share : *shares)
      seconds[json::fixUTF8(share.name)] = share.seconds;
    report[shares == &units ? "seconds_by_unit" : "seconds_by_op"] =
        std::move(seconds);
  }
  report["costliest"] = json::Array(
      llvm::map_range(costliest, [&](const driver::LaunchReport *launch) {
        return launch - plan.launches.data();
      }));
}

} // namespace opforge::tools

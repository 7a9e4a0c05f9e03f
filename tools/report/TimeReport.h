// Where a graph's estimated time goes: by unit, by op, and its costliest
// launches.

#ifndef OPFORGE_TOOLS_REPORT_TIMEREPORT_H
#define OPFORGE_TOOLS_REPORT_TIMEREPORT_H

#include "opforge/ops/driver/PlanReport.h"
#include "opforge/tools/report/Document.h"
#include "opforge/tools/report/Json.h"

namespace opforge::tools {

class TimeReport {
public:
  /// Requires `estimatedSeconds`. The plan must outlive it.
  explicit TimeReport(const driver::PlanReport &plan);

  void addTo(Document &document) const;
  void addTo(json::Object &report) const;

private:
  struct Share {
    std::string name;
    int64_t launches = 0;
    double seconds = 0;
  };

  static void add(std::vector<Share> &shares, std::string_view name,
                  double seconds);
  std::string percentOf(double seconds) const;

  const driver::PlanReport &plan;
  /// These three have the costliest first.
  std::vector<Share> units;
  std::vector<Share> ops;
  std::vector<const driver::LaunchReport *> costliest;
};

/// The estimate, what bounds it and its share of the floor.
TableRow describeEstimate(const driver::ChipReport &launch);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_TIMEREPORT_H

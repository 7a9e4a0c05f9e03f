// What `opforge plan` shows: the formats, the tiles and the traffic of each
// launch.

#ifndef OPFORGE_TOOLS_REPORT_PLANTABLES_H
#define OPFORGE_TOOLS_REPORT_PLANTABLES_H

#include "opforge/ops/driver/PlanReport.h"
#include "opforge/tools/report/Document.h"
#include "opforge/tools/report/Json.h"

namespace opforge::tools {

Document describePlan(const driver::PlanReport &report, const Target &target);
json::Value planToJson(const driver::PlanReport &report, const Target &target);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_PLANTABLES_H

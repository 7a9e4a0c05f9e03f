// What a simulation ran, as a table, as JSON and as a trace.

#ifndef OPFORGE_TOOLS_REPORT_KERNELRUNS_H
#define OPFORGE_TOOLS_REPORT_KERNELRUNS_H

#include "opforge/ops/pto/sim/Simulator.h"
#include "opforge/tools/report/Json.h"

namespace opforge::tools {

struct KernelRun {
  std::string kernel;
  pto::Outcome outcome;
  std::string launch;
  /// Kept only for a trace.
  std::vector<pto::TraceEvent> trace;
};

struct HostRun {
  std::string name;
  std::string op;
  std::string reason;

  bool operator==(const HostRun &) const = default;
};

struct KernelRuns {
  std::deque<KernelRun> kernels;
  /// What worked on tensor data there.
  std::vector<HostRun> onHost;

  void print(llvm::raw_ostream &stream) const;
  void addTo(json::Object &report) const;
  /// In Chrome's format: a process for each core, and a track for each pipe.
  /// The kernels' ops must still exist.
  void printTrace(llvm::raw_ostream &stream, const Target &target) const;
};

json::Value toJson(const pto::Estimate &estimate);
/// "12.3 us".
std::string formatSeconds(double seconds);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_KERNELRUNS_H

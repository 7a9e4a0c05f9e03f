#include "opforge/tools/report/KernelRuns.h"

#include "opforge/registry/support/Text.h"
#include "opforge/tools/report/Table.h"

#include <set>

using namespace mlir;

namespace opforge::tools {
namespace {

using pto::Pipe;

int64_t bytesOn(Pipe pipe, ArrayRef<pto::Traffic> cores) {
  int64_t bytes = 0;
  for (const pto::Traffic &core : cores)
    bytes += core[indexOf(pipe)];
  return bytes;
}

/// The mean core's loads and stores over the busiest one's.
double balanceOf(ArrayRef<pto::Traffic> cores) {
  auto transfers = [](ArrayRef<pto::Traffic> some) {
    return static_cast<double>(bytesOn(Pipe::MTE2, some) +
                               bytesOn(Pipe::MTE3, some));
  };
  double most = 0;
  for (const pto::Traffic &core : cores)
    most = std::max(most, transfers(core));
  return most == 0
             ? 1
             : transfers(cores) / static_cast<double>(cores.size()) / most;
}

/// The process that shows whole kernels. Those of the cores follow it.
constexpr int64_t kKernelsProcess = 0;

void printName(json::OStream &out, StringRef what, int64_t process,
               size_t track, const std::string &name) {
  out.value(json::Object{{"ph", "M"},
                         {"name", what},
                         {"pid", process},
                         {"tid", track},
                         {"args", json::Object{{"name", name}}}});
}

void printSpan(json::OStream &out, std::string name, int64_t process,
               size_t track, double start, double duration,
               json::Object details = {}) {
  json::Object span{{"ph", "X"},      {"name", std::move(name)},
                    {"pid", process}, {"tid", track},
                    {"ts", start},    {"dur", duration}};
  if (!details.empty())
    span["args"] = std::move(details);
  out.value(std::move(span));
}

StringRef nameOf(Unit unit) { return unit == Unit::Cube ? "cube" : "vector"; }

std::string nameOf(const pto::TraceEvent &event) {
  if (auto wait = dyn_cast<pto::WaitFlagOp>(event.op))
    return "waits for " + stringifyPipe(wait.getFrom()).str();
  return event.op->getName().stripDialect().upper();
}

} // namespace

std::string formatSeconds(double seconds) {
  constexpr double kMillisecond = 1e-3;
  return seconds < kMillisecond ? fmt::format("{:.2f} us", seconds * 1e6)
                                : fmt::format("{:.2f} ms", seconds * 1e3);
}

json::Value toJson(const pto::Estimate &estimate) {
  const pto::TransferCounts &counts = estimate.transfers;
  return json::Object{{"seconds", estimate.seconds},
                      {"bound", stringifyPipe(estimate.bound)},
                      {"loads", counts.loads},
                      {"stores", counts.stores},
                      {"bursts", counts.bursts},
                      {"load_bytes", counts.loadBytes},
                      {"store_bytes", counts.storeBytes}};
}

static void printKernels(llvm::raw_ostream &stream,
                         const std::deque<KernelRun> &kernels, Unit unit) {
  std::vector<TableRow> rows{
      {unit == Unit::Cube ? "cube kernel" : "kernel", "cores"}};
  for (Pipe pipe : pto::pipesOf(unit))
    rows.front().push_back(stringifyPipe(pipe).str());
  rows.front().insert(rows.front().end(), {"balance", "estimate", "bound"});
  for (const KernelRun &run : kernels) {
    if (run.outcome.unit != unit)
      continue;
    const std::vector<pto::Traffic> &cores = run.outcome.traffic;
    TableRow &row =
        rows.emplace_back(TableRow{run.kernel, std::to_string(cores.size())});
    for (Pipe pipe : pto::pipesOf(unit))
      row.push_back(formatBytes(bytesOn(pipe, cores)));
    row.insert(row.end(), {fmt::format("{:.0f}%", 100 * balanceOf(cores)),
                           formatSeconds(run.outcome.estimate.seconds),
                           stringifyPipe(run.outcome.estimate.bound).str()});
  }
  printTable(stream, rows);
}

void KernelRuns::print(llvm::raw_ostream &stream) const {
  size_t onCube = llvm::count_if(kernels, [](const KernelRun &run) {
    return run.outcome.unit == Unit::Cube;
  });
  bool showsVector = onCube < kernels.size() || onCube == 0;
  if (showsVector)
    printKernels(stream, kernels, Unit::Vector);
  if (onCube > 0)
    printKernels(stream << (showsVector ? "\n" : ""), kernels, Unit::Cube);
  if (onHost.empty())
    return;
  std::vector<TableRow> rows{{"on the host", "op", "because"}};
  for (const HostRun &run : onHost)
    rows.push_back({run.name, run.op, run.reason});
  stream << "\n";
  printTable(stream, rows);
}

void KernelRuns::addTo(json::Object &report) const {
  json::Array all;
  for (const KernelRun &run : kernels) {
    json::Object bytes;
    for (Pipe pipe : pto::pipesOf(run.outcome.unit))
      bytes[stringifyPipe(pipe)] = bytesOn(pipe, run.outcome.traffic);
    all.emplace_back(json::Object{{"kernel", json::fixUTF8(run.kernel)},
                                  {"unit", nameOf(run.outcome.unit)},
                                  {"cores", run.outcome.traffic.size()},
                                  {"bytes", std::move(bytes)},
                                  {"balance", balanceOf(run.outcome.traffic)},
                                  {"estimate", toJson(run.outcome.estimate)}});
  }
  report["simulation"] = std::move(all);
  json::Array names;
  json::Array reasons;
  for (const HostRun &run : onHost) {
    names.push_back(json::fixUTF8(run.name));
    reasons.push_back(json::fixUTF8(run.reason));
  }
  report["host_launches"] = std::move(names);
  report["host_reasons"] = std::move(reasons);
}

void KernelRuns::printTrace(llvm::raw_ostream &stream,
                            const Target &target) const {
  // Its times are in microseconds.
  double perCycle = 1e-3 / target.speeds.gigahertz;
  json::OStream out(stream);
  out.objectBegin();
  out.attributeBegin("traceEvents");
  out.arrayBegin();
  printName(out, "process_name", kKernelsProcess, 0, "kernels (estimated)");
  std::set<int64_t> named;
  double start = 0;
  for (const KernelRun &run : kernels) {
    // The cube cores come after all vector cores.
    Unit unit = run.outcome.unit;
    int64_t firstProcess = 1 + (unit == Unit::Cube ? target.cores : 0);
    for (int64_t core = 0; core < std::ssize(run.outcome.traffic); ++core) {
      int64_t process = firstProcess + core;
      if (!named.insert(process).second)
        continue;
      printName(out, "process_name", process, 0,
                fmt::format("{} core {}", nameOf(unit).str(), core));
      for (Pipe pipe : pto::pipesOf(unit))
        printName(out, "thread_name", process, indexOf(pipe),
                  stringifyPipe(pipe).str());
    }
    double duration = run.outcome.estimate.seconds * 1e6;
    printSpan(out, json::fixUTF8(run.kernel), kKernelsProcess, 0, start,
              duration,
              json::Object{{"launch", json::fixUTF8(run.launch)},
                           {"cores", run.outcome.traffic.size()}});
    for (const pto::TraceEvent &event : run.trace)
      printSpan(out, nameOf(event), firstProcess + event.core,
                indexOf(event.pipe), start + event.start * perCycle,
                (event.end - event.start) * perCycle);
    start += duration;
  }
  out.arrayEnd();
  out.attributeEnd();
  out.objectEnd();
  stream << "\n";
}

} // namespace opforge::tools

// A clock for each of a core's pipes. They run side by side, and meet only at
// flags. Times are a model's, in cycles.

#ifndef OPFORGE_OPS_PTO_SIM_TIMELINE_H
#define OPFORGE_OPS_PTO_SIM_TIMELINE_H

#include "opforge/ops/pto/ir/Hazards.h"

namespace opforge::pto {

/// Transfer instructions to and from global memory, and their contiguous runs.
struct TransferCounts {
  int64_t loads = 0;
  int64_t stores = 0;
  int64_t bursts = 0;
  int64_t loadBytes = 0;
  int64_t storeBytes = 0;

  void add(const TransferCounts &more, int64_t times = 1);
};

struct Transfer {
  int64_t bursts;
  int64_t bytes;
  double cycles;
};

/// An instruction on its pipe, or a wait for a flag.
struct TraceEvent {
  mlir::Operation *op;
  int64_t core;
  Pipe pipe;
  double start;
  double end;
};

class Timeline {
public:
  /// `trace` may be null.
  Timeline(int64_t core, std::vector<TraceEvent> *trace)
      : core(core), trace(trace) {}

  /// The scalar pipe issues each op, and no op starts before that.
  void issue() {
    clocks[indexOf(Pipe::S)] += 1;
    busy[indexOf(Pipe::S)] += 1;
  }
  void run(mlir::Operation *op, Pipe pipe, double cycles);
  void transfer(mlir::Operation *op, Pipe pipe, const Transfer &transfer);
  /// For an instruction that takes turns with the scalar pipe.
  void holdIssue(Pipe pipe);

  void set(Pipe from, Pipe to, int64_t id);
  void wait(mlir::Operation *op, Pipe from, Pipe to, int64_t id);
  void barrier(Pipe pipe);

  /// As if all that happened since `before` happened `times` more.
  void repeatSince(const Timeline &before, int64_t times);

  double end() const { return std::ranges::max(clocks); }
  Pipe busiestPipe(Unit unit) const;
  const TransferCounts &getCounts() const { return counts; }

private:
  double readyAt(Pipe pipe) const {
    return std::max(clocks[indexOf(pipe)], clocks[indexOf(Pipe::S)]);
  }

  int64_t core;
  std::vector<TraceEvent> *trace;
  std::array<double, kNumPipes> clocks{};
  std::array<double, kNumPipes> busy{};
  /// When each was last set.
  std::array<double, kNumFlags> flags{};
  TransferCounts counts;
};

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_SIM_TIMELINE_H

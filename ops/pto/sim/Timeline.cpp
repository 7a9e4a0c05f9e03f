#include "opforge/ops/pto/sim/Timeline.h"

using namespace mlir;

namespace opforge::pto {

void TransferCounts::add(const TransferCounts &more, int64_t times) {
  for (int64_t TransferCounts::*count :
       {&TransferCounts::loads, &TransferCounts::stores,
        &TransferCounts::bursts, &TransferCounts::loadBytes,
        &TransferCounts::storeBytes})
    this->*count += more.*count * times;
}

void Timeline::run(Operation *op, Pipe pipe, double cycles) {
  double start = readyAt(pipe);
  clocks[indexOf(pipe)] = start + cycles;
  busy[indexOf(pipe)] += cycles;
  if (trace)
    trace->push_back({op, core, pipe, start, start + cycles});
}

void Timeline::transfer(Operation *op, Pipe pipe, const Transfer &transfer) {
  bool loads = pipe == Pipe::MTE2;
  run(op, pipe, transfer.cycles);
  ++(loads ? counts.loads : counts.stores);
  (loads ? counts.loadBytes : counts.storeBytes) += transfer.bytes;
  counts.bursts += transfer.bursts;
}

void Timeline::holdIssue(Pipe pipe) {
  clocks[indexOf(Pipe::S)] = readyAt(pipe);
}

void Timeline::set(Pipe from, Pipe to, int64_t id) {
  flags[numberOf(from, to, id)] = readyAt(from);
}

void Timeline::wait(Operation *op, Pipe from, Pipe to, int64_t id) {
  double start = readyAt(to);
  double set = flags[numberOf(from, to, id)];
  if (set <= start)
    return;
  clocks[indexOf(to)] = set;
  if (trace)
    trace->push_back({op, core, to, start, set});
}

void Timeline::barrier(Pipe pipe) {
  // An instruction's own time already has it finish before the next starts.
  if (pipe == Pipe::ALL)
    clocks.fill(end());
}

void Timeline::repeatSince(const Timeline &before, int64_t times) {
  // In a steady state, all pipes keep the pace of the slowest.
  double pace = 0;
  for (size_t pipe = 0; pipe < kNumPipes; ++pipe) {
    double work = busy[pipe] - before.busy[pipe];
    busy[pipe] += work * static_cast<double>(times);
    pace = std::max(pace, work);
  }
  pace = std::max(pace, end() - before.end());
  for (double &time : llvm::concat<double>(clocks, flags))
    time += pace * static_cast<double>(times);
  TransferCounts since = counts;
  since.add(before.counts, -1);
  counts.add(since, times);
}

Pipe Timeline::busiestPipe(Unit unit) const {
  return pipesOf(unit)[std::ranges::max_element(busy) - busy.begin()];
}

} // namespace opforge::pto

// The state of a running program, and the steps that compiled code asks of it.

#ifndef OPFORGE_KERNELS_RUNTIME_FRAME_H
#define OPFORGE_KERNELS_RUNTIME_FRAME_H

#include "opforge/kernels/device/LastingResults.h"
#include "opforge/kernels/runtime/Executor.h"

namespace opforge {

/// Errors leave out the place, which the caller adds.
struct Frame {
  /// Runs the program, and brings its results to the host.
  void runWithDevice();
  /// Makes sure that the host has a slot's data.
  Status fetch(size_t slot) {
    return chip ? chip->fetch(slots[slot], pool) : Status();
  }

  Status launch(size_t index);
  Status check(const Program::Check &check) const;
  void move(const Program::Move &move);
  Status call(size_t index);

  // For the outlined code that `call` is running.
  void *allocate(int64_t bytes);
  void release(const void *memory);
  Status setResult(size_t index, const OpforgeOperand &result);

  const Program &program;
  Target target;
  int threads;
  /// Null without a device. What follows holds its memory, and so goes first.
  std::unique_ptr<ChipRunner> chip;
  /// These two are by launch.
  std::vector<LastingResults> lasting;
  std::vector<LaunchCache> caches;
  std::vector<Slot> slots;
  /// By slot: the caller's memory for a result, where there is any.
  std::vector<std::span<std::byte>> destinations;
  /// By slot: whether the caller is to keep its memory, which is then no part
  /// of the arena.
  std::vector<bool> isGivenAway;
  BufferPool pool;
  Status status;
  Executor::Observer observer;
  Executor::HostObserver hostObserver;

  /// For one step. It is kept so that a repeated call allocates nothing.
  struct Scratch {
    std::vector<const std::byte *> inputs;
    std::vector<std::byte *> outputs;
    Ints dataDependentSizes;
    std::vector<Slot> moving;
    const Program::Call *call = nullptr;
    Ints descriptors;
    std::vector<OpforgeOperand> operands;
    std::vector<SharedBuffer> allocations;
  } scratch;

private:
  Status produce(size_t index, bool isLasting);
  Status observe(const Program::Launch &launch, size_t output);
  /// False if the host is to run it.
  Result<bool> runOnDevice(size_t index, const PreparedOp &op, bool isLasting);
  Status runKernel(const Program::Launch &launch, const PreparedOp &op,
                   bool isLasting);
  /// Whether the launch only adds to the end of a tensor that dies with it, as
  /// a loop does that collects results.
  bool onlyAppends(const Program::Launch &launch) const;
  Status append(const Program::Launch &launch);
  Status describeOperands(const Program::Call &call);
  void free(std::span<const size_t> dead);
};

} // namespace opforge

struct OpforgeFrame : opforge::Frame {};

#endif // OPFORGE_KERNELS_RUNTIME_FRAME_H

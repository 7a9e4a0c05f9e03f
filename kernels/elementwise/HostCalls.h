// Chooses the host's inner loops for an element program. One loop may cover
// several steps.

#ifndef OPFORGE_KERNELS_ELEMENTWISE_HOSTCALLS_H
#define OPFORGE_KERNELS_ELEMENTWISE_HOSTCALLS_H

#include "opforge/kernels/elementwise/StripLoop.h"
#include "opforge/kernels/reduce/Accumulation.h"
#include "opforge/kernels/reduce/LineRoutines.h"

namespace opforge {

struct SoftmaxCall {
  SoftmaxLoop loop;
  bool takesLog;
};

/// From `x`, gamma and beta to the results of `Routine::Standardize`.
struct StandardizeCall {
  NormLineLoops loops;
  double epsilon;
};

struct FoldCall {
  FoldLoops loops;
  int64_t accumulatorBytes;
};

struct HostCall {
  std::variant<StripLoop, FoldCall, SoftmaxCall, StandardizeCall> work;
  std::vector<size_t> operands;
  std::vector<size_t> results;
  /// Whether it computes for longer than its operands take to load.
  bool isSlow = false;
};

struct HostCalls {
  /// Of the program's values, and then of any that the calls added.
  std::vector<DType> types;
  /// In the order that they run in. None is for an input or a constant.
  std::vector<HostCall> calls;

  static HostCalls select(const ElementProgram &program);
};

} // namespace opforge

#endif // OPFORGE_KERNELS_ELEMENTWISE_HOSTCALLS_H

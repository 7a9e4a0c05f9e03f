// The loop nest of a recurrent layer.

#ifndef OPFORGE_TILING_OPS_NN_RECURRENT_H
#define OPFORGE_TILING_OPS_NN_RECURRENT_H

#include "opforge/infershape/ops/nn/Recurrent.h"

namespace opforge {

/// The grid is the directions, since each step needs the one before.
struct RecurrentLoops {
  static constexpr std::string_view kEngine = "recurrent";

  recurrent::Cell cell;
  int64_t steps;
  int64_t batch;
  int64_t features;
  int64_t hidden;
  int64_t directions;
  /// Whether the last direction runs from the end.
  bool endsReversed;
  bool isBatchFirst;
  std::vector<recurrent::Activation> activations;
  /// The bound on what enters a gate's activation.
  float clip;
  /// An LSTM's forget gate is one less its input gate.
  bool couplesGates;
  /// A GRU's reset gate scales the product of the state, and not the state.
  bool resetsLast;

  /// The width of all gates of one sample.
  int64_t gates() const { return static_cast<int64_t>(cell) * hidden; }

  std::vector<std::string> describeAxes(size_t /*grid*/) const {
    return {fmt::format("keep {}, take {} steps of {} by {}", directions, steps,
                        batch, hidden)};
  }
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_NN_RECURRENT_H

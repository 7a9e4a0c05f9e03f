// LSTM, GRU and RNN. One matrix product takes the inputs of all steps to their
// gates, and each step adds that of its state.

#include "opforge/tiling/ops/nn/Recurrent.h"

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/nn/OpenMp.h"
#include "opforge/kernels/simd/Unaligned.h"

#include <oneapi/dnnl/dnnl.h>

namespace opforge::recurrent {
namespace {

float activate(const Activation &activation, float x) {
  auto [function, alpha, beta] = activation;
  switch (function) {
  case Function::Affine:
    return alpha * x + beta;
  case Function::Elu:
    return x < 0 ? alpha * std::expm1(x) : x;
  case Function::HardSigmoid:
    return std::clamp(alpha * x + beta, 0.0F, 1.0F);
  case Function::LeakyRelu:
    return x < 0 ? alpha * x : x;
  case Function::Relu:
    return x < 0 ? 0 : x;
  case Function::ScaledTanh:
    return alpha * std::tanh(beta * x);
  case Function::Sigmoid:
    return 1 / (1 + std::exp(-x));
  case Function::Softplus:
    return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x)));
  case Function::Softsign:
    return x / (1 + std::abs(x));
  case Function::Tanh:
    return std::tanh(x);
  case Function::ThresholdedRelu:
    break;
  }
  return x > alpha ? x : 0;
}

/// A run of an input's elements. They are copied only if they are misaligned,
/// and are zeros if the input is left out.
class InputFloats {
public:
  InputFloats(const KernelArgs &args, Input input, int64_t first,
              int64_t count) {
    const std::byte *bytes = input < args.inputs.size() && count > 0
                                 ? args.inputs[input] + first * sizeof(float)
                                 : nullptr;
    if (bytes && reinterpret_cast<uintptr_t>(bytes) % alignof(float) == 0) {
      borrowed = reinterpret_cast<const float *>(bytes);
      return;
    }
    copy.resize(count);
    if (bytes)
      std::memcpy(copy.data(), bytes, count * sizeof(float));
  }

  const float *data() const { return borrowed ? borrowed : copy.data(); }
  float operator[](int64_t index) const { return data()[index]; }

private:
  const float *borrowed = nullptr;
  std::vector<float> copy;
};

/// One direction of a layer. Its constructor allocates all that it needs.
class Sweep {
public:
  Sweep(const RecurrentLoops &loops, const KernelArgs &args,
        const Ints &lengths, int64_t direction)
      : loops(loops), args(args), lengths(lengths), direction(direction),
        size(loops.hidden), width(loops.gates()),
        activations(std::span(loops.activations)
                        .subspan(direction * loops.activations.size() /
                                 loops.directions)),
        x(args, kSequence, 0, loops.steps * loops.batch * loops.features),
        w(args, kInputWeights, direction * width * loops.features,
          width * loops.features),
        r(args, kStateWeights, direction * width * size, width * size),
        bias(args, kBias, direction * 2 * width, 2 * width),
        peepholes(args, kPeepholes, direction * 3 * size, 3 * size),
        fromInput(loops.steps * loops.batch * width),
        fromState(loops.batch * width), hidden(loops.batch * size),
        cell(hidden.size()), afterReset(hidden.size()) {}

  void run() {
    WithoutOpenMpThreads alone;
    loadState(kFirstHidden, hidden);
    loadState(kFirstCell, cell);
    multiply(x.data(), loops.steps * loops.batch, loops.features, w.data(),
             {0, width}, fromInput);
    for (int64_t step = 0; step < loops.steps; ++step) {
      multiplyState(step);
      for (int64_t sample = 0; sample < loops.batch; ++sample)
        advance(step, sample);
    }
    storeState(hidden, args.outputs[1]);
    if (loops.cell == Cell::Lstm)
      storeState(cell, args.outputs[2]);
  }

  bool hasFailed() const { return failed; }

private:
  /// Sets `columns` of `out` to `left` times those rows of `weights`.
  void multiply(const float *left, int64_t rows, int64_t depth,
                const float *weights, Range columns, std::vector<float> &out) {
    if (rows > 0 && depth > 0)
      failed |= dnnl_sgemm('N', 'T', rows, columns.size(), depth, 1, left,
                           depth, weights + columns.begin * depth, depth, 0,
                           out.data() + columns.begin, width) != dnnl_success;
  }

  int64_t stateRow(int64_t sample) const {
    return loops.isBatchFirst ? sample * loops.directions + direction
                              : direction * loops.batch + sample;
  }

  /// An empty sequence has no state, so it keeps zeros.
  void loadState(Input input, std::vector<float> &state) const {
    for (int64_t sample = 0; sample < loops.batch; ++sample)
      if (input < args.inputs.size() && lengths[sample] > 0)
        std::memcpy(&state[sample * size],
                    args.inputs[input] + stateRow(sample) * rowBytes(),
                    rowBytes());
  }

  void storeState(const std::vector<float> &state, std::byte *out) const {
    for (int64_t sample = 0; sample < loops.batch; ++sample)
      std::memcpy(out + stateRow(sample) * rowBytes(), &state[sample * size],
                  rowBytes());
  }

  int64_t rowBytes() const { return storageBytes(DType::F32, size); }

  /// The position in the sequence that a sample is at.
  int64_t timeOf(int64_t step, int64_t sample) const {
    bool isReversed = loops.endsReversed && direction + 1 == loops.directions;
    return isReversed && step < lengths[sample] ? lengths[sample] - 1 - step
                                                : step;
  }

  /// The two products that one sample's gates sum, each with its bias.
  struct Sums {
    const float *input;
    const float *state;
    const float *inputBias;
    const float *stateBias;

    float ofInput(int64_t at) const { return input[at] + inputBias[at]; }
    float ofState(int64_t at) const { return state[at] + stateBias[at]; }
    float operator[](int64_t at) const { return ofInput(at) + ofState(at); }
  };

  Sums sumsOf(int64_t step, int64_t sample) const {
    int64_t time = timeOf(step, sample);
    int64_t row = loops.isBatchFirst ? sample * loops.steps + time
                                     : time * loops.batch + sample;
    return {&fromInput[row * width], &fromState[sample * width], bias.data(),
            bias.data() + width};
  }

  float gate(size_t activation, float sum) const {
    return activate(activations[activation],
                    std::clamp(sum, -loops.clip, loops.clip));
  }

  void multiplyState(int64_t step) {
    bool resetsFirst = loops.cell == Cell::Gru && !loops.resetsLast;
    multiply(hidden.data(), loops.batch, size, r.data(),
             {0, resetsFirst ? 2 * size : width}, fromState);
    if (!resetsFirst)
      return;
    for (int64_t sample = 0; sample < loops.batch; ++sample) {
      Sums sums = sumsOf(step, sample);
      for (int64_t unit = 0; unit < size; ++unit)
        afterReset[sample * size + unit] =
            gate(0, sums[size + unit]) * hidden[sample * size + unit];
    }
    multiply(afterReset.data(), loops.batch, size, r.data(), {2 * size, width},
             fromState);
  }

  /// The gates are update, reset and candidate.
  float nextOfGru(const Sums &sums, int64_t unit, float h) const {
    float update = gate(0, sums[unit]);
    float reset = loops.resetsLast ? gate(0, sums[size + unit]) : 1;
    float candidate = gate(1, sums.ofInput(2 * size + unit) +
                                  reset * sums.ofState(2 * size + unit));
    return (1 - update) * candidate + update * h;
  }

  /// The gates are input, output, forget and candidate. Updates `c`.
  float nextOfLstm(const Sums &sums, int64_t unit, float &c) const {
    bool peeps = args.inputs.size() > kPeepholes;
    auto withPeephole = [&](int64_t at) {
      return gate(0, peeps ? sums[at] + peepholes[at] * c : sums[at]);
    };
    float input = withPeephole(unit);
    float forget =
        loops.couplesGates ? 1 - input : withPeephole(2 * size + unit);
    c = forget * c + input * gate(1, sums[3 * size + unit]);
    return withPeephole(size + unit) * activate(activations[2], c);
  }

  void advance(int64_t step, int64_t sample) {
    int64_t time = timeOf(step, sample);
    int64_t row =
        loops.isBatchFirst
            ? (sample * loops.steps + time) * loops.directions + direction
            : (time * loops.directions + direction) * loops.batch + sample;
    std::byte *y = args.outputs[0] + row * rowBytes();
    if (step >= lengths[sample]) {
      std::memset(y, 0, rowBytes());
      return;
    }
    Sums sums = sumsOf(step, sample);
    float *h = &hidden[sample * size];
    for (int64_t unit = 0; unit < size; ++unit) {
      if (loops.cell == Cell::Lstm)
        h[unit] = nextOfLstm(sums, unit, cell[sample * size + unit]);
      else if (loops.cell == Cell::Gru)
        h[unit] = nextOfGru(sums, unit, h[unit]);
      else
        h[unit] = gate(0, sums[unit]);
    }
    std::memcpy(y, h, rowBytes());
  }

  const RecurrentLoops &loops;
  const KernelArgs &args;
  const Ints &lengths;
  int64_t direction;
  /// Of one gate, and of all.
  int64_t size;
  int64_t width;
  std::span<const Activation> activations;
  InputFloats x;
  InputFloats w;
  InputFloats r;
  InputFloats bias;
  InputFloats peepholes;
  std::vector<float> fromInput;
  std::vector<float> fromState;
  std::vector<float> hidden;
  std::vector<float> cell;
  std::vector<float> afterReset;
  bool failed = false;
};

class LayerKernel : public Kernel {
public:
  explicit LayerKernel(const Plan &plan)
      : Kernel(plan), loops(plan.loops.get<RecurrentLoops>()) {}

  Status run(const KernelArgs &args) const override {
    if (getPlan().grids.empty())
      return {};
    OPFORGE_ASSIGN(Ints lengths, readLengths(args));
    std::vector<Sweep> sweeps;
    sweeps.reserve(loops.directions);
    for (int64_t direction = 0; direction < loops.directions; ++direction)
      sweeps.emplace_back(loops, args, lengths, direction);
    forEachTile(args, [&](size_t, const Box &tile) {
      for (int64_t at = tile[0].begin; at < tile[0].end; ++at)
        sweeps[at].run();
    });
    if (std::ranges::any_of(sweeps, &Sweep::hasFailed))
      return makeError("oneDNN failed in a matrix product");
    return {};
  }

private:
  Result<Ints> readLengths(const KernelArgs &args) const {
    Ints lengths(loops.batch, loops.steps);
    if (args.inputs.size() <= kLengths)
      return lengths;
    for (int64_t sample = 0; sample < loops.batch; ++sample) {
      lengths[sample] = loadAt<int32_t>(args.inputs[kLengths], sample);
      if (lengths[sample] < 0 || lengths[sample] > loops.steps)
        return makeError("sequence_lens[{}] is {}, expected 0 to {}", sample,
                         lengths[sample], loops.steps);
    }
    return lengths;
  }

  const RecurrentLoops &loops;
};

} // namespace
} // namespace opforge::recurrent

namespace opforge {

std::unique_ptr<Kernel> makeRecurrentKernel(const Plan &plan) {
  return std::make_unique<recurrent::LayerKernel>(plan);
}

} // namespace opforge

// The operands and activations of LSTM, GRU and RNN.

#ifndef OPFORGE_INFERSHAPE_OPS_NN_RECURRENT_H
#define OPFORGE_INFERSHAPE_OPS_NN_RECURRENT_H

#include "opforge/registry/OpContext.h"

namespace opforge::recurrent {

/// The inputs, in ONNX's order.
enum Input : uint8_t {
  kSequence,
  kInputWeights,
  kStateWeights,
  kBias,
  kLengths,
  kFirstHidden,
  kFirstCell,
  kPeepholes
};

/// Its value is the number of gates.
enum class Cell : uint8_t { Rnn = 1, Gru = 3, Lstm = 4 };

enum class Function : uint8_t {
  Affine,
  Elu,
  HardSigmoid,
  LeakyRelu,
  Relu,
  ScaledTanh,
  Sigmoid,
  Softplus,
  Softsign,
  Tanh,
  ThresholdedRelu
};

struct Activation {
  Function function;
  float alpha = 0;
  float beta = 0;
};

/// Those of the first direction, and then those of the second.
Result<std::vector<Activation>> readActivations(const OpContext &op, Cell cell);

} // namespace opforge::recurrent

#endif // OPFORGE_INFERSHAPE_OPS_NN_RECURRENT_H

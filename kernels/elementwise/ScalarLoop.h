// Makes a strip loop from a function of single elements, for what Highway has
// no instruction for. It is compiled once, for any CPU.

#ifndef OPFORGE_KERNELS_ELEMENTWISE_SCALARLOOP_H
#define OPFORGE_KERNELS_ELEMENTWISE_SCALARLOOP_H

#include "opforge/kernels/elementwise/LoopTypes.h"
#include "opforge/kernels/simd/Unaligned.h"

namespace opforge {

/// `Op::apply` takes an element of each `In`. If it can fail, `Op::isDefined`
/// says where it does not.
template <typename Op, typename... In>
class ScalarLoop {
public:
  static StripLoop describe() { return {run, 1, sizeof(Out), {sizeof(In)...}}; }

private:
  using Out = decltype(Op::apply(In()...));

  template <typename T>
  static T load(const Strip::Input &input, int64_t index) {
    return loadAt<T>(input.data, index * input.step);
  }

  template <size_t... kInput>
  static bool runRow(const Strip &row, std::index_sequence<kInput...>) {
    for (int64_t index = 0; index < row.length; ++index) {
      if constexpr (requires { Op::isDefined(In()...); }) {
        if (!Op::isDefined(load<In>(row.inputs[kInput], index)...))
          return false;
      }
      storeAt<Out>(row.out, index,
                   Op::apply(load<In>(row.inputs[kInput], index)...));
    }
    return true;
  }

  static bool run(const Strip &strip) {
    Strip row = strip; // A copy, which the stores cannot alias.
    for (; row.rows > 0; --row.rows) {
      if (!runRow(row, std::index_sequence_for<In...>()))
        return false;
      row.out += row.length * sizeof(Out);
      for (size_t input = 0; input < sizeof...(In); ++input)
        row.inputs[input].data += row.inputs[input].rowStride;
    }
    return true;
  }
};

template <typename Op>
struct ScalarUnary {
  template <typename T>
  static StripLoop loop() {
    return ScalarLoop<Op, T>::describe();
  }
};

template <typename Op>
struct ScalarBinary {
  template <typename T>
  static StripLoop loop() {
    return ScalarLoop<Op, T, T>::describe();
  }
};

} // namespace opforge

#endif // OPFORGE_KERNELS_ELEMENTWISE_SCALARLOOP_H

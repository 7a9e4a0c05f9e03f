// Running a tiling rule: the one path shared by the compiler and the runtime.

#ifndef OPFORGE_TILING_TILING_H
#define OPFORGE_TILING_TILING_H

#include "opforge/registry/Log.h"
#include "opforge/registry/OpContext.h"
#include "opforge/tiling/Plan.h"

namespace opforge {

/// Whether every shape, and every value that the op's rules need, is known.
/// Otherwise it is planned at run time.
bool canPlan(const OpContext &op);

/// Requires `canPlan(op)`, and the `outputs` that `inferShapes` gave.
Result<Plan> planOp(const OpContext &op, std::span<const TensorDesc> outputs,
                    const Target &target, LogLevel level = LogLevel::Debug);

/// Simplifies and tiles a strided map.
Result<Plan> planMove(StridedMap map, const Target &target);

/// What a tiling rule reads. All shapes are static.
class TilingContext : public OpContext {
public:
  const Target &getTarget() const { return target; }
  std::span<const TensorDesc> getOutputs() const { return outputs; }
  size_t numOutputs() const { return outputs.size(); }
  const TensorDesc &output(size_t index) const { return outputs[index]; }
  Ints inputSizes(size_t index) const { return shape(index).toSizes(); }
  Ints outputSizes(size_t index) const {
    return outputs[index].shape.toSizes();
  }

  Result<Plan> move(StridedMap map) const {
    return planMove(std::move(map), target);
  }
  /// A plan whose one output is `input` under another shape.
  static Plan view(size_t input) { return {View{input}}; }
  /// A plan that runs `loops` over one grid.
  Result<Plan> tile(Loops loops, const GridRequest &request) const;

private:
  TilingContext(const OpContext &op, std::span<const TensorDesc> outputs,
                const Target &target)
      : OpContext(op), outputs(outputs), target(target) {}
  friend Result<Plan> planOp(const OpContext &op,
                             std::span<const TensorDesc> outputs,
                             const Target &target, LogLevel level);

  std::span<const TensorDesc> outputs;
  const Target &target;
};

} // namespace opforge

#endif // OPFORGE_TILING_TILING_H

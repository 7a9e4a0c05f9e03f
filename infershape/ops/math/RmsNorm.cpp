// RmsNorm, as a decomposition.

#include "opforge/infershape/Composer.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/infershape/ops/math/Norm.h"

#include <numeric>

namespace opforge {

/// y = x / sqrt(mean(x^2) + epsilon) * gamma, over the last axes.
static Status decomposeRmsNorm(Composer &op) {
  OPFORGE_ASSIGN(size_t first, readFirstNormAxis(op));
  Ints axes(op.shape(kX).rank() - first);
  std::iota(axes.begin(), axes.end(), first);

  TensorRef x = op.widen(op.operand("x"));
  TensorRef meanSquare = op.reduce("ReduceMean", x * x, axes);
  TensorRef rstd = op.apply("Rsqrt", {meanSquare + op.getNumber("epsilon")});
  op.addOutput(op.cast(x * rstd * op.widen(op.operand("gamma")), op.dtype(kX)));
  op.addOutput(rstd);
  return {};
}

void registerRmsNormShapes(Registry &registry) {
  registry.define("RmsNorm")
      .summary("Divides by the root mean square over the last axes")
      .description(
          "As `npu.layer_norm_v3`, with a mean of 0 and no `beta`. It covers "
          "as many axes as `gamma` has, or those from `begin_norm_axis` on, "
          "which CANN's op lacks. `epsilon` defaults to 1e-6.")
      .input("x", DTypeSet::floats())
      .input("gamma", DTypeSet::floats())
      .output("y")
      .output("rstd")
      .optionalAttr("begin_norm_axis", AttrKind::Int)
      .optionalAttr("epsilon", AttrKind::Number, Scalar(1e-6))
      .inferShape(inferOverLastAxes)
      .decompose(decomposeRmsNorm);
}

} // namespace opforge

// LpNormalize, as a decomposition.

#include "opforge/infershape/Composer.h"
#include "opforge/infershape/ops/Families.h"

#include <limits>

namespace opforge {

/// y = x / sum(|x|^p)^(1/p), and 0 where that norm is.
static Status decomposeLpNormalize(Composer &op) {
  int64_t p = op.getInt("p");
  if (p != 1 && p != 2)
    return makeError("'p' is {}, expected 1 or 2", p);
  TensorRef x = op.widen(op.operand("x"));
  TensorRef norm = op.reduce("ReduceSum", p == 1 ? op.apply("Abs", {x}) : x * x,
                             {op.getInt("axis")});
  if (p == 2)
    norm = op.apply("Sqrt", {norm});
  TensorRef isZero = op.apply("Equal", {norm, norm.like(0)});
  norm = op.apply(
      "SelectV2",
      {isZero, norm.like(std::numeric_limits<double>::infinity()), norm});
  op.addOutput(op.cast(x / norm, op.dtype(kX)));
  return {};
}

void registerLpNormalizeShapes(Registry &registry) {
  registry.define("LpNormalize")
      .summary("Divides by the L1 or L2 norm along an axis")
      .description("`p` is 1, or by default 2, and `axis` defaults to the "
                   "last. A norm of 0 gives 0.")
      .input("x", DTypeSet::floats())
      .output("y")
      .optionalAttr("p", AttrKind::Int, Scalar(2))
      .optionalAttr("axis", AttrKind::Int, Scalar(-1))
      .decompose(decomposeLpNormalize);
}

} // namespace opforge

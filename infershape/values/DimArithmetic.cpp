#include "opforge/infershape/values/DimArithmetic.h"

namespace opforge {
namespace {

Dim truth(const Condition &condition) { return select(condition, 1, 0); }

/// Where this holds, truncating is rounding down.
Condition haveOneSign(Dim a, Dim b) {
  return (a >= 0 && b >= 0) || (a <= 0 && b <= 0);
}

Dim truncatedQuotient(const Elements &x) {
  Condition roundsDown = haveOneSign(x[0], x[1]);
  if (roundsDown.isProven())
    return floorDiv(x[0], x[1]);
  return select(roundsDown, floorDiv(x[0], x[1]), ceilDiv(x[0], x[1]));
}

Dim truncatedRemainder(const Elements &x) {
  Condition roundsDown = haveOneSign(x[0], x[1]);
  if (roundsDown.isProven())
    return mod(x[0], x[1]);
  return select(roundsDown, mod(x[0], x[1]), mod(x[0], -x[1]));
}

Dim power(const Elements &x) {
  // Any more, and all but the smallest bases overflow.
  constexpr int64_t kLargestExponent = 63;
  if (!x[1].isConstant() || x[1].value() < 0 || x[1].value() > kLargestExponent)
    return Dim::unknown();
  Dim result = 1;
  for (int64_t factors = 0; factors < x[1].value(); ++factors)
    result = result * x[0];
  return result;
}

} // namespace

Dim applyToDims(Primitive primitive, const Elements &x, DType dtype) {
  using enum Primitive;
  switch (primitive) {
  case Add:
    return x[0] + x[1];
  case Sub:
    return x[0] - x[1];
  case Mul:
    return x[0] * x[1];
  case Div:
    return truncatedQuotient(x);
  case FloorDiv:
    return floorDiv(x[0], x[1]);
  case FloorMod:
    return mod(x[0], x[1]);
  case Mod:
    return truncatedRemainder(x);
  case Pow:
    return power(x);
  case Maximum:
    return max(x[0], x[1]);
  case Minimum:
    return min(x[0], x[1]);
  case Clip:
    return min(max(x[0], x[1]), x[2]);
  case Neg:
    return -x[0];
  case Abs:
    return max(x[0], -x[0]);
  case Sign:
    return max(min(x[0], 1), -1);
  case Equal:
    return truth(x[0] == x[1]);
  case NotEqual:
    return truth(x[0] != x[1]);
  case Less:
    return truth(x[0] < x[1]);
  case LessEqual:
    return truth(x[0] <= x[1]);
  case And:
    return truth(x[0] != 0 && x[1] != 0);
  case Or:
    return truth(x[0] != 0 || x[1] != 0);
  case Not:
    return truth(x[0] == 0);
  case Select:
    return select(x[0] != 0, x[1], x[2]);
  case Cast:
    return dtype == DType::I1 ? truth(x[0] != 0) : x[0];
  case Floor:
  case Ceil:
  case Round:
    return x[0];
  case BitAnd:
  case BitOr:
  case BitXor:
  case ShiftLeft:
  case ShiftRight:
  case Sqrt:
  case Rsqrt:
  case Exp:
  case Log:
  case Sin:
  case Cos:
  case Tanh:
  case Erf:
    break;
  }
  return Dim::unknown();
}

} // namespace opforge

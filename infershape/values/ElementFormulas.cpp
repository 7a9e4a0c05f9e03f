#include "opforge/infershape/values/ElementFormulas.h"

#include <map>

namespace opforge {
namespace {

using X = const Elements &;
using Formulas = std::map<std::string_view, ElementFormula>;

Dim truth(const Condition &condition) { return select(condition, 1, 0); }

/// Where this holds, truncating is rounding down.
Condition haveOneSign(Dim a, Dim b) {
  return (a >= 0 && b >= 0) || (a <= 0 && b <= 0);
}

Dim truncatedQuotient(X x) {
  Condition roundsDown = haveOneSign(x[0], x[1]);
  if (roundsDown.isProven())
    return floorDiv(x[0], x[1]);
  return select(roundsDown, floorDiv(x[0], x[1]), ceilDiv(x[0], x[1]));
}

Dim truncatedRemainder(X x) {
  Condition roundsDown = haveOneSign(x[0], x[1]);
  if (roundsDown.isProven())
    return mod(x[0], x[1]);
  return select(roundsDown, mod(x[0], x[1]), mod(x[0], -x[1]));
}

Dim power(X x) {
  // Any more, and all but the smallest bases overflow.
  constexpr int64_t kLargestExponent = 63;
  if (!x[1].isConstant() || x[1].value() < 0 || x[1].value() > kLargestExponent)
    return Dim::unknown();
  Dim result = 1;
  for (int64_t factors = 0; factors < x[1].value(); ++factors)
    result = result * x[0];
  return result;
}

Dim both(X x) { return truth(x[0] != 0 && x[1] != 0); }
Dim either(X x) { return truth(x[0] != 0 || x[1] != 0); }
Dim differs(X x) { return truth(x[0] != x[1]); }

} // namespace

ElementFormula findElementFormula(std::string_view op, DType dtype) {
  static const Formulas kForI1{
      {"Add", either},
      {"Sub", differs},
      {"Mul", both},
      {"Cast", [](X x) { return truth(x[0] != 0); }},
      {"Equal", [](X x) { return truth(x[0] == x[1]); }},
      {"NotEqual", differs},
      {"Less", [](X x) { return truth(x[0] < x[1]); }},
      {"LessEqual", [](X x) { return truth(x[0] <= x[1]); }},
      {"Greater", [](X x) { return truth(x[0] > x[1]); }},
      {"GreaterEqual", [](X x) { return truth(x[0] >= x[1]); }},
      {"LogicalAnd", both},
      {"LogicalOr", either},
      {"LogicalXor", differs},
      {"LogicalNot", [](X x) { return truth(x[0] == 0); }},
  };
  static const Formulas kForIntegers{
      {"Add", [](X x) { return x[0] + x[1]; }},
      {"Sub", [](X x) { return x[0] - x[1]; }},
      {"Mul", [](X x) { return x[0] * x[1]; }},
      {"RealDiv", truncatedQuotient},
      {"Div", truncatedQuotient},
      {"FloorDiv", [](X x) { return floorDiv(x[0], x[1]); }},
      {"FloorMod", [](X x) { return mod(x[0], x[1]); }},
      {"Mod", truncatedRemainder},
      {"Pow", power},
      {"Maximum", [](X x) { return max(x[0], x[1]); }},
      {"Minimum", [](X x) { return min(x[0], x[1]); }},
      {"ClipByValue", [](X x) { return min(max(x[0], x[1]), x[2]); }},
      {"Abs", [](X x) { return max(x[0], -x[0]); }},
      {"Neg", [](X x) { return -x[0]; }},
      {"Sign", [](X x) { return max(min(x[0], 1), -1); }},
      {"Square", [](X x) { return x[0] * x[0]; }},
      {"Relu", [](X x) { return max(x[0], 0); }},
      {"SelectV2", [](X x) { return select(x[0] != 0, x[1], x[2]); }},
      {"Cast", [](X x) { return x[0]; }},
  };
  const Formulas &formulas =
      dtype == DType::I1 && kForI1.contains(op) ? kForI1 : kForIntegers;
  auto found = formulas.find(op);
  return found == formulas.end() ? nullptr : found->second;
}

} // namespace opforge

// Arithmetic, comparisons, logic and casts, with NumPy broadcasting.

#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/element/Builder.h"

#include <limits>

namespace opforge {
namespace {

/// `x`, as f32 if one of the two is that and the other f16 or bf16.
Element promote(Element x, Element other) {
  DType a = x.dtype();
  DType b = other.dtype();
  if (a == b)
    return x;
  if ((a == DType::F32 && isHalf(b)) || (b == DType::F32 && isHalf(a)))
    return cast(x, DType::F32);
  return x.refuse(makeError("has element types {} and {}, expected the same "
                            "type, or f32 with f16 or bf16",
                            a, b));
}

Element addMixed(Element a, Element b) {
  Element first = promote(a, b);
  return first + promote(b, a);
}

Element multiplyMixed(Element a, Element b) {
  Element first = promote(a, b);
  return first * promote(b, a);
}

Element realDiv(Element a, Element b) {
  if (a.dtype() == DType::I1 && b.dtype() == DType::I1)
    return cast(a, DType::F32) / cast(b, DType::F32);
  return a / b;
}

Element isNan(Element x) {
  return x != x; // NOLINT(misc-redundant-expression)
}

Element isInf(Element x) {
  return asRoutine(Routine::IsInf, {x},
                   abs(x) == std::numeric_limits<double>::infinity());
}

constexpr DTypeSet kWholeBytes = DTypeSet::all() - DTypeSet::fourBit();

Element castToAttribute(Element x, const OpContext &op) {
  DType dtype = op.getDType("dst_type");
  if (!kWholeBytes.contains(dtype))
    return x.refuse(
        makeError("'dst_type' is {}, expected {}", dtype, kWholeBytes));
  return cast(x, dtype);
}

/// An operator on `x`, or on `x1` and `x2`, that has no attributes.
struct ElementwiseRow {
  const char *name;
  DTypeSet dtypes;
  Formula formula;
  const char *summary;
  const char *description = "";
};

std::vector<ElementwiseRow> listElementwiseRows() {
  constexpr DTypeSet kBool{DType::I1};
  constexpr DTypeSet kFloats = DTypeSet::floats();
  constexpr DTypeSet kArithmetic = DTypeSet::arithmetic();
  constexpr DTypeSet kNumbers = kArithmetic - kBool;
  constexpr DTypeSet kOrdered = kArithmetic - DTypeSet{DType::ComplexF32};
  constexpr DTypeSet kReals = kOrdered - kBool;
  return {
      {"Add", kArithmetic, addMixed, "Adds two tensors"},
      {"Sub", kArithmetic, [](Element a, Element b) { return a - b; },
       "Subtracts one tensor from another",
       "Integers wrap, and i1 subtracts as an exclusive or."},
      {"Mul", kArithmetic, multiplyMixed, "Multiplies two tensors",
       "Element types are as for `npu.add`. Integers wrap, and i1 multiplies "
       "as a logical and."},
      {"RealDiv", kArithmetic, realDiv, "Divides two tensors, even of i1",
       "As `npu.div`, but i1 operands are taken too, and give f32."},
      {"Div", kNumbers, [](Element a, Element b) { return a / b; },
       "Divides two tensors"},
      {"FloorDiv", kReals, [](Element a, Element b) { return floorDiv(a, b); },
       "Divides and rounds down",
       "For floats, it is the floor of the rounded quotient."},
      {"FloorMod", kReals, [](Element a, Element b) { return floorMod(a, b); },
       "The remainder with the divisor's sign",
       "As Python's `%`: -7 and 2 give 1."},
      {"Mod", kReals, [](Element a, Element b) { return a % b; },
       "The remainder with the dividend's sign",
       "As C's `%` and `fmod`: -7 and 2 give -1."},
      {"Pow", kReals, [](Element a, Element b) { return pow(a, b); },
       "Raises to a power",
       "Floats follow C's `pow`, to within 2 ULP. Integers wrap. A negative "
       "integer power truncates towards zero, and is an error for a base of "
       "0."},
      {"Maximum", kOrdered, [](Element a, Element b) { return max(a, b); },
       "The larger of two tensors' elements",
       "A NaN in either gives NaN, and +0 is larger than -0."},
      {"Minimum", kOrdered, [](Element a, Element b) { return min(a, b); },
       "The smaller of two tensors' elements",
       "A NaN in either gives NaN, and -0 is smaller than +0."},
      {"Equal", kArithmetic, [](Element a, Element b) { return a == b; },
       "Whether x1 == x2"},
      {"NotEqual", kArithmetic, [](Element a, Element b) { return a != b; },
       "Whether x1 != x2", "True where either is NaN."},
      {"Less", kOrdered, [](Element a, Element b) { return a < b; },
       "Whether x1 < x2", "False where either is NaN."},
      {"LessEqual", kOrdered, [](Element a, Element b) { return a <= b; },
       "Whether x1 <= x2", "False where either is NaN."},
      {"Greater", kOrdered, [](Element a, Element b) { return a > b; },
       "Whether x1 > x2", "False where either is NaN."},
      {"GreaterEqual", kOrdered, [](Element a, Element b) { return a >= b; },
       "Whether x1 >= x2", "False where either is NaN."},
      {"LogicalAnd", kBool, [](Element a, Element b) { return a && b; },
       "Whether both are true"},
      {"LogicalOr", kBool, [](Element a, Element b) { return a || b; },
       "Whether either is true"},
      {"LogicalXor", kBool, [](Element a, Element b) { return a != b; },
       "Whether just one is true"},
      {"LogicalNot", kBool, [](Element x) { return !x; },
       "Whether each element is false"},
      {"Abs", kReals, [](Element x) { return abs(x); },
       "The magnitude of each element",
       "The smallest signed integer wraps to itself."},
      {"Neg", kNumbers, [](Element x) { return -x; }, "Negates each element",
       "Integers wrap."},
      {"Sign", kReals, [](Element x) { return sign(x); },
       "The sign of each element, as -1, 0 or 1",
       "A NaN or a zero stays as it is."},
      {"Square", kNumbers, [](Element x) { return x * x; },
       "Multiplies each element by itself", "Integers wrap."},
      {"Reciprocal", kFloats, [](Element x) { return 1 / x; },
       "Divides 1 by each element"},
      {"Sqrt", kFloats, [](Element x) { return sqrt(x); },
       "The square root of each element"},
      {"Rsqrt", kFloats, [](Element x) { return rsqrt(x); },
       "The reciprocal of each element's square root", "Within 2 ULP."},
      {"Exp", kFloats, [](Element x) { return exp(x); },
       "Raises e to each element"},
      {"Log", kFloats, [](Element x) { return log(x); },
       "The natural logarithm of each element", "Within 4 ULP in f32."},
      {"Sin", kFloats, [](Element x) { return sin(x); },
       "The sine of each element", "Within 4 ULP in f32."},
      {"Cos", kFloats, [](Element x) { return cos(x); },
       "The cosine of each element", "Within 4 ULP in f32."},
      {"Tanh", kFloats, [](Element x) { return tanh(x); },
       "The hyperbolic tangent of each element", "Within 4 ULP in f32."},
      {"Erf", kFloats, [](Element x) { return erf(x); },
       "The error function of each element", "Within 3 ULP in f32."},
      {"Floor", kFloats, [](Element x) { return floor(x); },
       "Rounds each element down"},
      {"Ceil", kFloats, [](Element x) { return ceil(x); },
       "Rounds each element up"},
      {"Round", kFloats, [](Element x) { return round(x); },
       "Rounds each element to nearest, and halves to even"},
      {"IsNan", kFloats, isNan, "Whether each element is NaN"},
      {"IsInf", kFloats, isInf, "Whether each element is infinite",
       "Either sign counts."},
  };
}

} // namespace

void registerElementwiseShapes(Registry &registry) {
  for (const ElementwiseRow &row : listElementwiseRows()) {
    OpDef &def = registry.define(row.name).description(row.description);
    if (row.formula.numInputs() == 1)
      def.summary(row.summary).input("x", row.dtypes);
    else
      def.summary(fmt::format("{}, with NumPy broadcasting", row.summary))
          .input("x1", row.dtypes)
          .input("x2", row.dtypes);
    def.output("y").elementwise(row.formula);
  }
  registry.define("SelectV2")
      .summary("Chooses each element from one of two tensors, with NumPy "
               "broadcasting")
      .input("condition", {DType::I1})
      .input("then_value", kWholeBytes)
      .input("else_value", kWholeBytes)
      .output("y")
      .elementwise([](Element condition, Element then, Element otherwise) {
        return select(condition, then, otherwise);
      });
  registry.define("Cast")
      .summary("Converts each element to another type")
      .input("x", kWholeBytes)
      .output("y")
      .requiredAttr("dst_type", AttrKind::Type)
      .elementwise(castToAttribute);
}

} // namespace opforge

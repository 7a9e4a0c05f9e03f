// Arithmetic, comparisons and casts.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Quantized.h"
#include "opforge/ops/ir/CreateOperator.h"

namespace opforge::npu::importer {
namespace {

/// Any number of inputs, from the left.
Tensor fold(Node &node, const char *name) {
  if (node.inputs().size() == 2)
    return node.op(name, node.inputs());
  Tensor total = node.input(0);
  for (size_t index = 1; index < node.inputs().size(); ++index)
    total = node.op(name, {node.widen(total), node.widen(node.input(index))});
  return total;
}

Converter folding(const char *name) {
  return [name](Node &node) {
    return node.give(node.cast(fold(node, name), node.input(0).dtype()));
  };
}

Status convertMean(Node &node) {
  Tensor total = node.widen(node.input(0));
  for (size_t index = 1; index < node.inputs().size(); ++index)
    total = node.op("Add", {total, node.widen(node.input(index))});
  Tensor count = node.scalar(std::ssize(node.inputs()), total.dtype());
  return node.give(
      node.cast(node.op("Div", {total, count}), node.input(0).dtype()));
}

Status convertMod(Node &node) {
  return node.give(
      node.op(node.getBool("fmod") ? "Mod" : "FloorMod", node.inputs()));
}

/// A float to the power of an integer, which no float may hold.
Tensor raiseToInteger(Node &node, const Tensor &base, const Tensor &exponent) {
  auto raise = [&](const Tensor &power, DType dtype) {
    return node.op("Pow", {node.cast(base, dtype), node.cast(power, dtype)});
  };
  auto fitsF32 = [](int64_t number) {
    return number >= -(1 << 24) && number <= 1 << 24;
  };
  std::optional<Ints> known = exponent.constants();
  if (storageBits(exponent.dtype()) <= 16 ||
      (known && llvm::all_of(*known, fitsF32)))
    return raise(exponent,
                 base.dtype() == DType::F64 ? DType::F64 : DType::F32);
  if (storageBits(exponent.dtype()) < 64)
    return raise(exponent, DType::F64);
  // x^n = x^low * x^high. f64 holds both parts, and they have the same sign.
  Tensor low =
      node.op("Mod", {exponent, node.scalar(1 << 30, exponent.dtype())});
  Tensor high = node.op("Sub", {exponent, low});
  return node.op("Mul", {raise(low, DType::F64), raise(high, DType::F64)});
}

/// The exponent may have another type than the base.
Status convertPow(Node &node) {
  const Tensor &base = node.input(0);
  const Tensor &exponent = node.input(1);
  bool baseIsFloat = kindOf(base.dtype()) == DTypeKind::Float;
  bool exponentIsFloat = kindOf(exponent.dtype()) == DTypeKind::Float;
  if (baseIsFloat && !exponentIsFloat)
    return node.give(
        node.cast(raiseToInteger(node, base, exponent), base.dtype()));

  // Integer powers wrap, so the low bits of a wider one are the same.
  DType common = exponent.dtype() == DType::UI64 ? DType::UI64 : DType::I64;
  if (base.dtype() == exponent.dtype())
    common = base.dtype();
  else if (exponentIsFloat)
    common = baseIsFloat && base.dtype() != DType::F64 &&
                     exponent.dtype() != DType::F64
                 ? DType::F32
                 : DType::F64;
  return node.give(node.cast(
      node.op("Pow", {node.cast(base, common), node.cast(exponent, common)}),
      base.dtype()));
}

Status convertIsInf(Node &node) {
  bool takesNegative = node.getBool("detect_negative", true);
  bool takesPositive = node.getBool("detect_positive", true);
  const Tensor &x = node.input(0);
  Tensor found = node.op("IsInf", x);
  if (!takesNegative)
    found =
        node.op("LogicalAnd",
                {found, node.op("Greater", {x, node.scalar(0, x.dtype())})});
  if (!takesPositive)
    found = node.op("LogicalAnd",
                    {found, node.op("Less", {x, node.scalar(0, x.dtype())})});
  return node.give(found);
}

Status castTo(Node &node, DType dtype) {
  // It concerns only a type that we lack.
  node.ignore({"round_mode"});
  bool saturates = node.getBool("saturate", true);
  Tensor x = node.input(0);
  if (DTypeSet::fourBit().contains(x.dtype()))
    x = toReal(node, x);
  if (DTypeSet::fourBit().contains(dtype))
    return node.give(toFourBits(node, x, dtype));
  if (saturates && DTypeSet::fp8().contains(dtype) && x.dtype() != dtype) {
    double most = dtype == DType::F8E4M3FN ? 448 : 57344;
    x = node.cast(x, x.dtype() == DType::F64 ? DType::F64 : DType::F32);
    x = node.op("Maximum",
                {node.op("Minimum", {x, node.scalar(most, x.dtype())}),
                 node.scalar(-most, x.dtype())});
  }
  return node.give(node.cast(x, dtype));
}

/// Outside training it drops nothing.
Status convertDropout(Node &node) {
  node.ignore({"ratio", "seed"});
  if (node.hasInput(2) && node.input(2).constants() != Ints{0})
    node.cannotRun(
        "'training_mode' may be true, and only inference is supported");
  const Tensor &x = node.input(0);
  if (node.wantsOutput(1))
    node.setOutput(
        1, node.op("Fill", {node.shapeOf(x),
                            node.scalar(1, node.opset() < 10 ? x.dtype()
                                                             : DType::I1)}));
  return node.give(x);
}

} // namespace

void registerElementwiseConverters(Converters &converters) {
  // ONNX's elementwise operators that have no attributes. Each is imported if a
  // built-in one has its name.
  for (const char *name :
       {"Abs",       "Acos",       "Acosh",    "Add",        "Asin",
        "Asinh",     "Atan",       "Atanh",    "BitwiseAnd", "BitwiseNot",
        "BitwiseOr", "BitwiseXor", "Ceil",     "Cos",        "Cosh",
        "Div",       "Equal",      "Erf",      "Exp",        "Expm1",
        "Log1p",     "Floor",      "Greater",  "HardSwish",  "Less",
        "Log",       "Mish",       "Mul",      "Neg",        "Reciprocal",
        "Relu",      "Round",      "Sigmoid",  "Sign",       "Sin",
        "Sinh",      "Softplus",   "Softsign", "Sqrt",       "Sub",
        "Tan",       "Tanh"})
    if (isBuiltinOperator(name))
      converters[name] = sameAs(name);
  converters["And"] = sameAs("LogicalAnd");
  converters["GreaterOrEqual"] = sameAs("GreaterEqual");
  converters["IsNaN"] = sameAs("IsNan");
  converters["LessOrEqual"] = sameAs("LessEqual");
  converters["Not"] = sameAs("LogicalNot");
  converters["Or"] = sameAs("LogicalOr");
  converters["Where"] = sameAs("SelectV2");
  converters["Xor"] = sameAs("LogicalXor");

  converters["Max"] = folding("Maximum");
  converters["Min"] = folding("Minimum");
  converters["Sum"] = folding("Add");
  converters["Mean"] = convertMean;
  converters["Mod"] = convertMod;
  converters["Pow"] = convertPow;
  converters["IsInf"] = convertIsInf;
  converters["Dropout"] = convertDropout;
  converters["Identity"] = [](Node &node) { return node.give(node.input(0)); };
  converters["Cast"] = [](Node &node) {
    return castTo(node, node.getDType("to"));
  };
  converters["CastLike"] = [](Node &node) {
    return castTo(node, node.getDTypeOf(1));
  };
}

} // namespace opforge::npu::importer

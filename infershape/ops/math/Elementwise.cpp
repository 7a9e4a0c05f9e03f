// Operators that work element by element, with NumPy broadcasting.

#include "opforge/infershape/ops/math/Elementwise.h"

#include "opforge/infershape/common/BlockedRules.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/infershape/values/ElementFormulas.h"
#include "opforge/infershape/values/Ratios.h"
#include "opforge/infershape/values/Values.h"

#include <algorithm>

namespace opforge {
namespace {

/// The size at `axis` once `shape` has gained leading 1s up to `rank`.
Dim alignedDim(const Shape &shape, size_t rank, size_t axis) {
  size_t missing = rank - shape.rank();
  return axis < missing ? Dim(1) : shape[axis - missing];
}

Status requireBroadcastable(const InferContext &ctx, size_t first,
                            size_t second) {
  const Shape &a = ctx.shape(first);
  const Shape &b = ctx.shape(second);
  if (!a.hasRank() || !b.hasRank())
    return {};
  size_t rank = std::max(a.rank(), b.rank());
  for (size_t axis = rank - std::min(a.rank(), b.rank()); axis < rank; ++axis) {
    Dim left = alignedDim(a, rank, axis);
    Dim right = alignedDim(b, rank, axis);
    OPFORGE_TRY(ctx.require(
        {{first, axis + a.rank() - rank}, {second, axis + b.rank() - rank}},
        left == right || left == 1 || right == 1,
        "cannot broadcast {} with {}: axis {} has sizes {} "
        "and {}, expected them equal or one of them 1",
        a, b, axis, left, right));
  }
  return {};
}

Shape broadcastShapes(const Shape &a, const Shape &b) {
  if (!a.hasRank() || !b.hasRank())
    return Shape::unranked();
  size_t rank = std::max(a.rank(), b.rank());
  Shape result;
  for (size_t axis = 0; axis < rank; ++axis)
    result.append(
        broadcast(alignedDim(a, rank, axis), alignedDim(b, rank, axis)));
  return result;
}

Result<Shape> broadcastInputs(const InferContext &ctx) {
  Shape result = ctx.shape(0);
  for (size_t input = 1; ctx.hasInput(input); ++input) {
    for (size_t earlier = 0; earlier < input; ++earlier)
      OPFORGE_TRY(requireBroadcastable(ctx, earlier, input));
    result = broadcastShapes(result, ctx.shape(input));
  }
  return result;
}

/// The element of `input` that meets element `index` of a static `result`.
Ratio broadcastElement(const TensorDesc &input, const Shape &result,
                       int64_t index) {
  if (!input.shape.isStatic())
    return {Dim::unknown(), 1};
  int64_t offset = 0;
  int64_t stride = 1;
  for (size_t axis = result.rank(); axis-- > 0;) {
    int64_t size = alignedDim(input.shape, result.rank(), axis).value();
    offset += index % size * stride;
    stride *= size;
    index /= result[axis].value();
  }
  return ratioAt(input, offset);
}

/// For an op that reads or gives floats.
void carryRatios(const InferContext &ctx, TensorDesc &output) {
  bool isFloat = carriesRatios(output);
  if (!isFloat && !carriesValues(output))
    return;
  if (isFloat)
    output.ratios.emplace();
  else
    output.values.emplace();
  for (int64_t index = 0; index < output.numStored(); ++index) {
    std::vector<Ratio> elements;
    for (const TensorDesc &input : ctx.getInputs())
      elements.push_back(broadcastElement(input, output.shape, index));
    Ratio result = computeRatio(ctx.getDef().getName(), elements, output.dtype);
    if (isFloat) {
      output.ratios->push_back(result);
      continue;
    }
    // A float that is out of an integer's range does not wrap into it.
    if (Interval range = rangeOf(output.dtype); output.dtype != DType::I64)
      result.holds = result.holds && result.numerator >= range.min &&
                     result.numerator <=
                         std::min(range.max, int64_t{1} << kMaxElementsLog2);
    std::optional<std::vector<Dim>> exact = assumeExact({&result, 1});
    output.values->push_back(exact ? exact->front() : Dim::unknown());
  }
}

void addWithValues(InferContext &ctx, TensorDesc output) {
  std::span<const TensorDesc> inputs = ctx.getInputs();
  auto hasValues = [](const TensorDesc &input) {
    return input.values.has_value();
  };
  auto isFloat = [](const TensorDesc &tensor) {
    return kindOf(tensor.dtype) > DTypeKind::Unsigned;
  };
  if (isFloat(output) || std::ranges::any_of(inputs, isFloat)) {
    if (std::ranges::any_of(inputs, [](const TensorDesc &input) {
          return input.values || input.ratios;
        }))
      carryRatios(ctx, output);
    return ctx.addOutput(std::move(output));
  }
  ElementFormula formula =
      std::ranges::any_of(inputs, hasValues) && carriesValues(output)
          ? findElementFormula(ctx.getDef().getName(), output.dtype)
          : nullptr;
  if (formula) {
    int64_t count = output.numStored();
    output.values.emplace().reserve(count);
    for (int64_t index = 0; index < count; ++index) {
      Elements elements{0, 0, 0};
      for (size_t input = 0; input < inputs.size(); ++input)
        elements[input] =
            broadcastElement(inputs[input], output.shape, index).numerator;
      output.values->push_back(formula(elements));
    }
  }
  ctx.addOutput(std::move(output));
}

Status inferAs(InferContext &ctx, DType dtype) {
  OPFORGE_ASSIGN(Shape shape, broadcastInputs(ctx));
  addWithValues(ctx, {dtype, std::move(shape)});
  return {};
}

/// The one element type of the inputs from `first` on.
Result<DType> commonType(const InferContext &ctx, size_t first = 0) {
  for (const TensorDesc &input : ctx.getInputs().subspan(first))
    if (input.dtype != ctx.dtype(first))
      return makeError("has element types {} and {}, expected the same type",
                       ctx.dtype(first), input.dtype);
  return ctx.dtype(first);
}

Status inferAlike(InferContext &ctx) {
  OPFORGE_ASSIGN(DType dtype, commonType(ctx));
  return inferAs(ctx, dtype);
}

Status inferPredicate(InferContext &ctx) {
  OPFORGE_ASSIGN([[maybe_unused]] DType dtype, commonType(ctx));
  return inferAs(ctx, DType::I1);
}

Status inferMixed(InferContext &ctx) {
  constexpr DTypeSet kMixing{DType::F32, DType::F16, DType::BF16};
  DType a = ctx.dtype(0);
  DType b = ctx.dtype(1);
  if (a == b)
    return inferAs(ctx, a);
  if ((a == DType::F32 || b == DType::F32) && kMixing.contains(a) &&
      kMixing.contains(b))
    return inferAs(ctx, DType::F32);
  return makeError("has element types {} and {}, expected the same type, or "
                   "f32 with f16 or bf16",
                   a, b);
}

Status inferDivision(InferContext &ctx) {
  OPFORGE_ASSIGN(DType dtype, commonType(ctx));
  OPFORGE_ASSIGN(Shape shape, broadcastInputs(ctx));
  if (std::optional<std::vector<Dim>> divisors = ctx.carriedValues(1)) {
    Condition isEmpty = shape.numElements() == 0;
    for (Dim divisor : *divisors)
      OPFORGE_TRY(ctx.require(isEmpty || divisor != 0,
                              "'x2' has an element that is 0, expected no "
                              "integer division by zero"));
  }
  addWithValues(ctx, {dtype, std::move(shape)});
  return {};
}

Status inferRealDiv(InferContext &ctx) {
  if (ctx.dtype(0) == DType::I1 && ctx.dtype(1) == DType::I1)
    return inferAs(ctx, DType::F32);
  return inferDivision(ctx);
}

Status inferSelect(InferContext &ctx) {
  OPFORGE_ASSIGN(DType dtype, commonType(ctx, 1));
  return inferAs(ctx, dtype);
}

constexpr DTypeSet kWholeBytes = DTypeSet::all() - DTypeSet::fourBit();

Status inferCast(InferContext &ctx) {
  DType dtype = ctx.getDType("dst_type");
  if (!kWholeBytes.contains(dtype))
    return makeError("'dst_type' is {}, expected {}", dtype, kWholeBytes);
  return inferAs(ctx, dtype);
}

Status formatElementwise(FormatContext &ctx) {
  OPFORGE_ASSIGN(Layout layout, ctx.commonLayout());
  OPFORGE_TRY(ctx.blockOutputs(layout, Lanes::Computed));
  if (mayDivideByZero(ctx))
    OPFORGE_TRY(ctx.require(isUnpadded(ctx.output(0)),
                            "the result is {}, expected no padding: an integer "
                            "division by its lanes could fail",
                            ctx.output(0)));
  StorageView &view = ctx.viewStorage();
  for (size_t input = 0; ctx.hasInput(input); ++input) {
    OPFORGE_ASSIGN(Shape shape, broadcastInStorage(ctx, input));
    view.inputs[input] = {ctx.dtype(input), std::move(shape)};
  }
  return {};
}

constexpr DTypeSet kBool{DType::I1};
constexpr DTypeSet kFloats{DType::F16, DType::BF16, DType::F32, DType::F64};
constexpr DTypeSet kArithmetic = DTypeSet::arithmetic();
constexpr DTypeSet kNumbers = kArithmetic - kBool;
constexpr DTypeSet kOrdered = kArithmetic - DTypeSet{DType::ComplexF32};
constexpr DTypeSet kReals = kOrdered - kBool;

struct Declaration {
  const char *name;
  DTypeSet dtypes;
  Status (*rule)(InferContext &);
  const char *summary;
};

constexpr auto kBinaryOps = std::to_array<Declaration>({
    {"Add", kArithmetic, inferMixed, "Adds two tensors"},
    {"Sub", kArithmetic, inferAlike, "Subtracts one tensor from another"},
    {"Mul", kArithmetic, inferMixed, "Multiplies two tensors"},
    {"RealDiv", kArithmetic, inferRealDiv, "Divides two tensors, even of i1"},
    {"Div", kNumbers, inferDivision, "Divides two tensors"},
    {"FloorDiv", kReals, inferDivision, "Divides and rounds down"},
    {"FloorMod", kReals, inferDivision,
     "The remainder with the divisor's sign"},
    {"Mod", kReals, inferDivision, "The remainder with the dividend's sign"},
    {"Pow", kReals, inferAlike, "Raises to a power"},
    {"Maximum", kOrdered, inferAlike, "The larger of two tensors' elements"},
    {"Minimum", kOrdered, inferAlike, "The smaller of two tensors' elements"},
    {"Equal", kArithmetic, inferPredicate, "Whether x1 == x2"},
    {"NotEqual", kArithmetic, inferPredicate, "Whether x1 != x2"},
    {"Less", kOrdered, inferPredicate, "Whether x1 < x2"},
    {"LessEqual", kOrdered, inferPredicate, "Whether x1 <= x2"},
    {"Greater", kOrdered, inferPredicate, "Whether x1 > x2"},
    {"GreaterEqual", kOrdered, inferPredicate, "Whether x1 >= x2"},
    {"LogicalAnd", kBool, inferAlike, "Whether both are true"},
    {"LogicalOr", kBool, inferAlike, "Whether either is true"},
    {"LogicalXor", kBool, inferAlike, "Whether just one is true"},
});

constexpr auto kUnaryOps = std::to_array<Declaration>({
    {"LogicalNot", kBool, inferAlike, "Whether each element is false"},
    {"Abs", kReals, inferAlike, "The magnitude of each element"},
    {"Neg", kNumbers, inferAlike, "Negates each element"},
    {"Sign", kReals, inferAlike, "The sign of each element, as -1, 0 or 1"},
    {"Square", kNumbers, inferAlike, "Multiplies each element by itself"},
    {"Relu", kReals, inferAlike, "The larger of each element and 0"},
    {"Reciprocal", kFloats, inferAlike, "Divides 1 by each element"},
    {"Sqrt", kFloats, inferAlike, "The square root of each element"},
    {"Rsqrt", kFloats, inferAlike,
     "The reciprocal of each element's square root"},
    {"Exp", kFloats, inferAlike, "Raises e to each element"},
    {"Log", kFloats, inferAlike, "The natural logarithm of each element"},
    {"Sin", kFloats, inferAlike, "The sine of each element"},
    {"Cos", kFloats, inferAlike, "The cosine of each element"},
    {"Tanh", kFloats, inferAlike, "The hyperbolic tangent of each element"},
    {"Erf", kFloats, inferAlike, "The error function of each element"},
    {"Sigmoid", kFloats, inferAlike, "The logistic function of each element"},
    {"GeluV2", kFloats, inferAlike,
     "Each element times its normal distribution function"},
    {"LeakyRelu", kFloats, inferAlike, "Scales the negative elements"},
    {"HardSigmoid", kFloats, inferAlike,
     "A linear function of each element, clipped to [0, 1]"},
    {"HardSwish", kFloats, inferAlike, "Each element times its hard sigmoid"},
    {"Floor", kFloats, inferAlike, "Rounds each element down"},
    {"Ceil", kFloats, inferAlike, "Rounds each element up"},
    {"Round", kFloats, inferAlike,
     "Rounds each element to nearest, and halves to even"},
    {"IsNan", kFloats, inferPredicate, "Whether each element is NaN"},
    {"IsInf", kFloats, inferPredicate, "Whether each element is infinite"},
});

} // namespace

std::vector<std::string_view> elementwiseOps() {
  std::vector<std::string_view> names{"SelectV2", "Cast", "PRelu",
                                      "ClipByValue"};
  std::ranges::transform(kBinaryOps, std::back_inserter(names),
                         &Declaration::name);
  std::ranges::transform(kUnaryOps, std::back_inserter(names),
                         &Declaration::name);
  return names;
}

std::string_view readElementFunction(const OpContext &op) {
  const std::string &name = op.getDef().getName();
  if (name == "GeluV2" && op.getString("approximate") == "tanh")
    return "GeluTanh";
  return name;
}

bool mayDivideByZero(const OpContext &op) {
  constexpr auto kDividing = std::to_array<std::string_view>(
      {"RealDiv", "Div", "FloorDiv", "FloorMod", "Mod", "Pow"});
  return std::ranges::count(kDividing, op.getDef().getName()) > 0 &&
         kindOf(op.dtype(0)) <= DTypeKind::Unsigned;
}

Floats readElementConstants(const OpContext &op) {
  Floats constants;
  for (const AttrDef &attr : op.getDef().getAttrs())
    if (attr.kind == AttrKind::Number)
      constants.push_back(toDouble(op.getNumber(attr.name)));
  return constants;
}

void registerElementwiseShapes(Registry &registry) {
  for (const Declaration &op : kBinaryOps)
    registry.define(op.name)
        .summary(fmt::format("{}, with NumPy broadcasting", op.summary))
        .input("x1", op.dtypes)
        .inAnyFormat()
        .input("x2", op.dtypes)
        .inAnyFormat()
        .output("y")
        .inferShape(op.rule);
  for (const Declaration &op : kUnaryOps)
    registry.define(op.name)
        .summary(op.summary)
        .input("x", op.dtypes)
        .inAnyFormat()
        .output("y")
        .inferShape(op.rule);
  registry.define("GeluV2")
      .optionalAttr("approximate", AttrKind::String, std::string("none"))
      .oneOf({"none", "tanh"});
  registry.define("LeakyRelu")
      .optionalAttr("negative_slope", AttrKind::Number, Scalar(0.0));
  registry.define("HardSigmoid")
      .optionalAttr("alpha", AttrKind::Number, Scalar(1.0 / 6))
      .optionalAttr("beta", AttrKind::Number, Scalar(0.5));
  registry.define("PRelu")
      .summary(
          "Scales the negative elements by a tensor, with NumPy broadcasting")
      .input("x", kFloats)
      .inAnyFormat()
      .input("weight", kFloats)
      .inAnyFormat()
      .output("y")
      .inferShape(inferAlike);
  registry.define("ClipByValue")
      .summary("Limits each element to a range, with NumPy broadcasting")
      .input("x", kFloats)
      .inAnyFormat()
      .input("clip_value_min", kFloats)
      .inAnyFormat()
      .input("clip_value_max", kFloats)
      .inAnyFormat()
      .output("y")
      .inferShape(inferAlike);
  registry.define("SelectV2")
      .summary("Chooses each element from one of two tensors, with NumPy "
               "broadcasting")
      .input("condition", kBool)
      .inAnyFormat()
      .input("then_value", kWholeBytes)
      .inAnyFormat()
      .input("else_value", kWholeBytes)
      .inAnyFormat()
      .output("y")
      .inferShape(inferSelect);
  registry.define("Cast")
      .summary("Converts each element to another type")
      .input("x", kWholeBytes)
      .inAnyFormat()
      .output("y")
      .requiredAttr("dst_type", AttrKind::Type)
      .inferShape(inferCast);
  for (std::string_view name : elementwiseOps())
    registry.define(std::string(name)).formats(formatElementwise);
}

} // namespace opforge

// Activation functions, as formulas.

#include "opforge/infershape/ops/math/Activation.h"

#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/element/Builder.h"

#include <cmath>

namespace opforge {
namespace {

Element relu(Element x) { return asRoutine(Routine::Relu, {x}, max(x, 0)); }

Element prelu(Element x, Element slope) {
  return asRoutine(Routine::PRelu, {x, slope}, select(x < 0, x * slope, x));
}

Element leakyRelu(Element x, const OpContext &op) {
  return prelu(x, x.like(op.getNumber("negative_slope")));
}

Element hardSigmoid(Element x, const OpContext &op) {
  Element alpha = x.like(op.getNumber("alpha"));
  Element beta = x.like(op.getNumber("beta"));
  return asRoutine(Routine::HardSigmoid, {x, alpha, beta},
                   clip(x * alpha + beta, 0, 1));
}

Element hardSwish(Element x) {
  return asRoutine(Routine::HardSwish, {x},
                   x * clip(x * (1.0 / 6) + 0.5, 0, 1));
}

/// 1 / (1 + exp(-x)), through an exponential that cannot overflow.
Element sigmoid(Element x) {
  Element decay = exp(-abs(x));
  return asRoutine(Routine::Sigmoid, {x},
                   select(x < 0, decay, 1) / (1 + decay));
}

/// x * share, where -infinity gives 0, which is the limit.
Element gate(Element x, Element share) {
  return select(share == 0, share, x * share);
}

Element gelu(Element x, const OpContext &op) {
  if (op.getString("approximate") == "tanh") {
    Element power = x * kGeluTanhScale * (x * x * kGeluTanhCubic + 1);
    return asRoutine(Routine::GeluTanh, {x}, gate(x, sigmoid(power)));
  }
  Element share = (erf(x * (1 / std::numbers::sqrt2)) + 1) * 0.5;
  return asRoutine(Routine::Gelu, {x}, gate(x, share));
}

/// exp(t) - 1, as tanh(t / 2) * (exp(t) + 1), which keeps its precision near 0.
Element expMinusOne(Element t) { return tanh(t * 0.5) * (exp(t) + 1); }

Element elu(Element x, const OpContext &op) {
  return relu(x) + expMinusOne(min(x, 0)) * op.getNumber("alpha");
}

Element celu(Element x, const OpContext &op) {
  Element alpha = op.getNumber("alpha");
  return relu(x) + expMinusOne(min(x, 0) / alpha) * alpha;
}

Element selu(Element x, const OpContext &op) {
  return elu(x, op) * op.getNumber("gamma");
}

/// max(x, 0) + log(1 + exp(-|x|)), which cannot overflow. What the sum with 1
/// rounds away is put back to first order.
Element softplus(Element x) {
  Element decay = exp(-abs(x));
  Element sum = decay + 1;
  Element lost = decay - (sum - 1);
  return relu(x) + (log(sum) + lost / sum);
}

/// tanh(softplus(x)) is n / (n + 2), where n = e^x * (e^x + 2).
Element mish(Element x) {
  Element growth = exp(clip(x, -HUGE_VAL, kMishLimit));
  Element n = growth * (growth + 2);
  return asRoutine(Routine::Mish, {x}, x * (n / (n + 2)));
}

Element swish(Element x, const OpContext &op) {
  double scale = toDouble(op.getNumber("scale"));
  return x * sigmoid(scale == 1 ? x : x * scale);
}

Element thresholdedRelu(Element x, const OpContext &op) {
  return select(x > op.getNumber("alpha"), x, 0);
}

} // namespace

void registerActivationShapes(Registry &registry) {
  constexpr DTypeSet kFloats = DTypeSet::floats();
  using Numbers = std::initializer_list<std::pair<const char *, double>>;
  auto define = [&](const char *name, Formula formula, Numbers defaults,
                    const char *summary, const char *description) -> OpDef & {
    OpDef &def =
        registry.define(name).summary(summary).description(description);
    for (auto [attribute, value] : defaults)
      def.optionalAttr(attribute, AttrKind::Number, Scalar(value));
    return def.input("x", kFloats).output("y").elementwise(std::move(formula));
  };
  define("Sigmoid", sigmoid, {}, "The logistic function of each element",
         "`1 / (1 + exp(-x))`, within 4 ULP in f32.");
  define("LeakyRelu", leakyRelu, {{"negative_slope", 0}},
         "Scales the negative elements",
         "`x * negative_slope` where `x < 0`, and otherwise `x`. The slope "
         "defaults to 0.");
  define("HardSigmoid", hardSigmoid, {{"alpha", 1.0 / 6}, {"beta", 0.5}},
         "A linear function of each element, clipped to [0, 1]",
         "The function is `alpha * x + beta`, by default `x / 6 + 0.5`. A NaN "
         "stays NaN.");
  define("HardSwish", hardSwish, {}, "Each element times its hard sigmoid",
         "`x * min(max(x / 6 + 0.5, 0), 1)`.");
  define("Elu", elu, {{"alpha", 1}}, "The exponential linear unit",
         "`alpha * (exp(x) - 1)` where `x < 0`, and otherwise `x`. `alpha` "
         "defaults to 1.");
  define("Celu", celu, {{"alpha", 1}},
         "The exponential linear unit with a continuous slope",
         "`alpha * (exp(x / alpha) - 1)` where `x < 0`, and otherwise `x`. "
         "`alpha` defaults to 1.");
  define("Selu", selu,
         {{"alpha", 1.6732632423543772}, {"gamma", 1.0507009873554805}},
         "The scaled exponential linear unit",
         "`gamma` times `npu.elu`. By default `alpha` is about 1.6733, and "
         "`gamma` 1.0507.");
  define("Expm1", expMinusOne, {}, "The exponential of each element, less 1",
         "It keeps its precision near 0.");
  define("Softplus", softplus, {}, "A smooth Relu", "`log(1 + exp(x))`.");
  define(
      "Softsign", [](Element x) { return x / (abs(x) + 1); }, {},
      "A smooth sign", "`x / (1 + |x|)`.");
  define("Mish", mish, {}, "Each element times the tanh of its softplus", "");
  define("Swish", swish, {{"scale", 1}}, "Each element times its sigmoid",
         "`x * sigmoid(scale * x)`. `scale` defaults to 1.");
  define("ThresholdedRelu", thresholdedRelu, {{"alpha", 1}},
         "Zeroes the elements up to a threshold",
         "`x` where `x > alpha`, and otherwise 0. `alpha` defaults to 1.");
  define("GeluV2", gelu, {},
         "Each element times its normal distribution function", "")
      .optionalAttr("approximate", AttrKind::String, std::string("none"))
      .oneOf({"none", "tanh"});

  registry.define("Relu")
      .summary("The larger of each element and 0")
      .description("A NaN stays NaN.")
      .input("x",
             DTypeSet::arithmetic() - DTypeSet{DType::I1, DType::ComplexF32})
      .output("y")
      .elementwise(relu);
  registry.define("PRelu")
      .summary(
          "Scales the negative elements by a tensor, with NumPy broadcasting")
      .description(
          "`x * weight` where `x < 0`, and otherwise `x`. A weight for each "
          "channel of an image is `[C, 1, 1]`, where CANN's op takes `[C]`.")
      .input("x", kFloats)
      .input("weight", kFloats)
      .output("y")
      .elementwise(prelu);
  registry.define("ClipByValue")
      .summary("Limits each element to a range, with NumPy broadcasting")
      .input("x", kFloats)
      .input("clip_value_min", kFloats)
      .input("clip_value_max", kFloats)
      .output("y")
      .elementwise([](Element x, Element least, Element most) {
        return clip(x, least, most);
      });
}

} // namespace opforge

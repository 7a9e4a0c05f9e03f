// The circular and hyperbolic functions that are no primitives, and their
// inverses.

#include "opforge/infershape/ops/Families.h"

#include <numbers>

namespace opforge {
namespace {

/// From here on, x^2 + 1 is x^2 even in f64.
constexpr double kSwampsOne = 0x1p28;

Element tangent(Element x) { return sin(x) / cos(x); }

/// The series t - t^3/3 + t^5/5 - ..., once two identities have made t small:
/// atan(a) = pi/2 - atan(1/a), and atan(a) = pi/4 + atan((a - 1) / (a + 1)).
Element arcTangent(Element x) {
  using std::numbers::pi;
  Element a = abs(x);
  Element isLarge = a > std::numbers::sqrt2 + 1;
  Element isMiddling = a > std::numbers::sqrt2 - 1;
  Element t = select(isLarge, -1 / a, select(isMiddling, (a - 1) / (a + 1), a));
  Element start =
      select(isLarge, pi / 2, select(isMiddling, pi / 4, x.like(0)));
  // With |t| <= 0.42, the terms that are left out are below the last bit.
  int terms = x.dtype() == DType::F64 ? 20 : 9;
  Element rest = x.like(0);
  for (int term = terms - 1; term > 0; --term)
    rest = (rest + (term % 2 == 0 ? 1.0 : -1.0) / (2 * term + 1)) * (t * t);
  return (start + (t + t * rest)) * sign(x);
}

Element arcSine(Element x) { return arcTangent(x / sqrt((1 - x) * (1 + x))); }

Element arcCosine(Element x) { return 2 * arcTangent(sqrt((1 - x) / (1 + x))); }

/// (e^x + e^-x) / 2, from e^(|x|/2), which overflows after the result does.
Element hyperbolicCosine(Element x) {
  Element root = exp(abs(x) * 0.5);
  return (0.5 * root) * root + (0.5 / root) / root;
}

/// Unlike a difference of exponentials, this is precise near 0.
Element hyperbolicSine(Element x) { return tanh(x) * hyperbolicCosine(x); }

/// log(1 + x). The factor makes up for what rounding the sum has lost.
Element logOfOnePlus(Element x) {
  Element sum = 1 + x;
  Element factor = select(x > kSwampsOne * kSwampsOne, 1, x / (sum - 1));
  return select(sum == 1, x, log(sum) * factor);
}

/// log(x + sqrt(x^2 + 1))
Element areaSine(Element x) {
  Element a = abs(x);
  Element moderate = logOfOnePlus(a + a * a / (1 + sqrt(1 + a * a)));
  return select(a > kSwampsOne, log(a) + std::numbers::ln2, moderate) * sign(x);
}

/// log(x + sqrt(x^2 - 1))
Element areaCosine(Element x) {
  Element moderate = logOfOnePlus((x - 1) + sqrt(x - 1) * sqrt(x + 1));
  return select(x > kSwampsOne, log(x) + std::numbers::ln2, moderate);
}

/// log((1 + x) / (1 - x)) / 2
Element areaTangent(Element x) {
  Element a = abs(x);
  return 0.5 * logOfOnePlus(2 * a / (1 - a)) * sign(x);
}

} // namespace

void registerTrigonometryShapes(Registry &registry) {
  auto define = [&](const char *name, const char *function,
                    Element (*formula)(Element)) -> OpDef & {
    return registry.define(name)
        .summary(fmt::format("The {} of each element", function))
        .input("x", DTypeSet::floats())
        .output("y")
        .elementwise(formula);
  };
  define("Log1p", "log(1 + x)", logOfOnePlus)
      .description("It keeps its precision near 0.");
  define("Tan", "tangent", tangent);
  define("Asin", "arc sine", arcSine).description("NaN outside [-1, 1].");
  define("Acos", "arc cosine", arcCosine).description("NaN outside [-1, 1].");
  define("Atan", "arc tangent", arcTangent).description("Within 4 ULP.");
  define("Sinh", "hyperbolic sine", hyperbolicSine);
  define("Cosh", "hyperbolic cosine", hyperbolicCosine);
  define("Asinh", "inverse hyperbolic sine", areaSine);
  define("Acosh", "inverse hyperbolic cosine", areaCosine)
      .description("NaN below 1.");
  define("Atanh", "inverse hyperbolic tangent", areaTangent)
      .description("NaN outside [-1, 1].");
}

} // namespace opforge

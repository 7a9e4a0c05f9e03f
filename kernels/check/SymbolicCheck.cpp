#include "opforge/kernels/check/SymbolicCheck.h"

#include "opforge/infershape/Infer.h"
#include "opforge/registry/symbolic/DimParser.h"
#include "opforge/registry/symbolic/Symbols.h"

namespace opforge {
namespace {

class Disguise {
public:
  Disguise(const OpContext &real, const std::function<bool()> &hides)
      : inputs(real.getInputs().begin(), real.getInputs().end()) {
    symbols.allowAssumptions(true);
    for (size_t index = 0; index < inputs.size(); ++index) {
      TensorDesc &input = inputs[index];
      if (real.getDef().inputAt(index).needsValue && input.values) {
        for (Dim &element : *input.values)
          element = hides() ? hide(element, {}) : element;
      } else if (!input.blocking && !input.floatValues) {
        for (size_t axis = 0; axis < input.shape.rank(); ++axis)
          input.shape[axis] =
              hides() ? hide(input.shape[axis], kAnySize) : input.shape[axis];
      }
    }
  }

  bool holds(const Condition &condition) const {
    return parseCondition(toString(condition), lookup())->isProven();
  }

  bool agrees(Dim claim, Dim real) {
    claim = symbols.resolve(claim);
    if (claim.isUnknown() || !real.isConstant())
      return true;
    Result<Dim> value = parseDim(toString(claim), lookup());
    return value.ok() && value->isSameAs(real) &&
           claim.range().min <= real.value() &&
           real.value() <= claim.range().max;
  }

  bool agrees(const TensorDesc &claim, const TensorDesc &real) {
    auto same = [&](Dim a, Dim b) { return agrees(a, b); };
    return (!claim.shape.hasRank() ||
            std::ranges::equal(claim.shape.dims(), real.shape.dims(), same)) &&
           (!claim.values || !real.values ||
            std::ranges::equal(*claim.values, *real.values, same));
  }

  Symbols symbols;
  std::vector<TensorDesc> inputs;

private:
  Dim hide(Dim number, Interval range) {
    std::string name = fmt::format("s{}", numbers.size());
    numbers.emplace(name, number);
    return symbols.add(name, SymbolKind::InputDim, range);
  }

  NameLookup lookup() const {
    return [this](std::string_view name) { return numbers.find(name)->second; };
  }

  std::map<std::string, Dim, std::less<>> numbers;
};

} // namespace

Status checkSymbolically(const OpContext &real,
                         std::span<const TensorDesc> outputs,
                         const std::function<bool()> &hides) {
  Disguise disguise(real, hides);
  Result<std::vector<TensorDesc>> claims =
      inferShapes({real.getDef(), disguise.inputs, real.getAttributes()});
  std::string given = fmt::to_string(fmt::join(disguise.inputs, ", "));
  for (const Fact &fact : disguise.symbols.getFacts()) {
    if (disguise.holds(fact.condition))
      continue;
    return fact.isAssumed ? Status()
                          : makeError("from {} the shape rule requires {}, "
                                      "expected only what the real sizes meet",
                                      given, fact.condition);
  }
  if (!claims.ok())
    return makeError("the shape rule refuses {}, expected it to accept what "
                     "may be valid: {}",
                     given, claims.error().message);
  if (!std::ranges::equal(
          *claims, outputs,
          [&](const TensorDesc &claim, const TensorDesc &output) {
            return disguise.agrees(claim, output);
          }))
    return makeError("from {} the shape rule infers {}, expected what agrees "
                     "with the real {}",
                     given, fmt::join(*claims, ", "), fmt::join(outputs, ", "));
  return {};
}

} // namespace opforge

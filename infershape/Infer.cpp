#include "opforge/infershape/Infer.h"

#include "opforge/infershape/FormatRule.h"
#include "opforge/infershape/common/FormulaRules.h"
#include "opforge/infershape/common/Fusion.h"
#include "opforge/infershape/values/Values.h"
#include "opforge/registry/support/Guarded.h"
#include "opforge/registry/support/Text.h"
#include "opforge/registry/symbolic/Symbols.h"

namespace opforge {

static Status inferComposite(InferContext &ctx) {
  OPFORGE_ASSIGN(Fusion parts, Fusion::decompose(ctx));
  for (size_t value : parts.getOutputs())
    ctx.addOutput(parts.typeOf(value));
  return {};
}

const ShapeRule &OpDef::getShapeRule() const {
  static const ShapeRule kOfFormula = inferFormula;
  static const ShapeRule kOfDecomposition = inferComposite;
  if (!shapeRule && elementFormula)
    return kOfFormula;
  return !shapeRule && decomposition ? kOfDecomposition : shapeRule;
}

const FormatRule &OpDef::getFormatRule() const {
  static const FormatRule kOfFormula = formatFormula;
  return !formatRule && elementFormula ? kOfFormula : formatRule;
}

Status InferContext::requireScalar(size_t input) const {
  const Shape &found = shape(input);
  if (!found.hasRank())
    return {};
  return require(found.rank() <= 1 && found.numElements() == 1,
                 "'{}' has shape {}, expected a scalar ([] or [1])",
                 inputName(input), found);
}

Status InferContext::learn(const Condition &condition, fmt::string_view format,
                           fmt::format_args args) {
  auto message = [&] { return fmt::vformat(format, args); };
  return opforge::learn(condition, message) ? Status() : Error{message()};
}

bool InferContext::assume(const Condition &condition, std::string_view reason) {
  return condition.isSymbolic()
             ? detail::ownerOf(condition).assume(
                   condition, [&] { return std::string(reason); })
             : condition.isProven();
}

/// A rule may give values freely. Those that the output cannot carry go.
static void settleValues(TensorDesc &output) {
  if (!output.values)
    return;
  if (!carriesValues(output) ||
      std::ssize(*output.values) != output.numStored())
    return output.values.reset();
  for (Dim &value : *output.values)
    value = asElement(value, output.dtype);
}

Status InferContext::run() {
  const OpDef &def = getDef();
  if (!def.getShapeRule())
    return makeError("has no shape rule");
  OPFORGE_TRY(def.checkInputs(getInputs()));
  OPFORGE_TRY(def.checkAttributes(getAttributes()));
  if (def.getFormatRule() && hasBlockedInput(*this)) {
    OPFORGE_ASSIGN(BlockedUse use, inferBlocked(*this));
    outputs = std::move(use.outputs);
  } else {
    OPFORGE_TRY(
        guarded("shape rule", [&] { return def.getShapeRule()(*this); }));
  }
  if (outputs.size() < def.getOutputs().size() ||
      (outputs.size() > def.getOutputs().size() && !def.hasVariadicOutput()))
    return makeError("has a shape rule that gave {}, expected {}",
                     countOf(outputs.size(), "output"),
                     def.getOutputs().size());
  for (size_t index = 0; index < outputs.size(); ++index)
    if (Status status = checkLimits(outputs[index]); !status.ok())
      return makeError("result '{}' {}", def.outputAt(index),
                       status.error().message);
  std::ranges::for_each(outputs, settleValues);
  return {};
}

Result<std::vector<TensorDesc>> inferShapes(const OpContext &op,
                                            LogLevel level) {
  InferContext context(op);
  Status status = context.run();
  if (isLogging(level))
    log(level, fmt::format("infer {} -> {}", toString(op),
                           status.ok() ? fmt::to_string(
                                             fmt::join(context.outputs, ", "))
                                       : "refused: " + status.error().message));
  OPFORGE_TRY(status);
  return std::move(context.outputs);
}

} // namespace opforge

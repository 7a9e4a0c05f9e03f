#include "opforge/infershape/common/Fusion.h"

#include "opforge/infershape/Infer.h"

#include <algorithm>

namespace opforge {

std::string joinNames(std::span<const FusedStep> steps) {
  std::string name;
  for (const FusedStep &step : steps)
    name += (name.empty() ? "" : "+") + step.op;
  return name;
}

Result<Fusion> Fusion::create(const Registry &registry, size_t numInputs,
                              std::vector<FusedStep> steps) {
  if (steps.empty() || steps.size() > kMaxFusedSteps)
    return makeError("fuses {} operators, expected 1 to {}", steps.size(),
                     kMaxFusedSteps);
  Fusion fusion;
  fusion.inputCount = numInputs;
  for (const FusedStep &step : steps) {
    OPFORGE_ASSIGN(const OpDef *def, registry.lookup(step.op));
    OPFORGE_TRY(def->checkInputCount(step.inputs.size()));
    for (size_t index = 0; index < step.inputs.size(); ++index) {
      // A plan is made before any step has run.
      size_t known =
          numInputs + (def->inputAt(index).needsValue ? 0 : fusion.defs.size());
      if (step.inputs[index] >= known)
        return makeError("its {} reads value {} as '{}', expected one below {}",
                         step.op, step.inputs[index], def->inputAt(index).name,
                         known);
    }
    fusion.defs.push_back(def);
  }
  fusion.steps = std::move(steps);
  return fusion;
}

OpDef Fusion::declare() const {
  std::vector<bool> needsValue(inputCount);
  for (size_t step = 0; step < steps.size(); ++step)
    for (size_t index = 0; index < steps[step].inputs.size(); ++index)
      if (defs[step]->inputAt(index).needsValue)
        needsValue[steps[step].inputs[index]] = true;

  OpDef def(joinNames(steps));
  for (size_t input = 0; input < inputCount; ++input) {
    std::string name = fmt::format("x{}", input);
    if (needsValue[input])
      def.valueInput(std::move(name), DTypeSet::all());
    else
      def.input(std::move(name), DTypeSet::all()).inAnyFormat();
  }
  return def.output("y");
}

std::vector<TensorDesc>
Fusion::inputsOf(size_t step, std::span<const TensorDesc> values) const {
  std::vector<TensorDesc> inputs;
  inputs.reserve(steps[step].inputs.size());
  for (size_t value : steps[step].inputs)
    inputs.push_back(values[value]);
  return inputs;
}

Result<std::vector<TensorDesc>>
Fusion::inferValues(std::span<const TensorDesc> inputs) const {
  std::vector<TensorDesc> values(inputs.begin(), inputs.end());
  for (size_t index = 0; index < steps.size(); ++index) {
    const FusedStep &step = steps[index];
    Result<std::vector<TensorDesc>> outputs =
        inferShapes({*defs[index], inputsOf(index, values), step.attributes},
                    LogLevel::Trace);
    if (!outputs.ok())
      return step.explain(outputs.error());
    if (outputs->size() != 1 || outputs->front().dataDependent)
      return step.explain({"is fused, expected one result whose shape its "
                           "inputs' shapes decide"});
    std::optional<TensorDesc> both = meet(outputs->front(), step.type);
    if (!both)
      return step.explain(
          makeError("result '{}' is {}, expected {} (its declared type)",
                    defs[index]->outputAt(0), outputs->front(), step.type));
    values.push_back(*std::move(both));
  }
  return values;
}

} // namespace opforge

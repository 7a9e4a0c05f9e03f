#include "opforge/infershape/common/Fusion.h"

#include "opforge/infershape/Composer.h"
#include "opforge/infershape/Infer.h"
#include "opforge/infershape/common/DataDependent.h"
#include "opforge/registry/support/Text.h"

#include <algorithm>
#include <ranges>

namespace opforge {

Error FusedStep::explain(const Error &error) const {
  if (location.empty())
    return {.message = fmt::format("{}: {}", op, error.message),
            .kind = error.kind};
  return {.message = fmt::format("{}: {}: {}", location, op, error.message),
          .kind = Error::Kind::Placed};
}

std::string joinNames(std::span<const FusedStep> steps) {
  std::string name;
  for (const FusedStep &step : steps)
    name += (name.empty() ? "" : "+") + step.op;
  return name;
}

Fusion::Fusion(const Registry &registry, size_t numInputs,
               std::vector<FusedStep> given)
    : inputCount(numInputs), steps(std::move(given)) {
  std::map<size_t, size_t> valuesByOutput;
  size_t value = numInputs;
  for (const FusedStep &step : steps) {
    defs.push_back(registry.find(step.op));
    firstValues.push_back(value);
    for (const FusedStep::Value &result : step.results) {
      if (result.output)
        valuesByOutput[*result.output] = value;
      ++value;
    }
  }
  std::ranges::copy(std::views::values(valuesByOutput),
                    std::back_inserter(outputs));
}

Result<Fusion> Fusion::create(const Registry &registry, size_t numInputs,
                              std::vector<FusedStep> steps) {
  if (steps.empty() || steps.size() > kMaxFusedSteps)
    return makeError("fuses {} operators, expected 1 to {}", steps.size(),
                     kMaxFusedSteps);
  Ints outputs;
  size_t numValues = numInputs;
  for (const FusedStep &step : steps) {
    OPFORGE_ASSIGN(const OpDef *def, registry.lookup(step.op));
    OPFORGE_TRY(def->checkInputCount(step.inputs.size()));
    for (size_t index = 0; index < step.inputs.size(); ++index) {
      // A plan is made before any step has run.
      size_t known = def->inputAt(index).needsValue ? numInputs : numValues;
      if (step.inputs[index] >= known)
        return makeError("its {} reads value {} as '{}', expected one below {}",
                         step.op, step.inputs[index], def->inputAt(index).name,
                         known);
    }
    numValues += step.results.size();
    for (const FusedStep::Value &result : step.results)
      if (result.output)
        outputs.push_back(*result.output);
  }
  if (outputs.empty() ||
      !std::ranges::is_permutation(
          outputs, std::views::iota(int64_t{0}, std::ssize(outputs))))
    return makeError(
        "its steps give the outputs {}, expected each from 0 on, once",
        outputs);
  return Fusion(registry, numInputs, std::move(steps));
}

Result<Fusion> Fusion::decompose(const OpContext &op) {
  OPFORGE_ASSIGN(std::vector<FusedStep> steps, Composer::record(op));
  return Fusion(*op.getDef().getRegistry(), op.getInputs().size(),
                std::move(steps));
}

size_t Fusion::producerOf(size_t value) const {
  return std::ranges::upper_bound(firstValues, value) - firstValues.begin() - 1;
}

const TensorDesc &Fusion::typeOf(size_t value) const {
  size_t step = producerOf(value);
  return steps[step].results[value - firstValues[step]].type;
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
  for (size_t output = 0; output < outputs.size(); ++output)
    def.output(output == 0 ? "y" : fmt::format("y{}", output));
  return def;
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
  std::vector<TensorDesc> values;
  values.reserve(inputs.size() + steps.size());
  values.assign(inputs.begin(), inputs.end());
  for (size_t index = 0; index < steps.size(); ++index) {
    const FusedStep &step = steps[index];
    if (step.isConstant()) {
      values.push_back(step.results.front().type);
      continue;
    }
    Result<std::vector<TensorDesc>> found =
        inferShapes({*defs[index], inputsOf(index, values), step.attributes},
                    LogLevel::Trace);
    if (!found.ok())
      return step.explain(found.error());
    if (found->size() != step.results.size() || dependsOnData(*found))
      return step.explain(
          makeError("is fused, expected {} that its inputs' shapes decide",
                    countOf(step.results.size(), "result")));
    for (size_t result = 0; result < found->size(); ++result) {
      const TensorDesc &declared = step.results[result].type;
      std::optional<TensorDesc> both = meet((*found)[result], declared);
      if (!both)
        return step.explain(makeError(
            "result '{}' is {}, expected {} (its declared type)",
            defs[index]->outputAt(result), (*found)[result], declared));
      values.push_back(*std::move(both));
    }
  }
  return values;
}

Status checkDecomposedOutputs(const OpDef &def,
                              std::span<const TensorDesc> found,
                              std::span<const TensorDesc> expected) {
  for (size_t output = 0; output < found.size(); ++output)
    if (output >= expected.size() || !meet(found[output], expected[output]))
      return makeError("its decomposition gives {} as '{}', expected what its "
                       "shape rule gives",
                       found[output], def.outputAt(output));
  if (found.size() < expected.size())
    return makeError("has a decomposition that gave {}, expected {}",
                     countOf(found.size(), "output"), expected.size());
  return {};
}

std::vector<std::byte> bytesOfConstant(const TensorDesc &constant) {
  std::vector<std::byte> bytes(constant.numBytes());
  for (int64_t index = 0; index < constant.numStored(); ++index)
    storeElement(
        bytes.data(), index, constant.dtype,
        constant.values
            ? constant.values->at(index).value()
            : *encodeScalar(constant.floatValues->at(index), constant.dtype));
  return bytes;
}

} // namespace opforge

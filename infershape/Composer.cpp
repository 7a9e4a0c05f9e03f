#include "opforge/infershape/Composer.h"

#include "opforge/infershape/FormatRule.h"
#include "opforge/infershape/Infer.h"
#include "opforge/infershape/common/DataDependent.h"
#include "opforge/infershape/common/Fusion.h"
#include "opforge/registry/support/Guarded.h"
#include "opforge/registry/support/Text.h"

#include <deque>
#include <stdexcept>

namespace opforge {

/// The steps so far. Values are numbered as a fusion's are.
struct TensorRef::Graph {
  using Tensors = std::vector<TensorRef>;

  static constexpr size_t kMaxSteps = 4096;
  static constexpr int kMaxDepth = 32;

  TensorRef addValue(TensorDesc desc) {
    values.push_back(std::move(desc));
    return {*this, values.size() - 1};
  }

  Tensors addStep(FusedStep step, const std::vector<TensorDesc> &types) {
    Tensors results;
    for (const TensorDesc &type : types) {
      step.results.push_back({type});
      results.push_back(addValue(type));
    }
    steps.push_back(std::move(step));
    return results;
  }

  TensorRef addConstant(TensorDesc desc) {
    return addStep({}, {std::move(desc)}).front();
  }

  /// Runs a decomposition on these operands.
  Result<Tensors> expand(const OpContext &op, const Tensors &operands) {
    if (depth == kMaxDepth)
      return makeError("its decomposition is over {0} deep, expected at most "
                       "{0}: does it use itself?",
                       kMaxDepth);
    Composer composer(op, *this, operands);
    const OpDef &def = op.getDef();
    ++depth;
    Status outcome = guarded("decomposition",
                             [&] { return def.getDecomposition()(composer); });
    --depth;
    // What a rule does with the tensors that follow an error is not the cause.
    OPFORGE_TRY(status);
    OPFORGE_TRY(outcome);
    size_t count = composer.outputs.size();
    size_t declared = def.getOutputs().size();
    if (count < declared || (count > declared && !def.hasVariadicOutput()))
      return makeError("has a decomposition that gave {}, expected {}",
                       countOf(count, "output"), declared);
    return std::move(composer.outputs);
  }

  Result<Tensors> tryToApply(std::string_view name, const Tensors &inputs,
                             const Attributes &attributes) {
    if (steps.size() >= kMaxSteps)
      return makeError("is step {}, expected at most {} in a decomposition",
                       steps.size() + 1, kMaxSteps);
    OPFORGE_ASSIGN(const OpDef *def, registry.lookup(name));
    FusedStep step{def->getName(), attributes};
    std::vector<TensorDesc> descs;
    for (TensorRef input : inputs) {
      step.inputs.push_back(input.value);
      descs.push_back(input.desc());
    }
    OpContext op(*def, descs, attributes);
    if (def->getDecomposition()) {
      OPFORGE_TRY(def->checkInputs(descs));
      OPFORGE_TRY(def->checkAttributes(attributes));
      if (def->hasOwnShapeRule())
        OPFORGE_TRY(inferShapes(op, LogLevel::Trace));
      return expand(op, inputs);
    }
    OPFORGE_ASSIGN(std::vector<TensorDesc> types,
                   inferShapes(op, LogLevel::Trace));
    if (dependsOnData(types))
      return makeError(
          "has a dim that depends on data, expected none in a decomposition");
    return addStep(std::move(step), types);
  }

  Tensors apply(std::string_view name, const Tensors &inputs,
                const Attributes &attributes) {
    if (status.ok()) {
      Result<Tensors> results = tryToApply(name, inputs, attributes);
      if (results.ok())
        return *std::move(results);
      if (status.ok())
        status = FusedStep{std::string(name)}.explain(results.error());
    }
    const OpDef *def = registry.find(name);
    return Tensors(def ? def->getOutputs().size() : 1,
                   addValue({DType::F32, Shape::unranked()}));
  }

  const Registry &registry;
  /// A deque, so that a rule's references to shapes last.
  std::deque<TensorDesc> values;
  std::vector<FusedStep> steps;
  Status status;
  int depth = 0;
};

const TensorDesc &TensorRef::desc() const { return graph->values[value]; }

TensorRef TensorRef::with(std::string_view op, TensorRef other) const {
  return graph->apply(op, {*this, other}, {}).front();
}

TensorRef TensorRef::like(const Scalar &number) const {
  TensorDesc constant{dtype(), Shape()};
  Result<uint64_t> bits = encodeScalar(number, dtype());
  if (!bits.ok() && graph->status.ok())
    graph->status = makeError("its decomposition has a constant that {}",
                              bits.error().message);
  Scalar held = decodeScalar(bits.ok() ? *bits : 0, dtype());
  if (const auto *real = std::get_if<double>(&held))
    constant.floatValues = {*real};
  else
    constant.values = {Dim(std::visit(
        [](auto integer) { return static_cast<int64_t>(integer); }, held))};
  return graph->addConstant(std::move(constant));
}

TensorRef Composer::operand(std::string_view name) const {
  for (size_t index = 0; hasInput(index); ++index)
    if (inputName(index) == name)
      return operands[index];
  throw std::logic_error(fmt::format(
      "it reads '{}', expected the name of an input that is given", name));
}

std::vector<TensorRef> Composer::applyAll(std::string_view op,
                                          const std::vector<TensorRef> &inputs,
                                          const Attributes &attributes) {
  return graph.apply(op, inputs, attributes);
}

TensorRef Composer::list(std::vector<Dim> entries) {
  return graph.addConstant(FormatContext::listOf(std::move(entries)));
}

TensorRef Composer::cast(TensorRef x, DType dtype) {
  return x.dtype() == dtype ? x : apply("Cast", {x}, {{"dst_type", dtype}});
}

TensorRef Composer::reduce(std::string_view op, TensorRef x, const Ints &axes) {
  return apply(op, {x, list({axes.begin(), axes.end()})},
               {{"keep_dims", true}, {"noop_with_empty_axes", true}});
}

Result<std::vector<FusedStep>> Composer::record(const OpContext &op) {
  const OpDef &def = op.getDef();
  if (!def.getRegistry())
    return makeError("has a decomposition, expected it to be in a registry");
  TensorRef::Graph graph{*def.getRegistry()};
  std::vector<TensorRef> operands;
  for (size_t index = 0; op.hasInput(index); ++index) {
    const TensorDesc &given = op.input(index);
    // A plan is reused for other elements, unless they are declared to matter.
    operands.push_back(
        graph.addValue(def.inputAt(index).needsValue
                           ? given
                           : TensorDesc{.dtype = given.dtype,
                                        .shape = given.shape,
                                        .blocking = given.blocking}));
  }
  OPFORGE_ASSIGN(std::vector<TensorRef> outputs, graph.expand(op, operands));

  // Each output needs a step's result of its own.
  auto resultOf = [&](TensorRef tensor) -> FusedStep::Value * {
    size_t value = operands.size();
    for (FusedStep &step : graph.steps)
      for (FusedStep::Value &result : step.results)
        if (value++ == tensor.value && !step.isConstant() && !result.output)
          return &result;
    return nullptr;
  };
  for (size_t output = 0; output < outputs.size(); ++output) {
    TensorRef tensor = outputs[output];
    if (!resultOf(tensor))
      tensor =
          graph.apply("Cast", {tensor}, {{"dst_type", tensor.dtype()}}).front();
    OPFORGE_TRY(graph.status);
    resultOf(tensor)->output = output;
  }
  return std::move(graph.steps);
}

} // namespace opforge

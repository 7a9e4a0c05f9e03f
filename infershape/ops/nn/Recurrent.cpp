// LSTM, GRU and RNN, with the operands and outputs of ONNX's.

#include "opforge/infershape/ops/nn/Recurrent.h"

#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/ops/Families.h"

#include <array>
#include <cctype>
#include <sstream>

namespace opforge::recurrent {
namespace {

struct NamedActivation {
  std::string_view name;
  /// With the defaults of the parameters.
  Activation activation;
  /// None, alpha, or alpha and beta.
  int parameters = 0;
};

constexpr auto kActivations = std::to_array<NamedActivation>({
    {"Affine", {Function::Affine, 1, 0}, 2},
    {"Elu", {Function::Elu, 1}, 1},
    {"HardSigmoid", {Function::HardSigmoid, 0.2F, 0.5F}, 2},
    {"LeakyRelu", {Function::LeakyRelu, 0.01F}, 1},
    {"Relu", {Function::Relu}},
    {"ScaledTanh", {Function::ScaledTanh, 1, 1}, 2},
    {"Sigmoid", {Function::Sigmoid}},
    {"Softplus", {Function::Softplus}},
    {"Softsign", {Function::Softsign}},
    {"Tanh", {Function::Tanh}},
    {"ThresholdedRelu", {Function::ThresholdedRelu, 1}, 1},
});

/// Exporters differ in the case of the letters.
Result<NamedActivation> findActivation(std::string_view name) {
  auto lower = [](unsigned char letter) { return std::tolower(letter); };
  std::vector<std::string_view> names;
  for (const NamedActivation &known : kActivations) {
    if (std::ranges::equal(name, known.name, {}, lower, lower))
      return known;
    names.push_back(known.name);
  }
  return makeError("'activations' has '{}', expected one of {}", name,
                   fmt::join(names, ", "));
}

int64_t countDirections(const OpContext &op) {
  return op.getString("direction") == "bidirectional" ? 2 : 1;
}

std::vector<Activation> defaultActivations(Cell cell, int64_t directions) {
  std::vector<Activation> all;
  for (int64_t direction = 0; direction < directions; ++direction) {
    if (cell != Cell::Rnn)
      all.push_back({Function::Sigmoid});
    all.insert(all.end(), cell == Cell::Lstm ? 2 : 1, {Function::Tanh});
  }
  return all;
}

/// Passes an input that is left out.
Status requireShape(const InferContext &ctx, size_t input,
                    const Shape &expected) {
  if (!ctx.hasInput(input))
    return {};
  OPFORGE_ASSIGN(Shape found, shapeOfRank(ctx, input, expected.rank()));
  for (size_t axis = 0; axis < expected.rank(); ++axis)
    OPFORGE_TRY(ctx.require({{input, axis}}, found[axis] == expected[axis],
                            "'{}' has shape {}, expected {}",
                            ctx.inputName(input), found, expected));
  return {};
}

Status checkAttributes(const OpContext &op, Cell cell) {
  if (int64_t layout = op.getInt("layout"); layout != 0 && layout != 1)
    return makeError("'layout' is {}, expected 0 or 1", layout);
  if (op.hasAttr("clip") && !(toDouble(op.getNumber("clip")) > 0))
    return makeError("'clip' is {}, expected more than 0",
                     toDouble(op.getNumber("clip")));
  OPFORGE_TRY(readActivations(op, cell));
  return {};
}

Status inferLayer(InferContext &ctx, Cell cell) {
  OPFORGE_TRY(checkAttributes(ctx, cell));
  OPFORGE_ASSIGN(Shape x, shapeOfRank(ctx, kSequence, 3));
  OPFORGE_ASSIGN(Shape r, shapeOfRank(ctx, kStateWeights, 3));
  OPFORGE_TRY(shapeOfRank(ctx, kInputWeights, 3));
  OPFORGE_TRY(matchDims(ctx, {kSequence, 2}, {kInputWeights, 2}));
  Dim hidden = ctx.hasAttr("hidden_size") ? ctx.getInt("hidden_size") : r[2];
  Dim gates = static_cast<int64_t>(cell) * hidden;
  Dim directions = countDirections(ctx);
  bool isBatchFirst = ctx.getInt("layout") == 1;
  Dim batch = x[isBatchFirst ? 0 : 1];
  Shape state = isBatchFirst ? Shape{batch, directions, hidden}
                             : Shape{directions, batch, hidden};
  for (const auto &[input, expected] :
       std::initializer_list<std::pair<Input, Shape>>{
           {kStateWeights, {directions, gates, hidden}},
           {kInputWeights, {directions, gates, x[2]}},
           {kBias, {directions, 2 * gates}},
           {kLengths, {batch}},
           {kFirstHidden, state},
           {kFirstCell, state},
           {kPeepholes, {directions, 3 * hidden}}})
    OPFORGE_TRY(requireShape(ctx, input, expected));

  ctx.addOutput(DType::F32, isBatchFirst
                                ? Shape{batch, x[1], directions, hidden}
                                : Shape{x[0], directions, batch, hidden});
  for (size_t output = 1; output < ctx.getDef().getOutputs().size(); ++output)
    ctx.addOutput(DType::F32, state);
  return {};
}

OpDef &defineLayer(Registry &registry, const char *name, Cell cell) {
  return registry.define(name)
      .description("As ONNX's operator, with the names of `activations` "
                   "separated by commas. Past the end of a sample's sequence, "
                   "`y` is zero. So are the last states of an empty one.")
      .input("x", {DType::F32})
      .input("w", {DType::F32})
      .input("r", {DType::F32})
      .optionalInput("b", {DType::F32})
      .optionalInput("sequence_lens", {DType::I32})
      .optionalInput("initial_h", {DType::F32})
      .output("y")
      .output("y_h")
      .optionalAttr("direction", AttrKind::String, std::string("forward"))
      .oneOf({"forward", "reverse", "bidirectional"})
      .optionalAttr("hidden_size", AttrKind::Int)
      .optionalAttr("layout", AttrKind::Int, Scalar(int64_t{0}))
      .optionalAttr("activations", AttrKind::String, std::string())
      .optionalAttr("activation_alpha", AttrKind::Floats, Floats())
      .optionalAttr("activation_beta", AttrKind::Floats, Floats())
      .optionalAttr("clip", AttrKind::Number)
      .inferShape([cell](InferContext &ctx) { return inferLayer(ctx, cell); });
}

} // namespace

Result<std::vector<Activation>> readActivations(const OpContext &op,
                                                Cell cell) {
  std::vector<Activation> usual = defaultActivations(cell, countDirections(op));
  if (op.getString("activations").empty())
    return usual;
  // Each function that has a parameter takes the next one that is given.
  std::array<std::span<const double>, 2> unused{
      op.getFloats("activation_alpha"), op.getFloats("activation_beta")};
  std::vector<Activation> given;
  std::istringstream names(op.getString("activations"));
  for (std::string name; std::getline(names, name, ',');) {
    OPFORGE_ASSIGN(NamedActivation found, findActivation(name));
    std::array parameters{&found.activation.alpha, &found.activation.beta};
    for (int index = 0; index < found.parameters; ++index) {
      if (unused[index].empty())
        continue;
      *parameters[index] = static_cast<float>(unused[index].front());
      unused[index] = unused[index].subspan(1);
    }
    given.push_back(found.activation);
  }
  // ONNX's default for an RNN lists two, whatever the direction.
  if (cell == Cell::Rnn && given.size() == 2)
    given.resize(usual.size());
  if (given.size() != usual.size())
    return makeError("'activations' has {} entries, expected {}", given.size(),
                     usual.size());
  return given;
}

} // namespace opforge::recurrent

namespace opforge {

void registerRecurrentShapes(Registry &registry) {
  using recurrent::Cell;
  recurrent::defineLayer(registry, "CommonLSTM", Cell::Lstm)
      .summary("A long short-term memory layer")
      .optionalInput("initial_c", {DType::F32})
      .optionalInput("p", {DType::F32})
      .optionalAttr("input_forget", AttrKind::Bool, false)
      .output("y_c");
  recurrent::defineLayer(registry, "CommonGRU", Cell::Gru)
      .summary("A layer of gated recurrent units")
      .optionalAttr("linear_before_reset", AttrKind::Bool, false);
  recurrent::defineLayer(registry, "CommonRNN", Cell::Rnn)
      .summary("A plain recurrent layer");
}

} // namespace opforge

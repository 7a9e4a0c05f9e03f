#include "opforge/tiling/ops/nn/Recurrent.h"

#include "opforge/tiling/ops/Families.h"

namespace opforge {

static Result<Plan> tileRecurrent(const TilingContext &ctx,
                                  recurrent::Cell cell) {
  Ints x = ctx.inputSizes(recurrent::kSequence);
  Ints r = ctx.inputSizes(recurrent::kStateWeights);
  bool isBatchFirst = ctx.getInt("layout") == 1;
  auto isSet = [&](std::string_view name) {
    return ctx.hasAttr(name) && ctx.getBool(name);
  };
  RecurrentLoops loops{
      .cell = cell,
      .steps = x[isBatchFirst ? 1 : 0],
      .batch = x[isBatchFirst ? 0 : 1],
      .features = x[2],
      .hidden = r[2],
      .directions = r[0],
      .endsReversed = ctx.getString("direction") != "forward",
      .isBatchFirst = isBatchFirst,
      .clip = ctx.hasAttr("clip")
                  ? static_cast<float>(toDouble(ctx.getNumber("clip")))
                  : std::numeric_limits<float>::infinity(),
      .couplesGates = isSet("input_forget"),
      .resetsLast = isSet("linear_before_reset")};
  OPFORGE_ASSIGN(loops.activations, recurrent::readActivations(ctx, cell));
  if (ctx.output(1).numStored() == 0)
    return Plan{std::move(loops)};

  // Each step reads the state's weights again.
  int64_t bytesMoved =
      loops.steps * ctx.input(recurrent::kStateWeights).numBytes();
  for (std::span<const TensorDesc> tensors :
       {ctx.getInputs(), ctx.getOutputs()})
    for (const TensorDesc &tensor : tensors)
      bytesMoved += tensor.numBytes();
  // Gates that do not fit stream through in slices.
  int64_t held =
      std::min(kDoubleBuffer * storageBytes(DType::F32, loops.gates()),
               ctx.getTarget().bufferBytes);
  return ctx.tile(
      std::move(loops),
      {{r[0]}, bytesMoved, DType::F32, [held](const Ints &) { return held; }});
}

void registerRecurrentTiling(Registry &registry) {
  using recurrent::Cell;
  for (auto [name, cell] :
       {std::pair("CommonLSTM", Cell::Lstm), std::pair("CommonGRU", Cell::Gru),
        std::pair("CommonRNN", Cell::Rnn)})
    registry.define(name).tiling(
        [cell](const TilingContext &ctx) { return tileRecurrent(ctx, cell); });
}

} // namespace opforge

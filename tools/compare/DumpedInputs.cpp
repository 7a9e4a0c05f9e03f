#include "opforge/tools/compare/DumpedInputs.h"

#include "opforge/tools/compare/Alignment.h"
#include "opforge/tools/compare/Matching.h"

namespace opforge::tools {

Result<Tensor> DumpedInputs::read(size_t index, const TensorDesc &type) {
  const Layer &input = model.getInputs()[index];
  std::optional<size_t> match = matchLayers(input, dump.listLayers()).front();
  // Which input of which op is which of several cannot be told.
  bool canGuess = model.getInputs().size() == 1 && dump.firstInput;
  if (!match && !canGuess)
    return makeError("'{}' does not hold it, expected --input {}=FILE",
                     dump.path, input.name);
  if (!match)
    guessed = type.shape;
  OPFORGE_ASSIGN(TensorFile file,
                 match ? dump.layers[*match].read()
                       : TensorFile::read(dump.firstInput.value(), std::nullopt,
                                          /*insists=*/false));
  OPFORGE_ASSIGN(LaidOutTensor tensor,
                 layOutDumped(file, type.shape.isStatic()
                                        ? std::optional(type.shape)
                                        : std::nullopt));
  if (!meet(tensor.origin, type.shape))
    return makeError("'{}' has the shape {}, expected {} for the input '{}'; "
                     "--input gives another file",
                     file.path, tensor.origin, type.shape, input.name);
  TensorDesc wanted = type;
  wanted.shape = tensor.origin;
  return tensor.conformTo(wanted, registry);
}

Status DumpedInputs::checkGuess(llvm::ArrayRef<TensorView> arguments,
                                LayerReport &report) const {
  if (!guessed || !dump.firstInput)
    return {};
  const std::string &input = model.getInputs().front().name;
  report.notes.push_back(fmt::format("the input '{}' is taken from '{}'", input,
                                     *dump.firstInput));
  const LayerResult *first = report.firstBad();
  // A right layer before it bears the guess out.
  if (!first || first != &report.layers.front())
    return {};

  bool isReached = false;
  std::string lookalike;
  OPFORGE_TRY(model.run(arguments, [&](const Layer &layer, TensorView &tensor) {
    isReached |= layer.name == first->name;
    bool isFusedIntoFirstOp =
        !layer.node.empty() && dump.layers.front().node.starts_with(layer.node);
    isReached |= isFusedIntoFirstOp;
    if (!isReached && meet(tensor.desc.shape, *guessed))
      lookalike = layer.name;
    return Status();
  }));
  if (lookalike.empty())
    return {};
  return makeError("'{}' may hold the input '{}' or the layer '{}', expected "
                   "--input {}=FILE to tell whether '{}' is wrong",
                   *dump.firstInput, input, lookalike, input, first->name);
}

} // namespace opforge::tools

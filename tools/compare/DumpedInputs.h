// The inputs that a dump was made from, to run a model on.

#ifndef OPFORGE_TOOLS_COMPARE_DUMPEDINPUTS_H
#define OPFORGE_TOOLS_COMPARE_DUMPEDINPUTS_H

#include "opforge/tools/compare/LayerJudge.h"

namespace opforge::tools {

class DumpedInputs {
public:
  DumpedInputs(const DumpFolder &dump, const LayerRunner &model,
               const Registry &registry)
      : dump(dump), model(model), registry(registry) {}

  /// The model's input `index`, of type `type`.
  Result<Tensor> read(size_t index, const TensorDesc &type);

  /// A single input may have been taken from CANN's first op, and a dump need
  /// not start at the model's start. Notes that guess in the report, and fails
  /// if a wrong guess would explain the first bad layer.
  Status checkGuess(llvm::ArrayRef<TensorView> arguments,
                    LayerReport &report) const;

private:
  const DumpFolder &dump;
  const LayerRunner &model;
  const Registry &registry;
  /// What the model declares for the input that was guessed.
  std::optional<Shape> guessed;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_COMPARE_DUMPEDINPUTS_H

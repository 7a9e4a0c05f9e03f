// Several operators that run as one launch: a group that `--npu-fuse` made, or
// the parts of a composite.

#ifndef OPFORGE_INFERSHAPE_COMMON_FUSION_H
#define OPFORGE_INFERSHAPE_COMMON_FUSION_H

#include "opforge/registry/OpContext.h"
#include "opforge/registry/Registry.h"

namespace opforge {

/// In a group. A composite may have more.
constexpr size_t kMaxFusedSteps = 20;

/// Values are numbered through the launch's inputs and then the steps' results.
struct FusedStep {
  struct Value {
    /// What the compiler knew of it.
    TensorDesc type;
    /// Which output of the launch it is, if any.
    std::optional<size_t> output;
  };

  /// Empty for a composite's constant, whose type holds its elements.
  std::string op;
  Attributes attributes;
  std::vector<size_t> inputs;
  std::vector<Value> results;
  /// Empty for a part of a composite.
  std::string location;

  bool isConstant() const { return op.empty(); }
  /// `error`, as it would read had the step been a launch.
  Error explain(const Error &error) const;
};

/// "Pad+TransData".
std::string joinNames(std::span<const FusedStep> steps);

/// The registry must outlive it.
class Fusion {
public:
  static Result<Fusion> create(const Registry &registry, size_t numInputs,
                               std::vector<FusedStep> steps);
  /// The parts of an operator that has a decomposition.
  static Result<Fusion> decompose(const OpContext &op);

  size_t numInputs() const { return inputCount; }
  const std::vector<FusedStep> &getSteps() const { return steps; }
  /// Not for a constant.
  const OpDef &defOf(size_t step) const { return *defs[step]; }
  /// The value of a step's first result.
  size_t firstValueOf(size_t step) const { return firstValues[step]; }
  /// The step that makes a value, and what is declared of it.
  size_t producerOf(size_t value) const;
  const TensorDesc &typeOf(size_t value) const;
  /// The value of each output.
  const std::vector<size_t> &getOutputs() const { return outputs; }

  /// The inputs and the outputs of an operator that stands for all steps.
  OpDef declare() const;

  /// Every value, by the steps' shape rules.
  Result<std::vector<TensorDesc>>
  inferValues(std::span<const TensorDesc> inputs) const;

  std::vector<TensorDesc> inputsOf(size_t step,
                                   std::span<const TensorDesc> values) const;

private:
  Fusion(const Registry &registry, size_t numInputs,
         std::vector<FusedStep> given);

  size_t inputCount;
  std::vector<FusedStep> steps;
  std::vector<const OpDef *> defs;
  std::vector<size_t> firstValues;
  std::vector<size_t> outputs;
};

/// Whether the decomposition of `def` gave the outputs that its shape rule did.
Status checkDecomposedOutputs(const OpDef &def,
                              std::span<const TensorDesc> found,
                              std::span<const TensorDesc> expected);

/// The packed elements of a constant step's result, whose dims are all known.
std::vector<std::byte> bytesOfConstant(const TensorDesc &constant);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_COMMON_FUSION_H

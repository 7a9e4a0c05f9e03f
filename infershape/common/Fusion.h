// Several operators that run as one launch.

#ifndef OPFORGE_INFERSHAPE_COMMON_FUSION_H
#define OPFORGE_INFERSHAPE_COMMON_FUSION_H

#include "opforge/registry/OpContext.h"
#include "opforge/registry/Registry.h"

namespace opforge {

constexpr size_t kMaxFusedSteps = 12;

/// Values are numbered through the launch's inputs and then the steps' results.
/// The last is the launch's output.
struct FusedStep {
  std::string op;
  Attributes attributes;
  std::vector<size_t> inputs;
  /// What the compiler knew of its one result.
  TensorDesc type;
  std::string location;

  /// `error`, as it would read had the step been a launch.
  Error explain(const Error &error) const {
    return makeError("{}: {}: {}", location, op, error.message);
  }
};

/// "Pad+TransData".
std::string joinNames(std::span<const FusedStep> steps);

class Fusion {
public:
  /// The registry must outlive it.
  static Result<Fusion> create(const Registry &registry, size_t numInputs,
                               std::vector<FusedStep> steps);

  size_t numInputs() const { return inputCount; }
  const std::vector<FusedStep> &getSteps() const { return steps; }
  const OpDef &defOf(size_t step) const { return *defs[step]; }

  /// The inputs and the output of an operator that stands for all steps.
  OpDef declare() const;

  /// Every value, by the steps' shape rules.
  Result<std::vector<TensorDesc>>
  inferValues(std::span<const TensorDesc> inputs) const;

  std::vector<TensorDesc> inputsOf(size_t step,
                                   std::span<const TensorDesc> values) const;

private:
  size_t inputCount = 0;
  std::vector<FusedStep> steps;
  std::vector<const OpDef *> defs;
};

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_COMMON_FUSION_H

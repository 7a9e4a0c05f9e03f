#include "opforge/kernels/launch/Prediction.h"

#include "opforge/infershape/Infer.h"
#include "opforge/kernels/launch/CarriedValues.h"

#include <algorithm>

namespace opforge {
namespace {

bool makesWanted(const Program::Launch &launch,
                 const std::vector<bool> &isWanted) {
  return std::ranges::any_of(launch.outputs,
                             [&](size_t slot) { return isWanted[slot]; });
}

/// By slot: whether its elements bear on a shape. Working out any others would
/// mean running their kernels.
std::vector<bool> findWantedValues(const Program &program,
                                   std::span<const LaunchCache> caches) {
  std::vector<bool> isWanted(program.slots.size());
  for (size_t index = caches.size(); index-- > 0;) {
    const Program::Launch &launch = program.launches[index];
    bool wantsAll = makesWanted(launch, isWanted);
    for (size_t input = 0; input < launch.inputs.size(); ++input)
      if (wantsAll || caches[index].getDef().inputAt(input).needsValue)
        isWanted[launch.inputs[input]] = true;
  }
  return isWanted;
}

class Prediction {
public:
  Prediction(const Program &program, std::span<const LaunchCache> caches)
      : program(program), isWanted(findWantedValues(program, caches)),
        known(program.slots.size()) {
    for (size_t slot = 0; slot < known.size(); ++slot)
      set(slot, {program.slots[slot].type, program.slots[slot].constant});
    for (const Program::Move &move : program.moves)
      for (size_t slot : move.outputs)
        known[slot].mayBeBlocked = !known[slot].blocking;
    for (const Program::Check &check : program.checks)
      if (!check.isConditional)
        claims.emplace(check.slot, &check);
  }

  void setArgument(size_t index, const TensorView &argument) {
    set(program.arguments[index], argument);
  }

  Status infer(const Program::Launch &launch, const LaunchCache &cache) {
    std::vector<TensorDesc> inputs;
    for (size_t slot : launch.inputs) {
      OPFORGE_ASSIGN(inputs.emplace_back(), read(slot));
    }
    Result<std::vector<TensorDesc>> outputs =
        inferShapes({cache.getDef(), inputs, launch.attributes});
    Status status =
        outputs.ok() ? cache.meetDeclaredTypes(*outputs) : outputs.error();
    if (!status.ok())
      return launch.explain(status.error());
    if (makesWanted(launch, isWanted))
      carryValues({cache.getDef(), inputs, launch.attributes}, *outputs);
    for (size_t index = 0; index < outputs->size(); ++index) {
      // A rule that copies its input's description must not copy this.
      (*outputs)[index].dataDependent.reset();
      known[launch.outputs[index]] = std::move((*outputs)[index]);
    }
    return {};
  }

  /// A slot that is filled already, with what casts claim of it.
  Result<TensorDesc> read(size_t slot) {
    for (auto claim = claims.find(slot); claim != claims.end();
         claim = claims.find(slot)) {
      const Program::Check &check = *claims.extract(claim).mapped();
      std::optional<TensorDesc> both = meet(known[slot], check.type);
      if (!both)
        return makeError("{}: the cast tensor is {}, expected {}",
                         check.location, known[slot], check.type);
      known[slot] = *std::move(both);
    }
    return known[slot];
  }

private:
  void set(size_t slot, const TensorView &tensor) {
    known[slot] = tensor.desc;
    if (tensor.data && isWanted[slot])
      readValues(known[slot], tensor.data);
  }

  const Program &program;
  std::vector<bool> isWanted;
  std::vector<TensorDesc> known;
  /// By slot, until they are applied.
  std::multimap<size_t, const Program::Check *> claims;
};

} // namespace

Result<std::vector<TensorDesc>>
predictResults(const Program &program, std::span<const LaunchCache> launches,
               std::span<const TensorView> arguments) {
  Prediction prediction(program, launches);
  for (size_t index = 0; index < arguments.size(); ++index)
    prediction.setArgument(index, arguments[index]);
  for (size_t index = 0; index < launches.size(); ++index)
    if (!program.launches[index].isConditional)
      OPFORGE_TRY(prediction.infer(program.launches[index], launches[index]));
  std::vector<TensorDesc> results;
  for (size_t slot : program.results) {
    OPFORGE_ASSIGN(results.emplace_back(), prediction.read(slot));
  }
  return results;
}

} // namespace opforge

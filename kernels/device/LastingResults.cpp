#include "opforge/kernels/device/LastingResults.h"

namespace opforge {

bool LastingResults::applyTo(const Program::Launch &launch, const OpDef &def,
                             std::span<const Slot> slots) {
  for (size_t input = 0; input < launch.inputs.size(); ++input) {
    const Mirror *mirror = slots[launch.inputs[input]].mirror.get();
    if (!def.inputAt(input).isShapeOnly && !(mirror && mirror->isLasting))
      return false;
  }
  // In a loop, it would be made anew on each trip.
  return !launch.isConditional;
}

bool LastingResults::restore(const Program::Launch &launch, const OpDef &def,
                             std::span<Slot> slots) const {
  if (results.empty())
    return false;
  for (size_t input = 0; input < sources.size(); ++input) {
    Source now = sourceOf(slots[launch.inputs[input]], def.inputAt(input));
    if (now.mirror != sources[input].mirror ||
        now.shape.toSizes() != sources[input].shape.toSizes())
      return false;
  }
  for (size_t output = 0; output < results.size(); ++output)
    slots[launch.outputs[output]] = results[output];
  return true;
}

void LastingResults::keep(const Program::Launch &launch, const OpDef &def,
                          std::span<const Slot> slots) {
  sources.clear();
  results.clear();
  for (size_t input : launch.inputs)
    sources.push_back(sourceOf(slots[input], def.inputAt(sources.size())));
  for (size_t output : launch.outputs)
    results.push_back(slots[output]);
}

} // namespace opforge

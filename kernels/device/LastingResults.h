// Keeps what follows from constants and sizes alone, such as position ids and
// masks, so that a device computes it once for a size.

#ifndef OPFORGE_KERNELS_DEVICE_LASTINGRESULTS_H
#define OPFORGE_KERNELS_DEVICE_LASTINGRESULTS_H

#include "opforge/kernels/device/ChipRunner.h"

namespace opforge {

/// The results of one launch.
class LastingResults {
public:
  /// Whether every input whose data it reads is lasting.
  static bool applyTo(const Program::Launch &launch, const OpDef &def,
                      std::span<const Slot> slots);

  /// Puts them in their slots, if the inputs are those that they came from.
  bool restore(const Program::Launch &launch, const OpDef &def,
               std::span<Slot> slots) const;
  void keep(const Program::Launch &launch, const OpDef &def,
            std::span<const Slot> slots);

private:
  /// A new tensor has a new mirror, so an equal one means equal data.
  struct Source {
    Shape shape;
    std::shared_ptr<Mirror> mirror;
  };
  static Source sourceOf(const Slot &slot, const InputDef &input) {
    return {slot.desc.shape, input.isShapeOnly ? nullptr : slot.mirror};
  }

  std::vector<Source> sources;
  std::vector<Slot> results;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_DEVICE_LASTINGRESULTS_H

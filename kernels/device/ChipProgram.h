// Which kernels run each of a program's launches on a chip.

#ifndef OPFORGE_KERNELS_DEVICE_CHIPPROGRAM_H
#define OPFORGE_KERNELS_DEVICE_CHIPPROGRAM_H

#include "opforge/tiling/chip/Schedule.h"

#include <nlohmann/json_fwd.hpp>

namespace opforge {

/// A kernel is known by its number. Only the device has its code.
struct ChipProgram {
  struct Call {
    int64_t kernel;
    int64_t cores;
    /// Among the launch's inputs, its outputs and then its workspace.
    std::vector<size_t> tensors;
    std::optional<chip::IndexRange> indices;
  };

  struct Calls {
    /// `kernels` has one for each call.
    static Calls of(const chip::Schedule &schedule, size_t numOperands,
                    const Ints &kernels);

    std::vector<Call> calls;
    Ints workspaceBytes;
  };

  /// It runs on the host if it has neither fixed calls nor open kernels.
  struct Launch {
    std::optional<Calls> fixed;
    /// By the fingerprint of their class.
    std::map<uint64_t, int64_t> open;
    /// For the tiler of those, without their sizes.
    std::vector<chip::Operand> inputs;
    std::vector<chip::Operand> outputs;
  };

  nlohmann::json toJson() const;
  /// Throws, as the JSON library does.
  static ChipProgram fromJson(const nlohmann::json &object);

  std::vector<Launch> launches;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_DEVICE_CHIPPROGRAM_H

// A compiled function as the runtime sees it: a table of slots and launches,
// and the code that calls them.

#ifndef OPFORGE_KERNELS_PROGRAM_H
#define OPFORGE_KERNELS_PROGRAM_H

#include "opforge/kernels/Runtime.h"
#include "opforge/registry/Attributes.h"
#include "opforge/registry/TensorDesc.h"

namespace opforge {

/// It holds op names, attributes and shapes, never a plan: plans depend on the
/// machine that runs them.
struct Program {
  /// The place of one tensor in a frame.
  struct Slot {
    /// What the compiler knew. Whatever arrives in the slot must fit it.
    TensorDesc type;
    /// The data of a constant, which the program does not own.
    const std::byte *constant = nullptr;
  };

  struct Launch {
    /// The operator's name in the registry.
    std::string op;
    Attributes attributes;
    std::vector<size_t> inputs;
    std::vector<size_t> outputs;
    /// The slots that nothing reads after this launch.
    std::vector<size_t> frees;
    /// The op's place in the source, for messages.
    std::string location;
    /// What the source calls its result, if anything.
    std::string name;
  };

  /// A cast's claim about a slot.
  struct Check {
    size_t slot;
    TensorDesc type;
    std::string location;
  };

  std::vector<Slot> slots;
  std::vector<Launch> launches;
  std::vector<Check> checks;
  std::vector<size_t> arguments;
  std::vector<size_t> results;
  void (*entry)(OpforgeFrame *frame) = nullptr;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_PROGRAM_H

// A compiled function as the runtime sees it: a table of slots and launches,
// and the code that calls them.

#ifndef OPFORGE_KERNELS_RUNTIME_PROGRAM_H
#define OPFORGE_KERNELS_RUNTIME_PROGRAM_H

#include "opforge/infershape/common/Fusion.h"
#include "opforge/kernels/runtime/Runtime.h"
#include "opforge/kernels/runtime/Signature.h"
#include "opforge/registry/Attributes.h"
#include "opforge/registry/TensorDesc.h"

namespace opforge {

/// It holds op names, attributes and shapes, never a plan: plans depend on the
/// machine that runs them.
struct Program {
  /// The place of one tensor in a frame. A scalar is a tensor of rank 0.
  struct Slot {
    /// What the compiler knew. Whatever arrives in the slot must fit it.
    TensorDesc type;
    /// The data of a constant, which the program does not own.
    const std::byte *constant = nullptr;
  };

  struct Launch {
    /// The operator's name in the registry, or its steps' names joined by '+'.
    std::string op;
    Attributes attributes;
    std::vector<size_t> inputs;
    std::vector<size_t> outputs;
    /// The slots that nothing reads after this launch.
    std::vector<size_t> frees;
    /// The op's place in the source, for messages.
    std::string location;
    /// What the source calls each result, or "". A library does not keep them.
    std::vector<std::string> names;
    /// Whether it is inside a branch or a loop. The others run in order, once.
    bool isConditional = false;
    /// Empty unless it is fused.
    std::vector<FusedStep> steps;

    /// `error`, led by the place and the name of the op that it is about.
    Error explain(const Error &error) const {
      if (error.kind == Error::Kind::Placed)
        return error;
      return makeError("{}: {}: {}", location, op, error.message);
    }
  };

  /// A cast's claim about a slot.
  struct Check {
    size_t slot;
    TensorDesc type;
    std::string location;
    bool isConditional = false;
  };

  /// Passes tensors into or out of a region, all at once and without copying.
  /// Slots are freed after the inputs are read and before the outputs are set.
  struct Move {
    std::vector<size_t> inputs;
    std::vector<size_t> outputs;
    std::vector<size_t> frees;
  };

  /// A run of other dialects' ops, outlined and compiled to machine code.
  struct Call {
    std::vector<size_t> inputs;
    std::vector<size_t> outputs;
    std::vector<size_t> frees;
    std::string location;
  };

  std::vector<Slot> slots;
  std::vector<Launch> launches;
  std::vector<Check> checks;
  std::vector<Move> moves;
  std::vector<Call> calls;
  std::vector<size_t> arguments;
  std::vector<size_t> results;
  OpforgeEntry entry = nullptr;
  /// One function for each of `calls`.
  const OpforgeOutlined *outlined = nullptr;
  Signature signature;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_RUNTIME_PROGRAM_H

// Running a format rule: how an operator works on blocked inputs.

#ifndef OPFORGE_INFERSHAPE_FORMATRULE_H
#define OPFORGE_INFERSHAPE_FORMATRULE_H

#include "opforge/registry/OpContext.h"

namespace opforge {

/// What the padding lanes of an op's blocked outputs hold.
enum class Lanes : uint8_t {
  Zero,
  /// Zero if those of the blocked inputs are, and any plain input that is not
  /// a `valueInput` is all zeros.
  Kept,
  /// What the op makes, element by element, of its inputs' lanes.
  Computed,
  Dirty,
};

/// A use of the same operator on plain tensors, which have the same bytes.
struct StorageView {
  std::vector<TensorDesc> inputs;
  Attributes attributes;
};

struct BlockedUse {
  std::vector<TensorDesc> outputs;
  Lanes lanes = Lanes::Dirty;
  /// Whether the results are right only if the inputs' lanes are zero.
  bool needsZeroLanes = false;
  /// Clear if a size that is still unknown may rule these formats out.
  bool isProven = true;
  std::optional<StorageView> view;
};

bool hasBlockedInput(const OpContext &op);

/// Runs the shape rule on the inputs' origins, and then the format rule. An op
/// that has none is taken to leave dirty lanes.
Result<BlockedUse> inferBlocked(const OpContext &op);

/// Whether a tensor's storage holds its elements and nothing else.
Condition isUnpadded(const TensorDesc &tensor);

/// What a format rule reads and writes. At least one input is blocked, and the
/// rank of each input that may be is known.
class FormatContext : public OpContext {
public:
  /// As the shape rule gave it, until `blockOutputs`.
  const TensorDesc &output(size_t index) const { return use.outputs.at(index); }
  size_t numOutputs() const { return use.outputs.size(); }

  /// The one layout of all blocked inputs, which must have no groups.
  Result<Layout> commonLayout() const;

  /// Fails with the message if `condition` is refuted. If it is open, it is
  /// checked at run time, and `--npu-assign-formats` avoids these formats.
  template <typename... Args>
  Status require(const Condition &condition, fmt::format_string<Args...> format,
                 Args &&...args) {
    use.isProven = use.isProven && condition.isProven();
    if (condition.isRefuted())
      return makeError(format, std::forward<Args>(args)...);
    return {};
  }

  /// Gives every output this layout. Otherwise they are plain.
  Status blockOutputs(const Layout &layout, Lanes lanes);
  /// For a rule that needs a value which is not known yet.
  void leaveOutputsOpen();
  void needZeroLanes() { use.needsZeroLanes = true; }

  /// Has the op planned as if on plain tensors, so that its tiling rule needs
  /// to know nothing of formats. The view starts as the op itself, with each
  /// blocked input's `Placement::unfoldedShape`. The rule then changes the axes
  /// in its attributes and values to match.
  StorageView &viewStorage();

  /// A `valueInput` for a view.
  static TensorDesc listOf(std::vector<Dim> entries);

private:
  explicit FormatContext(const OpContext &op) : OpContext(op) {}
  Status run();

  friend Result<BlockedUse> inferBlocked(const OpContext &op);

  BlockedUse use;
};

/// Requires a blocked tensor of known rank.
Placement placementOf(const TensorDesc &tensor);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_FORMATRULE_H

#include "opforge/infershape/FormatRule.h"

#include "opforge/infershape/Infer.h"
#include "opforge/registry/support/Guarded.h"

#include <algorithm>

namespace opforge {

bool hasBlockedInput(const OpContext &op) {
  return std::ranges::any_of(op.getInputs(), [](const TensorDesc &input) {
    return input.blocking.has_value();
  });
}

Placement placementOf(const TensorDesc &tensor) {
  return *place(tensor.shape, tensor.blocking.value().layout);
}

Condition isUnpadded(const TensorDesc &tensor) {
  if (!tensor.blocking)
    return true;
  if (!tensor.shape.hasRank())
    return Condition::unknown();
  if (tensor.blocking->layout.groups > 1)
    return tensor.shape.numElements() == tensor.storageShape().numElements();
  Condition isFull = true;
  for (const StorageAxis &axis : placementOf(tensor).axes) {
    Dim size = axis.originAxis ? tensor.shape[*axis.originAxis] : 1;
    isFull = isFull && mod(size, axis.block) == 0 &&
             (axis.factor.part != Factor::Part::Diagonal || axis.block == 1);
  }
  return isFull;
}

Result<Layout> FormatContext::commonLayout() const {
  std::optional<size_t> first;
  for (size_t index = 0; hasInput(index); ++index) {
    if (!input(index).blocking)
      continue;
    first = first.value_or(index);
    const Layout &layout = input(index).blocking->layout;
    if (layout.groups > 1)
      return makeError("'{}' is {}, expected a layout without groups",
                       inputName(index), layout);
    if (layout != input(*first).blocking->layout)
      return makeError("'{}' is {}, expected {} (as '{}' is): convert it with "
                       "TransData",
                       inputName(index), layout, input(*first).blocking->layout,
                       inputName(*first));
  }
  return input(first.value()).blocking->layout;
}

Status FormatContext::blockOutputs(const Layout &layout, Lanes lanes) {
  use.lanes = lanes;
  for (TensorDesc &tensor : use.outputs) {
    OPFORGE_ASSIGN(tensor,
                   TensorDesc::inLayout(tensor.dtype, tensor.shape, layout));
  }
  return {};
}

void FormatContext::leaveOutputsOpen() {
  use.isProven = false;
  for (TensorDesc &tensor : use.outputs)
    tensor = {.dtype = tensor.dtype,
              .shape = Shape::unranked(),
              .mayBeBlocked = true};
}

StorageView &FormatContext::viewStorage() {
  StorageView &view = use.view.emplace(StorageView{{}, getAttributes()});
  for (const TensorDesc &tensor : getInputs())
    view.inputs.push_back(
        tensor.blocking
            ? TensorDesc{tensor.dtype, placementOf(tensor).unfoldedShape()}
            : tensor);
  return view;
}

TensorDesc FormatContext::listOf(std::vector<Dim> entries) {
  return {DType::I64, {std::ssize(entries)}, std::move(entries)};
}

Status FormatContext::run() {
  OPFORGE_TRY(getDef().checkInputs(getInputs()));
  std::vector<TensorDesc> origins(getInputs().begin(), getInputs().end());
  bool isOpen = false;
  for (size_t index = 0; index < origins.size(); ++index) {
    TensorDesc &origin = origins[index];
    if (!getDef().inputAt(index).takesBlocked())
      continue;
    if (origin.mayBeBlocked)
      origin.shape = Shape::unranked();
    origin.mayBeBlocked = false;
    origin.blocking.reset();
    isOpen = isOpen || !origin.shape.hasRank();
  }
  OPFORGE_ASSIGN(use.outputs, inferShapes({getDef(), origins, getAttributes()},
                                          LogLevel::Trace));
  if (isOpen || std::ranges::any_of(use.outputs, [](const TensorDesc &tensor) {
        return !tensor.shape.hasRank();
      })) {
    leaveOutputsOpen();
    return {};
  }
  return guarded("format rule",
                 [&] { return getDef().getFormatRule()(*this); });
}

Result<BlockedUse> inferBlocked(const OpContext &op) {
  if (!op.getDef().getFormatRule()) {
    OPFORGE_ASSIGN(std::vector<TensorDesc> outputs,
                   inferShapes(op, LogLevel::Trace));
    return BlockedUse{std::move(outputs)};
  }
  FormatContext context(op);
  OPFORGE_TRY(context.run());
  return std::move(context.use);
}

} // namespace opforge

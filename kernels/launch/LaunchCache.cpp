#include "opforge/kernels/launch/LaunchCache.h"

#include "opforge/infershape/FormatRule.h"
#include "opforge/infershape/common/DataDependent.h"
#include "opforge/kernels/launch/Fusion.h"
#include "opforge/registry/support/Text.h"

namespace opforge {

Result<LaunchCache> LaunchCache::create(const Program &program,
                                        const Program::Launch &launch,
                                        const Registry &registry) {
  LaunchCache cache;
  cache.program = &program;
  cache.launch = &launch;
  if (launch.steps.empty()) {
    OPFORGE_ASSIGN(cache.def, registry.lookup(launch.op));
  } else {
    OPFORGE_ASSIGN(cache.fused,
                   fuseOperators(registry, launch.inputs.size(), launch.steps));
    cache.def = cache.fused.get();
  }
  OPFORGE_TRY(cache.def->checkInputCount(launch.inputs.size()));
  return cache;
}

/// Everything about the inputs that a plan can depend on: shapes, layouts, and
/// the values that the rules declared.
void LaunchCache::takeSignature(std::span<const Slot> slots) {
  signature.clear();
  for (size_t input = 0; input < launch->inputs.size(); ++input) {
    if (program->slots[launch->inputs[input]].constant)
      continue;
    const Slot &slot = slots[launch->inputs[input]];
    signature.push_back(static_cast<int64_t>(slot.desc.shape.rank()));
    for (Dim size : slot.desc.shape.dims())
      signature.push_back(size.value());
    if (const std::optional<Blocking> &blocking = slot.desc.blocking) {
      auto [origin, storage, c0, groups] = blocking->layout;
      // Negative, so that it cannot be taken for the next input's rank.
      signature.insert(signature.end(),
                       {-c0, groups, static_cast<int64_t>(origin),
                        static_cast<int64_t>(storage)});
    }
    if (slot.desc.blocking || !def->inputAt(input).needsValue)
      continue;
    int64_t count = std::min(slot.desc.numStored(), kMaxTrackedValues);
    for (int64_t element = 0; element < count; ++element)
      signature.push_back(static_cast<int64_t>(
          loadElement(slot.data, element, slot.desc.dtype)));
  }
}

Status LaunchCache::meetDeclaredTypes(std::span<TensorDesc> outputs) const {
  if (outputs.size() != launch->outputs.size())
    return makeError("gives {}, expected {} (its declared results)",
                     countOf(outputs.size(), "result"), launch->outputs.size());
  for (size_t output = 0; output < outputs.size(); ++output) {
    std::optional<TensorDesc> both =
        meet(outputs[output], declaredType(output));
    if (!both)
      return contradiction(output, outputs[output]);
    outputs[output] = *std::move(both);
  }
  return {};
}

Status LaunchCache::settleOutputs(std::span<Slot> slots,
                                  std::span<const int64_t> sizes) const {
  for (size_t output = 0; output < launch->outputs.size(); ++output) {
    TensorDesc &desc = slots[launch->outputs[output]].desc;
    settle(desc, sizes[output]);
    if (!conforms(desc, declaredType(output)))
      return contradiction(output, desc);
  }
  return {};
}

Error LaunchCache::contradiction(size_t output, const TensorDesc &found) const {
  return makeError("result '{}' is {}, expected {} (its declared type)",
                   def->outputAt(output), found, declaredType(output));
}

/// The compiler tracks padding lanes only where a type records the layout.
Status LaunchCache::checkLayoutsAreDeclared(const OpContext &op) const {
  auto isDeclaredBlocked = [&](size_t slot) {
    return program->slots[slot].type.blocking.has_value();
  };
  if (!def->getFormatRule() ||
      std::ranges::any_of(launch->inputs, isDeclaredBlocked) ||
      std::ranges::any_of(launch->outputs, isDeclaredBlocked))
    return {};
  for (size_t input = 0; op.hasInput(input); ++input)
    if (op.input(input).blocking)
      return makeError("'{}' is in the format {}, expected a plain one, or a "
                       "type that records the layout",
                       op.inputName(input),
                       op.input(input).blocking->layout.storage);
  return {};
}

Result<PreparedOp> LaunchCache::prepareAnew(std::span<const Slot> slots,
                                            const Target &target) const {
  std::vector<TensorDesc> inputs;
  inputs.reserve(launch->inputs.size());
  for (size_t input = 0; input < launch->inputs.size(); ++input) {
    const Slot &slot = slots[launch->inputs[input]];
    // Values that a rule carried along are not in the signature, so they stay
    // out of the plan.
    inputs.push_back({.dtype = slot.desc.dtype,
                      .shape = slot.desc.shape,
                      .blocking = slot.desc.blocking});
    if (def->inputAt(input).needsValue)
      readValues(inputs.back(), slot.data);
  }
  OpContext use(*def, inputs, launch->attributes);
  OPFORGE_TRY(checkLayoutsAreDeclared(use));
  OPFORGE_ASSIGN(PreparedOp op, PreparedOp::prepare(use, target));
  std::vector<TensorDesc> outputs = op.getOutputs();
  for (TensorDesc &output : outputs)
    settle(output, Dim::unknown());
  OPFORGE_TRY(meetDeclaredTypes(outputs));
  return op;
}

Result<const PreparedOp *> LaunchCache::prepare(std::span<const Slot> slots,
                                                const Target &target) {
  constexpr size_t kCapacity = 16;
  takeSignature(slots);
  auto entry = std::ranges::find(entries, signature, &Entry::signature);
  if (entry == entries.end()) {
    OPFORGE_ASSIGN(PreparedOp op, prepareAnew(slots, target));
    if (entries.size() == kCapacity)
      entries.pop_back();
    entry = entries.insert(entries.end(), {signature, std::move(op)});
  }
  std::rotate(entries.begin(), entry, entry + 1);
  return &entries.front().op;
}

} // namespace opforge

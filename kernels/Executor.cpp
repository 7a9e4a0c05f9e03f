#include "opforge/kernels/Executor.h"

#include "opforge/kernels/Buffer.h"
#include "opforge/kernels/PreparedOp.h"
#include "opforge/registry/Text.h"

namespace opforge {
namespace {

struct Slot {
  TensorDesc desc;
  const std::byte *data = nullptr;
  /// Empty for arguments and constants.
  Buffer buffer;
};

/// One launch's operator, prepared for the last few shapes it met.
class LaunchCache {
public:
  /// Null if the signature has not been seen lately.
  const PreparedOp *find(const Ints &signature) {
    auto entry = std::ranges::find(entries, signature, &Entry::signature);
    if (entry == entries.end())
      return nullptr;
    std::rotate(entries.begin(), entry, entry + 1);
    return &entries.front().op;
  }

  const PreparedOp *insert(Ints signature, PreparedOp op) {
    constexpr size_t kCapacity = 16;
    if (entries.size() == kCapacity)
      entries.pop_back();
    return &entries
                .insert(entries.begin(), {std::move(signature), std::move(op)})
                ->op;
  }

private:
  struct Entry {
    Ints signature;
    PreparedOp op;
  };

  /// Most recently used first.
  std::vector<Entry> entries;
};

} // namespace

} // namespace opforge

using namespace opforge;

struct OpforgeFrame {
  const Program &program;
  Target target;
  int threads;
  /// By launch.
  std::vector<const OpDef *> defs;
  std::vector<LaunchCache> caches;
  std::vector<Slot> slots;
  BufferPool pool;
  Status status;
  Executor::Observer observer;

  // Scratch for one launch, kept so that a repeated call allocates nothing.
  Ints signature;
  std::vector<const std::byte *> inputs;
  std::vector<std::byte *> outputs;

  Status bindArguments(std::span<const TensorView> arguments) {
    if (arguments.size() != program.arguments.size())
      return makeError("the call has {}, expected {}",
                       countOf(arguments.size(), "argument"),
                       program.arguments.size());
    for (size_t index = 0; index < arguments.size(); ++index) {
      const TensorView &given = arguments[index];
      size_t slot = program.arguments[index];
      if (!given.desc.shape.isStatic() ||
          !conforms(given.desc, program.slots[slot].type))
        return makeError("argument {} is {}, expected {}", index, given.desc,
                         program.slots[slot].type);
      slots[slot].desc = given.desc;
      slots[slot].data = given.data;
    }
    return {};
  }

  /// Everything about the inputs that a plan can depend on: shapes, layouts,
  /// and the values that the rules declared.
  void takeSignature(size_t index) {
    const Program::Launch &launch = program.launches[index];
    signature.clear();
    for (size_t input = 0; input < launch.inputs.size(); ++input) {
      if (program.slots[launch.inputs[input]].constant)
        continue;
      const Slot &slot = slots[launch.inputs[input]];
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
      if (slot.desc.blocking || !defs[index]->getInputs()[input].needsValue)
        continue;
      int64_t count =
          std::min(slot.desc.shape.numElements().value(), kMaxTrackedValues);
      for (int64_t element = 0; element < count; ++element)
        signature.push_back(static_cast<int64_t>(
            loadElement(slot.data, element, slot.desc.dtype)));
    }
  }

  Result<const PreparedOp *> prepare(size_t index) {
    takeSignature(index);
    if (const PreparedOp *cached = caches[index].find(signature))
      return cached;
    const Program::Launch &launch = program.launches[index];
    const OpDef &def = *defs[index];
    std::vector<TensorDesc> descs;
    for (size_t input = 0; input < launch.inputs.size(); ++input) {
      const Slot &slot = slots[launch.inputs[input]];
      descs.push_back(slot.desc);
      if (def.inputAt(input).needsValue)
        readValues(descs.back(), slot.data);
    }
    OPFORGE_ASSIGN(PreparedOp op, PreparedOp::prepare(
                                      {def, descs, launch.attributes}, target));
    for (size_t output = 0; output < launch.outputs.size(); ++output) {
      const TensorDesc &type = program.slots[launch.outputs[output]].type;
      if (!conforms(op.getOutputs()[output], type))
        return makeError("result '{}' is {}, expected {} (its declared type)",
                         def.getOutputs()[output], op.getOutputs()[output],
                         type);
    }
    return caches[index].insert(signature, std::move(op));
  }

  Status launch(size_t index) {
    const Program::Launch &launch = program.launches[index];
    OPFORGE_ASSIGN(const PreparedOp *op, prepare(index));
    inputs.clear();
    for (size_t input : launch.inputs)
      inputs.push_back(slots[input].data);
    outputs.clear();
    for (size_t output = 0; output < launch.outputs.size(); ++output) {
      Slot &slot = slots[launch.outputs[output]];
      slot.desc = op->getOutputs()[output];
      OPFORGE_ASSIGN(slot.buffer, pool.acquire(slot.desc.numBytes()));
      slot.data = slot.buffer.data();
      outputs.push_back(slot.buffer.data());
    }
    Buffer workspace;
    if (int64_t bytes = op->getPlan().workspaceBytes; bytes > 0) {
      OPFORGE_ASSIGN(workspace, pool.acquire(bytes));
    }
    OPFORGE_TRY(op->run({inputs, outputs, workspace.data(), threads}));
    pool.release(std::move(workspace));
    if (observer)
      for (size_t slot : launch.outputs)
        OPFORGE_TRY(observer(launch, {slots[slot].desc, slots[slot].data}));
    for (size_t slot : launch.frees)
      pool.release(std::move(slots[slot].buffer));
    return {};
  }
};

void opforge_launch(OpforgeFrame *frame, int64_t index) {
  if (!frame->status.ok())
    return;
  if (Status status = frame->launch(index); !status.ok()) {
    const Program::Launch &launch = frame->program.launches[index];
    frame->status = makeError("{}: {}: {}", launch.location, launch.op,
                              status.error().message);
  }
}

void opforge_check(OpforgeFrame *frame, int64_t index) {
  const Program::Check &check = frame->program.checks[index];
  const TensorDesc &tensor = frame->slots[check.slot].desc;
  if (frame->status.ok() && !conforms(tensor, check.type))
    frame->status = makeError("{}: the cast tensor is {}, expected {}",
                              check.location, tensor, check.type);
}

namespace opforge {

Executor::Executor(std::unique_ptr<OpforgeFrame> frame)
    : frame(std::move(frame)) {}
Executor::Executor(Executor &&) noexcept = default;
Executor &Executor::operator=(Executor &&) noexcept = default;
Executor::~Executor() = default;

Result<Executor> Executor::create(const Program &program,
                                  const Registry &registry, Target target,
                                  int threads) {
  auto frame =
      std::make_unique<OpforgeFrame>(program, std::move(target), threads);
  for (const Program::Launch &launch : program.launches) {
    OPFORGE_ASSIGN(const OpDef *def, registry.lookup(launch.op));
    if (launch.inputs.size() > def->getInputs().size() ||
        launch.outputs.size() != def->getOutputs().size())
      return makeError("{}: {} has {} and {}, expected at most {} and {}",
                       launch.location, launch.op,
                       countOf(launch.inputs.size(), "input"),
                       countOf(launch.outputs.size(), "output"),
                       def->getInputs().size(), def->getOutputs().size());
    frame->defs.push_back(def);
  }
  frame->caches.resize(program.launches.size());
  for (const Program::Slot &slot : program.slots)
    frame->slots.push_back({slot.type, slot.constant});
  return Executor(std::move(frame));
}

Status Executor::run(std::span<const TensorView> arguments) {
  // The last call left its results, and after a failure its intermediates too.
  if (frame->status.ok()) {
    for (size_t slot : frame->program.results)
      frame->pool.release(std::move(frame->slots[slot].buffer));
  } else {
    for (Slot &slot : frame->slots)
      frame->pool.release(std::move(slot.buffer));
  }
  frame->status = frame->bindArguments(arguments);
  if (frame->status.ok())
    frame->program.entry(frame.get());
  return frame->status;
}

void Executor::setObserver(Observer observer) {
  frame->observer = std::move(observer);
}

TensorView Executor::result(size_t index) const {
  const Slot &slot = frame->slots[frame->program.results[index]];
  return {slot.desc, slot.data};
}

} // namespace opforge

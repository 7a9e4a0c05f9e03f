#include "opforge/kernels/runtime/Frame.h"

#include "opforge/registry/Log.h"
#include "opforge/registry/support/Guarded.h"

#include <bit>

namespace opforge {

void Frame::free(std::span<const size_t> dead) {
  for (size_t slot : dead) {
    pool.release(slots[slot].buffer);
    if (!program.slots[slot].constant)
      slots[slot].mirror.reset();
  }
}

void Frame::runWithDevice() {
  chip->getPool().startCall();
  program.entry(static_cast<OpforgeFrame *>(this));
  for (size_t slot : program.results)
    if (status.ok())
      status = fetch(slot);
  for (size_t slot = 0; slot < slots.size(); ++slot)
    if (!program.slots[slot].constant)
      slots[slot].mirror.reset();
  chip->getPool().finishCall(status.ok());
}

Status Frame::runKernel(const Program::Launch &launch, const PreparedOp &op,
                        bool isLasting) {
  auto acquire = [&](int64_t bytes) {
    return isLasting ? pool.acquireLasting(bytes) : pool.acquire(bytes);
  };
  scratch.inputs.clear();
  for (size_t input : launch.inputs)
    scratch.inputs.push_back(slots[input].data);
  scratch.outputs.clear();
  for (size_t output : launch.outputs) {
    Slot &slot = slots[output];
    int64_t bytes = slot.desc.numBytes();
    std::span<std::byte> memory = destinations[output];
    // A destination that is too small is reported when results are delivered.
    // One that is only below a data-dependent bound is copied to then.
    if (!memory.data() || std::ssize(memory) < bytes || isLasting) {
      OPFORGE_ASSIGN(slot.buffer, isGivenAway[output]
                                      ? pool.acquireLasting(bytes)
                                      : acquire(bytes));
      memory = {slot.buffer->data(), static_cast<size_t>(bytes)};
    }
    slot.data = scratch.outputs.emplace_back(memory.data());
  }
  SharedBuffer workspace;
  if (int64_t bytes = op.getPlan().workspaceBytes; bytes > 0) {
    OPFORGE_ASSIGN(workspace, acquire(bytes));
  }
  scratch.dataDependentSizes.resize(launch.outputs.size());
  OPFORGE_TRY(guarded("kernel", [&] {
    return op.run({scratch.inputs, scratch.outputs,
                   workspace ? workspace->data() : nullptr, threads,
                   scratch.dataDependentSizes});
  }));
  pool.release(workspace);
  return {};
}

bool Frame::onlyAppends(const Program::Launch &launch) const {
  if (!launch.isConditional || launch.op != "Concat" ||
      launch.inputs.size() != 2 || launch.inputs[0] == launch.inputs[1] ||
      destinations[launch.outputs.front()].data())
    return false;
  const TensorDesc &before = slots[launch.inputs.front()].desc;
  const AttrValue *axis = launch.attributes.find("axis");
  bool isFirstAxis = before.shape.rank() == 1 ||
                     (axis && *axis == AttrValue(Scalar(int64_t{0})));
  return isFirstAxis && !before.blocking &&
         !DTypeSet::fourBit().contains(before.dtype) &&
         std::ranges::count(launch.frees, launch.inputs.front()) > 0;
}

/// The buffer doubles when it is full, so a loop's copies stay linear.
Status Frame::append(const Program::Launch &launch) {
  const Slot &head = slots[launch.inputs[0]];
  const Slot &tail = slots[launch.inputs[1]];
  Slot &whole = slots[launch.outputs.front()];
  int64_t headBytes = head.desc.numBytes();
  int64_t bytes = whole.desc.numBytes();
  if (BufferPool::isOnlyShare(head.buffer) &&
      head.data == head.buffer->data() && head.buffer->size() >= bytes) {
    whole.buffer = head.buffer;
  } else {
    OPFORGE_ASSIGN(whole.buffer, pool.acquire(std::max(bytes, 2 * headBytes)));
    std::copy_n(head.data, headBytes, whole.buffer->data());
  }
  std::copy_n(tail.data, bytes - headBytes, whole.buffer->data() + headBytes);
  whole.data = whole.buffer->data();
  return {};
}

Result<bool> Frame::runOnDevice(size_t index, const PreparedOp &op,
                                bool isLasting) {
  const Program::Launch &launch = program.launches[index];
  std::shared_ptr<DeviceCalls> &prepared = caches[index].deviceCalls();
  if (!prepared) {
    std::vector<TensorDesc> inputs;
    inputs.reserve(launch.inputs.size());
    for (size_t input : launch.inputs)
      inputs.push_back(slots[input].desc);
    OPFORGE_ASSIGN(DeviceCalls calls, chip->prepare(index, op, inputs, target));
    if (!calls.calls.ok() && !calls.calls.error().message.empty())
      log(LogLevel::Info,
          fmt::format("{}: {} runs on the host, because {}", launch.location,
                      launch.op, calls.calls.error().message));
    prepared = std::make_shared<DeviceCalls>(std::move(calls));
  }
  auto startOutputs = [&] {
    for (size_t output : launch.outputs) {
      slots[output].data = nullptr;
      chip->startMirror(slots[output], isLasting);
    }
  };
  startOutputs();
  if (prepared->calls.ok()) {
    OPFORGE_ASSIGN(bool hasRun,
                   chip->run(index, launch, *prepared, slots, pool));
    if (hasRun)
      return true;
    // The host's kernel will say what is wrong with the data.
    startOutputs();
  } else if (hostObserver && !isLasting &&
             std::ranges::any_of(op.getOutputs(), &TensorDesc::numStored)) {
    hostObserver(index, prepared->calls.error().message);
  }
  for (size_t input = 0; input < launch.inputs.size(); ++input)
    if (!caches[index].getDef().inputAt(input).isShapeOnly)
      OPFORGE_TRY(fetch(launch.inputs[input]));
  return false;
}

Status Frame::produce(size_t index, bool isLasting) {
  const Program::Launch &launch = program.launches[index];
  for (size_t input = 0; chip && input < launch.inputs.size(); ++input)
    if (caches[index].getDef().inputAt(input).needsValue)
      OPFORGE_TRY(fetch(launch.inputs[input]));
  OPFORGE_ASSIGN(const PreparedOp *op, caches[index].prepare(slots, target));
  for (size_t output = 0; output < launch.outputs.size(); ++output)
    slots[launch.outputs[output]].desc = op->getOutputs()[output];
  if (std::optional<size_t> viewed = op->getViewedInput()) {
    Slot &source = slots[launch.inputs.at(*viewed)];
    if (chip && !source.mirror)
      chip->startMirror(source, /*isLasting=*/false);
    Slot &view = slots[launch.outputs.front()];
    view.data = source.data;
    view.buffer = source.buffer;
    view.mirror = source.mirror;
  } else if (!chip && onlyAppends(launch)) {
    OPFORGE_TRY(append(launch));
  } else {
    OPFORGE_ASSIGN(bool hasRun,
                   chip ? runOnDevice(index, *op, isLasting) : false);
    if (!hasRun)
      OPFORGE_TRY(runKernel(launch, *op, isLasting));
  }
  if (op->dependsOnData())
    OPFORGE_TRY(caches[index].settleOutputs(slots, scratch.dataDependentSizes));
  return {};
}

Status Frame::observe(const Program::Launch &launch, size_t output) {
  OPFORGE_TRY(fetch(launch.outputs[output]));
  Slot &slot = slots[launch.outputs[output]];
  TensorView shown{slot.desc, slot.data};
  OPFORGE_TRY(observer(launch, output, shown));
  if (shown.data == slot.data)
    return {};
  // The old buffer may be shared with the tensor that this is a view of.
  pool.release(slot.buffer);
  slot.mirror.reset();
  OPFORGE_ASSIGN(slot.buffer, pool.acquire(slot.desc.numBytes()));
  std::copy_n(shown.data, slot.desc.numBytes(), slot.buffer->data());
  slot.data = slot.buffer->data();
  return {};
}

Status Frame::launch(size_t index) {
  const Program::Launch &launch = program.launches[index];
  const OpDef &def = caches[index].getDef();
  bool isLasting = chip && LastingResults::applyTo(launch, def, slots);
  if (!isLasting || !lasting[index].restore(launch, def, slots)) {
    OPFORGE_TRY(produce(index, isLasting));
    if (isLasting)
      lasting[index].keep(launch, def, slots);
  }
  for (size_t output = 0; observer && output < launch.outputs.size(); ++output)
    OPFORGE_TRY(observe(launch, output));
  free(launch.frees);
  return {};
}

Status Frame::check(const Program::Check &check) const {
  const TensorDesc &tensor = slots[check.slot].desc;
  if (!conforms(tensor, check.type))
    return makeError("the cast tensor is {}, expected {}", tensor, check.type);
  return {};
}

void Frame::move(const Program::Move &move) {
  std::vector<Slot> &moving = scratch.moving;
  moving.resize(std::max(moving.size(), move.inputs.size()));
  for (size_t index = 0; index < move.inputs.size(); ++index)
    moving[index] = slots[move.inputs[index]];
  free(move.frees);
  for (size_t index = 0; index < move.outputs.size(); ++index) {
    std::swap(slots[move.outputs[index]], moving[index]);
    pool.release(moving[index].buffer);
    moving[index].mirror.reset();
  }
}

/// The words of a descriptor that come before its sizes.
constexpr size_t kDescriptorHead = 3;

Status Frame::describeOperands(const Program::Call &call) {
  size_t words = 0;
  for (size_t input : call.inputs) {
    OPFORGE_TRY(fetch(input));
    const TensorDesc &desc = slots[input].desc;
    if (desc.blocking)
      return makeError("an operand is {}, expected a plain format: convert it "
                       "with npu.trans_data",
                       desc);
    words += kDescriptorHead + 2 * desc.shape.rank();
  }
  scratch.descriptors.resize(words);
  scratch.operands.clear();
  int64_t *next = scratch.descriptors.data();
  for (size_t input : call.inputs) {
    const Shape &shape = slots[input].desc.shape;
    auto rank = static_cast<int64_t>(shape.rank());
    scratch.operands.push_back({rank, next});
    next[0] = next[1] = std::bit_cast<int64_t>(slots[input].data);
    next[2] = 0;
    next += kDescriptorHead;
    for (int64_t axis = rank - 1, stride = 1; axis >= 0; --axis) {
      next[axis] = shape[axis].value();
      next[rank + axis] = stride;
      stride *= next[axis];
    }
    next += 2 * rank;
  }
  return {};
}

Status Frame::call(size_t index) {
  scratch.call = &program.calls[index];
  OPFORGE_TRY(describeOperands(*scratch.call));
  program.outlined[index](static_cast<OpforgeFrame *>(this),
                          scratch.operands.data());
  for (SharedBuffer &buffer : scratch.allocations)
    pool.release(buffer);
  scratch.allocations.clear();
  free(scratch.call->frees);
  return {};
}

void *Frame::allocate(int64_t bytes) {
  Result<SharedBuffer> buffer = pool.acquire(bytes);
  return buffer.ok()
             ? scratch.allocations.emplace_back(*std::move(buffer))->data()
             : nullptr;
}

void Frame::release(const void *memory) {
  auto buffer =
      std::ranges::find(scratch.allocations, memory, &PooledBuffer::data);
  if (buffer == scratch.allocations.end())
    return;
  pool.release(*buffer);
  scratch.allocations.erase(buffer);
}

Status Frame::setResult(size_t index, const OpforgeOperand &result) {
  Slot &slot = slots[scratch.call->outputs.at(index)];
  if (!slot.desc.shape.hasRank() ||
      std::cmp_not_equal(slot.desc.shape.rank(), result.rank))
    slot.desc.shape = Shape::ofRank(result.rank);
  for (int64_t axis = 0; axis < result.rank; ++axis)
    slot.desc.shape[axis] = result.descriptor[kDescriptorHead + axis];
  if (Status status = checkLimits(slot.desc); !status.ok())
    return makeError("a result {}", status.error().message);
  slot.data = std::bit_cast<const std::byte *>(result.descriptor[1]);
  slot.mirror.reset();

  // The memory is the code's own, an input's, or a constant of the code.
  const auto *memory = std::bit_cast<const std::byte *>(result.descriptor[0]);
  auto own =
      std::ranges::find(scratch.allocations, memory, &PooledBuffer::data);
  if (own != scratch.allocations.end())
    slot.buffer = *own;
  for (size_t input : scratch.call->inputs)
    if (slots[input].data == memory && slots[input].buffer)
      slot.buffer = slots[input].buffer;
  return {};
}

} // namespace opforge

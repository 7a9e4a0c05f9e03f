#include "opforge/kernels/runtime/Frame.h"

#include "opforge/registry/support/Guarded.h"

#include <bit>

namespace opforge {

void Frame::free(std::span<const size_t> dead) {
  for (size_t slot : dead)
    pool.release(slots[slot].buffer);
}

Status Frame::runKernel(const Program::Launch &launch, const PreparedOp &op) {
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
    if (!memory.data() || std::ssize(memory) < bytes) {
      OPFORGE_ASSIGN(slot.buffer, pool.acquire(bytes));
      memory = {slot.buffer->data(), static_cast<size_t>(bytes)};
    }
    slot.data = scratch.outputs.emplace_back(memory.data());
  }
  SharedBuffer workspace;
  if (int64_t bytes = op.getPlan().workspaceBytes; bytes > 0) {
    OPFORGE_ASSIGN(workspace, pool.acquire(bytes));
  }
  scratch.dataDependentSizes.resize(launch.outputs.size());
  OPFORGE_TRY(guarded("kernel", [&] {
    KernelArgs args{scratch.inputs, scratch.outputs,
                    workspace ? workspace->data() : nullptr, threads,
                    scratch.dataDependentSizes};
    if (!device)
      return op.run(args);
    std::vector<TensorDesc> inputs;
    inputs.reserve(launch.inputs.size());
    for (size_t input : launch.inputs)
      inputs.push_back(slots[input].desc);
    return device(&launch - program.launches.data(), op, inputs, args);
  }));
  pool.release(workspace);
  return {};
}

Status Frame::launch(size_t index) {
  const Program::Launch &launch = program.launches[index];
  OPFORGE_ASSIGN(const PreparedOp *op, caches[index].prepare(slots, target));
  for (size_t output = 0; output < launch.outputs.size(); ++output)
    slots[launch.outputs[output]].desc = op->getOutputs()[output];
  if (std::optional<size_t> viewed = op->getViewedInput()) {
    const Slot &source = slots[launch.inputs.at(*viewed)];
    Slot &view = slots[launch.outputs.front()];
    view.data = source.data;
    view.buffer = source.buffer;
  } else {
    OPFORGE_TRY(runKernel(launch, *op));
  }
  if (op->dependsOnData())
    OPFORGE_TRY(caches[index].settleOutputs(slots, scratch.dataDependentSizes));
  if (observer)
    for (size_t slot : launch.outputs)
      OPFORGE_TRY(observer(launch, {slots[slot].desc, slots[slot].data}));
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
  }
}

/// The words of a descriptor that come before its sizes.
constexpr size_t kDescriptorHead = 3;

Status Frame::describeOperands(const Program::Call &call) {
  size_t words = 0;
  for (size_t input : call.inputs) {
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

#include "opforge/kernels/device/ChipRunner.h"

#include "opforge/tiling/chip/Fingerprint.h"

namespace opforge {

ChipRunner::ChipRunner(const ChipProgram &program,
                       std::unique_ptr<Device> given)
    : program(program), device(std::move(given)),
      pool([this](int64_t bytes) { return device->allocate(bytes); }) {}

Status ChipRunner::fetch(Slot &slot, BufferPool &hostPool) {
  if (slot.data || !slot.mirror || !slot.mirror->onDevice)
    return {};
  Mirror &mirror = *slot.mirror;
  slot.buffer = mirror.fetched;
  if (!slot.buffer) {
    int64_t bytes = slot.desc.numBytes();
    OPFORGE_ASSIGN(slot.buffer, mirror.isLasting
                                    ? hostPool.acquireLasting(bytes)
                                    : hostPool.acquire(bytes));
    OPFORGE_TRY(
        device->download(slot.buffer->data(), mirror.onDevice->data(), bytes));
    if (mirror.isLasting)
      mirror.fetched = slot.buffer;
  }
  slot.data = slot.buffer->data();
  return {};
}

template <typename T>
Result<Buffer> ChipRunner::uploadAll(const std::vector<T> &entries) {
  std::span bytes = std::as_bytes(std::span(entries));
  OPFORGE_ASSIGN(Buffer memory, device->allocate(std::ssize(bytes)));
  OPFORGE_TRY(device->upload(memory.data(), bytes.data(), memory.size()));
  return memory;
}

Result<DeviceCalls> ChipRunner::prepare(size_t index, const PreparedOp &op,
                                        std::span<const TensorDesc> inputs,
                                        const Target &target) {
  const ChipProgram::Launch &launch = program.launches.at(index);
  if (launch.fixed)
    return DeviceCalls{*launch.fixed};
  if (launch.open.empty())
    return DeviceCalls{Error()};
  Result<chip::Schedule> schedule = chip::scheduleOpen(
      chip::Launch{op.getPlan(), launch.inputs, launch.outputs}.sizedAs(
          inputs, op.getOutputs()),
      target, [&](const chip::KernelClass &kernel) {
        return launch.open.contains(fingerprintOf(kernel));
      });
  if (!schedule.ok())
    return DeviceCalls{schedule.error()};
  Ints kernels;
  std::vector<Buffer> blocks;
  for (const chip::KernelCall &call : schedule->calls) {
    kernels.push_back(launch.open.at(fingerprintOf(call.kernel)));
    OPFORGE_ASSIGN(blocks.emplace_back(), uploadAll(call.block.words));
    OPFORGE_ASSIGN(blocks.emplace_back(), uploadAll(call.block.tables));
  }
  return DeviceCalls{
      ChipProgram::Calls::of(*schedule, inputs.size() + op.getOutputs().size(),
                             kernels),
      std::move(blocks)};
}

Status ChipRunner::place(Slot &slot, bool uploads) {
  if (!slot.mirror)
    startMirror(slot, /*isLasting=*/false);
  Mirror &mirror = *slot.mirror;
  if (mirror.onDevice)
    return {};
  int64_t bytes = slot.desc.numBytes();
  OPFORGE_ASSIGN(SharedBuffer memory, acquire(bytes, mirror.isLasting));
  Status status =
      uploads ? device->upload(memory->data(), slot.data, bytes) : Status();
  if (status.ok())
    mirror.onDevice = std::move(memory);
  pool.release(memory);
  return status;
}

Result<bool> ChipRunner::hasIndicesIn(const chip::IndexRange &range,
                                      Slot &indices, BufferPool &hostPool) {
  OPFORGE_TRY(fetch(indices, hostPool));
  int64_t count = indices.desc.numBytes() / chip::widthOf(range.dtype);
  for (int64_t index = 0; index < count; ++index) {
    double number = toDouble(decodeScalar(
        loadElement(indices.data, index, range.dtype), range.dtype));
    if (number < static_cast<double>(range.least) ||
        number > static_cast<double>(range.most))
      return false;
  }
  return true;
}

Result<bool> ChipRunner::run(size_t index, const Program::Launch &launch,
                             const DeviceCalls &prepared, std::span<Slot> slots,
                             BufferPool &hostPool) {
  const auto &[calls, workspaceBytes] = *prepared.calls;
  std::vector<Slot> workspace(workspaceBytes.size());
  std::vector<Slot *> tensors;
  for (const auto *numbers : {&launch.inputs, &launch.outputs})
    for (size_t number : *numbers)
      tensors.push_back(&slots[number]);
  bool isLasting = tensors.back()->mirror->isLasting;
  for (size_t part = 0; part < workspace.size(); ++part) {
    workspace[part].desc = {DType::I8, Shape{workspaceBytes[part]}};
    startMirror(*tensors.emplace_back(&workspace[part]), isLasting);
  }
  for (size_t output : launch.outputs)
    OPFORGE_TRY(place(slots[output], /*uploads=*/false));

  for (size_t number = 0; number < calls.size(); ++number) {
    const ChipProgram::Call &call = calls[number];
    if (call.indices) {
      OPFORGE_ASSIGN(bool areValid,
                     hasIndicesIn(*call.indices,
                                  *tensors.at(call.tensors.at(1)), hostPool));
      if (!areValid)
        return false;
    }
    std::vector<void *> arguments;
    Ints bytes;
    for (size_t tensor : call.tensors) {
      Slot &slot = *tensors.at(tensor);
      OPFORGE_TRY(place(slot, /*uploads=*/tensor < launch.inputs.size()));
      arguments.push_back(slot.mirror->onDevice->data());
      bytes.push_back(slot.desc.numBytes());
    }
    for (size_t part = 0; part < 2 && !prepared.blocks.empty(); ++part) {
      const Buffer &block = prepared.blocks[2 * number + part];
      arguments.push_back(block.data());
      bytes.push_back(block.size());
    }
    OPFORGE_TRY(device->launch({call.kernel, static_cast<int64_t>(index),
                                call.cores, std::ssize(arguments),
                                arguments.data(), bytes.data()}));
  }
  for (Slot &part : workspace)
    hostPool.release(part.buffer);
  return true;
}

} // namespace opforge

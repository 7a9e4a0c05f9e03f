#include "opforge/kernels/runtime/Executor.h"

#include "opforge/kernels/launch/Bools.h"
#include "opforge/kernels/launch/Prediction.h"
#include "opforge/kernels/runtime/Frame.h"
#include "opforge/registry/support/Text.h"

#include <utility>

namespace opforge {
namespace {

using ByteSpan = std::span<const std::byte>;

ByteSpan bytesOf(const TensorView &tensor) {
  return {tensor.data, static_cast<size_t>(tensor.desc.numBytes())};
}

bool overlap(ByteSpan a, ByteSpan b) {
  return !a.empty() && !b.empty() &&
         std::less()(a.data(), b.data() + b.size()) &&
         std::less()(b.data(), a.data() + a.size());
}

/// Kernels take it that an output overlaps nothing.
Status checkOverlaps(std::span<const TensorView> arguments,
                     std::span<const Executor::Destination> destinations) {
  for (size_t index = 0; index < destinations.size(); ++index) {
    for (size_t other = 0; other < arguments.size(); ++other)
      if (overlap(destinations[index], bytesOf(arguments[other])))
        return makeError("the buffer of result {} overlaps argument {}, "
                         "expected memory of its own",
                         index, other);
    for (size_t other = 0; other < index; ++other)
      if (overlap(destinations[index], destinations[other]))
        return makeError("the buffer of result {} overlaps that of result {}, "
                         "expected memory of its own",
                         index, other);
  }
  return {};
}

Status bindArgument(Slot &slot, const TensorView &argument, BufferPool &pool) {
  slot.desc = argument.desc;
  slot.data = argument.data;
  if (argument.desc.dtype != DType::I1 || areZerosAndOnes(bytesOf(argument)))
    return {};
  OPFORGE_ASSIGN(slot.buffer, pool.acquire(argument.desc.numBytes()));
  normalizeBools(bytesOf(argument), slot.buffer->data());
  slot.data = slot.buffer->data();
  return {};
}

Result<OwnedTensor> takeOrCopy(const TensorView &result, SharedBuffer &buffer,
                               BufferPool &pool) {
  SharedBuffer own;
  if (BufferPool::canGiveAway(buffer) && buffer->data() == result.data) {
    own = std::move(buffer);
  } else {
    OPFORGE_ASSIGN(own, pool.acquireLasting(result.desc.numBytes()));
    std::ranges::copy(bytesOf(result), own->data());
  }
  return OwnedTensor{result.desc, {own, own->data()}};
}

} // namespace

Executor::Executor(std::unique_ptr<OpforgeFrame> frame)
    : frame(std::move(frame)), results(this->frame->program.results.size()) {}
Executor::Executor(Executor &&) noexcept = default;
Executor &Executor::operator=(Executor &&) noexcept = default;
Executor::~Executor() = default;

Result<Executor> Executor::create(const Program &program,
                                  const Registry &registry, Target target,
                                  int threads) {
  auto frame = std::make_unique<OpforgeFrame>(
      OpforgeFrame{{program, std::move(target), threads}});
  for (const Program::Launch &launch : program.launches) {
    Result<LaunchCache> cache = LaunchCache::create(program, launch, registry);
    if (!cache.ok())
      return launch.explain(cache.error());
    frame->caches.push_back(*std::move(cache));
  }
  for (const Program::Slot &slot : program.slots)
    frame->slots.push_back({slot.type, slot.constant});
  frame->destinations.resize(program.slots.size());
  frame->isGivenAway.resize(program.slots.size());
  return Executor(std::move(frame));
}

Status Executor::checkArguments(std::span<const TensorView> arguments) const {
  const Program &program = frame->program;
  if (arguments.size() != program.arguments.size())
    return makeError("the call has {}, expected {}",
                     countOf(arguments.size(), "argument"),
                     program.arguments.size());
  for (size_t index = 0; index < arguments.size(); ++index) {
    const TensorDesc &given = arguments[index].desc;
    const TensorDesc &type = program.slots[program.arguments[index]].type;
    // The compiler took an argument to be plain unless its type said otherwise.
    if (!given.shape.isStatic() || !conforms(given, type) ||
        (given.blocking && !type.blocking))
      return makeError("argument {} is {}, expected {}", index, given, type);
  }
  return checkSignature(arguments);
}

Status Executor::checkSignature(std::span<const TensorView> arguments) const {
  const Signature &signature = frame->program.signature;
  namedSizes.resize(signature.dims.size());
  for (size_t index = 0; index < namedSizes.size(); ++index) {
    const Signature::NamedAxis &dim = signature.dims[index];
    int64_t size = arguments[dim.argument].desc.shape[dim.axis].value();
    meetsSignature &= namedSizes[index] == size;
    namedSizes[index] = size;
  }
  if (!meetsSignature)
    OPFORGE_TRY(signature.check(namedSizes));
  meetsSignature = true;
  return {};
}

/// Takes back the last call's buffers, but for those that this call is given.
void Executor::recycle(std::span<const TensorView> arguments,
                       std::span<const Destination> destinations) {
  for (size_t slot : frame->program.results)
    if (SharedBuffer &buffer = frame->slots[slot].buffer)
      lent.push_back(std::move(buffer));
  for (size_t slot : frame->program.arguments)
    frame->pool.release(frame->slots[slot].buffer);
  // A failure left its intermediates too.
  if (!frame->status.ok())
    for (Slot &slot : frame->slots)
      frame->pool.release(slot.buffer);
  for (SharedBuffer &buffer : lent) {
    auto isInside = [&](ByteSpan bytes) {
      return overlap(bytes,
                     {buffer->data(), static_cast<size_t>(buffer->size())});
    };
    if (std::ranges::none_of(arguments, isInside, bytesOf) &&
        std::ranges::none_of(destinations, isInside))
      frame->pool.release(buffer);
  }
  std::erase(lent, nullptr);
}

Status Executor::bind(std::span<const TensorView> arguments,
                      std::span<const Destination> destinations) {
  const Program &program = frame->program;
  OPFORGE_TRY(checkArguments(arguments));
  if (!destinations.empty() && destinations.size() != results.size())
    return makeError("the call has {}, expected {}",
                     countOf(destinations.size(), "result buffer"),
                     results.size());
  OPFORGE_TRY(checkOverlaps(arguments, destinations));
  recycle(arguments, destinations);
  frame->pool.startCall();
  for (size_t index = 0; index < arguments.size(); ++index)
    OPFORGE_TRY(bindArgument(frame->slots[program.arguments[index]],
                             arguments[index], frame->pool));
  for (size_t index = 0; index < results.size(); ++index)
    frame->destinations[program.results[index]] =
        destinations.empty() ? Destination() : destinations[index];
  return {};
}

/// Copies the results that no kernel wrote straight into their destinations.
Status Executor::deliver(std::span<const Destination> destinations) {
  for (size_t index = 0; index < results.size(); ++index) {
    const Slot &slot = frame->slots[frame->program.results[index]];
    results[index].desc = slot.desc;
    results[index].data = slot.data;
    if (destinations.empty() || !destinations[index].data())
      continue;
    Destination memory = destinations[index];
    ByteSpan bytes = bytesOf(results[index]);
    if (memory.size() < bytes.size())
      return makeError(
          "the buffer of result {} has {}, expected at least {} for {}", index,
          countOf(memory.size(), "byte"), bytes.size(), slot.desc);
    if (memory.data() != bytes.data())
      std::ranges::copy(bytes, memory.begin());
    results[index].data = memory.data();
  }
  return {};
}

Status Executor::run(std::span<const TensorView> arguments,
                     std::span<const Destination> destinations) {
  OPFORGE_TRY(bind(arguments, destinations));
  frame->status = {};
  if (frame->chip)
    frame->runWithDevice();
  else
    frame->program.entry(frame.get());
  frame->pool.finishCall(frame->status.ok());
  OPFORGE_TRY(frame->status);
  return deliver(destinations);
}

Result<std::vector<OwnedTensor>>
Executor::runOwning(std::span<const TensorView> arguments) {
  const std::vector<size_t> &slots = frame->program.results;
  for (size_t slot : slots)
    frame->isGivenAway[slot] = true;
  Status status = run(arguments);
  for (size_t slot : slots)
    frame->isGivenAway[slot] = false;
  OPFORGE_TRY(status);
  std::vector<OwnedTensor> owned;
  for (size_t index = 0; index < slots.size(); ++index) {
    OPFORGE_ASSIGN(owned.emplace_back(),
                   takeOrCopy(results[index], frame->slots[slots[index]].buffer,
                              frame->pool));
  }
  return owned;
}

const Program &Executor::getProgram() const { return frame->program; }

Result<std::vector<TensorDesc>>
Executor::predict(std::span<const TensorView> arguments) const {
  OPFORGE_TRY(checkArguments(arguments));
  OPFORGE_ASSIGN(std::vector<TensorDesc> predicted,
                 predictResults(frame->program, frame->caches, arguments));
  frame->program.signature.complete(predicted, namedSizes);
  return predicted;
}

Status Executor::useDevice(const ChipProgram &chip,
                           const OpforgeDevice &device) {
  const Program &program = frame->program;
  if (chip.launches.size() != program.launches.size())
    return makeError("the chip's table has {} launches, expected {}",
                     chip.launches.size(), program.launches.size());
  OPFORGE_ASSIGN(std::unique_ptr<Device> stream, Device::open(device));
  frame->chip = std::make_unique<ChipRunner>(chip, std::move(stream));
  frame->lasting.resize(program.launches.size());
  // Slots with the same data share one copy.
  std::map<std::pair<const std::byte *, int64_t>, Slot *> firsts;
  for (Slot &slot : frame->slots) {
    if (!slot.data)
      continue;
    frame->chip->startMirror(slot, /*isLasting=*/true);
    slot.mirror = firsts.try_emplace({slot.data, slot.desc.numBytes()}, &slot)
                      .first->second->mirror;
  }
  return {};
}

void Executor::setHostObserver(HostObserver observer) {
  frame->hostObserver = std::move(observer);
}

void Executor::setObserver(Observer observer) {
  frame->observer = std::move(observer);
}

} // namespace opforge

#include "opforge/ops/pto/ir/DeviceState.h"

using namespace mlir;

namespace opforge::pto {

std::optional<DeviceState> stateReliedOn(Pipe pipe, Isa isa) {
  if (pipe == Pipe::V)
    return DeviceState::VectorMask;
  if (pipe == Pipe::MTE3)
    return DeviceState::AtomicMode;
  if (pipe == Pipe::MTE2 && isa == Isa::A5)
    return DeviceState::LoadLoops;
  return std::nullopt;
}

void addResets(func::FuncOp kernel, Isa isa) {
  bool hasOwn = kernel.walk([](ResetOp) { return WalkResult::interrupt(); })
                    .wasInterrupted();
  if (hasOwn || kernel.isExternal())
    return;
  auto builder = OpBuilder::atBlockBegin(&kernel.front());
  for (Pipe pipe : kPipes)
    if (std::optional<DeviceState> state = stateReliedOn(pipe, isa))
      ResetOp::create(builder, kernel.getLoc(), *state);
}

} // namespace opforge::pto

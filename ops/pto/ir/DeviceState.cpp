#include "opforge/ops/pto/ir/DeviceState.h"

using namespace mlir;

namespace opforge::pto {

std::optional<DeviceState> stateReliedOn(Pipe pipe, Unit unit, Isa isa) {
  if (pipe == Pipe::V)
    return DeviceState::VectorMask;
  if (pipe == Pipe::MTE3 || pipe == Pipe::FIX)
    return DeviceState::AtomicMode;
  if (pipe == Pipe::MTE2 && unit == Unit::Vector && isa == Isa::A5)
    return DeviceState::LoadLoops;
  if (pipe == Pipe::MTE1 && isa == Isa::A2A3)
    return DeviceState::Unfolding;
  return std::nullopt;
}

void addResets(func::FuncOp kernel, Isa isa) {
  bool hasOwn = kernel.walk([](ResetOp) { return WalkResult::interrupt(); })
                    .wasInterrupted();
  if (hasOwn || kernel.isExternal())
    return;
  auto builder = OpBuilder::atBlockBegin(&kernel.front());
  Unit unit = unitOf(kernel);
  for (Pipe pipe : pipesOf(unit))
    if (std::optional<DeviceState> state = stateReliedOn(pipe, unit, isa))
      ResetOp::create(builder, kernel.getLoc(), *state);
}

} // namespace opforge::pto

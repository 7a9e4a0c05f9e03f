#include "opforge/kernels/product/Epilogue.h"

#include "opforge/kernels/simd/Unaligned.h"

#include <bit>

namespace opforge {

Epilogue::Epilogue(const Plan &plan, int64_t granule) {
  const auto &nest = plan.loops.get<MapReduceLoops>();
  if (!matchFinish(nest))
    program = map_reduce::BlockProgram::compileForRanges(nest, granule);
}

/// Matches `clamp(sums + residual)`, or a part of that.
bool Epilogue::matchFinish(const MapReduceLoops &nest) {
  const std::vector<ElementProgram::Step> &steps = nest.program.steps;
  auto readOf = [&](size_t value, int64_t stride) -> const auto * {
    const auto *input = steps[value].as<ElementProgram::Input>();
    return input && nest.axes.front().strides[input->index] == stride
               ? &nest.reads[input->index]
               : nullptr;
  };
  auto isSums = [&](size_t value) {
    return readOf(value, 1) && !readOf(value, 1)->input;
  };
  auto setBound = [&](Bound &bound, size_t value) {
    if (const auto *constant = steps[value].as<ElementProgram::Constant>())
      bound = std::bit_cast<float>(static_cast<uint32_t>(constant->bits));
    else if (readOf(value, 0))
      bound = *readOf(value, 0);
    else
      return false;
    return true;
  };
  if (nest.axes.size() != 1)
    return false;

  size_t value = nest.program.results.front();
  auto relu = std::ranges::find_if(nest.program.routines, [&](const auto &use) {
    return use.routine == Routine::Relu && use.results.front() == value;
  });
  if (relu != nest.program.routines.end()) {
    least = 0.0F;
    value = relu->operands.front();
  } else if (steps[value].is(Primitive::Clip)) {
    const std::vector<size_t> &operands = steps[value].operands;
    if (!setBound(least, operands[1]) || !setBound(most, operands[2]))
      return false;
    value = operands[0];
  }
  if (!steps[value].is(Primitive::Add))
    return isSums(value);
  size_t sums = steps[value].operands[0];
  size_t other = steps[value].operands[1];
  if (isSums(other))
    std::swap(sums, other);
  if (isSums(sums) && readOf(other, 1) && !isSums(other))
    residual = *readOf(other, 1);
  return residual.has_value();
}

Finish Epilogue::finishFor(const KernelArgs &args) const {
  if (program)
    return {};
  auto startOf = [&](const MapReduceLoops::Read &read) {
    return args.inputs[read.input.value()] + read.offset * kFloatBytes;
  };
  auto valueOf = [&](const Bound &bound) {
    const auto *read = std::get_if<MapReduceLoops::Read>(&bound);
    return read ? loadAt<float>(startOf(*read), 0) : std::get<float>(bound);
  };
  return {residual ? startOf(*residual) : nullptr, valueOf(least),
          valueOf(most)};
}

} // namespace opforge

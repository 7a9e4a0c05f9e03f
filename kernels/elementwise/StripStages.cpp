#include "opforge/kernels/elementwise/StripStages.h"

#include "opforge/tiling/ops/math/Elementwise.h"

namespace opforge {
namespace {

StripLoop loopToF32(DType from) {
  StripLoop loop = findStripLoop("Widen", from);
  return loop ? loop : findCastLoop(from, DType::F32);
}

/// The small floats go through f32.
StripStages castStages(DType from, DType to) {
  StripLoop widen = findStripLoop("Widen", from);
  StripLoop narrow = findStripLoop("Narrow", to);
  if (widen && to == DType::F32)
    return {.compute = widen};
  if (narrow && (widen || from == DType::F32))
    return {.widen = {widen}, .compute = narrow};
  if (narrow)
    return {.compute = findOddRoundingLoop(from), .narrow = narrow};
  return {.widen = {widen},
          .compute = findCastLoop(widen ? DType::F32 : from, to)};
}

/// The type that carries any element of `dtype` bit for bit.
DType bitsOf(DType dtype) {
  switch (storageBits(dtype)) {
  case 8:
    return DType::UI8;
  case 16:
    return DType::UI16;
  case 32:
    return DType::UI32;
  default:
    return DType::UI64;
  }
}

} // namespace

StripStages StripStages::choose(const ElementwiseLoops &nest) {
  std::string_view op = nest.op;
  if (op == "Cast")
    return castStages(nest.inputTypes.front(), nest.outputType);
  if (op == "SelectV2")
    return {.compute = findStripLoop(op, bitsOf(nest.outputType))};
  // They differ only in the types that they take.
  if (op == "RealDiv")
    op = "Div";
  if (nest.outputType != DType::F32) {
    if (StripLoop loop = findStripLoop(op, nest.inputTypes.front()))
      return {.compute = loop};
  }
  StripStages stages{.compute = findStripLoop(op, DType::F32),
                     .narrow = findStripLoop("Narrow", nest.outputType)};
  for (size_t input = 0; input < nest.inputTypes.size(); ++input)
    if (nest.inputTypes[input] != DType::F32)
      stages.widen[input] = loopToF32(nest.inputTypes[input]);
  return stages;
}

} // namespace opforge

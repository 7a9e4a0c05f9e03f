// What the families of operators share. Each Name.cpp in the folders here
// defines `void registerNameShapes(Registry &)`, and the build finds it.

#ifndef OPFORGE_INFERSHAPE_OPS_FAMILIES_H
#define OPFORGE_INFERSHAPE_OPS_FAMILIES_H

#include "opforge/infershape/Infer.h"
#include "opforge/registry/Registry.h"

namespace opforge {

/// The first input of most operators.
constexpr size_t kX = 0;

/// The shape rule of an op whose one output has the element type of input 0.
template <Result<Shape> (*kShapeOf)(const InferContext &)>
Status inferSameType(InferContext &ctx) {
  OPFORGE_ASSIGN(Shape shape, kShapeOf(ctx));
  ctx.addOutput(ctx.dtype(kX), std::move(shape));
  return {};
}

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_FAMILIES_H

#include "opforge/tools/io/Tensor.h"

#include "opforge/kernels/launch/PreparedOp.h"
#include "opforge/tiling/maps/LayoutMap.h"

namespace opforge::tools {

Result<TensorDesc> asArgument(TensorDesc stored, const TensorDesc &type) {
  // Whether the storage is blocked is for the type to say.
  stored.mayBeBlocked = type.blocking.has_value();
  std::optional<TensorDesc> both = meet(stored, type);
  if (!both)
    return makeError("has shape {}, expected {}", stored.shape,
                     type.storageShape());
  if (!both->shape.isStatic())
    return makeError("does not determine the origin shape, {}; expected the "
                     "type to give its blocked sizes",
                     both->shape);
  return *both;
}

LaidOutTensor LaidOutTensor::of(const TensorView &tensor) {
  const TensorDesc &desc = tensor.desc;
  return {desc.dtype, desc.shape,
          desc.blocking ? desc.blocking->layout : Layout(), tensor.data};
}

Result<Tensor> LaidOutTensor::convert(const Layout &to) const {
  OPFORGE_ASSIGN(TensorDesc desc, TensorDesc::inLayout(dtype, origin, to));
  if (Status status = checkLimits(desc); !status.ok())
    return makeError("the converted tensor {}", status.error().message);
  OPFORGE_ASSIGN(Buffer buffer, Buffer::allocate(desc.numBytes()));
  OPFORGE_ASSIGN(StridedMap map, makeLayoutMap(dtype, origin, layout, to));
  OPFORGE_ASSIGN(PreparedOp move,
                 PreparedOp::prepareMove(std::move(map), desc, Target::host()));
  OPFORGE_TRY(move.run({std::array{data}, std::array{buffer.data()}, nullptr,
                        defaultThreadCount()}));
  return Tensor::owning(std::move(desc), std::move(buffer));
}

static Result<Tensor> castTo(DType dtype, const TensorView &tensor,
                             const Registry &registry) {
  OPFORGE_ASSIGN(const OpDef *def, registry.lookup("Cast"));
  Attributes attributes{{"dst_type", dtype}};
  OPFORGE_ASSIGN(PreparedOp cast,
                 PreparedOp::prepare({*def, {&tensor.desc, 1}, attributes},
                                     Target::host()));
  const TensorDesc &desc = cast.getOutputs().front();
  OPFORGE_ASSIGN(Buffer buffer, Buffer::allocate(desc.numBytes()));
  OPFORGE_ASSIGN(Buffer workspace,
                 Buffer::allocate(cast.getPlan().workspaceBytes));
  OPFORGE_TRY(cast.run({std::array{tensor.data}, std::array{buffer.data()},
                        workspace.data(), defaultThreadCount()}));
  return Tensor::owning(desc, std::move(buffer));
}

Result<Tensor> LaidOutTensor::conformTo(const TensorDesc &type,
                                        const Registry &registry) const {
  OPFORGE_ASSIGN(Tensor plain, toPlain());
  plain.view.desc = {dtype, type.shape};
  if (dtype != type.dtype) {
    OPFORGE_ASSIGN(plain, castTo(type.dtype, plain.view, registry));
  }
  if (!type.blocking)
    return plain;
  const Layout &wanted = type.blocking->layout;
  return LaidOutTensor{type.dtype, type.shape, {wanted.origin}, plain.view.data}
      .convert(wanted);
}

} // namespace opforge::tools

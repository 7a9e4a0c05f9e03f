#include "opforge/tools/io/Tensor.h"

#include "opforge/kernels/launch/PreparedOp.h"
#include "opforge/tiling/maps/LayoutMap.h"

namespace opforge::tools {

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

} // namespace opforge::tools

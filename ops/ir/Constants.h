// Between MLIR's elements attributes and the runtime's buffers. They differ for
// splats, for i1 (a bit in an attribute, a byte in a buffer) and for 4-bit
// types (a byte in an attribute, half of one in a buffer).

#ifndef OPFORGE_OPS_IR_CONSTANTS_H
#define OPFORGE_OPS_IR_CONSTANTS_H

#include "opforge/kernels/runtime/Buffer.h"
#include "opforge/registry/TensorDesc.h"

#include <mlir/IR/BuiltinAttributes.h>

namespace opforge::npu {

/// An attribute's elements, as a kernel reads them. Where the attribute already
/// stores them so, this points into it and copies nothing.
class ConstantData {
public:
  static Result<ConstantData> read(mlir::ElementsAttr attr);

  const TensorDesc &getDesc() const { return desc; }
  const std::byte *data() const {
    return converted.data() ? converted.data() : borrowed;
  }

private:
  Status readDense(mlir::DenseElementsAttr attr);
  Status readResource(mlir::DenseResourceElementsAttr attr);
  Status readSparse(mlir::SparseElementsAttr attr);
  template <typename BitsAt>
  Status convert(const BitsAt &bitsAt);

  TensorDesc desc;
  const std::byte *borrowed = nullptr;
  Buffer converted;
};

/// The inverse. `type` is static, and has the element type `dtype`.
mlir::DenseElementsAttr toElementsAttr(mlir::ShapedType type, DType dtype,
                                       const std::byte *data);

} // namespace opforge::npu

#endif // OPFORGE_OPS_IR_CONSTANTS_H

#include "opforge/registry/TensorDesc.h"

namespace opforge {

// Leaves room for planning to multiply a tensor's size by small factors without
// checking each product.
constexpr int kMaxElementsLog2 = 52;

Status checkLimits(const TensorDesc &tensor) {
  const Shape &shape = tensor.shape;
  if (!shape.hasRank())
    return {};
  if (shape.rank() > kMaxRank)
    return makeError("has rank {}, expected at most {}", shape.rank(),
                     kMaxRank);
  // Zeros are left out, because the strides of an empty tensor must fit too.
  Dim elements = 1;
  for (Dim dim : shape.dims()) {
    if ((dim >= 0).isRefuted())
      return makeError("has shape {}, expected sizes from 0 to 2^63-1", shape);
    if (dim.isConstant() && !dim.is(0))
      elements = elements * dim;
  }
  if ((elements <= (int64_t{1} << kMaxElementsLog2)).isRefuted())
    return makeError("has shape {}, expected at most 2^{} elements", shape,
                     kMaxElementsLog2);
  return {};
}

std::string toString(const TensorDesc &tensor) {
  std::string text = fmt::format("{}{}", tensor.dtype, tensor.shape);
  if (tensor.values)
    text += fmt::format(" = {{{}}}", fmt::join(*tensor.values, ", "));
  return text;
}

} // namespace opforge

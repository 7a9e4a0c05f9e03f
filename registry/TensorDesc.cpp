#include "opforge/registry/TensorDesc.h"

#include <algorithm>

namespace opforge {

static Status checkLimits(const Shape &shape) {
  if (!shape.hasRank())
    return {};
  if (shape.rank() > kMaxRank)
    return makeError("has rank {}, expected at most {}", shape.rank(),
                     kMaxRank);
  // Zeros are left out, because the strides of an empty tensor must fit too.
  int64_t elements = 1;
  bool overflows = false;
  for (Dim dim : shape.dims()) {
    if (dim.isConstant() ? dim.value() < 0 : (dim >= 0).isRefuted())
      return makeError("has shape {}, expected sizes from 0 to 2^63-1", shape);
    if (dim.isConstant() && !dim.is(0))
      overflows |= __builtin_mul_overflow(elements, dim.value(), &elements);
  }
  if (overflows || elements > int64_t{1} << kMaxElementsLog2)
    return makeError("has shape {}, expected at most 2^{} elements", shape,
                     kMaxElementsLog2);
  return {};
}

Status checkLimits(const TensorDesc &tensor) {
  OPFORGE_TRY(checkLimits(tensor.shape));
  return tensor.blocking ? checkLimits(tensor.blocking->storage) : Status();
}

Result<TensorDesc> TensorDesc::inLayout(DType dtype, const Shape &origin,
                                        Layout layout) {
  OPFORGE_ASSIGN(Shape storage, opforge::storageShape(origin, layout));
  if (!isBlocked(layout.storage))
    return TensorDesc{dtype, std::move(storage)};
  if (origin.hasRank())
    layout = layout.withNamedOrigin(origin.rank());
  return TensorDesc{.dtype = dtype,
                    .shape = origin,
                    .blocking = Blocking{layout, std::move(storage)}};
}

Result<TensorDesc> TensorDesc::inLayout(DType dtype, const Shape &origin,
                                        const Layout &layout,
                                        const Shape &storage) {
  // A static origin, the usual kind, has nothing to complete.
  if (origin.isStatic()) {
    Result<TensorDesc> tensor = inLayout(dtype, origin, layout);
    if (tensor.ok() && meet(tensor->storageShape(), storage))
      return tensor;
  }
  OPFORGE_ASSIGN(Shape completed, completeOrigin(origin, layout, storage));
  OPFORGE_ASSIGN(TensorDesc tensor, inLayout(dtype, completed, layout));
  Shape &derived = tensor.blocking ? tensor.blocking->storage : tensor.shape;
  derived = meet(derived, storage).value();
  return tensor;
}

std::optional<TensorDesc> meet(TensorDesc known, const TensorDesc &type) {
  std::optional<Shape> storage =
      meet(known.storageShape(), type.storageShape());
  if (!storage || known.dtype != type.dtype)
    return std::nullopt;
  if (!known.blocking && !type.blocking) {
    known.shape = std::move(*storage);
    return known;
  }
  std::optional<Shape> origin = known.blocking ? known.shape : type.shape;
  Layout layout = (known.blocking ? known : type).blocking->layout;
  if (known.blocking && type.blocking) {
    origin = meet(known.shape, type.shape);
    if (origin && origin->hasRank())
      layout = layout.withNamedOrigin(origin->rank());
    if (!origin || layout != type.blocking->layout)
      return std::nullopt;
  } else if (type.blocking && !known.mayBeBlocked) {
    return std::nullopt;
  }
  Result<TensorDesc> both =
      TensorDesc::inLayout(known.dtype, *origin, layout, *storage);
  return both.ok() ? std::optional(*std::move(both)) : std::nullopt;
}

bool conforms(const TensorDesc &given, const TensorDesc &type) {
  auto fits = [](const Shape &shape, const Shape &claimed) {
    return !claimed.hasRank() ||
           std::ranges::equal(
               shape.dims(), claimed.dims(), [](Dim size, Dim claim) {
                 return !claim.isConstant() || size.is(claim.value());
               });
  };
  if (given.dtype != type.dtype ||
      !fits(given.storageShape(), type.storageShape()))
    return false;
  return !type.blocking ||
         (given.blocking && given.blocking->layout == type.blocking->layout &&
          fits(given.shape, type.shape));
}

std::string toString(const TensorDesc &tensor) {
  std::string text = fmt::format("{}{}", tensor.dtype, tensor.storageShape());
  if (tensor.blocking)
    text += fmt::format(" {} {}", tensor.blocking->layout, tensor.shape);
  if (tensor.values)
    text += fmt::format(" = {{{}}}", fmt::join(*tensor.values, ", "));
  return text;
}

} // namespace opforge

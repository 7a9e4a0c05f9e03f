#include "opforge/kernels/runtime/CTensor.h"

#include <array>

namespace opforge {
namespace {

/// In the order of the C API's codes, which start at 1 and cannot change.
constexpr std::array kDTypesByCode{
    DType::I1,       DType::I4,     DType::I8,        DType::I16,
    DType::I32,      DType::I64,    DType::UI4,       DType::UI8,
    DType::UI16,     DType::UI32,   DType::UI64,      DType::F4E2M1FN,
    DType::F8E4M3FN, DType::F8E5M2, DType::F16,       DType::BF16,
    DType::F32,      DType::F64,    DType::ComplexF32};
static_assert(kDTypesByCode.size() == kNumDTypes &&
              kDTypesByCode.size() == OPFORGE_COMPLEX_F32);

Status importShape(int64_t rank, const int64_t *sizes, Shape &shape) {
  if (rank < 0 || std::cmp_greater(rank, kMaxRank))
    return makeError("has rank {}, expected 0 to {}", rank, kMaxRank);
  if (rank > 0 && !sizes)
    return makeError("has a null shape, expected {} sizes", rank);
  if (std::cmp_not_equal(shape.rank(), rank))
    shape = Shape::ofRank(rank);
  for (int64_t axis = 0; axis < rank; ++axis)
    shape[axis] = sizes[axis];
  return {};
}

/// What the given layout, or else the parameter's type, makes of `storage`.
Result<TensorDesc> importBlocked(const TensorDesc &storage,
                                 const OpforgeLayout *given,
                                 const TensorDesc &type) {
  if (!given)
    return TensorDesc::inLayout(storage.dtype, type.shape,
                                type.blocking->layout, storage.shape);
  if (!given->format || !given->origin_format)
    return makeError("a format is null, expected its name");
  OPFORGE_ASSIGN(Format originFormat, parsePlainFormat(given->origin_format));
  OPFORGE_ASSIGN(NamedFormat format, parseFormat(given->format));
  Shape origin;
  if (Status status =
          importShape(given->origin_rank, given->origin_shape, origin);
      !status.ok())
    return makeError("the origin {}", status.error().message);
  if (Status status = checkLimits({storage.dtype, origin}); !status.ok())
    return makeError("the origin {}", status.error().message);
  return TensorDesc::inLayout(
      storage.dtype, origin,
      {originFormat, format.format, given->c0, given->groups}, storage.shape);
}

/// Returns the rank.
int64_t exportShape(const Shape &shape, Ints &sizes) {
  sizes.clear();
  if (!shape.hasRank())
    return OPFORGE_UNKNOWN;
  for (Dim size : shape.dims())
    sizes.push_back(size.isConstant() ? size.value()
                                      : int64_t{OPFORGE_UNKNOWN});
  return std::ssize(sizes);
}

} // namespace

Status importTensor(const OpforgeTensor &given, const TensorDesc &type,
                    bool needsData, TensorView &view) {
  if (given.dtype < 1 || given.dtype > std::ssize(kDTypesByCode))
    return makeError("has the element type code {}, expected 1 to {}",
                     given.dtype, kDTypesByCode.size());
  TensorDesc &desc = view.desc;
  desc.dtype = kDTypesByCode[given.dtype - 1];
  desc.blocking.reset();
  OPFORGE_TRY(importShape(given.rank, given.shape, desc.shape));
  OPFORGE_TRY(checkLimits(desc));
  if (given.layout || type.blocking) {
    Result<TensorDesc> blocked = importBlocked(desc, given.layout, type);
    if (!blocked.ok())
      return makeError("does not fit its layout: {}", blocked.error().message);
    if (!blocked->shape.isStatic())
      return makeError("has no layout, expected one with its origin shape, {}",
                       blocked->shape);
    desc = *std::move(blocked);
  }
  view.data = static_cast<const std::byte *>(given.data);
  int64_t bytes = desc.numBytes();
  if (!view.data && needsData && bytes > 0)
    return makeError("has null data, expected {} bytes", bytes);
  if (view.data && given.bytes < bytes)
    return makeError("has {} bytes, expected at least {} for {}", given.bytes,
                     bytes, desc);
  // Kernels may do arithmetic on the address even of an empty tensor.
  static constexpr std::byte kNothing{};
  if (bytes == 0)
    view.data = &kNothing;
  return {};
}

OpforgeTensor ExportedTensor::assign(const TensorDesc &desc,
                                     const std::byte *data) {
  OpforgeTensor tensor{.dtype = std::ranges::find(kDTypesByCode, desc.dtype) -
                                kDTypesByCode.begin() + 1,
                       .rank = exportShape(desc.storageShape(), shape),
                       .shape = shape.data(),
                       .data = data,
                       .bytes = desc.storageShape().isStatic()
                                    ? desc.numBytes()
                                    : int64_t{OPFORGE_UNKNOWN}};
  if (desc.blocking) {
    auto [origin, storage, c0, groups] = desc.blocking->layout;
    format = toString(storage);
    originFormat = toString(origin);
    layout = {format.c_str(),
              originFormat.c_str(),
              c0,
              groups,
              exportShape(desc.shape, originShape),
              originShape.data()};
    tensor.layout = &layout;
  }
  return tensor;
}

} // namespace opforge

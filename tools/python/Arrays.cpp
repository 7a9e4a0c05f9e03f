// Tensors on their way in and out, and `convert`.

#include "opforge/tools/io/FormatChange.h"
#include "opforge/tools/python/Bindings.h"

namespace opforge::python {
namespace {

using DlpackTensor = nb::ndarray<nb::ro, nb::device::cpu>;

std::optional<DType> dtypeOf(nb::dlpack::dtype type) {
  // DLPack's codes for the kinds, in the order of DTypeKind.
  constexpr std::array<uint8_t, 5> kKindCodes{6, 0, 1, 2, 5};
  constexpr auto kOwnCodes = std::to_array<std::pair<DType, uint8_t>>(
      {{DType::BF16, 4}, {DType::F8E4M3FN, 10}, {DType::F8E5M2, 12}});
  for (DType dtype : (DTypeSet::all() - DTypeSet::fourBit()).members()) {
    const auto *own =
        std::ranges::find(kOwnCodes, dtype, &std::pair<DType, uint8_t>::first);
    uint8_t code = own == kOwnCodes.end()
                       ? kKindCodes[static_cast<size_t>(kindOf(dtype))]
                       : own->second;
    if (type.code == code && type.bits == storageBits(dtype) && type.lanes == 1)
      return dtype;
  }
  return std::nullopt;
}

/// NumPy takes neither bf16 nor fp8 through DLPack. This gives it any tensor as
/// bytes, with a last axis for those of an element.
auto viewAsBytes(const DlpackTensor &tensor) {
  std::optional<DType> dtype = dtypeOf(tensor.dtype());
  if (!dtype)
    throw Failure(makeError(
        "has DLPack's type {} of {} bits, expected one that opforge has",
        tensor.dtype().code, tensor.dtype().bits));
  std::vector<size_t> shape;
  Ints strides;
  for (size_t axis = 0; axis < tensor.ndim(); ++axis) {
    shape.push_back(tensor.shape(axis));
    strides.push_back(tensor.stride(axis) * storageBytes(*dtype, 1));
  }
  shape.push_back(tensor.itemsize());
  strides.push_back(1);
  nb::capsule owner(new DlpackTensor(tensor), [](void *kept) noexcept {
    delete static_cast<DlpackTensor *>(kept);
  });
  return std::pair(std::string(toString(*dtype)),
                   nb::ndarray<nb::numpy, const uint8_t>(
                       static_cast<const uint8_t *>(tensor.data()),
                       shape.size(), shape.data(), owner, strides.data()));
}

Result<OwnedTensor> changeFormat(const TensorView &tensor,
                                 const std::string &source,
                                 const std::string &result,
                                 const tools::LayoutOptions &options) {
  OPFORGE_ASSIGN(NamedFormat from, parseFormat(source));
  OPFORGE_ASSIGN(NamedFormat to, parseFormat(result));
  tools::TensorFile array{"array", {tensor}};
  OPFORGE_ASSIGN(tools::FormatChange change,
                 tools::FormatChange::plan(array, from, to, options));
  OPFORGE_ASSIGN(tools::LaidOutTensor laidOut,
                 array.as(change.origin, change.from));
  OPFORGE_ASSIGN(tools::Tensor converted, laidOut.convert(change.to));
  auto buffer =
      std::make_shared<Buffer>(std::get<Buffer>(std::move(converted.storage)));
  return OwnedTensor{converted.view.desc, {buffer, buffer->data()}};
}

MadeTensor convertArray(const GivenTensor &tensor, const std::string &source,
                        const std::string &result,
                        const std::optional<Ints> &shape,
                        const std::string &originFormat,
                        std::optional<int64_t> c0, int64_t groups,
                        const std::string &target, bool isForCube) {
  tools::LayoutOptions options{.originFormat = originFormat,
                               .c0 = c0,
                               .groups = groups,
                               .target = target,
                               .isForCube = isForCube};
  if (shape) {
    options.shape = Shape::fromSizes(*shape);
    if (Status status = checkLimits({DType::I8, *options.shape}); !status.ok())
      throw Failure(makeError("the origin {}", status.error().message));
  }
  TensorView view = viewOf(tensor);
  return toPython(unwrap(
      withoutGil([&] { return changeFormat(view, source, result, options); })));
}

} // namespace

DType toDType(const std::string &name) {
  std::optional<DType> dtype = parseDType(name);
  if (!dtype)
    throw Failure(makeError(
        "got the element type '{}', expected one of MLIR's names", name));
  return *dtype;
}

TensorView viewOf(const GivenTensor &tensor) {
  const auto &[dtype, shape, bytes] = tensor;
  TensorDesc desc{toDType(dtype), Shape::fromSizes(shape)};
  if (Status status = checkLimits(desc); !status.ok())
    throw Failure(makeError("an array {}", status.error().message));
  if (!desc.shape.isStatic() ||
      std::cmp_not_equal(bytes.size(), desc.numBytes()))
    throw Failure(makeError("an array has {} bytes, expected those of {}",
                            bytes.size(), desc));
  return {std::move(desc), reinterpret_cast<const std::byte *>(bytes.data())};
}

MadeTensor toPython(const OwnedTensor &tensor) {
  using Share = std::shared_ptr<std::byte>;
  nb::capsule owner(new Share(tensor.data), [](void *kept) noexcept {
    delete static_cast<Share *>(kept);
  });
  return {std::string(toString(tensor.desc.dtype)),
          tensor.desc.storageShape().toSizes(),
          {reinterpret_cast<uint8_t *>(tensor.data.get()),
           {static_cast<size_t>(tensor.desc.numBytes())},
           owner}};
}

void bindArrays(nb::module_ &module) {
  module.def("view_as_bytes", viewAsBytes, nb::arg().noconvert());
  module.def("is_blocked", [](const std::string &name) {
    return isBlocked(unwrap(parseFormat(name)).format);
  });
  module.def("convert", convertArray, nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg(), nb::arg());
}

} // namespace opforge::python

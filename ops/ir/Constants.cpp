#include "opforge/ops/ir/Constants.h"

#include "opforge/kernels/launch/Bools.h"
#include "opforge/ops/ir/Types.h"

#include <mlir/IR/DialectResourceBlobManager.h>

using namespace mlir;

namespace opforge::npu {

static const std::byte *asBytes(ArrayRef<char> raw) {
  return reinterpret_cast<const std::byte *>(raw.data());
}

/// The type that attributes store an element as.
static DType unpacked(DType dtype) {
  return storageBits(dtype) < 8 ? DType::UI8 : dtype;
}

template <typename BitsAt>
Status ConstantData::convert(const BitsAt &bitsAt) {
  OPFORGE_ASSIGN(converted, Buffer::allocate(desc.numBytes()));
  int64_t count = desc.numStored();
  if (count > 0)
    converted.data()[desc.numBytes() - 1] = std::byte{0};
  for (int64_t index = 0; index < count; ++index)
    storeElement(converted.data(), index, desc.dtype, bitsAt(index));
  return {};
}

Status ConstantData::readDense(DenseElementsAttr attr) {
  const std::byte *raw = asBytes(attr.getRawData());
  int64_t step = attr.isSplat() ? 0 : 1;
  if (desc.dtype == DType::I1)
    return convert([&](int64_t index) {
      return static_cast<uint64_t>(raw[index * step / 8]) >>
                 (index * step % 8) &
             1;
    });
  if (attr.isSplat() || storageBits(desc.dtype) < 8)
    return convert([&](int64_t index) {
      return loadElement(raw, index * step, unpacked(desc.dtype));
    });
  borrowed = raw;
  return {};
}

Status ConstantData::readResource(DenseResourceElementsAttr attr) {
  AsmResourceBlob *blob = attr.getRawHandle().getBlob();
  std::string key = attr.getRawHandle().getKey().str();
  if (!blob)
    return makeError("the resource '{}' has no data, expected it in the file's "
                     "dialect_resources",
                     key);
  int64_t expected = storageBytes(unpacked(desc.dtype), attr.getNumElements());
  if (std::ssize(blob->getData()) != expected)
    return makeError("the resource '{}' has {} bytes, expected {} for {}", key,
                     blob->getData().size(), expected, desc);
  borrowed = asBytes(blob->getData());
  if (storageBits(desc.dtype) < 8)
    return convert([&](int64_t index) {
      return loadElement(borrowed, index, DType::UI8);
    });
  if (std::span bytes(borrowed, expected);
      desc.dtype == DType::I1 && !areZerosAndOnes(bytes)) {
    OPFORGE_ASSIGN(converted, Buffer::allocate(expected));
    normalizeBools(bytes, converted.data());
  }
  return {};
}

Status ConstantData::readSparse(SparseElementsAttr attr) {
  OPFORGE_ASSIGN(ConstantData values, read(attr.getValues()));
  OPFORGE_TRY(convert([](int64_t) { return 0; }));
  auto coordinate = attr.getIndices().value_begin<int64_t>();
  for (int64_t entry = 0; entry < attr.getValues().size(); ++entry) {
    int64_t index = 0;
    for (int64_t size : attr.getType().getShape())
      index = index * size + *coordinate++;
    storeElement(converted.data(), index, desc.dtype,
                 loadElement(values.data(), entry, desc.dtype));
  }
  return {};
}

Result<ConstantData> ConstantData::read(ElementsAttr attr) {
  ConstantData constant;
  OPFORGE_ASSIGN(constant.desc, describeType(attr.getType()));
  if (!constant.desc.shape.isStatic())
    return makeError("the constant is {}, expected a static origin shape",
                     constant.desc);
  if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(attr))
    OPFORGE_TRY(constant.readDense(dense));
  else if (auto resource = dyn_cast<DenseResourceElementsAttr>(attr))
    OPFORGE_TRY(constant.readResource(resource));
  else if (auto sparse = dyn_cast<SparseElementsAttr>(attr))
    OPFORGE_TRY(constant.readSparse(sparse));
  else
    return makeError("the constant is a {}, expected dense, sparse or "
                     "dense_resource elements",
                     attr.getAbstractAttribute().getName().str());
  return constant;
}

DenseElementsAttr toElementsAttr(ShapedType type, DType dtype,
                                 const std::byte *data) {
  int64_t count = type.getNumElements();
  if (dtype == DType::I1)
    return DenseElementsAttr::get(
        type, ArrayRef<bool>(
                  llvm::map_to_vector(ArrayRef(data, count), [](std::byte bit) {
                    return bit != std::byte{0};
                  })));
  if (storageBits(dtype) >= 8)
    return DenseElementsAttr::getFromRawBuffer(
        type, {reinterpret_cast<const char *>(data),
               static_cast<size_t>(storageBytes(dtype, count))});
  SmallVector<char> bytes;
  for (int64_t index = 0; index < count; ++index)
    bytes.push_back(static_cast<char>(loadElement(data, index, dtype)));
  return DenseElementsAttr::getFromRawBuffer(type, bytes);
}

} // namespace opforge::npu

#include "opforge/ops/import/onnx/TensorReader.h"

#include "opforge/ops/import/onnx/Builder.h"
#include "opforge/ops/import/onnx/ModelFile.h"
#include "opforge/ops/import/onnx/TypeCodes.h"
#include "opforge/ops/ir/Constants.h"
#include "opforge/ops/ir/Types.h"
#include "opforge/registry/support/Text.h"

#include <llvm/ADT/StringExtras.h>
#include <mlir/IR/AsmState.h>

using namespace mlir;
namespace fs = std::filesystem;

namespace opforge::npu::importer {
namespace {

/// Up to this size a tensor stays readable in the IR.
constexpr int64_t kMostInlineElements = kMaxTrackedValues;

/// The bytes of a list that holds `width` of them in each entry.
template <typename Number>
Result<std::string> takeList(google::protobuf::RepeatedField<Number> &field,
                             size_t width, const TensorDesc &desc) {
  google::protobuf::RepeatedField<Number> list = std::move(field);
  if (std::cmp_not_equal(list.size() * width, desc.numBytes()))
    return makeError("holds {}, expected {} for {}",
                     countOf(list.size(), "number"), desc.numBytes() / width,
                     desc);
  std::string bytes(desc.numBytes(), '\0');
  for (int index = 0; index < list.size(); ++index)
    std::memcpy(&bytes[index * width], &list[index], width);
  return bytes;
}

Result<std::string> takeNumbers(onnx::TensorProto &tensor,
                                const TensorDesc &desc) {
  size_t width = storageBytes(desc.dtype, 1);
  switch (desc.dtype) {
  case DType::F32:
  case DType::ComplexF32:
    return takeList(*tensor.mutable_float_data(), sizeof(float), desc);
  case DType::F64:
    return takeList(*tensor.mutable_double_data(), width, desc);
  case DType::I64:
    return takeList(*tensor.mutable_int64_data(), width, desc);
  case DType::UI32:
  case DType::UI64:
    return takeList(*tensor.mutable_uint64_data(), width, desc);
  case DType::I1:
    for (int32_t &element : *tensor.mutable_int32_data())
      element = element != 0 ? 1 : 0;
    [[fallthrough]];
  default:
    return takeList(*tensor.mutable_int32_data(), width, desc);
  }
}

bool isInside(const fs::path &file, const fs::path &folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

} // namespace

TensorReader::Bytes TensorReader::Bytes::owning(std::string data) {
  auto owner = std::make_shared<std::string>(std::move(data));
  return {*owner, owner};
}

Result<std::shared_ptr<llvm::MemoryBuffer>>
TensorReader::open(const std::string &location) {
  if (auto known = files.find(location); known != files.end())
    return known->second;
  std::error_code error;
  fs::path folder =
      fs::canonical(fs::absolute(model, error).parent_path(), error);
  Error outside = makeError("has its external data in {:?}, expected a file "
                            "inside the model's folder",
                            location);
  if (location.empty() || location.find('\0') != std::string::npos ||
      !isInside((folder / location).lexically_normal(), folder))
    return outside;
  fs::path file = fs::canonical(folder / location, error);
  if (error)
    return makeError("has its external data in {:?}, which is missing: {}",
                     location, error.message());
  // A download cache links both the model and its data to files in one other
  // folder.
  if (!isInside(file, folder) &&
      file.parent_path() != fs::canonical(model, error).parent_path())
    return outside;
  if (!fs::is_regular_file(file, error))
    return makeError("has its external data in {:?}, expected a regular file",
                     location);
  auto contents = llvm::MemoryBuffer::getFile(file.string(), /*IsText=*/false,
                                              /*RequiresNullTerminator=*/false);
  if (!contents)
    return makeError("has its external data in {:?}, which cannot be read: {}",
                     location, contents.getError().message());
  if (isLfsPointer((*contents)->getBuffer()))
    return makeError("has its external data in {:?}, which {}", location,
                     kLfsComplaint);
  return files[location] = std::move(*contents);
}

Result<TensorReader::Bytes>
TensorReader::readExternal(const onnx::TensorProto &tensor,
                           const TensorDesc &desc) {
  std::string location;
  uint64_t offset = 0;
  uint64_t length = desc.numBytes();
  for (const onnx::StringStringEntryProto &entry : tensor.external_data()) {
    if (entry.key() == "location")
      location = entry.value();
    else if ((entry.key() == "offset" || entry.key() == "length") &&
             StringRef(entry.value())
                 .getAsInteger(10, entry.key() == "offset" ? offset : length))
      return makeError("has the external {} {:?}, expected a number of bytes",
                       entry.key(), entry.value());
  }
  OPFORGE_ASSIGN(std::shared_ptr<llvm::MemoryBuffer> file, open(location));
  StringRef contents = file->getBuffer();
  if (offset > contents.size() || length > contents.size() - offset)
    return makeError("has {} bytes of external data at offset {} of {:?}, "
                     "which is truncated at {} bytes",
                     length, offset, location, contents.size());
  return Bytes{contents.substr(offset, length), file};
}

Result<TensorReader::Bytes> TensorReader::readBytes(onnx::TensorProto &tensor,
                                                    const TensorDesc &desc) {
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL)
    return readExternal(tensor, desc);
  if (tensor.has_raw_data())
    return Bytes::owning(std::move(*tensor.mutable_raw_data()));
  OPFORGE_ASSIGN(std::string numbers, takeNumbers(tensor, desc));
  return Bytes::owning(std::move(numbers));
}

ElementsAttr TensorReader::toAttribute(Bytes bytes, const TensorDesc &desc,
                                       std::string name) {
  TensorType type = toTensorType(desc, context);
  const auto *data = reinterpret_cast<const std::byte *>(bytes.data.data());
  if (desc.numStored() <= kMostInlineElements)
    return toElementsAttr(type, desc.dtype, data);

  size_t alignment = storageBytes(desc.dtype, 1);
  if (storageBits(desc.dtype) < 8 || desc.dtype == DType::I1) {
    // A resource gives each element a byte, and a true must be 1.
    std::string spread(desc.numStored(), '\0');
    for (auto [index, byte] : llvm::enumerate(spread)) {
      uint64_t bits = loadElement(data, index, desc.dtype);
      byte = static_cast<char>(
          desc.dtype == DType::I1 ? std::min<uint64_t>(bits, 1) : bits);
    }
    bytes = Bytes::owning(std::move(spread));
  } else if (!llvm::isAddrAligned(llvm::Align(alignment), data)) {
    bytes = Bytes::owning(bytes.data.str());
  }
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');
  return DenseResourceElementsAttr::get(
      type, fmt::format("w{}_{}", taken.size(), name),
      UnmanagedAsmResourceBlob::allocateWithAlign(
          {bytes.data.data(), bytes.data.size()}, alignment,
          [owner = std::move(bytes.owner)](void *, size_t, size_t) {}));
}

Result<ElementsAttr> TensorReader::read(onnx::TensorProto &tensor) {
  std::optional<DType> dtype = fromTypeCode(tensor.data_type());
  if (!dtype || taken.contains(&tensor))
    return taken.lookup(&tensor);
  TensorDesc desc{*dtype,
                  std::vector<Dim>(tensor.dims().begin(), tensor.dims().end())};
  OPFORGE_TRY(checkLimits(desc));
  OPFORGE_ASSIGN(Bytes bytes, readBytes(tensor, desc));
  if (std::ssize(bytes.data) != desc.numBytes())
    return makeError("holds {}, expected {} for {}",
                     countOf(bytes.data.size(), "byte"), desc.numBytes(), desc);
  ElementsAttr attr = toAttribute(std::move(bytes), desc, tensor.name());
  return taken[&tensor] = attr;
}

} // namespace opforge::npu::importer

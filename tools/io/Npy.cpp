#include "opforge/tools/io/Npy.h"

#include "opforge/kernels/launch/PreparedOp.h"
#include "opforge/ops/driver/SourceFile.h"
#include "opforge/registry/support/Text.h"
#include "opforge/tools/io/NpyHeader.h"

namespace opforge::tools {
namespace {

/// The type that NumPy has in place of `dtype`.
DType storedAs(DType dtype) {
  if (dtype == DType::BF16)
    return DType::UI16;
  return DTypeSet::fp8().contains(dtype) || DTypeSet::fourBit().contains(dtype)
             ? DType::UI8
             : dtype;
}

std::string npyTypeOf(DType dtype) {
  constexpr std::string_view kKindLetters =
      "biufc"; // In the order of DTypeKind.
  DType stored = storedAs(dtype);
  return fmt::format("{}{}", kKindLetters[static_cast<size_t>(kindOf(stored))],
                     storageBytes(stored, 1));
}

/// The name that NumPy's users know: "float32" for "f4".
std::string numpyName(const std::string &type) {
  static const std::map<char, std::string_view> kKinds{{'i', "int"},
                                                       {'u', "uint"},
                                                       {'f', "float"},
                                                       {'c', "complex"},
                                                       {'V', "void"}};
  if (type == "b1")
    return "bool";
  auto kind = kKinds.find(type.empty() ? ' ' : type.front());
  uint8_t bytes = 0;
  if (kind == kKinds.end() ||
      llvm::StringRef(type).drop_front().getAsInteger(10, bytes))
    return fmt::format("{:?}", type);
  return fmt::format("{}{}", kind->second, 8 * bytes);
}

bool holds(const std::string &type, DType dtype) {
  // ml_dtypes saves its types as void, but for float8_e5m2. Its 4-bit types
  // take a byte each, and are not accepted.
  bool isFromMlDtypes = (dtype == DType::BF16 && type == "V2") ||
                        (DTypeSet::fp8().contains(dtype) && type == "V1") ||
                        (dtype == DType::F8E5M2 && type == "f1");
  return isFromMlDtypes || type == npyTypeOf(dtype);
}

/// Little-endian elements in C order, as one map over the file's bytes.
StridedMap normalizingMap(const NpyHeader &header, DType stored) {
  Ints strides = denseStrides(header.shape);
  if (header.isFortranOrder) {
    strides = denseStrides({header.shape.rbegin(), header.shape.rend()});
    std::ranges::reverse(strides);
  }
  int64_t unitsPerElement = header.isBigEndian ? storageBytes(stored, 1) : 1;
  std::vector<std::vector<Segment>> axes;
  axes.reserve(strides.size() + 2);
  for (size_t axis = 0; axis < strides.size(); ++axis)
    axes.push_back({{header.shape[axis], 0, strides[axis] * unitsPerElement}});
  if (!header.isBigEndian)
    return {stored, {MapPiece::dense(std::move(axes))}};
  int64_t parts = kindOf(stored) == DTypeKind::Complex ? 2 : 1;
  int64_t partBytes = unitsPerElement / parts;
  axes.push_back({{parts, 0, partBytes}});
  axes.push_back({{partBytes, partBytes - 1, -1}});
  return {DType::UI8, {MapPiece::dense(std::move(axes))}};
}

Result<DType> chooseType(const std::string &type,
                         std::optional<DType> preferred, bool insists) {
  if (preferred && holds(type, *preferred))
    return *preferred;
  if (preferred && insists)
    return makeError("it holds {}, expected {} for {}", numpyName(type),
                     numpyName(npyTypeOf(*preferred)), *preferred);
  std::vector<DType> candidates = DTypeSet::all().members();
  std::erase_if(candidates, [&](DType dtype) {
    return !holds(type, dtype) ||
           (storedAs(dtype) != dtype && type == npyTypeOf(dtype));
  });
  if (candidates.size() == 1)
    return candidates.front();
  if (candidates.empty())
    return makeError(
        "it holds {}, expected one of NumPy's numeric types up to 64 bits",
        numpyName(type));
  return makeError("it holds {}, expected --dtype to say whether that is {}",
                   numpyName(type), listAlternatives(candidates));
}

Result<Tensor> parseNpy(std::unique_ptr<llvm::MemoryBuffer> file,
                        std::optional<DType> preferred, bool insists) {
  llvm::StringRef data = file->getBuffer();
  OPFORGE_ASSIGN(NpyHeader header, NpyHeader::consume(data));
  OPFORGE_ASSIGN(DType dtype, chooseType(header.type, preferred, insists));
  TensorDesc desc{dtype, Shape::fromSizes(header.shape)};
  if (storageBits(dtype) < 8) {
    if (header.shape.empty())
      return makeError(
          "it holds a scalar, expected at least one axis of packed {} pairs",
          dtype);
    desc.shape[header.shape.size() - 1] = Dim(header.shape.back()) * 2;
  }
  if (Status status = checkLimits(desc); !status.ok())
    return makeError("it {}", status.error().message);
  if (std::ssize(data) != desc.numBytes())
    return makeError("it has {} bytes of data, expected {} for {}", data.size(),
                     desc.numBytes(), desc);

  const auto *bytes = reinterpret_cast<const std::byte *>(data.data());
  if (!header.isFortranOrder && !header.isBigEndian)
    return Tensor{{std::move(desc), bytes}, std::move(file)};
  OPFORGE_ASSIGN(Buffer buffer, Buffer::allocate(desc.numBytes()));
  OPFORGE_ASSIGN(
      PreparedOp normalize,
      PreparedOp::prepareMove(normalizingMap(header, storedAs(dtype)), desc,
                              Target::host()));
  OPFORGE_TRY(normalize.run({std::array{bytes}, std::array{buffer.data()}}));
  return Tensor::owning(std::move(desc), std::move(buffer));
}

} // namespace

Result<Tensor> readNpy(const std::string &path, DType dtype) {
  OPFORGE_ASSIGN(std::unique_ptr<llvm::MemoryBuffer> file,
                 driver::readFile(path));
  return readNpy(path, std::move(file), dtype, /*insists=*/true);
}

bool isNpy(const std::string &path, const llvm::MemoryBuffer &file) {
  llvm::StringRef name = path;
  return name.ends_with_insensitive(".npy") ||
         name.ends_with_insensitive(".npz") ||
         file.getBuffer().starts_with(NpyHeader::kMagic);
}

std::optional<DType> parseNumpyName(std::string_view name) {
  for (DType dtype : DTypeSet::all().members())
    if (storedAs(dtype) == dtype && numpyName(npyTypeOf(dtype)) == name)
      return dtype;
  return name == "bfloat16" ? std::optional(DType::BF16) : std::nullopt;
}

Result<Tensor> readNpy(const std::string &path,
                       std::unique_ptr<llvm::MemoryBuffer> file,
                       std::optional<DType> preferred, bool insists) {
  Result<Tensor> tensor = parseNpy(std::move(file), preferred, insists);
  if (!tensor.ok())
    return makeError("cannot read '{}': {}", path, tensor.error().message);
  return tensor;
}

Status writeNpy(OutputFiles &files, const std::string &path,
                const TensorView &tensor) {
  NpyHeader header{.type = npyTypeOf(tensor.desc.dtype),
                   .shape = tensor.desc.storageShape().toSizes()};
  if (storageBits(tensor.desc.dtype) < 8) {
    if (header.shape.empty() || header.shape.back() % 2 != 0)
      return makeError("cannot write '{}': the tensor is {}, expected an even "
                       "last dim, to pack two values a byte",
                       path, tensor.desc);
    header.shape.back() /= 2;
  }
  return files.write(path, [&](llvm::raw_ostream &stream) {
    stream << header.serialize();
    stream.write(reinterpret_cast<const char *>(tensor.data),
                 tensor.desc.numBytes());
  });
}

} // namespace opforge::tools

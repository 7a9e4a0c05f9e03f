// The numbers of fields, types and formats are those of dump_data.proto in
// Huawei's msprobe, and of dump_task.proto in CANN's runtime.

#include "opforge/tools/io/CannDump.h"

#include "opforge/registry/TensorDesc.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/unknown_field_set.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Endian.h>

using llvm::StringRef;

namespace opforge::tools {
namespace {

constexpr size_t kLengthBytes = 8;
/// An op with ten thousand inputs has a header of under 1 MiB.
constexpr uint64_t kMostHeaderBytes = 16 << 20;

namespace dump_field {
constexpr int kTime = 2;
constexpr int kOutput = 3;
constexpr int kInput = 4;
constexpr int kOpName = 6;
} // namespace dump_field

namespace origin_field {
constexpr int kName = 1;
constexpr int kOutput = 2;
constexpr int kFormat = 4;
} // namespace origin_field

/// Inputs and outputs number their later fields differently.
struct TensorFields {
  int type = 1;
  int format = 2;
  int shape = 3;
  int size;
  int originShape;
  int subFormat;
  std::optional<int> originOp;
};
constexpr TensorFields kInputFields{
    .size = 5, .originShape = 6, .subFormat = 7};
constexpr TensorFields kOutputFields{
    .size = 6, .originShape = 7, .subFormat = 8, .originOp = 4};
constexpr int kDimField = 1;

/// These are not the codes of CANN's graphs, which `asDType` reads. Quantized
/// integers are read as plain ones.
constexpr auto kTypesByCode = std::to_array<std::pair<uint64_t, DType>>(
    {{1, DType::F32},         {2, DType::F16},      {3, DType::I8},
     {4, DType::UI8},         {5, DType::I16},      {6, DType::UI16},
     {7, DType::I32},         {8, DType::I64},      {9, DType::UI32},
     {10, DType::UI64},       {11, DType::I1},      {12, DType::F64},
     {16, DType::ComplexF32}, {18, DType::I8},      {19, DType::I16},
     {20, DType::I32},        {21, DType::UI8},     {22, DType::UI16},
     {27, DType::BF16},       {28, DType::I4},      {34, DType::F8E5M2},
     {35, DType::F8E4M3FN},   {39, DType::F4E2M1FN}});

/// CN, NC and NCL are read as ND, and NC1HWC0_C04 is NC1HWC0 with a C0 of 4.
constexpr auto kFormatsByCode =
    std::to_array<std::pair<uint64_t, Format>>({{0, Format::NCHW},
                                                {1, Format::NHWC},
                                                {2, Format::ND},
                                                {3, Format::NC1HWC0},
                                                {4, Format::FRACTAL_Z},
                                                {12, Format::NC1HWC0},
                                                {14, Format::CHWN},
                                                {16, Format::HWCN},
                                                {25, Format::C1HWNCoC0},
                                                {27, Format::NDHWC},
                                                {29, Format::FRACTAL_NZ},
                                                {30, Format::NCDHW},
                                                {31, Format::DHWCN},
                                                {32, Format::NDC1HWC0},
                                                {33, Format::FRACTAL_Z_3D},
                                                {34, Format::ND},
                                                {35, Format::ND},
                                                {36, Format::DHWNC},
                                                {47, Format::ND}});

template <typename Value, size_t kCount>
std::optional<Value>
findByCode(const std::array<std::pair<uint64_t, Value>, kCount> &table,
           uint64_t code) {
  for (auto [known, value] : table)
    if (known == code)
      return value;
  return std::nullopt;
}

/// A protobuf message, by the numbers of its fields.
class Message {
public:
  static Result<Message> parse(StringRef bytes) {
    google::protobuf::UnknownFieldSet fields;
    if (!fields.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
      return makeError("its header is damaged, expected a DumpData protobuf");
    Message message;
    for (int index = 0; index < fields.field_count(); ++index) {
      const google::protobuf::UnknownField &field = fields.field(index);
      if (field.type() == google::protobuf::UnknownField::TYPE_VARINT)
        message.numbers[field.number()].push_back(field.varint());
      else if (field.type() ==
               google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
        message.texts[field.number()].push_back(field.length_delimited());
    }
    return message;
  }

  uint64_t number(int field) {
    return numbers[field].empty() ? 0 : numbers[field].back();
  }
  std::string text(int field) {
    return texts[field].empty() ? "" : texts[field].back();
  }

  std::map<int, std::vector<uint64_t>> numbers;
  /// Strings, messages and packed numbers.
  std::map<int, std::vector<std::string>> texts;
};

Result<Ints> readDims(StringRef bytes) {
  OPFORGE_ASSIGN(Message shape, Message::parse(bytes));
  Ints dims(shape.numbers[kDimField].begin(), shape.numbers[kDimField].end());
  for (StringRef packed : shape.texts[kDimField]) {
    google::protobuf::io::CodedInputStream stream(
        packed.bytes_begin(), static_cast<int>(packed.size()));
    for (uint64_t dim = 0; !stream.ExpectAtEnd();
         dims.push_back(static_cast<int64_t>(dim)))
      if (!stream.ReadVarint64(&dim))
        return makeError("its header has a damaged shape, expected integers");
  }
  return dims;
}

Result<CannTensor> readTensor(StringRef bytes, const TensorFields &fields) {
  OPFORGE_ASSIGN(Message entry, Message::parse(bytes));
  CannTensor tensor{.typeCode = entry.number(fields.type),
                    .formatCode = entry.number(fields.format),
                    .subFormat = entry.number(fields.subFormat),
                    .size = entry.number(fields.size)};
  OPFORGE_ASSIGN(tensor.shape, readDims(entry.text(fields.shape)));
  OPFORGE_ASSIGN(tensor.originShape, readDims(entry.text(fields.originShape)));
  if (!fields.originOp || entry.texts[*fields.originOp].empty())
    return tensor;
  OPFORGE_ASSIGN(Message origin, Message::parse(entry.text(*fields.originOp)));
  tensor.originOp = origin.text(origin_field::kName);
  tensor.originOutput = origin.number(origin_field::kOutput);
  tensor.originFormatCode = origin.number(origin_field::kFormat);
  return tensor;
}

bool areSizes(const Ints &dims) {
  return llvm::all_of(dims, [](int64_t dim) { return dim >= 0; });
}

/// A header need not name the origin's format, and one that leaves it at 0 says
/// NCHW. So it is the first that gives the stored shape.
std::optional<Format> findOriginFormat(const Storage &stored,
                                       const Shape &origin,
                                       std::optional<Format> stated) {
  if (isPositional(stored.layout.storage))
    stated = Format::ND;
  for (Format format :
       {stated.value_or(Format::NCHW), Format::NCHW, Format::NHWC, Format::HWCN,
        Format::NCDHW, Format::NDHWC, Format::DHWCN}) {
    Layout layout = stored.layout;
    layout.origin = format;
    if (!layout.check().ok())
      continue;
    if (Result<Shape> shape = storageShape(origin, layout);
        shape.ok() && meet(*shape, stored.shape))
      return format;
  }
  return std::nullopt;
}

} // namespace

Result<Storage> CannTensor::describe() const {
  std::optional<DType> dtype = findByCode(kTypesByCode, typeCode);
  if (!dtype)
    return makeError("it has CANN's element type {}, expected a bool, or a "
                     "number that opforge has a type for",
                     typeCode);
  std::optional<Format> format = findByCode(kFormatsByCode, formatCode);
  if (!format)
    return makeError(
        "it has CANN's format {}, expected one of those in docs/formats.md",
        formatCode);
  if (!areSizes(shape))
    return makeError("it has the shape {}, expected sizes of 0 or more", shape);
  Storage stored{*dtype, Shape::fromSizes(shape)};
  TensorDesc desc{*dtype, stored.shape};
  if (Status status = checkLimits(desc); !status.ok())
    return makeError("it {}", status.error().message);
  if (std::cmp_less(data.size(), desc.numBytes()))
    return makeError("it has {} bytes, expected {} for {}", data.size(),
                     desc.numBytes(), desc);

  // A tensor of any rank may be left at the default, NCHW.
  if (!isBlocked(*format) && factorsOf(*format).size() != shape.size())
    format = Format::ND;
  stored.layout.storage = *format;
  if (isBlocked(*format)) {
    stored.layout.c0 = c0OfStorage(stored.shape).value_or(0);
    if (takesGroups(*format) && subFormat > 1)
      stored.layout.groups = static_cast<int64_t>(subFormat);
    OPFORGE_TRY(stored.layout.check());
  } else {
    stored.layout.origin = *format;
    stored.origin = stored.shape;
  }

  // In a graph of dynamic shapes, the origin may have been left open.
  if (originShape.empty() || !areSizes(originShape) || *format == Format::ND)
    return stored;
  Shape origin = Shape::fromSizes(originShape);
  if (Status status = checkLimits({*dtype, origin}); !status.ok())
    return makeError("its origin {}", status.error().message);
  bool isItsOwnOrigin =
      !isBlocked(*format) && originShape == shape && !originFormatCode;
  if (isItsOwnOrigin)
    return stored;
  std::optional<Format> originFormat = findOriginFormat(
      stored, origin,
      originFormatCode ? findByCode(kFormatsByCode, *originFormatCode)
                       : std::nullopt);
  if (originFormat) {
    stored.layout.origin = *originFormat;
    stored.origin = origin;
  } else if (isBlocked(*format)) {
    return makeError(
        "it has the origin shape {}, expected one that {} stores as {}", origin,
        *format, stored.shape);
  }
  return stored;
}

bool CannDump::isOne(StringRef contents) {
  // The first field is a version, such as "2.0".
  StringRef header = contents.substr(kLengthBytes);
  if (header.size() > 4 && header.starts_with("\x0A\x03") &&
      llvm::isDigit(header[2]) && header[3] == '.' &&
      llvm::support::endian::read64le(contents.data()) <= kMostHeaderBytes)
    return true;
  // A raw tensor of small integers may parse too, but not end where it says.
  Result<CannDump> dump = parse(contents);
  if (!dump.ok() || (dump->outputs.empty() && dump->inputs.empty()))
    return false;
  const CannTensor &last =
      (dump->outputs.empty() ? dump->inputs : dump->outputs).back();
  return !last.shape.empty() && last.data.end() == contents.end();
}

Result<CannDump> CannDump::parse(StringRef contents) {
  if (contents.size() < kLengthBytes)
    return makeError("it has {} bytes, expected at least {}", contents.size(),
                     kLengthBytes);
  uint64_t length = llvm::support::endian::read64le(contents.data());
  StringRef rest = contents.drop_front(kLengthBytes);
  if (length > kMostHeaderBytes)
    return makeError("its header has {} bytes, expected at most {}", length,
                     kMostHeaderBytes);
  if (length > rest.size())
    return makeError(
        "it is truncated: it has {} bytes, expected a header that ends at {}",
        contents.size(), kLengthBytes + length);
  OPFORGE_ASSIGN(Message header, Message::parse(rest.take_front(length)));
  rest = rest.drop_front(length);

  CannDump dump{header.text(dump_field::kOpName),
                header.number(dump_field::kTime)};
  for (bool isInput : {true, false}) {
    std::vector<CannTensor> &tensors = isInput ? dump.inputs : dump.outputs;
    for (StringRef entry :
         header.texts[isInput ? dump_field::kInput : dump_field::kOutput]) {
      OPFORGE_ASSIGN(CannTensor tensor,
                     readTensor(entry, isInput ? kInputFields : kOutputFields));
      if (tensor.size > rest.size())
        return makeError("it is truncated: {} {} has {} bytes, expected {}",
                         isInput ? "input" : "output", tensors.size(),
                         rest.size(), tensor.size);
      tensor.data = rest.take_front(tensor.size);
      rest = rest.drop_front(tensor.size);
      tensors.push_back(std::move(tensor));
    }
  }
  return dump;
}

} // namespace opforge::tools

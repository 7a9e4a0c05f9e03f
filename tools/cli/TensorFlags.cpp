#include "opforge/tools/cli/TensorFlags.h"

#include "opforge/ops/driver/SourceFile.h"
#include "opforge/registry/support/Text.h"
#include "opforge/tools/io/Npy.h"

#include <llvm/ADT/StringExtras.h>

using llvm::StringRef;

namespace opforge::tools {

Result<Shape> parseShape(StringRef text) {
  Error invalid = makeError("the shape is {:?}, expected sizes such as "
                            "1x3x224x224, with ? for an unknown one",
                            text.str());
  StringRef rest = text.trim().ltrim("[(").rtrim(")]").trim();
  if (rest == "*")
    return Shape::unranked();
  Shape shape;
  while (!rest.empty()) {
    int64_t size = 0;
    if (rest.consume_front("?") ||
        (rest.starts_with("-1") && !rest.consumeInteger(10, size) &&
         size == -1))
      shape.append(Dim::unknown());
    else if (size == 0 && !rest.consumeInteger(10, size) && size >= 0)
      shape.append(size);
    else
      return invalid;
    rest = rest.ltrim();
    // Only Python's tuples end with their separator.
    if (!rest.empty() && !rest.consume_front(",") &&
        (!rest.consume_front_insensitive("x") || rest.empty()))
      return invalid;
    rest = rest.ltrim();
  }
  if (Status status = checkLimits({DType::I8, shape}); !status.ok())
    return makeError("the tensor {}", status.error().message);
  return shape;
}

std::string formatShape(const Shape &shape) {
  if (!shape.hasRank())
    return "*";
  return shape.rank() == 0 ? "scalar"
                           : fmt::to_string(fmt::join(shape.dims(), "x"));
}

Result<DType> parseDTypeFlag(StringRef name) {
  std::string lower = name.lower();
  if (lower.starts_with("fp"))
    lower.erase(1, 1);
  for (DType dtype : DTypeSet::all().members())
    if (toLower(toString(dtype)) == lower)
      return dtype;
  if (std::optional<DType> dtype = parseNumpyName(lower))
    return *dtype;
  return makeError("--dtype is {:?}, expected {}", name.str(),
                   listAlternatives(DTypeSet::all().members()));
}

Result<TensorFile> TensorFile::read(const std::string &path,
                                    std::optional<DType> dtype, bool insists) {
  OPFORGE_ASSIGN(std::unique_ptr<llvm::MemoryBuffer> file,
                 driver::readFile(path));
  if (isNpy(path, *file)) {
    OPFORGE_ASSIGN(Tensor tensor,
                   readNpy(path, std::move(file), dtype, insists));
    return TensorFile{path, std::move(tensor), /*isRaw=*/false};
  }
  if (!dtype)
    return makeError("'{}' is not a .npy file, expected --dtype and --shape to "
                     "read it as a raw dump",
                     path);
  auto bits = static_cast<int64_t>(8 * file->getBufferSize());
  if (bits % storageBits(*dtype) != 0)
    return makeError(
        "'{}' has {} bytes, expected a whole number of {} elements", path,
        bits / 8, *dtype);
  TensorView view{{*dtype, {bits / storageBits(*dtype)}},
                  reinterpret_cast<const std::byte *>(file->getBufferStart())};
  return TensorFile{path, {view, std::move(file)}, /*isRaw=*/true};
}

Result<LaidOutTensor> TensorFile::as(const Shape &origin,
                                     const Layout &layout) const {
  if (!origin.isStatic())
    return makeError(
        "the origin of '{}' is {}, expected --shape to give every size", path,
        formatShape(origin));
  OPFORGE_ASSIGN(TensorDesc expected,
                 TensorDesc::inLayout(desc().dtype, origin, layout));
  if (Status status = checkLimits(expected); !status.ok())
    return makeError("the stored tensor {}", status.error().message);
  std::string what =
      fmt::format("{} {} {}", desc().dtype, layout, formatShape(origin));
  if (desc().shape.rank() == 1 && desc().numBytes() != expected.numBytes())
    return makeError("'{}' has {} bytes of data, expected {} for {}", path,
                     desc().numBytes(), expected.numBytes(), what);
  if (desc().shape.rank() != 1 && !meet(desc().shape, expected.storageShape()))
    return makeError("'{}' has shape {}, expected {} for {}", path,
                     formatShape(desc().shape),
                     formatShape(expected.storageShape()), what);
  return LaidOutTensor{desc().dtype, origin, layout, tensor.view.data};
}

Status LayoutFlags::check(Format first, Format second) const {
  if (groups != 1 && !takesGroups(first) && !takesGroups(second))
    return makeError("--groups is {}, expected 1: neither {} nor {} has groups",
                     groups.getValue(), first, second);
  if (hasC0() && (c0 < 1 || c0 > kMaxC0))
    return makeError("--c0 is {}, expected 1 to {}", c0.getValue(), kMaxC0);
  return {};
}

Result<std::optional<Shape>> LayoutFlags::getShape() const {
  if (shape.getNumOccurrences() == 0)
    return std::optional<Shape>();
  OPFORGE_ASSIGN(Shape parsed, parseShape(shape));
  return std::optional(std::move(parsed));
}

Result<Format> LayoutFlags::getOriginFormat(const Shape &origin, Format first,
                                            Format second) const {
  if (!originFormat.empty())
    return parsePlainFormat(originFormat);
  for (Format format : {first, second})
    if (!isBlocked(format) && format != Format::ND)
      return format;
  if (isBlocked(first) && isBlocked(second))
    return assumedOriginFormat(origin, first, second);
  Layout layout{Format::ND, isBlocked(first) ? first : second};
  return origin.hasRank() ? layout.withNamedOrigin(origin.rank()).origin
                          : Format::ND;
}

Result<Layout> LayoutFlags::getLayout(DType dtype, Format origin,
                                      NamedFormat storage,
                                      std::optional<int64_t> shown) const {
  OPFORGE_ASSIGN(Target chip, Target::load(target));
  if (!storage.c0)
    storage.c0 = shown || !hasC0() ? shown : c0.getValue();
  Layout layout =
      chip.layoutFor(dtype, origin, storage, cube ? Unit::Cube : Unit::Vector);
  layout.groups = takesGroups(storage.format) ? groups.getValue() : 1;
  OPFORGE_TRY(layout.check());
  return layout;
}

} // namespace opforge::tools

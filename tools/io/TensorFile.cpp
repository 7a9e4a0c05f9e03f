#include "opforge/tools/io/TensorFile.h"

#include "opforge/ops/driver/SourceFile.h"
#include "opforge/registry/support/Text.h"
#include "opforge/tools/io/CannDump.h"
#include "opforge/tools/io/Npy.h"

#include <llvm/Support/FileSystem.h>

using llvm::StringRef;

namespace opforge::tools {
namespace {

/// Which tensor of a CANN dump a path names.
struct Choice {
  static std::optional<Choice> endOf(StringRef path) {
    auto [rest, number] = path.rsplit(':');
    auto [file, kind] = rest.rsplit(':');
    size_t index = 0;
    if ((kind != "input" && kind != "output") ||
        number.getAsInteger(10, index) || llvm::sys::fs::exists(path))
      return std::nullopt;
    return Choice{file.str(), kind == "input", index};
  }

  std::string file;
  bool isInput;
  size_t index;
};

Result<CannTensor> chooseTensor(const CannDump &dump,
                                const std::optional<Choice> &choice) {
  bool isInput = choice ? choice->isInput : dump.outputs.empty();
  const std::vector<CannTensor> &tensors = isInput ? dump.inputs : dump.outputs;
  if (choice ? choice->index < tensors.size() : tensors.size() == 1)
    return tensors[choice ? choice->index : 0];
  return makeError("it has {} and {}, expected the path to end with one of "
                   "them, as in ':{}:0'",
                   countOf(dump.inputs.size(), "input"),
                   countOf(dump.outputs.size(), "output"),
                   dump.outputs.empty() ? "input" : "output");
}

Result<TensorFile> readCannTensor(const std::string &path, StringRef contents,
                                  const std::optional<Choice> &choice,
                                  std::optional<DType> required) {
  OPFORGE_ASSIGN(CannDump dump, CannDump::parse(contents));
  OPFORGE_ASSIGN(CannTensor entry, chooseTensor(dump, choice));
  OPFORGE_ASSIGN(Storage stored, entry.describe());
  if (required && *required != stored.dtype)
    return makeError("it holds {}, expected {}", stored.dtype, *required);
  // After a header of any length, the elements are not aligned.
  TensorDesc desc{stored.dtype, stored.shape};
  OPFORGE_ASSIGN(Buffer buffer, Buffer::allocate(desc.numBytes()));
  std::memcpy(buffer.data(), entry.data.data(), desc.numBytes());
  return TensorFile{.path = path,
                    .tensor = Tensor::owning(desc, std::move(buffer)),
                    .statedLayout = stored.layout,
                    .statedOrigin = stored.origin};
}

} // namespace

std::string formatShape(const Shape &shape) {
  if (!shape.hasRank())
    return "*";
  return shape.rank() == 0 ? "scalar"
                           : fmt::to_string(fmt::join(shape.dims(), "x"));
}

std::string TensorFile::fileIn(const std::string &path) {
  std::optional<Choice> choice = Choice::endOf(path);
  return choice ? choice->file : path;
}

Result<TensorFile> TensorFile::read(const std::string &path,
                                    std::optional<DType> dtype, bool insists) {
  std::optional<Choice> choice = Choice::endOf(path);
  OPFORGE_ASSIGN(std::unique_ptr<llvm::MemoryBuffer> file,
                 driver::readFile(fileIn(path)));
  if (choice || CannDump::isOne(file->getBuffer())) {
    Result<TensorFile> tensor = readCannTensor(path, file->getBuffer(), choice,
                                               insists ? dtype : std::nullopt);
    if (!tensor.ok())
      return makeError("cannot read '{}': {}", path, tensor.error().message);
    return tensor;
  }
  if (isNpy(path, *file)) {
    OPFORGE_ASSIGN(Tensor tensor,
                   readNpy(path, std::move(file), dtype, insists));
    return TensorFile{path, std::move(tensor)};
  }
  if (!dtype)
    return makeError("'{}' is not a .npy file or a CANN dump, expected --dtype "
                     "and --shape to read it as a raw dump",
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

} // namespace opforge::tools

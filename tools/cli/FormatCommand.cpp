// `opforge format`: a shape, or a tensor file, in another format.

#include "opforge/registry/AxisValues.h"
#include "opforge/tools/cli/TensorFlags.h"
#include "opforge/tools/io/Npy.h"
#include "opforge/tools/report/Json.h"
#include "opforge/tools/report/Table.h"

#include <llvm/Support/FileSystem.h>

namespace opforge::tools {
namespace {

Dim bytesOf(DType dtype, const Shape &shape) {
  return ceilDiv(shape.numElements() * storageBits(dtype), 8);
}

class FormatCommand : public Command {
public:
  FormatCommand()
      : Command("format",
                "Show a shape in another format, or convert a tensor file") {}

  Status run() override {
    OPFORGE_ASSIGN(source, parseFormat(sourceName));
    if (!resultName.empty()) {
      OPFORGE_ASSIGN(result, parseFormat(resultName));
    }
    OPFORGE_ASSIGN(options, flags.get());
    std::optional<DType> dtype;
    if (!dtypeName.empty()) {
      OPFORGE_ASSIGN(dtype, parseDTypeFlag(dtypeName));
    }
    bool looksLikeShape =
        input.find_first_not_of("0123456789xX,?*-[]() ") == std::string::npos;
    if (!looksLikeShape || llvm::sys::fs::exists(input))
      return convertFile(dtype);
    if (!output.empty())
      return makeError("-o is '{}', expected none: '{}' is a shape, and has no "
                       "data to write",
                       output.getValue(), input.getValue());
    OPFORGE_ASSIGN(Shape shape, parseShape(input));
    OPFORGE_ASSIGN(FormatChange change,
                   FormatChange::plan(dtype.value_or(DType::F16), shape, source,
                                      result, options));
    return report(change);
  }

private:
  Status convertFile(std::optional<DType> dtype) {
    OPFORGE_ASSIGN(TensorFile file,
                   TensorFile::read(input, dtype, /*insists=*/true));
    if (file.statedLayout && sourceName.getNumOccurrences() == 0)
      source = {file.statedLayout->storage};
    if (file.statedLayout && file.statedLayout->storage == source.format)
      options.completeFrom(file);
    OPFORGE_ASSIGN(FormatChange change,
                   FormatChange::plan(file, source, result, options));
    OPFORGE_ASSIGN(LaidOutTensor tensor, file.as(change.origin, change.from));
    if (!output.empty()) {
      OPFORGE_ASSIGN(Tensor converted, tensor.convert(change.to));
      OPFORGE_TRY(write(converted.view));
    }
    return output == "-" ? Status() : report(change);
  }

  Status write(const TensorView &tensor) const {
    OutputFiles files;
    llvm::StringRef name = output;
    if (name.ends_with_insensitive(".bin") ||
        name.ends_with_insensitive(".raw"))
      OPFORGE_TRY(files.write(output, [&](llvm::raw_ostream &stream) {
        stream.write(reinterpret_cast<const char *>(tensor.data),
                     tensor.desc.numBytes());
      }));
    else
      OPFORGE_TRY(writeNpy(files, output, tensor));
    return files.commit();
  }

  Status report(const FormatChange &change) const {
    OPFORGE_ASSIGN(
        TensorDesc stored,
        TensorDesc::inLayout(change.dtype, change.origin, change.to));
    if (Status status = checkLimits(stored); !status.ok())
      return makeError("the stored tensor {}", status.error().message);
    // ND has no axis names, which is no reason to withhold the rest.
    Result<AxisValues> named = AxisValues::fromOrigin(
        change.origin, isBlocked(change.to.storage) ? change.to : change.from);
    AxisValues axes = named.ok() ? *named : AxisValues();
    Dim bytes = bytesOf(change.dtype, stored.storageShape());
    Dim padding = isBlocked(change.to.storage)
                      ? bytes - bytesOf(change.dtype, change.origin)
                      : 0;
    if (asJson) {
      json::Object values;
      for (const auto &[name, size] : axes.entries())
        values[name] = toJson(size);
      printJson(json::Object{{"dtype", toJson(change.dtype)},
                             {"layout", toJson(change.to)},
                             {"origin_shape", toJson(change.origin)},
                             {"shape", toJson(stored.storageShape())},
                             {"axes", std::move(values)},
                             {"bytes", toJson(bytes)},
                             {"padding_bytes", toJson(padding)}});
      return {};
    }
    std::string share =
        padding.isConstant() && (bytes > 0).isProven()
            ? fmt::format(" ({:.1f}%)",
                          100.0 * static_cast<double>(padding.value()) /
                              static_cast<double>(bytes.value()))
            : "";
    printTable(
        llvm::outs(),
        {{"origin", fmt::format("{} {} {}", formatShape(change.origin),
                                change.to.origin, change.dtype)},
         {"storage", fmt::format("{} {}", formatShape(stored.storageShape()),
                                 change.to.storage)},
         {"axes", named.ok() ? toString(axes) : "not named"},
         {"bytes", toString(bytes)},
         {"padding", fmt::format("{} bytes{}", padding, share)}});
    return {};
  }

  cl::opt<std::string> input{
      cl::Positional, cl::Required,
      cl::desc("<shape, .npy file, CANN dump or raw dump>"),
      cl::sub(subcommand)};
  cl::opt<std::string> sourceName{
      "from",
      cl::desc("The format that it is in (default: a CANN dump's own, or ND)"),
      cl::value_desc("format"), cl::init("ND"), cl::sub(subcommand)};
  cl::opt<std::string> resultName{
      "to", cl::desc("The format wanted (default: the same)"),
      cl::value_desc("format"), cl::sub(subcommand)};
  cl::opt<std::string> dtypeName{
      "dtype",
      cl::desc(
          "The element type (default: the .npy file's, or f16 for a shape)"),
      cl::value_desc("type"), cl::sub(subcommand)};
  cl::opt<std::string> output{"o",
                              cl::desc("Write the converted tensor: raw to "
                                       ".bin or .raw, and otherwise as .npy"),
                              cl::value_desc("file"), cl::sub(subcommand)};
  cl::opt<bool> asJson{"json", cl::desc("Print JSON"), cl::sub(subcommand)};
  LayoutFlags flags{subcommand};

  NamedFormat source{};
  std::optional<NamedFormat> result;
  LayoutOptions options;
};

} // namespace

std::unique_ptr<Command> makeFormatCommand() {
  return std::make_unique<FormatCommand>();
}

} // namespace opforge::tools

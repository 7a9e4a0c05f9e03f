// `opforge format`: a shape, or a tensor file, in another format.

#include "opforge/registry/AxisValues.h"
#include "opforge/tools/cli/TensorFlags.h"
#include "opforge/tools/io/Npy.h"
#include "opforge/tools/report/Json.h"
#include "opforge/tools/report/Table.h"

#include <llvm/Support/FileSystem.h>

namespace opforge::tools {
namespace {

/// One origin, on its way from one layout to another.
struct Journey {
  DType dtype;
  Shape origin;
  Layout from;
  Layout to;
};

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
    OPFORGE_ASSIGN(result,
                   parseFormat(resultName.empty() ? sourceName : resultName));
    OPFORGE_TRY(flags.check(source.format, result.format));
    if (const NamedFormat &named = isBlocked(result.format) ? result : source;
        flags.hasC0() && named.c0.value_or(flags.getC0()) != flags.getC0())
      return makeError("--c0 is {}, expected {}, as the format's name says",
                       flags.getC0(), named.c0.value());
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
    OPFORGE_ASSIGN(Journey journey, plan(dtype.value_or(DType::F16), shape));
    return report(journey);
  }

private:
  /// `stored` is the shape in the source format, or unranked for a flat file.
  Result<Journey> plan(DType dtype, const Shape &stored) const {
    OPFORGE_ASSIGN(std::optional<Shape> given, flags.getShape());
    Journey journey{dtype, given.value_or(isBlocked(source.format)
                                              ? unknownOrigin(stored)
                                              : stored)};
    OPFORGE_ASSIGN(
        Format origin,
        flags.getOriginFormat(journey.origin, source.format, result.format));
    // --c0 is the result's, if that has one. Otherwise it must agree with the
    // source's shape.
    bool c0IsSources = flags.hasC0() && !isBlocked(result.format);
    OPFORGE_ASSIGN(
        journey.from,
        flags.getLayout(dtype, origin, source,
                        c0IsSources ? std::nullopt : c0OfStorage(stored)));
    OPFORGE_ASSIGN(journey.to, resultName.empty()
                                   ? journey.from
                                   : flags.getLayout(dtype, origin, result));
    if (!given && !isBlocked(source.format) && !journey.from.isIdentity()) {
      OPFORGE_ASSIGN(journey.origin,
                     storageShape(stored, {source.format, origin}));
    }
    OPFORGE_ASSIGN(journey.origin,
                   completeOrigin(journey.origin, journey.from, stored));
    return journey;
  }

  /// The origin of a blocked shape, before the storage has filled in what it
  /// can.
  Shape unknownOrigin(const Shape &stored) const {
    if (!stored.hasRank())
      return stored;
    if (isPositional(source.format))
      return Shape::ofRank(std::max<size_t>(stored.rank(), 4) - 2);
    bool hasDepth = hasAxis(
        isBlocked(result.format) || result.format == Format::ND ? source.format
                                                                : result.format,
        "D");
    return Shape::ofRank(hasDepth ? 5 : 4);
  }

  Status convertFile(std::optional<DType> dtype) const {
    OPFORGE_ASSIGN(TensorFile file,
                   TensorFile::read(input, dtype, /*insists=*/true));
    OPFORGE_ASSIGN(std::optional<Shape> given, flags.getShape());
    if (!given && (file.isRaw || isBlocked(source.format)))
      return makeError("'{}' is {}, expected --shape to give its origin shape",
                       file.path, file.isRaw ? "a raw dump" : "blocked");
    bool isFlat = given && file.desc().shape.rank() == 1;
    Result<Journey> journey =
        plan(file.desc().dtype, isFlat ? Shape::unranked() : file.desc().shape);
    if (!journey.ok())
      return makeError("'{}': {}", file.path, journey.error().message);
    OPFORGE_ASSIGN(LaidOutTensor tensor,
                   file.as(journey->origin, journey->from));
    if (!output.empty()) {
      OPFORGE_ASSIGN(Tensor converted, tensor.convert(journey->to));
      OPFORGE_TRY(write(converted.view));
    }
    return output == "-" ? Status() : report(*journey);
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

  Status report(const Journey &journey) const {
    OPFORGE_ASSIGN(
        TensorDesc stored,
        TensorDesc::inLayout(journey.dtype, journey.origin, journey.to));
    if (Status status = checkLimits(stored); !status.ok())
      return makeError("the stored tensor {}", status.error().message);
    // ND has no axis names, which is no reason to withhold the rest.
    Result<AxisValues> named = AxisValues::fromOrigin(
        journey.origin,
        isBlocked(journey.to.storage) ? journey.to : journey.from);
    AxisValues axes = named.ok() ? *named : AxisValues();
    Dim bytes = bytesOf(journey.dtype, stored.storageShape());
    Dim padding = isBlocked(journey.to.storage)
                      ? bytes - bytesOf(journey.dtype, journey.origin)
                      : 0;
    if (asJson) {
      json::Object values;
      for (const auto &[name, size] : axes.entries())
        values[name] = toJson(size);
      printJson(json::Object{{"dtype", toJson(journey.dtype)},
                             {"layout", toJson(journey.to)},
                             {"origin_shape", toJson(journey.origin)},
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
        {{"origin", fmt::format("{} {} {}", formatShape(journey.origin),
                                journey.to.origin, journey.dtype)},
         {"storage", fmt::format("{} {}", formatShape(stored.storageShape()),
                                 journey.to.storage)},
         {"axes", named.ok() ? toString(axes) : "not named"},
         {"bytes", toString(bytes)},
         {"padding", fmt::format("{} bytes{}", padding, share)}});
    return {};
  }

  cl::opt<std::string> input{cl::Positional, cl::Required,
                             cl::desc("<shape, .npy file or raw dump>"),
                             cl::sub(subcommand)};
  cl::opt<std::string> sourceName{
      "from", cl::desc("The format that it is in (default: ND)"),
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
  NamedFormat result{};
};

} // namespace

std::unique_ptr<Command> makeFormatCommand() {
  return std::make_unique<FormatCommand>();
}

} // namespace opforge::tools

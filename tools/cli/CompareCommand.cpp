// `opforge compare`: where two tensor files differ.

#include "opforge/registry/support/Text.h"
#include "opforge/tools/cli/TensorFlags.h"
#include "opforge/tools/report/Comparison.h"

namespace opforge::tools {
namespace {

/// A flag's value for one of the two files: it has one for each, or one for
/// both.
Result<std::optional<std::string>> valueFor(const cl::list<std::string> &flag,
                                            size_t side) {
  if (flag.size() > 2)
    return makeError("--{} has {} values, expected one, or one for each file",
                     flag.ArgStr.str(), flag.size());
  return flag.empty() ? std::nullopt
                      : std::optional(flag[std::min(side, flag.size() - 1)]);
}

struct Side {
  TensorFile file;
  NamedFormat format;
};

class CompareCommand : public Command {
public:
  CompareCommand()
      : Command("compare",
                "Show where two tensors differ, each in any format") {}

  Status run() override {
    OPFORGE_TRY(tolerances.check());
    OPFORGE_ASSIGN(Side a, readSide(0, pathA, std::nullopt));
    OPFORGE_ASSIGN(Side b, readSide(1, pathB, a.file.desc().dtype));
    OPFORGE_TRY(flags.check(a.format.format, b.format.format));
    OPFORGE_ASSIGN(Origin origin, findOrigin(a, b));
    OPFORGE_ASSIGN(LaidOutTensor left, layOut(a, origin));
    OPFORGE_ASSIGN(LaidOutTensor right, layOut(b, origin));
    if (flags.hasC0() && left.layout.c0 != flags.getC0() &&
        right.layout.c0 != flags.getC0())
      return makeError("--c0 is {}, expected the C0 of a blocked tensor: these "
                       "are {} and {}",
                       flags.getC0(), left.layout, right.layout);
    OPFORGE_ASSIGN(
        Comparison comparison,
        Comparison::of(left, right, tolerances.get(left.dtype, right.dtype)));
    if (asJson)
      printJson(comparison.toJson());
    else
      comparison.print(llvm::outs(), {pathA, pathB});
    if (comparison.bad > 0)
      return makeError("'{}' and '{}' differ in {}", pathA.getValue(),
                       pathB.getValue(), countOf(comparison.bad, "element"));
    return {};
  }

private:
  struct Origin {
    Shape shape;
    Format format;
  };

  /// `otherType` settles what a .npy file of raw bits holds, if no flag does.
  Result<Side> readSide(size_t side, const std::string &path,
                        std::optional<DType> otherType) const {
    OPFORGE_ASSIGN(std::optional<std::string> formatName,
                   valueFor(formats, side));
    OPFORGE_ASSIGN(NamedFormat format, parseFormat(formatName.value_or("ND")));
    OPFORGE_ASSIGN(std::optional<std::string> dtypeName,
                   valueFor(dtypes, side));
    std::optional<DType> dtype = otherType;
    if (dtypeName) {
      OPFORGE_ASSIGN(dtype, parseDTypeFlag(*dtypeName));
    }
    OPFORGE_ASSIGN(
        TensorFile file,
        TensorFile::read(path, dtype, /*insists=*/dtypes.size() == 2));
    if (file.isRaw && !dtypeName)
      return makeError(
          "'{}' is a raw dump, expected --dtype to give its element type",
          path);
    return Side{std::move(file), format};
  }

  Result<Origin> findOrigin(const Side &a, const Side &b) const {
    OPFORGE_ASSIGN(std::optional<Shape> given, flags.getShape());
    auto hasOrigin = [](const Side &side) {
      return !side.file.isRaw && !isBlocked(side.format.format);
    };
    // A flat file may be the other one flattened.
    const Side &plain =
        !hasOrigin(a) || (hasOrigin(b) && a.file.desc().shape.rank() == 1) ? b
                                                                           : a;
    if (!given && !hasOrigin(plain))
      return makeError(
          "neither tensor shows its origin shape, expected --shape");
    Shape shape = given.value_or(plain.file.desc().shape);
    Format first = given ? a.format.format : plain.format.format;
    OPFORGE_ASSIGN(Format format, flags.getOriginFormat(shape, first,
                                                        given || &plain == &a
                                                            ? b.format.format
                                                            : a.format.format));
    if (!given) {
      OPFORGE_ASSIGN(shape, storageShape(shape, {first, format}));
    }
    return Origin{std::move(shape), format};
  }

  Result<LaidOutTensor> layOut(const Side &side, const Origin &origin) const {
    const TensorDesc &desc = side.file.desc();
    OPFORGE_ASSIGN(Layout layout,
                   flags.getLayout(desc.dtype, origin.format, side.format,
                                   c0OfStorage(desc.shape)));
    return side.file.as(origin.shape, layout);
  }

  cl::opt<std::string> pathA{cl::Positional, cl::Required, cl::desc("<A>"),
                             cl::sub(subcommand)};
  cl::opt<std::string> pathB{cl::Positional, cl::Required,
                             cl::desc("<B, the reference>"),
                             cl::sub(subcommand)};
  cl::list<std::string> formats{
      "format", cl::CommaSeparated,
      cl::desc("The format of both, or of each (default: ND)"),
      cl::value_desc("A[,B]"), cl::sub(subcommand)};
  cl::list<std::string> dtypes{
      "dtype", cl::CommaSeparated,
      cl::desc("The element type of raw dumps and of raw bits in .npy files"),
      cl::value_desc("A[,B]"), cl::sub(subcommand)};
  cl::opt<bool> asJson{"json", cl::desc("Print JSON"), cl::sub(subcommand)};
  LayoutFlags flags{subcommand};
  ToleranceFlags tolerances{subcommand};
};

} // namespace

std::unique_ptr<Command> makeCompareCommand() {
  return std::make_unique<CompareCommand>();
}

} // namespace opforge::tools

// The flags that say what a tensor file holds, which `format` and `compare`
// share.

#ifndef OPFORGE_TOOLS_CLI_TENSORFLAGS_H
#define OPFORGE_TOOLS_CLI_TENSORFLAGS_H

#include "opforge/tools/cli/Command.h"
#include "opforge/tools/io/Tensor.h"

namespace opforge::tools {

/// Reads "1x3x224x224", "1,3,?,?", "[1, 3, -1]" or "*".
Result<Shape> parseShape(llvm::StringRef text);
/// "1x3x?x?".
std::string formatShape(const Shape &shape);

/// Takes MLIR's names and NumPy's.
Result<DType> parseDTypeFlag(llvm::StringRef name);

/// A .npy file, or a raw dump: little-endian elements with no header, which
/// reads as one flat axis.
struct TensorFile {
  std::string path;
  Tensor tensor;
  bool isRaw;

  /// A raw dump needs `dtype`. A .npy file keeps its own type if that is
  /// another, unless `insists`.
  static Result<TensorFile> read(const std::string &path,
                                 std::optional<DType> dtype, bool insists);

  const TensorDesc &desc() const { return tensor.view.desc; }
  /// Fails unless the file has the storage shape, or is flat and has as many
  /// elements.
  Result<LaidOutTensor> as(const Shape &origin, const Layout &layout) const;
};

class LayoutFlags {
public:
  explicit LayoutFlags(cl::SubCommand &subcommand) : subcommand(subcommand) {}

  /// Refuses flags that mean nothing for tensors in these two formats.
  Status check(Format first, Format second) const;

  Result<std::optional<Shape>> getShape() const;
  /// `--origin-format`, or else a plain format that names its axes, or else an
  /// assumed one.
  Result<Format> getOriginFormat(const Shape &origin, Format first,
                                 Format second) const;

  /// C0 comes from the format's name, else `shown` by the storage shape, else
  /// `--c0`, else the target.
  Result<Layout> getLayout(DType dtype, Format origin, NamedFormat storage,
                           std::optional<int64_t> shown = std::nullopt) const;

  bool hasC0() const { return c0.getNumOccurrences() > 0; }
  int64_t getC0() const { return c0; }

private:
  cl::SubCommand &subcommand;
  cl::opt<std::string> shape{
      "shape", cl::desc("The origin shape, for a raw dump or a blocked tensor"),
      cl::value_desc("1x3x224x224"), cl::sub(subcommand)};
  cl::opt<std::string> originFormat{
      "origin-format",
      cl::desc(
          "The order of --shape (default: that of the plain side, or NCHW)"),
      cl::value_desc("format"), cl::sub(subcommand)};
  cl::opt<int64_t> c0{
      "c0", cl::desc("The block size (default: by element type and target)"),
      cl::value_desc("N"), cl::sub(subcommand)};
  cl::opt<int64_t> groups{
      "groups", cl::desc("The groups of a FRACTAL_Z or FRACTAL_Z_3D filter"),
      cl::value_desc("N"), cl::init(1), cl::sub(subcommand)};
  cl::opt<std::string> target{
      "target", cl::desc("The target that decides the default C0"),
      cl::value_desc("name"), cl::init("host"), cl::sub(subcommand)};
  cl::opt<bool> cube{"cube",
                     cl::desc("Default to the C0 that the target's "
                              "convolutions and matrix products take"),
                     cl::sub(subcommand)};
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_CLI_TENSORFLAGS_H

// The flags that say what a tensor file holds, and how closely to compare it.

#ifndef OPFORGE_TOOLS_CLI_TENSORFLAGS_H
#define OPFORGE_TOOLS_CLI_TENSORFLAGS_H

#include "opforge/tools/cli/Command.h"
#include "opforge/tools/compare/Tolerance.h"
#include "opforge/tools/io/FormatChange.h"

namespace opforge::tools {

/// Reads "1x3x224x224", "1,3,?,?", "[1, 3, -1]" or "*".
Result<Shape> parseShape(llvm::StringRef text);

/// Takes MLIR's names and NumPy's.
Result<DType> parseDTypeFlag(llvm::StringRef name);

class LayoutFlags {
public:
  explicit LayoutFlags(cl::SubCommand &subcommand) : subcommand(subcommand) {}

  Result<LayoutOptions> get() const;
  /// Whether any flag but the target was given.
  bool describesTensor() const;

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

class ToleranceFlags {
public:
  explicit ToleranceFlags(cl::SubCommand &subcommand)
      : subcommand(subcommand) {}

  Status check() const;
  /// Nothing without either flag. With one, the other is 0.
  std::optional<Tolerance> get() const;

private:
  cl::SubCommand &subcommand;
  cl::opt<double> rtol{
      "rtol", cl::desc("The relative tolerance (default: by element type)"),
      cl::sub(subcommand)};
  cl::opt<double> atol{
      "atol", cl::desc("The absolute tolerance (default: by element type)"),
      cl::sub(subcommand)};
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_CLI_TENSORFLAGS_H

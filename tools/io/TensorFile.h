// A tensor from a file of any kind that we read.

#ifndef OPFORGE_TOOLS_IO_TENSORFILE_H
#define OPFORGE_TOOLS_IO_TENSORFILE_H

#include "opforge/tools/io/Tensor.h"

namespace opforge::tools {

/// A .npy file, a tensor of a CANN dump, or a raw dump: little-endian elements
/// with no header, which reads as one flat axis.
struct TensorFile {
  /// A raw dump needs `dtype`. Another file keeps its own type if that is
  /// another, unless `insists`. A path that ends as in ":output:1" or
  /// ":input:0" chooses among the tensors of a CANN dump.
  static Result<TensorFile> read(const std::string &path,
                                 std::optional<DType> dtype, bool insists);
  /// `path` without any such ending.
  static std::string fileIn(const std::string &path);

  const TensorDesc &desc() const { return tensor.view.desc; }
  /// Fails unless the file has the storage shape, or is flat and has as many
  /// elements.
  Result<LaidOutTensor> as(const Shape &origin, const Layout &layout) const;

  std::string path;
  Tensor tensor;
  bool isRaw = false;
  /// What a dump's header or index says, if anything.
  std::optional<Layout> statedLayout;
  std::optional<Shape> statedOrigin;
};

/// "1x3x?x?".
std::string formatShape(const Shape &shape);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_IO_TENSORFILE_H

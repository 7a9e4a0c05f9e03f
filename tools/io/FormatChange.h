// Working out layouts from what a user says of a tensor.

#ifndef OPFORGE_TOOLS_IO_FORMATCHANGE_H
#define OPFORGE_TOOLS_IO_FORMATCHANGE_H

#include "opforge/tools/io/TensorFile.h"

namespace opforge::tools {

/// The flags of `opforge format`, but for the two formats.
struct LayoutOptions {
  /// Takes from the file's header what these leave open.
  void completeFrom(const TensorFile &file);

  /// Refuses options that mean nothing for tensors in these two formats.
  Status check(Format first, Format second) const;
  /// `originFormat`, or else a plain format that names its axes, or else an
  /// assumed one.
  Result<Format> getOriginFormat(const Shape &origin, Format first,
                                 Format second) const;
  /// C0 comes from the format's name, else `shown` by the storage shape, else
  /// `c0`, else the target.
  Result<Layout> getLayout(DType dtype, Format origin, NamedFormat storage,
                           std::optional<int64_t> shown = std::nullopt) const;

  /// The origin shape.
  std::optional<Shape> shape;
  std::string originFormat;
  std::optional<int64_t> c0;
  int64_t groups = 1;
  std::string target = "host";
  bool isForCube = false;
};

/// One origin, on its way from one layout to another.
struct FormatChange {
  /// `stored` is the shape in the source format, or unranked for a flat file.
  /// Without a `result`, the layout stays.
  static Result<FormatChange> plan(DType dtype, const Shape &stored,
                                   NamedFormat source,
                                   std::optional<NamedFormat> result,
                                   const LayoutOptions &options);
  static Result<FormatChange> plan(const TensorFile &file, NamedFormat source,
                                   std::optional<NamedFormat> result,
                                   const LayoutOptions &options);

  DType dtype;
  Shape origin;
  Layout from;
  Layout to;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_IO_FORMATCHANGE_H

// The header of NumPy's .npy format, versions 1.0 to 3.0.

#ifndef OPFORGE_TOOLS_IO_NPYHEADER_H
#define OPFORGE_TOOLS_IO_NPYHEADER_H

#include "opforge/registry/Attributes.h"

#include <llvm/ADT/StringRef.h>

namespace opforge::tools {

struct NpyHeader {
  static constexpr llvm::StringLiteral kMagic = "\x93NUMPY";

  /// NumPy's kind and size in bytes: "f4", "u2", "V2".
  std::string type;
  bool isBigEndian = false;
  bool isFortranOrder = false;
  Ints shape;

  /// Parses the start of `file`, and leaves the data in it.
  static Result<NpyHeader> consume(llvm::StringRef &file);

  /// Version 1.0, padded so that the data is aligned. For little-endian data in
  /// C order.
  std::string serialize() const;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_IO_NPYHEADER_H

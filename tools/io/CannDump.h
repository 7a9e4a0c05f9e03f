// The files in which CANN dumps an op's tensors: the length of a header in 64
// little-endian bits, that header as a `DumpData` protobuf, and then the bytes
// of each input, output, buffer and workspace.

#ifndef OPFORGE_TOOLS_IO_CANNDUMP_H
#define OPFORGE_TOOLS_IO_CANNDUMP_H

#include "opforge/registry/Attributes.h"
#include "opforge/registry/Layout.h"

#include <llvm/ADT/StringRef.h>

namespace opforge::tools {

/// What a dump says of how a tensor is stored.
struct Storage {
  DType dtype;
  Shape shape;
  Layout layout;
  /// A blocked tensor's may be missing.
  std::optional<Shape> origin;
};

/// An entry of the header, in CANN's codes.
struct CannTensor {
  /// Fails if we lack its type or format, or if its fields disagree.
  Result<Storage> describe() const;

  uint64_t typeCode = 0;
  uint64_t formatCode = 0;
  /// The groups of a filter.
  uint64_t subFormat = 0;
  Ints shape;
  Ints originShape;
  /// For an output: the op of the user's model that it comes from, if the
  /// header says, with that op's output and format.
  std::string originOp;
  uint64_t originOutput = 0;
  std::optional<uint64_t> originFormatCode;
  uint64_t size = 0;
  /// In the file. A tensor may be followed by padding.
  llvm::StringRef data;
};

struct CannDump {
  /// Whether `contents` are meant as a dump, although they may be damaged.
  static bool isOne(llvm::StringRef contents);
  /// The tensors point into `contents`.
  static Result<CannDump> parse(llvm::StringRef contents);

  std::string opName;
  uint64_t time = 0;
  std::vector<CannTensor> inputs;
  std::vector<CannTensor> outputs;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_IO_CANNDUMP_H

// A tensor that a tool read or made, with its memory.

#ifndef OPFORGE_TOOLS_IO_TENSOR_H
#define OPFORGE_TOOLS_IO_TENSOR_H

#include "opforge/kernels/runtime/Buffer.h"
#include "opforge/kernels/runtime/Executor.h"

#include <llvm/Support/MemoryBuffer.h>

namespace opforge::tools {

struct Tensor {
  TensorView view;
  /// A mapped file, where its bytes can be used as they are.
  std::variant<Buffer, std::unique_ptr<llvm::MemoryBuffer>> storage;

  static Tensor owning(TensorDesc desc, Buffer buffer) {
    return {{std::move(desc), buffer.data()}, std::move(buffer)};
  }
};

/// `stored`, a plain array of the right element type, as an argument of `type`.
/// An error goes on from the array's name.
Result<TensorDesc> asArgument(TensorDesc stored, const TensorDesc &type);

/// A static origin shape, and the data that holds it in some layout, plain or
/// blocked.
struct LaidOutTensor {
  DType dtype;
  Shape origin;
  Layout layout;
  const std::byte *data;

  /// A blocked tensor in its own layout, and a plain one as ND.
  static LaidOutTensor of(const TensorView &tensor);

  /// The same origin in `to`, which has the same origin format.
  Result<Tensor> convert(const Layout &to) const;
  Result<Tensor> toPlain() const { return convert({layout.origin}); }
  /// As a tensor of `type`, which has as many elements in its origin.
  Result<Tensor> conformTo(const TensorDesc &type,
                           const Registry &registry) const;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_IO_TENSOR_H

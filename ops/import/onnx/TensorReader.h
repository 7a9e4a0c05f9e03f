// ONNX's tensors as elements attributes.

#ifndef OPFORGE_OPS_IMPORT_ONNX_TENSORREADER_H
#define OPFORGE_OPS_IMPORT_ONNX_TENSORREADER_H

#include "opforge/registry/Result.h"
#include "opforge/registry/TensorDesc.h"

#include <llvm/Support/MemoryBuffer.h>
#include <mlir/IR/BuiltinAttributes.h>

#include <filesystem>
#include <map>

namespace onnx {
class TensorProto;
} // namespace onnx

namespace opforge::npu::importer {

class TensorReader {
public:
  TensorReader(std::filesystem::path model, mlir::MLIRContext *context)
      : model(std::move(model)), context(context) {}

  /// A large tensor becomes a resource blob, which takes over the bytes of
  /// `tensor` or maps its external file. Null for an element type that we lack.
  Result<mlir::ElementsAttr> read(onnx::TensorProto &tensor);

private:
  /// Packed and little-endian.
  struct Bytes {
    llvm::StringRef data;
    std::shared_ptr<const void> owner;

    static Bytes owning(std::string data);
  };

  Result<std::shared_ptr<llvm::MemoryBuffer>> open(const std::string &location);
  Result<Bytes> readExternal(const onnx::TensorProto &tensor,
                             const TensorDesc &desc);
  Result<Bytes> readBytes(onnx::TensorProto &tensor, const TensorDesc &desc);
  mlir::ElementsAttr toAttribute(Bytes bytes, const TensorDesc &desc,
                                 std::string name);

  std::filesystem::path model;
  mlir::MLIRContext *context;
  std::map<std::string, std::shared_ptr<llvm::MemoryBuffer>> files;
  /// A function's body is read again for each call.
  llvm::DenseMap<const onnx::TensorProto *, mlir::ElementsAttr> taken;
};

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_TENSORREADER_H

// Builds operators by their names in the registry, with the types that their
// rules give.

#ifndef OPFORGE_OPS_IMPORT_ONNX_BUILDER_H
#define OPFORGE_OPS_IMPORT_ONNX_BUILDER_H

#include "opforge/registry/Attributes.h"
#include "opforge/registry/TensorDesc.h"

#include <mlir/IR/Builders.h>

namespace opforge::npu::importer {

/// A value, and what is known of it without symbols.
struct Tensor {
  /// Null for an input that was left out, and after an error.
  mlir::Value value;
  TensorDesc desc{DType::F32, Shape::unranked()};
  /// Set downstream of an unknown operator, where the model does not say the
  /// type.
  bool isTypeGuessed = false;

  DType dtype() const { return desc.dtype; }
  const Shape &shape() const { return desc.shape; }
  /// Its elements, flat, if import can tell them all.
  std::optional<Ints> constants() const;
  std::optional<Floats> floatConstants() const;
};

/// The first error sticks, and later calls give null tensors of unknown rank.
/// So a formula reads as one expression.
class Builder {
public:
  /// Each op is located at `place`, and called "`stem`:Operator".
  Builder(mlir::OpBuilder &builder, mlir::Location place, std::string stem,
          bool mayNotRun)
      : mayNotRun(mayNotRun), builder(builder), place(place),
        stem(std::move(stem)) {}

  /// The first result of an operator.
  Tensor op(llvm::StringRef name, llvm::ArrayRef<Tensor> inputs,
            const Attributes &attributes = {});
  /// All of its results, or none after an error.
  std::vector<Tensor> results(llvm::StringRef name,
                              llvm::ArrayRef<Tensor> inputs,
                              const Attributes &attributes = {});

  Tensor constant(mlir::ElementsAttr elements);
  Tensor constant(DType dtype, llvm::ArrayRef<int64_t> sizes,
                  llvm::ArrayRef<Scalar> elements);
  /// Of rank 0.
  Tensor scalar(const Scalar &number, DType dtype = DType::I64) {
    return constant(dtype, {}, number);
  }
  /// An i64 vector.
  Tensor ints(llvm::ArrayRef<int64_t> elements);

  /// These two build nothing if `x` has the type already.
  Tensor cast(const Tensor &x, DType dtype);
  /// f16 and bf16 become f32, so that a formula of several ops rounds once.
  Tensor widen(const Tensor &x);

  /// An i64 vector.
  Tensor shapeOf(const Tensor &x) {
    return op("Shape", x, {{"dtype", DType::I64}});
  }
  /// The part `begin:end` of one axis, as in Python.
  Tensor slice(const Tensor &x, int64_t begin, int64_t end, int64_t axis = 0);
  /// An i64 vector of one element. The axis may be negative.
  Tensor sizeOf(const Tensor &x, int64_t axis);
  /// An i64 vector of the axes from `first` on, a constant if the rank is
  /// known.
  Tensor axesOf(const Tensor &x, int64_t first = 0);
  /// An i64 vector of the numbers from 0 up to `end`.
  Tensor countTo(const Tensor &end) {
    return op("Range", {scalar(0), end, scalar(1)});
  }
  /// A negative index counts from the end.
  Tensor gather(const Tensor &x, const Tensor &indices, int64_t axis = 0) {
    return op("GatherV2", {x, indices, scalar(axis)},
              {{"negative_index_support", true}});
  }
  /// A vector of `count` ones, where `count` is an i64 vector of one element.
  Tensor ones(const Tensor &count) { return op("Fill", {count, scalar(1)}); }
  /// `vector` with axes of size 1 after it, so that it broadcasts along `axis`
  /// of `x`.
  Tensor alongAxis(const Tensor &vector, const Tensor &x, int64_t axis);
  Tensor concat(llvm::ArrayRef<Tensor> parts, int64_t axis = 0) {
    return op("Concat", parts, {{"axis", axis}});
  }
  /// An entry of 0 means an empty axis.
  Tensor reshape(const Tensor &x, const Tensor &shape) {
    return op("Reshape", {x, shape}, {{"allowzero", true}});
  }
  Tensor squeeze(const Tensor &x, Ints axes) {
    return op("Squeeze", x, {{"axis", std::move(axes)}});
  }
  Tensor unsqueeze(const Tensor &x, Ints axes) {
    return op("Unsqueeze", x, {{"axes", std::move(axes)}});
  }
  Tensor transpose(const Tensor &x, llvm::ArrayRef<int64_t> order) {
    return op("Transpose", {x, ints(order)});
  }
  /// The same tensor under another claim about its shape, which a run checks.
  Tensor withShape(const Tensor &x, Shape shape);

  const Status &getStatus() const { return status; }
  /// The op whose rule gave the error, if one did.
  mlir::Operation *getFailedOp() const { return failedOp; }

protected:
  void fail(Error error) {
    if (status.ok())
      status = std::move(error);
  }
  void forgetFailedOp() { failedOp = nullptr; }

  /// Set in a branch or a loop, where an op is at fault only if it runs.
  bool mayNotRun;

private:
  mlir::Location locate(llvm::StringRef what);
  mlir::Operation *create(llvm::StringRef name, llvm::ArrayRef<Tensor> inputs,
                          const Attributes &attributes,
                          llvm::ArrayRef<TensorDesc> outputs);

  mlir::OpBuilder &builder;
  mlir::Location place;
  std::string stem;
  Status status;
  mlir::Operation *failedOp = nullptr;
};

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_BUILDER_H

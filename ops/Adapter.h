// The one bridge between MLIR and the registry. Nothing here knows any
// particular operator.

#ifndef OPFORGE_OPS_ADAPTER_H
#define OPFORGE_OPS_ADAPTER_H

#include "opforge/ops/Ops.h"
#include "opforge/registry/Log.h"
#include "opforge/registry/OpContext.h"

namespace opforge::npu {

/// Signless integers are signed.
Result<DType> toDType(mlir::Type element);
Shape toShape(mlir::TensorType type);
Result<TensorDesc> describeType(mlir::Type type);

/// `type` with another shape. Its element type and encoding stay.
mlir::TensorType withShape(mlir::TensorType type, const Shape &shape);

/// Leaves out attributes with a dialect prefix, which belong to someone else.
Result<Attributes> toAttributes(mlir::DictionaryAttr dictionary);
mlir::DictionaryAttr toDictionary(const Attributes &attributes,
                                  mlir::MLIRContext *context);

Registry &getRegistry(mlir::MLIRContext *context);

/// An op, in the registry's terms.
class OperatorUse {
public:
  /// From the op's own types and attributes alone.
  static Result<OperatorUse> fromTypes(OperatorInterface op);
  /// Also with the values that its rules need, where constants give them.
  static Result<OperatorUse> withConstants(OperatorInterface op);

  OpContext getContext() const { return {*def, inputs, attributes}; }

  /// Tells the rules that `input` is the constant `value`, if they need it.
  Status setConstant(size_t input, mlir::Attribute value);

  /// Runs the shape rule, and adds what the op's result types already say.
  /// Fails if they contradict it.
  Result<std::vector<TensorDesc>>
  inferResults(LogLevel level = LogLevel::Debug) const;

private:
  mlir::Operation *op = nullptr;
  const OpDef *def = nullptr;
  std::vector<TensorDesc> inputs;
  Attributes attributes;
};

/// Whether `op` runs whenever its function does. If not, an error that only its
/// operands' values reveal must wait for run time.
bool alwaysRuns(mlir::Operation *op);

/// Emits the error at the op.
mlir::LogicalResult report(mlir::Operation *op, const Error &error);

/// As MLIR prints it.
template <typename T>
std::string printed(T entity) {
  std::string text;
  llvm::raw_string_ostream(text) << entity;
  return text;
}

} // namespace opforge::npu

#endif // OPFORGE_OPS_ADAPTER_H

// The one bridge between MLIR and the registry. Nothing here knows any
// particular operator.

#ifndef OPFORGE_OPS_IR_ADAPTER_H
#define OPFORGE_OPS_IR_ADAPTER_H

#include "opforge/ops/ir/Types.h"
#include "opforge/registry/Log.h"
#include "opforge/registry/OpContext.h"

namespace opforge::npu {

/// A fractal alone takes four dims.
constexpr size_t kLeastBlockedRank = 4;

/// Leaves out attributes with a dialect prefix, which belong to someone else.
Result<Attributes> toAttributes(mlir::DictionaryAttr dictionary);
mlir::DictionaryAttr toDictionary(const Attributes &attributes,
                                  mlir::MLIRContext *context);

/// For a pass's `plugins` option. Fails with a diagnostic.
mlir::LogicalResult loadPlugins(mlir::MLIRContext *context,
                                llvm::ArrayRef<std::string> paths);

/// What a value's type says, and whether it is blocked where its type does not
/// say: a layout belongs to the value, and casts drop encodings freely.
Result<TensorDesc> describeValue(mlir::Value value);

/// The same for a fold or a pattern, which may run before inference has
/// recorded the layouts and has refused any that would get lost. A value is
/// plain only if its type or its producer proves it.
Result<TensorDesc> describeBeforeInference(mlir::Value value);

/// `meet`. A type's sizes are checked at run time, so they also become facts
/// about `known`.
std::optional<TensorDesc> meetAndLearn(const TensorDesc &known,
                                       const TensorDesc &type);

/// An op, in the registry's terms.
class OperatorUse {
public:
  /// From the op's own types and attributes alone.
  static Result<OperatorUse> fromTypes(OperatorInterface op);
  /// Also with what the operands' producers tell: layouts, and the constant
  /// values that the rules need.
  static Result<OperatorUse> fromOperands(OperatorInterface op);

  /// With what an analysis knows of each operand, by its index.
  using Describe = llvm::function_ref<Result<TensorDesc>(size_t)>;
  static Result<OperatorUse> fromDescs(OperatorInterface op, Describe describe);
  /// For an op that does not exist yet, and so has no results to check.
  static Result<OperatorUse> fromParts(llvm::StringRef name,
                                       mlir::TypeRange operands,
                                       mlir::DictionaryAttr attributes);

  /// For a fused launch that does not exist yet.
  static Result<OperatorUse> fromSteps(mlir::ArrayAttr steps, size_t numInputs,
                                       Describe describe);

  OpContext getContext() const { return {*def, inputs, attributes}; }
  TensorDesc &getInput(size_t index) { return inputs[index]; }

  /// Tells the rules that `input` is the constant `value`, if they need it.
  Status setConstant(size_t input, mlir::Attribute value);
  /// The same for each of `operands` that is a constant.
  Status setConstants(mlir::ValueRange operands);

  /// Runs the shape rule, and adds what the op's result types already say.
  /// Fails if they contradict it.
  Result<std::vector<TensorDesc>>
  inferResults(LogLevel level = LogLevel::Debug) const;

private:
  static Result<OperatorUse> create(llvm::StringRef name, size_t numInputs,
                                    Describe describe,
                                    mlir::DictionaryAttr attributes);

  Status describeInputs(size_t numInputs, Describe describe);

  mlir::Operation *op = nullptr;
  /// Holds `def`, for a fused launch.
  std::shared_ptr<const OpDef> fused;
  const OpDef *def = nullptr;
  std::vector<TensorDesc> inputs;
  Attributes attributes;
};

/// Null unless `op` is an operator that the registry has.
const OpDef *findDef(mlir::Operation *op);

/// Whether `op` runs whenever its function does. If not, an error that only its
/// operands' values reveal must wait for run time.
bool alwaysRuns(mlir::Operation *op);

/// Emits the error at the op, with the origins of its culprits as far as types
/// show them.
mlir::LogicalResult report(mlir::Operation *op, const Error &error);

} // namespace opforge::npu

#endif // OPFORGE_OPS_IR_ADAPTER_H

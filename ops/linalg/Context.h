// One operator on its way to upstream ops, as its converter sees it.

#ifndef OPFORGE_OPS_LINALG_CONTEXT_H
#define OPFORGE_OPS_LINALG_CONTEXT_H

#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/linalg/Checks.h"

#include <mlir/IR/Builders.h>

namespace opforge::npu::upstream {

/// A value of lowered type, with what that type cannot say: its signedness,
/// and its sizes as expressions. The type is static just where `shape` is.
struct Tensor {
  mlir::Value value;
  DType dtype;
  Shape shape;
};

/// Each dynamic size and each run-time value that the rules read is a symbol,
/// so a converter computes with dims and shares the rules' helpers.
class LoweringContext : public OpContext {
public:
  LoweringContext(const OpContext &op, std::span<const TensorDesc> outputs,
                  mlir::ValueRange operands, IndexSymbols &symbols,
                  Checks &checks, mlir::ImplicitLocOpBuilder &builder);

  /// For a part of the composite `whole`.
  LoweringContext(const OpContext &op, std::span<const TensorDesc> outputs,
                  mlir::ValueRange operands, LoweringContext &whole);

  mlir::ImplicitLocOpBuilder &getBuilder() const { return builder; }
  /// For what the shape rule could not require, and what the kernel checks.
  Checks &getChecks() const { return checks; }
  /// These have their storage shapes.
  llvm::ArrayRef<Tensor> getOperands() const { return operands; }
  const Tensor &operand(size_t index) const { return operands[index]; }
  /// What the shape rule gave. A dim that it cannot express is unknown.
  std::span<const TensorDesc> getOutputs() const { return outputs; }
  const TensorDesc &output(size_t index) const { return outputs[index]; }

  /// Appends the next result. It is cast to the type that the op declares.
  void addResult(const Tensor &tensor) { results.push_back(tensor.value); }
  llvm::ArrayRef<mlir::Value> getResults() const { return results; }

  /// A symbol for a signless integer or an index.
  Dim bind(mlir::Value integer, Interval range = {},
           std::string_view name = "a size");
  /// Gives a symbol to each size of a part's input that has none, and to each
  /// element that its rules need.
  Status nameUnknowns(TensorDesc &tensor, mlir::Value value,
                      const InputDef &input);
  /// Computes `dim` here, and gives a symbol for it. An expression that grows
  /// too large becomes unknown, and is computed anew wherever it is emitted.
  Dim compute(Dim dim);
  /// As `opforge::select`, but one arith.select here, and a symbol for it.
  Dim select(const Condition &condition, Dim then, Dim otherwise);

  mlir::Value emit(Dim dim);
  mlir::Value emit(const Condition &condition);
  /// An attribute for each constant, and a value for each other dim.
  llvm::SmallVector<mlir::OpFoldResult> emitMixed(llvm::ArrayRef<Dim> dims);
  /// Whether anything unknown was emitted, which voids the conversion.
  bool emittedUnknown() const { return hasUnknown; }

  mlir::Type getType(DType dtype) const;
  mlir::RankedTensorType getType(DType dtype, const Shape &shape) const;
  /// `value`, which is known to have `shape`.
  Tensor describe(mlir::Value value, DType dtype, Shape shape) const;

private:
  std::span<const TensorDesc> outputs;
  IndexSymbols &symbols;
  Checks &checks;
  mlir::ImplicitLocOpBuilder &builder;
  std::vector<Tensor> operands;
  std::vector<mlir::Value> results;
  bool hasUnknown = false;
  /// That of the op in the IR.
  LoweringContext *outermost = this;
};

} // namespace opforge::npu::upstream

#endif // OPFORGE_OPS_LINALG_CONTEXT_H

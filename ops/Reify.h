// An operator's sizes as expressions over its operands, and those as IR.

#ifndef OPFORGE_OPS_REIFY_H
#define OPFORGE_OPS_REIFY_H

#include "opforge/ops/Adapter.h"

#include <memory>

namespace opforge::npu {

/// Runs an op's shape rule with a symbol for each size and needed value that is
/// not constant. So a conversion computes with dims as the rules do, and can
/// share their helpers. What the op requires of its operands is taken to hold.
class ReifiedOp {
public:
  /// Emits nothing. `operands` stand for the op's own in the IR that is
  /// emitted, and may be signless where those are not.
  static Result<ReifiedOp> create(OperatorInterface op,
                                  mlir::ValueRange operands);
  ReifiedOp(ReifiedOp &&) noexcept;
  ~ReifiedOp();

  OpContext getContext() const;
  /// A dim is unknown where the rule has no expression for it.
  const std::vector<TensorDesc> &getResults() const;

  /// A symbol for a value of type index, such as a loop's position.
  Dim bind(mlir::Value index, Interval range = {});

  /// An index attribute, or arith and tensor ops at the builder's insertion
  /// point. Null if the dim is unknown.
  mlir::OpFoldResult emit(mlir::OpBuilder &builder, Dim dim) const;
  /// An i1 value. Null if the condition involves an unknown dim.
  mlir::Value emit(mlir::OpBuilder &builder, const Condition &condition) const;

private:
  struct State;
  explicit ReifiedOp(std::unique_ptr<State> state);

  std::unique_ptr<State> state;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_REIFY_H

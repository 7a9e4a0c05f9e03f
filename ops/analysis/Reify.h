// An operator's sizes as expressions over its operands.

#ifndef OPFORGE_OPS_ANALYSIS_REIFY_H
#define OPFORGE_OPS_ANALYSIS_REIFY_H

#include "opforge/ops/analysis/IndexSymbols.h"
#include "opforge/ops/ir/Adapter.h"

namespace opforge::npu {

/// An op's shape rule, run with a symbol for each size and needed value that is
/// not constant. So a conversion computes with dims as the rules do, and can
/// share their helpers. What the op requires of its operands becomes facts.
struct ReifiedOp {
  /// Emits nothing. `operands` stand for the op's own in the IR that is
  /// emitted, and may be signless where those are not.
  static Result<ReifiedOp> create(OperatorInterface op,
                                  mlir::ValueRange operands,
                                  IndexSymbols &symbols);

  OperatorUse use;
  /// A dim is unknown where the rule has no expression for it.
  std::vector<TensorDesc> results;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_ANALYSIS_REIFY_H

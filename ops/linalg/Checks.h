// What opforge's runtime would check, as `cf.assert`s.

#ifndef OPFORGE_OPS_LINALG_CHECKS_H
#define OPFORGE_OPS_LINALG_CHECKS_H

#include "opforge/ops/analysis/IndexSymbols.h"

#include <mlir/IR/BuiltinOps.h>

namespace opforge::npu::upstream {

/// The checks of one op, at the builder's insertion point.
class Checks {
public:
  /// Each message starts with `subject`. If not `areKept`, nothing is emitted.
  Checks(IndexSymbols &symbols, mlir::ImplicitLocOpBuilder &builder,
         std::string subject, bool areKept)
      : symbols(symbols), builder(builder), subject(std::move(subject)),
        areKept(areKept) {}

  /// Asserts the facts that rules have learned since the last call.
  void requireFacts();

  template <typename... Args>
  void require(const Condition &condition, fmt::format_string<Args...> format,
               Args &&...args) {
    if (areKept && !condition.isProven())
      require(symbols.emit(builder, condition),
              fmt::format(format, std::forward<Args>(args)...));
  }
  /// `holds` is an i1, or null for a condition that could not be stated.
  void require(mlir::Value holds, std::string_view message);

  /// For amounts that arrive at run time: no sum of them can wrap around.
  void requireModest(llvm::ArrayRef<Dim> amounts);
  /// For sizes that arrive at run time: a tensor can have that many elements.
  void requireCountable(llvm::ArrayRef<Dim> sizes);

  /// Whether a condition could not be stated, which voids the conversion.
  bool missedOne() const { return hasMissedOne; }

private:
  IndexSymbols &symbols;
  mlir::ImplicitLocOpBuilder &builder;
  std::string subject;
  bool areKept;
  size_t assertedFacts = 0;
  bool hasMissedOne = false;
};

/// Asserts what inference took for granted: the dim names, bounds and
/// conditions of each entry function, and the claim of each cast.
mlir::LogicalResult checkAssumptions(mlir::ModuleOp module);

} // namespace opforge::npu::upstream

#endif // OPFORGE_OPS_LINALG_CHECKS_H

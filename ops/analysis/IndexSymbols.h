// Symbols that stand for values of the IR, and expressions over them as IR.

#ifndef OPFORGE_OPS_ANALYSIS_INDEXSYMBOLS_H
#define OPFORGE_OPS_ANALYSIS_INDEXSYMBOLS_H

#include "opforge/registry/symbolic/Symbols.h"

#include <mlir/IR/Builders.h>

namespace opforge::npu {

class IndexSymbols {
public:
  /// Where a symbol's value is in the IR.
  struct Source {
    enum class Kind : uint8_t { Index, Size, Element };

    Kind kind;
    mlir::Value value;
    /// The axis, or the element's flat index.
    int64_t position = 0;
    bool isUnsigned = false;
  };

  explicit IndexSymbols(mlir::Location loc) : loc(loc) {}

  // These emit nothing. Messages call a symbol by `name`.

  /// Gives each unknown size that `value` stores a symbol.
  Status nameSizes(TensorDesc &tensor, mlir::Value value,
                   std::string_view name);
  /// The same for the elements of a short integer tensor.
  void nameElements(TensorDesc &tensor, mlir::Value value,
                    std::string_view name);
  /// A symbol for a value of type index, such as a loop's position.
  Dim bind(mlir::Value index, Interval range = {},
           std::string_view name = "a size");

  /// What the rules have required of the symbols, and now take to hold.
  const std::vector<Fact> &getFacts() const { return symbols.getFacts(); }

  /// An index attribute, or arith and tensor ops at the builder's insertion
  /// point. Null if the dim is unknown.
  mlir::OpFoldResult emit(mlir::OpBuilder &builder, Dim dim) const;
  /// An i1 value. Null if the condition involves an unknown dim.
  mlir::Value emit(mlir::OpBuilder &builder, const Condition &condition) const;
  /// Whether a fact holds, by code that does not take it for granted.
  mlir::Value emitTest(mlir::OpBuilder &builder, const Fact &fact) const;

private:
  Dim add(Source source, Interval range, std::string name);
  template <typename Expression>
  mlir::Value emit(mlir::OpBuilder &builder, const Expression &expression,
                   bool trustsFacts) const;

  mlir::Location loc;
  Symbols symbols;
  /// By symbol.
  std::vector<Source> sources;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_ANALYSIS_INDEXSYMBOLS_H

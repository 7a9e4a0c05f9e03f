// Integers in a kernel. Arithmetic on constants emits nothing, so a kernel
// whose argument block is known comes out made to measure.

#ifndef OPFORGE_OPS_PTO_LOWERING_INDEX_H
#define OPFORGE_OPS_PTO_LOWERING_INDEX_H

#include <mlir/IR/Builders.h>

namespace opforge::pto {

class Index {
public:
  Index(int64_t constant) : constant(constant) {}
  Index(mlir::ImplicitLocOpBuilder &builder, mlir::Value value)
      : builder(&builder), value(value) {}

  std::optional<int64_t> known() const {
    return value ? std::nullopt : std::optional(constant);
  }
  bool is(int64_t number) const { return known() == number; }
  mlir::Value get(mlir::ImplicitLocOpBuilder &at) const;

  friend Index operator+(Index a, Index b);
  friend Index operator-(Index a, Index b);
  friend Index operator*(Index a, Index b);
  /// These three are for numbers that are not negative.
  friend Index operator/(Index a, Index b);
  friend Index operator%(Index a, Index b);
  friend Index divideUp(Index a, Index b);
  friend Index min(Index a, Index b);
  friend Index max(Index a, Index b);
  /// `below` if `a < b`, and otherwise `other`.
  friend Index ifBelow(Index a, Index b, Index below, Index other);

private:
  template <typename Op, typename Fold>
  static Index apply(Index a, Index b, Fold fold);

  mlir::ImplicitLocOpBuilder *builder = nullptr;
  mlir::Value value;
  int64_t constant = 0;
};

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_INDEX_H

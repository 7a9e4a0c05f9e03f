#include "opforge/ops/pto/lowering/Index.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

using namespace mlir;

namespace opforge::pto {

Value Index::get(ImplicitLocOpBuilder &at) const {
  return value ? value : arith::ConstantIndexOp::create(at, constant);
}

template <typename Op, typename Fold>
Index Index::apply(Index a, Index b, Fold fold) {
  ImplicitLocOpBuilder *at = a.builder ? a.builder : b.builder;
  if (!at)
    return fold(a.constant, b.constant);
  Value left = a.get(*at);
  return {*at, Op::create(*at, left, b.get(*at))};
}

Index operator+(Index a, Index b) {
  if (a.is(0) || b.is(0))
    return a.is(0) ? b : a;
  return Index::apply<arith::AddIOp>(a, b, std::plus());
}

Index operator-(Index a, Index b) {
  return b.is(0) ? a : Index::apply<arith::SubIOp>(a, b, std::minus());
}

Index operator*(Index a, Index b) {
  if (a.is(0) || b.is(1))
    return a;
  if (b.is(0) || a.is(1))
    return b;
  return Index::apply<arith::MulIOp>(a, b, std::multiplies());
}

Index operator/(Index a, Index b) {
  return a.is(0) || b.is(1)
             ? a
             : Index::apply<arith::DivSIOp>(a, b, std::divides());
}

Index operator%(Index a, Index b) {
  return b.is(1) ? 0 : Index::apply<arith::RemSIOp>(a, b, std::modulus());
}

Index divideUp(Index a, Index b) { return (a + (b - 1)) / b; }

Index min(Index a, Index b) {
  return Index::apply<arith::MinSIOp>(a, b, std::ranges::min);
}

Index max(Index a, Index b) {
  return Index::apply<arith::MaxSIOp>(a, b, std::ranges::max);
}

Index ifBelow(Index a, Index b, Index below, Index other) {
  ImplicitLocOpBuilder *at = a.builder ? a.builder : b.builder;
  if (!at)
    return a.constant < b.constant ? below : other;
  if (below.known() && below.known() == other.known())
    return below;
  Value left = a.get(*at);
  Value holds =
      arith::CmpIOp::create(*at, arith::CmpIPredicate::slt, left, b.get(*at));
  Value first = below.get(*at);
  return {*at, arith::SelectOp::create(*at, holds, first, other.get(*at))};
}

} // namespace opforge::pto

// The operations that pick one of their operands: min, max and broadcast.

#include "opforge/registry/symbolic/Arithmetic.h"

namespace opforge {

using namespace detail;

namespace {

/// The operands of `a` and `b` as one flat list.
std::vector<Dim> flatten(Atom::Kind kind, Dim a, Dim b) {
  std::vector<Dim> operands;
  for (Dim dim : {a, b}) {
    // A constant moves inside min and max, but broadcasting tests for 1.
    int64_t offset = kind == Atom::Kind::Broadcast ? 0 : Access::constant(dim);
    const Atom *atom = asAtom(dim - offset);
    if (!atom || atom->kind != kind)
      operands.push_back(dim);
    else
      for (Dim operand : atom->operands)
        operands.push_back(operand + offset);
  }
  return operands;
}

/// Sorts the operands, with a constant last.
Dim makeAtom(Atom::Kind kind, std::vector<Dim> operands) {
  if (std::ranges::any_of(
          operands, [](Dim dim) { return eitherLost(dim, 0).has_value(); }))
    return Dim::unknown();
  std::ranges::sort(operands, [](Dim a, Dim b) {
    if (Access::sum(a) == Access::sum(b))
      return Access::constant(a) < Access::constant(b);
    if (a.isConstant() || b.isConstant())
      return b.isConstant();
    auto key = [](const Term &term) {
      return std::pair(term.atom->id, -term.coefficient);
    };
    return std::ranges::lexicographical_compare(termsOf(a), termsOf(b), {}, key,
                                                key);
  });
  auto repeats = std::ranges::unique(operands, &Dim::isSameAs);
  operands.erase(repeats.begin(), repeats.end());
  return operands.size() == 1
             ? operands.front()
             : ownerOf(operands.front()).pool.atom(kind, operands);
}

Dim extremum(Atom::Kind kind, Dim a, Dim b) {
  if (std::optional<Dim> lost = eitherLost(a, b))
    return *lost;
  auto beats = [&](Dim x, Dim y) {
    return (kind == Atom::Kind::Min ? x <= y : x >= y).isProven();
  };
  if (beats(a, b))
    return a;
  if (beats(b, a))
    return b;
  std::vector<Dim> kept;
  for (Dim operand : flatten(kind, a, b)) {
    if (std::ranges::any_of(kept,
                            [&](Dim other) { return beats(other, operand); }))
      continue;
    std::erase_if(kept, [&](Dim other) { return beats(operand, other); });
    kept.push_back(operand);
  }
  return makeAtom(kind, std::move(kept));
}

/// Whether `a` is the broadcast size: it is never 1 unless `b` is too.
bool decides(Dim a, Dim b) {
  return (a != 1).isProven() || b.is(1) || whereZero(b, a - 1).is(1);
}

} // namespace

Dim min(Dim a, Dim b) { return extremum(Atom::Kind::Min, a, b); }
Dim max(Dim a, Dim b) { return extremum(Atom::Kind::Max, a, b); }

Dim broadcast(Dim a, Dim b) {
  if (b.isConstant() && !a.isConstant())
    std::swap(a, b);
  if (a.isConstant() || a.isSameAs(b))
    return a.is(1) ? b : a;
  if (decides(a, b))
    return a;
  if (decides(b, a))
    return b;
  // Only 0 against 1 gives the smaller size.
  if ((a >= 1 && b >= 1).isProven())
    return max(a, b);
  return makeAtom(Atom::Kind::Broadcast, flatten(Atom::Kind::Broadcast, a, b));
}

} // namespace opforge

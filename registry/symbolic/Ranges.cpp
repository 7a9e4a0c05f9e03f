// The range of an expression.

#include "opforge/registry/symbolic/Arithmetic.h"

namespace opforge {

using namespace detail;

namespace {

constexpr int kMaxCaseDepth = 5;
constexpr int kMaxCases = 48;

/// The range of `rest + coefficient * atom`, for an atom that picks an operand.
Interval rangeOfChoice(Dim rest, int64_t coefficient, const Atom *atom) {
  std::optional<Interval> result;
  bool picksLeast = (atom->kind == Atom::Kind::Min) == (coefficient > 0);
  for (Dim operand : atom->operands) {
    Interval next = plusScaled(rest, coefficient, operand).range();
    if (!result)
      result = next;
    else if (atom->kind == Atom::Kind::Broadcast)
      result = hull(*result, next);
    else if (picksLeast)
      result = {std::min(result->min, next.min),
                std::min(result->max, next.max)};
    else
      result = {std::max(result->min, next.min),
                std::max(result->max, next.max)};
  }
  return *result;
}

/// The same for a // k, which is (a - r) / k for some r below k.
Interval rangeOfQuotient(Dim rest, int64_t coefficient, const Atom *atom) {
  int64_t divisor = atom->operands[1].value();
  Interval scaled =
      plusScaled(rest * divisor, coefficient, atom->operands[0]).range();
  return unscale(scaled + Interval{0, divisor - 1} * exactly(-coefficient),
                 divisor);
}

/// The larger of two is at least their mean, so max(a, -a) is not negative.
Interval boundByMean(const Atom *atom) {
  if (atom->kind == Atom::Kind::Broadcast || atom->operands.size() != 2 ||
      atom->operands[1].isConstant())
    return {};
  Interval mean =
      unscale(plusScaled(atom->operands[0], 1, atom->operands[1]).range(), 2);
  return atom->kind == Atom::Kind::Max ? Interval{.min = mean.min}
                                       : Interval{.max = mean.max};
}

Interval rangeOfAtom(const Atom *atom) {
  switch (atom->kind) {
  case Atom::Kind::Symbol:
    return {};
  case Atom::Kind::Product: {
    Interval product = exactly(1);
    for (Dim factor : atom->operands)
      product = product * factor.range();
    return product;
  }
  case Atom::Kind::FloorDiv:
    return floorDiv(atom->operands[0].range(), atom->operands[1].range());
  default:
    return intersect(rangeOfChoice(0, 1, atom), boundByMean(atom));
  }
}

} // namespace

/// Adding the terms' ranges ignores the symbols that they share. Opening an
/// atom up lets those cancel: N - min(N, 5) is not negative.
Interval Symbols::rangeByCases(const Sum *sum) {
  if (caseDepth == 0)
    casesLeft = kMaxCases;
  if (caseDepth == kMaxCaseDepth)
    return {};
  ++caseDepth;
  bool hitSizeLimit = pool.hitSizeLimit;
  Dim whole = Access::dim(sum);
  Interval range;
  if (const Atom *factor = commonFactor(whole))
    range =
        toDim(factor).range() *
        divideExactly(whole, toDim(factor)).value_or(Dim::unknown()).range();
  for (auto term = sum->terms.rbegin();
       term != sum->terms.rend() && casesLeft > 0; ++term) {
    auto [coefficient, atom] = *term;
    bool isQuotient = atom->kind == Atom::Kind::FloorDiv;
    if (atom->kind <= Atom::Kind::Product ||
        (isQuotient && !atom->operands[1].isConstant()))
      continue;
    Dim rest = plusScaled(whole, -coefficient, toDim(atom));
    if ((summaryOf(rest).symbolMask & atom->summary.symbolMask) == 0)
      continue;
    --casesLeft;
    range =
        intersect(range, isQuotient ? rangeOfQuotient(rest, coefficient, atom)
                                    : rangeOfChoice(rest, coefficient, atom));
  }
  pool.hitSizeLimit = hitSizeLimit;
  --caseDepth;
  return range;
}

Interval Symbols::rangeOf(const Sum *sum) {
  if (sum->rangeEpoch == epoch)
    return sum->range;
  Interval range = exactly(0);
  if (sum->content != 1) {
    range = rangeOf(sum->primitive) * exactly(sum->content);
  } else if (sum->terms.size() == 1) {
    range = rangeOfAtom(sum->terms.front().atom);
  } else {
    for (auto [coefficient, atom] : sum->terms)
      range = range + rangeOf(atom->sum) * exactly(coefficient);
    range = intersect(range, rangeByCases(sum));
  }
  sum->range = intersect(range, sum->learned);
  sum->rangeEpoch = epoch;
  return sum->range;
}

} // namespace opforge

// Comparisons. One that stays open is a dim against zero, in lowest terms.

#include "opforge/registry/symbolic/Arithmetic.h"

namespace opforge {

using namespace detail;
using Kind = Access::Kind;

namespace {

Condition notNegative(Dim dim);

/// A bound on a min or max is one on each operand. Where all but one of those
/// are settled, that one is simpler. This also gets a comparison back from its
/// 0 or 1.
std::optional<Condition> boundOperands(Dim dim) {
  std::span<const Term> terms = termsOf(dim);
  if (terms.size() != 1 || (terms[0].atom->kind != Atom::Kind::Min &&
                            terms[0].atom->kind != Atom::Kind::Max))
    return std::nullopt;
  auto [coefficient, atom] = terms[0];
  bool needsAll = (atom->kind == Atom::Kind::Min) == (coefficient > 0);
  Condition result = needsAll;
  for (Dim operand : atom->operands) {
    Condition part =
        notNegative(plusScaled(Access::constant(dim), coefficient, operand));
    result = needsAll ? result && part : result || part;
  }
  bool isSimpler =
      !Access::junction(result) && Access::kind(result) != Kind::Unknown;
  return isSimpler ? std::optional(result) : std::nullopt;
}

Condition notNegative(Dim dim) {
  if (!dim.isSymbolic())
    return dim.isConstant() ? dim.value() >= 0 : Condition::unknown();
  Interval range = dim.range();
  if (range.min >= 0 || range.max < 0)
    return range.min >= 0;
  if (std::optional<Condition> simpler = boundOperands(dim))
    return *simpler;
  return Access::condition(Kind::NotNegative,
                           floorDiv(dim, std::abs(Access::sum(dim)->content)));
}

Condition isZero(Dim dim);

/// Where `dim` is the lesser or the greater of two cases, and one of them is
/// settled, the other decides: min(N, 512) == N is N <= 512, and
/// min(N, 512) == 1 is N == 1.
std::optional<Condition> isZeroByCases(Dim dim) {
  auto isExtremum = [](const Term &term) {
    return term.atom->kind == Atom::Kind::Min ||
           term.atom->kind == Atom::Kind::Max;
  };
  std::span<const Term> terms = termsOf(dim);
  if (std::ranges::count_if(terms, isExtremum) != 1)
    return std::nullopt;
  auto [coefficient, atom] = *std::ranges::find_if(terms, isExtremum);
  if (atom->operands.size() != 2)
    return std::nullopt;
  // With this sign, it is the lesser.
  int64_t sign = (atom->kind == Atom::Kind::Min) == (coefficient > 0) ? 1 : -1;
  Dim rest = plusScaled(dim, -coefficient, toDim(atom));
  auto caseOf = [&](size_t index) {
    return plusScaled(0, sign,
                      plusScaled(rest, coefficient, atom->operands[index]));
  };
  for (size_t index : {0, 1}) {
    Dim settled = caseOf(index);
    if (!settled.isConstant() || settled.value() < 0)
      continue;
    Condition other = settled.is(0) ? notNegative(caseOf(1 - index))
                                    : isZero(caseOf(1 - index));
    if (Access::kind(other) != Kind::Unknown)
      return other;
  }
  return std::nullopt;
}

Condition isZero(Dim dim) {
  if (!dim.isSymbolic())
    return dim.isConstant() ? dim.is(0) : Condition::unknown();
  const Sum *sum = Access::sum(dim);
  Interval range = dim.range();
  if (range.min > 0 || range.max < 0 ||
      Wide{Access::constant(dim)} % sum->content != 0)
    return false;
  if (range.min == range.max)
    return true;
  Dim lowest = floorDiv(dim, sum->content);
  if (!lowest.isSymbolic())
    return Condition::unknown();
  if (std::ranges::count(sum->primitive->excluded, Access::constant(lowest)) >
      0)
    return false;
  return isZeroByCases(lowest).value_or(Access::condition(Kind::Zero, lowest));
}

/// As far as it shows at a glance: N == 1 implies N <= 512.
bool implies(const Condition &a, const Condition &b) {
  if (Access::kind(a) != Kind::Zero || Access::kind(b) != Kind::NotNegative)
    return false;
  Dim there = whereZero(Access::operand(b), Access::operand(a));
  return there.isConstant() && there.value() >= 0;
}

Condition join(Kind kind, const Condition &a, const Condition &b) {
  bool decisive = kind == Kind::Either;
  auto is = [](const Condition &condition, bool truth) {
    return truth ? condition.isProven() : condition.isRefuted();
  };
  if (is(a, decisive) || is(b, !decisive))
    return a;
  if (is(b, decisive) || is(a, !decisive))
    return b;
  if (!a.isSymbolic() || !b.isSymbolic() ||
      summaryOf(a).size + summaryOf(b).size > kMaxExprSize)
    return Condition::unknown();
  // Two bounds that face each other leave one value, or leave one out.
  if (Access::kind(a) == Kind::NotNegative &&
      Access::kind(b) == Kind::NotNegative &&
      plusScaled(Access::operand(a), 1, Access::operand(b))
          .is(decisive ? -2 : 0))
    return decisive ? Access::operand(a) != -1 : Access::operand(a) == 0;
  if (implies(a, b))
    return decisive ? b : a;
  if (implies(b, a))
    return decisive ? a : b;
  const Junction *junction = ownerOf(a).pool.junction(kind, a, b);
  return junction->isLearned ? true : Access::condition(kind, 0, junction);
}

/// 1 where a symbolic condition holds, and 0 elsewhere.
Dim indicator(const Condition &condition) {
  Dim operand = Access::operand(condition);
  const Junction *junction = Access::junction(condition);
  switch (Access::kind(condition)) {
  case Kind::NotNegative:
    return min(max(operand + 1, 0), 1);
  case Kind::NotZero:
    return min(max(operand, -operand), 1);
  case Kind::Zero:
    return 1 - min(max(operand, -operand), 1);
  case Kind::Both:
    return min(indicator(junction->first), indicator(junction->second));
  default:
    return max(indicator(junction->first), indicator(junction->second));
  }
}

} // namespace

Condition operator==(Dim a, Dim b) {
  if (a.isInvalid() || b.isInvalid())
    return false;
  if (a.isConstant() && b.isConstant())
    return a.value() == b.value();
  return isZero(plusScaled(a, -1, b));
}

Condition operator!=(Dim a, Dim b) {
  return a.isInvalid() || b.isInvalid() ? false : !(a == b);
}

Condition operator<=(Dim a, Dim b) {
  if (a.isConstant() && b.isConstant())
    return a.value() <= b.value();
  if (a.isInvalid() || b.isInvalid())
    return false;
  if (a.isUnknown() || b.isUnknown())
    return Condition::unknown();
  // This settles ends such as 2^63 - 1 that would overflow a
  // difference.
  Interval left = a.range();
  Interval right = b.range();
  if (left.max <= right.min || left.min > right.max)
    return left.max <= right.min;
  return notNegative(plusScaled(b, -1, a));
}

Condition operator<(Dim a, Dim b) {
  return a.isInvalid() || b.isInvalid() ? false : !(b <= a);
}

Condition operator!(const Condition &condition) {
  Dim operand = Access::operand(condition);
  const Junction *junction = Access::junction(condition);
  switch (Access::kind(condition)) {
  case Kind::False:
  case Kind::True:
    return condition.isRefuted();
  case Kind::NotNegative:
    return notNegative(-1 - operand);
  case Kind::NotZero:
    return isZero(operand);
  case Kind::Zero:
    // At an end of the range, an inequality says the same and can be learned.
    if (Interval range = operand.range(); range.min == 0 || range.max == 0)
      return notNegative((range.min == 0 ? operand : -operand) - 1);
    return Access::condition(Kind::NotZero, operand);
  case Kind::Both:
    return !junction->first || !junction->second;
  case Kind::Either:
    return !junction->first && !junction->second;
  case Kind::Unknown:
    break;
  }
  return condition;
}

Condition operator&&(const Condition &a, const Condition &b) {
  return join(Kind::Both, a, b);
}
Condition operator||(const Condition &a, const Condition &b) {
  return join(Kind::Either, a, b);
}

Dim select(const Condition &condition, Dim then, Dim otherwise) {
  if (condition.isProven() || then.isSameAs(otherwise))
    return then;
  if (condition.isRefuted())
    return otherwise;
  Dim gain = plusScaled(then, -1, otherwise);
  if (!condition.isSymbolic() || eitherLost(gain, 0))
    return Dim::unknown();
  Dim operand = Access::operand(condition);
  Kind kind = Access::kind(condition);
  if ((kind == Kind::Zero || kind == Kind::NotZero) &&
      whereZero(gain, operand).is(0))
    return kind == Kind::Zero ? otherwise : then;
  auto followsCondition = [&](Dim dim) {
    return kind == Kind::NotNegative &&
           (dim.isSameAs(operand) || dim.isSameAs(operand + 1));
  };
  if (followsCondition(gain))
    return max(then, otherwise);
  if (followsCondition(-gain))
    return min(then, otherwise);
  Dim result = otherwise + indicator(condition) * gain;
  // The polynomial's own range is far wider, and its two ends are right only
  // here.
  if (result.isSymbolic() && !gain.isConstant())
    ownerOf(result).narrow(result, hull(then.range(), otherwise.range()));
  return result;
}

} // namespace opforge

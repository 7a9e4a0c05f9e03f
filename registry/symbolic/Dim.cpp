// Sums and products.

#include "opforge/registry/symbolic/Arithmetic.h"

#include <stdexcept>

namespace opforge {

using namespace detail;

namespace {

/// `a + factor * b`, for dims that are valid and known.
Dim addScaled(Dim a, int64_t factor, Dim b) {
  Wide constant = Access::constant(a) + Wide{factor} * Access::constant(b);
  if (!fits(constant))
    return a.isConstant() && b.isConstant() ? Dim::invalid() : Dim::unknown();
  if (b.isConstant() || factor == 0)
    return Access::dim(Access::sum(a), static_cast<int64_t>(constant));
  if (a.isConstant() && factor == 1)
    return Access::dim(Access::sum(b), static_cast<int64_t>(constant));
  if (factor == -1 && Access::sum(a) == Access::sum(b))
    return static_cast<int64_t>(constant);

  std::span<const Term> left = termsOf(a);
  Terms terms;
  terms.reserve(left.size() + termsOf(b).size());
  auto next = left.begin();
  for (const Term &term : termsOf(b)) {
    while (next != left.end() && next->atom->id < term.atom->id)
      terms.push_back(*next++);
    Wide coefficient = Wide{factor} * term.coefficient;
    if (next != left.end() && next->atom == term.atom)
      coefficient += next++->coefficient;
    if (!fits(coefficient))
      return Dim::unknown();
    if (coefficient != 0)
      terms.push_back({static_cast<int64_t>(coefficient), term.atom});
  }
  terms.insert(terms.end(), next, left.end());
  return ownerOf(a, b).pool.sum(terms, static_cast<int64_t>(constant));
}

/// Moves the other terms inside a lone min or max where they cancel there:
/// N - max(N - 5, 0) is min(N, 5).
Dim absorbIntoExtremum(Dim sum) {
  std::span<const Term> terms = termsOf(sum);
  auto isExtremum = [](const Term &term) {
    return term.atom->kind == Atom::Kind::Min ||
           term.atom->kind == Atom::Kind::Max;
  };
  if (terms.size() < 2 || std::ranges::count_if(terms, isExtremum) != 1)
    return sum;
  auto [coefficient, atom] = *std::ranges::find_if(terms, isExtremum);
  Dim rest = plusScaled(sum, -coefficient, toDim(atom));
  if ((summaryOf(rest).symbolMask & atom->summary.symbolMask) == 0)
    return sum;
  std::vector<Dim> operands;
  int size = 1;
  for (Dim operand : atom->operands)
    size +=
        summaryOf(operands.emplace_back(plusScaled(rest, coefficient, operand)))
            .size;
  if (size >= summaryOf(sum).size)
    return sum;
  bool isMin = (atom->kind == Atom::Kind::Min) == (coefficient > 0);
  Dim result = operands.front();
  for (Dim operand : std::span(operands).subspan(1))
    result = isMin ? min(result, operand) : max(result, operand);
  return result.isUnknown() ? sum : result;
}

} // namespace

Dim detail::plusScaled(Dim a, int64_t factor, Dim b) {
  if (std::optional<Dim> lost = eitherLost(a, b))
    return *lost;
  return addScaled(a, factor, b);
}

Dim detail::productOf(std::vector<const Atom *> factors) {
  if (factors.size() <= 1)
    return factors.empty() ? 1 : toDim(factors.front());
  std::ranges::sort(factors, {}, &Atom::id);
  std::vector<Dim> operands(factors.size(), 0);
  std::ranges::transform(factors, operands.begin(), toDim);
  return ownerOf(operands.front()).pool.atom(Atom::Kind::Product, operands);
}

void Dim::refuseValue() const {
  throw std::logic_error(
      fmt::format("value() of the dim {}, expected a constant", *this));
}

Interval Dim::range() const {
  if (!isSymbolic())
    return isConstant() ? exactly(constant) : Interval();
  Interval terms = sum->owner->rangeOf(sum);
  return constant == 0 ? terms : terms + exactly(constant);
}

Dim operator+(Dim a, Dim b) {
  Dim sum = plusScaled(a, 1, b);
  return a.isSymbolic() && b.isSymbolic() ? absorbIntoExtremum(sum) : sum;
}

Dim operator-(Dim a, Dim b) {
  Dim difference = plusScaled(a, -1, b);
  return a.isSymbolic() && b.isSymbolic() ? absorbIntoExtremum(difference)
                                          : difference;
}

Dim operator-(Dim a) { return Dim(0) - a; }

Dim operator*(Dim a, Dim b) {
  // The runtime multiplies constants on every call.
  if (int64_t product = 0; a.isConstant() && b.isConstant())
    return __builtin_mul_overflow(a.value(), b.value(), &product)
               ? Dim::invalid()
               : product;
  if ((a.is(0) && !b.isInvalid()) || (b.is(0) && !a.isInvalid()))
    return 0;
  if (a.isConstant() || b.isConstant())
    return a.isConstant() ? plusScaled(0, a.value(), b)
                          : plusScaled(0, b.value(), a);
  if (std::optional<Dim> lost = eitherLost(a, b))
    return *lost;
  Dim result = plusScaled(0, Access::constant(a), b);
  for (const Term &left : termsOf(a)) {
    Dim row = plusScaled(0, Access::constant(b), toDim(left.atom));
    for (const Term &right : termsOf(b)) {
      std::vector<const Atom *> factors = factorsOf(left.atom);
      std::ranges::copy(factorsOf(right.atom), std::back_inserter(factors));
      row = plusScaled(row, right.coefficient, productOf(std::move(factors)));
    }
    result = plusScaled(result, left.coefficient, row);
    if (result.isUnknown())
      break;
  }
  return result;
}

} // namespace opforge

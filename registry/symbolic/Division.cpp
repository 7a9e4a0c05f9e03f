// Quotients and remainders.

#include "opforge/registry/symbolic/Arithmetic.h"

#include <numeric>

namespace opforge {

using namespace detail;

namespace {

/// A term with its factors listed, largest id first. A constant has none.
struct Monomial {
  int64_t coefficient;
  std::vector<const Atom *> factors;
};

/// By degree and then by ids, an order that multiplication preserves.
Monomial leadingMonomial(Dim dim) {
  Monomial leading{Access::constant(dim)};
  for (const Term &term : termsOf(dim)) {
    std::vector<const Atom *> factors = factorsOf(term.atom);
    std::ranges::reverse(factors);
    if (factors.size() != leading.factors.size()
            ? factors.size() > leading.factors.size()
            : std::ranges::lexicographical_compare(leading.factors, factors, {},
                                                   &Atom::id, &Atom::id))
      leading = {term.coefficient, std::move(factors)};
  }
  return leading;
}

Dim quotientAtom(Dim a, Dim b) {
  Interval range = floorDiv(a.range(), b.range());
  if (range.min == range.max && (b != 0).isProven())
    return range.min;
  return ownerOf(a, b).pool.atom(Atom::Kind::FloorDiv, {a, b});
}

/// Leaves under the quotient only coefficients below the divisor, with nothing
/// in common with it, the first positive, and no further quotient that could
/// merge.
Dim divideByConstant(Dim a, int64_t divisor) {
  if (divisor < 0)
    return fits(-Wide{divisor}) ? floorDiv(-a, -divisor) : Dim::unknown();
  auto carry =
      static_cast<int64_t>(floorQuotient(Access::constant(a), divisor));
  auto constant =
      static_cast<int64_t>(Access::constant(a) - Wide{carry} * divisor);
  Terms whole;
  Terms rest;
  int64_t common = divisor;
  for (auto [coefficient, atom] : termsOf(a)) {
    if (coefficient / divisor != 0)
      whole.push_back({coefficient / divisor, atom});
    if (coefficient % divisor != 0)
      rest.push_back({coefficient % divisor, atom});
    common = std::gcd(common, coefficient);
  }
  ExprPool &pool = ownerOf(a).pool;
  Dim outside = pool.sum(whole, carry);
  if (rest.empty())
    return outside;
  for (Term &term : rest)
    term.coefficient /= common;
  divisor /= common;
  Dim inside = pool.sum(rest, constant / common);

  // (x // m + r) // n is (x + m * r) // (m * n).
  for (auto [coefficient, atom] : rest) {
    if (std::abs(coefficient) != 1 || atom->kind != Atom::Kind::FloorDiv ||
        !atom->operands[1].isConstant())
      continue;
    int64_t inner = atom->operands[1].value();
    Dim dividend =
        coefficient > 0 ? atom->operands[0] : inner - 1 - atom->operands[0];
    Dim merged = plusScaled(dividend, inner,
                            plusScaled(inside, -coefficient, toDim(atom)));
    if (!merged.isUnknown() && fits(Wide{inner} * divisor))
      return plusScaled(outside, 1, floorDiv(merged, inner * divisor));
  }
  if (rest.front().coefficient < 0)
    return plusScaled(outside, -1, floorDiv(divisor - 1 - inside, divisor));
  return plusScaled(outside, 1, quotientAtom(inside, divisor));
}

/// Cancelling `factor` is right only where it is not zero.
bool mayCancel(Dim factor) {
  return ownerOf(factor).assume(factor != 0, [&] {
    return fmt::format("inference cancelled the divisor {}", factor);
  });
}

Dim divideBySymbolic(Dim a, Dim b) {
  int64_t content = std::gcd(Access::sum(b)->content,
                             Access::constant(b) % Access::sum(b)->content);
  Dim primitive = floorDiv(b, content);
  if (std::optional<Dim> quotient = divideExactly(a, primitive);
      quotient && mayCancel(primitive))
    return floorDiv(*quotient, content);
  if (const Atom *factor = commonFactor(b))
    if (std::optional<Dim> left = divideExactly(a, toDim(factor));
        left && mayCancel(toDim(factor)))
      return floorDiv(*left,
                      divideExactly(b, toDim(factor)).value_or(Dim::unknown()));
  if ((a >= 0 && a < b).isProven())
    return 0;
  return quotientAtom(a, b);
}

} // namespace

const Atom *detail::commonFactor(Dim dim) {
  if (!dim.isSymbolic() || Access::constant(dim) != 0)
    return nullptr;
  for (const Atom *factor : factorsOf(termsOf(dim).front().atom))
    if (std::ranges::all_of(termsOf(dim), [&](const Term &term) {
          return std::ranges::count(factorsOf(term.atom), factor) > 0;
        }))
      return factor;
  return nullptr;
}

std::optional<Dim> detail::divideExactly(Dim a, Dim b) {
  Monomial divisor = leadingMonomial(b);
  Dim quotient = 0;
  for (int step = 0; !a.is(0); ++step) {
    Monomial next = leadingMonomial(a);
    if (step == kMaxExprSize || eitherLost(a, quotient) ||
        Wide{next.coefficient} % divisor.coefficient != 0)
      return std::nullopt;
    for (const Atom *factor : divisor.factors) {
      auto found = std::ranges::find(next.factors, factor);
      if (found == next.factors.end())
        return std::nullopt;
      next.factors.erase(found);
    }
    Dim term = floorDiv(next.coefficient, divisor.coefficient) *
               productOf(std::move(next.factors));
    quotient = plusScaled(quotient, 1, term);
    a = plusScaled(a, -1, term * b);
  }
  return quotient;
}

Dim floorDiv(Dim a, Dim b) {
  if (b.is(0))
    return Dim::invalid();
  if (std::optional<Dim> lost = eitherLost(a, b))
    return *lost;
  if (b.isSymbolic())
    return divideBySymbolic(a, b);
  if (a.isSymbolic())
    return b.is(1) ? a : divideByConstant(a, b.value());
  Wide quotient = floorQuotient(a.value(), b.value());
  return fits(quotient) ? static_cast<int64_t>(quotient) : Dim::invalid();
}

Dim ceilDiv(Dim a, Dim b) {
  if (!a.isConstant() || !b.isConstant() || b.is(0))
    return -floorDiv(-a, b);
  Wide quotient = ceilQuotient(a.value(), b.value());
  return fits(quotient) ? static_cast<int64_t>(quotient) : Dim::invalid();
}

Dim mod(Dim a, Dim b) {
  if (a.isConstant() && b.isConstant() && !b.is(0))
    return static_cast<int64_t>(
        a.value() - floorQuotient(a.value(), b.value()) * b.value());
  Dim remainder = plusScaled(a, -1, b * floorDiv(a, b));
  // Ranges see through a quotient only where its divisor is constant.
  if (remainder.isSymbolic() && b.isSymbolic() && (b > 0).isProven())
    ownerOf(b).narrow(remainder, {0, (b.range() - 1).max});
  return b.is(0) ? Dim::invalid() : remainder;
}

} // namespace opforge

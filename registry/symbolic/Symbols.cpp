// Learning facts, and simplifying by them.

#include "opforge/registry/symbolic/Arithmetic.h"

#include <utility>

namespace opforge {

using namespace detail;
using Kind = Access::Kind;

namespace {

/// Chains of equalities can be as long as the graph.
constexpr int kMaxResolveDepth = 48;

template <typename Visitor>
void forEachAtom(Dim dim, const Visitor &visit) {
  for (const Term &term : termsOf(dim)) {
    visit(term.atom);
    for (Dim operand : term.atom->operands)
      forEachAtom(operand, visit);
  }
}

struct Solution {
  const Atom *atom;
  Dim value;
};

/// The ways to write `zero == 0` as an atom equal to something free of it.
std::vector<Solution> solve(Dim zero) {
  std::vector<Solution> solutions;
  for (const Term &term : termsOf(zero)) {
    if (std::abs(term.coefficient) != 1)
      continue;
    Dim value = plusScaled(toDim(term.atom), -term.coefficient, zero);
    bool isFree = !eitherLost(value, 0);
    forEachAtom(value, [&](const Atom *atom) { isFree &= atom != term.atom; });
    if (isFree)
      solutions.push_back({term.atom, value});
  }
  return solutions;
}

/// Prefers to replace what is least known, and then by a plain sum.
auto meritOf(const Solution &solution) {
  bool subtracts =
      std::ranges::any_of(termsOf(solution.value), [](const Term &term) {
        return term.coefficient < 0;
      });
  return std::tuple(solution.atom->summary.leastKnown, !subtracts,
                    solution.atom->summary.size, solution.atom->id);
}

Dim substitute(Dim dim, const Solution &solution) {
  if ((summaryOf(dim).symbolMask & solution.atom->summary.symbolMask) == 0)
    return dim;
  Dim result = Access::constant(dim);
  for (auto [coefficient, atom] : termsOf(dim))
    result = plusScaled(result, coefficient,
                        atom == solution.atom
                            ? solution.value
                            : rebuild(atom, [&](Dim operand) {
                                return substitute(operand, solution);
                              }));
  return result;
}

/// `term`, with b * (a // b) turned into a wherever that is exact.
Dim undoExactDivision(const Term &term) {
  Dim whole = toDim(term.atom) * term.coefficient;
  for (const Atom *factor : factorsOf(term.atom))
    if (factor->isExact)
      if (std::optional<Dim> rest =
              divideExactly(whole, toDim(factor) * factor->operands[1]))
        return *rest * factor->operands[0];
  return whole;
}

void collectSymbols(Dim dim, std::vector<size_t> &symbols) {
  forEachAtom(dim, [&](const Atom *atom) {
    auto place = std::ranges::lower_bound(symbols, atom->symbolIndex);
    if (atom->kind == Atom::Kind::Symbol &&
        (place == symbols.end() || *place != atom->symbolIndex))
      symbols.insert(place, atom->symbolIndex);
  });
}

void collectSymbols(const Condition &condition, std::vector<size_t> &symbols) {
  collectSymbols(Access::operand(condition), symbols);
  if (const Junction *junction = Access::junction(condition)) {
    collectSymbols(junction->first, symbols);
    collectSymbols(junction->second, symbols);
  }
}

} // namespace

Dim detail::rebuild(const Atom *atom, const std::function<Dim(Dim)> &map) {
  using Operation = Dim (*)(Dim, Dim);
  // In the order of Atom::Kind.
  constexpr std::array<Operation, 6> kOperations{
      nullptr, &operator*, floorDiv, min, max, broadcast};
  if (atom->kind == Atom::Kind::Symbol)
    return toDim(atom);
  Dim result = map(atom->operands.front());
  for (Dim operand : std::span(atom->operands).subspan(1))
    result = kOperations[static_cast<size_t>(atom->kind)](result, map(operand));
  return result;
}

Dim detail::whereZero(Dim dim, Dim zero) {
  if ((summaryOf(dim).symbolMask & summaryOf(zero).symbolMask) == 0)
    return dim;
  // Substituting simplifies afresh, which would come back here for each
  // broadcast inside.
  bool broadcasts = false;
  forEachAtom(dim, [&](const Atom *atom) {
    broadcasts |= atom->kind == Atom::Kind::Broadcast;
  });
  if (broadcasts)
    return dim;
  Symbols &symbols = ownerOf(dim);
  // Nothing may be assumed for the sake of a case that might not arise.
  bool mayAssume = symbols.allowAssumptions(false);
  for (const Solution &solution : solve(zero))
    if (Dim value = substitute(dim, solution); value.isConstant())
      dim = value;
  symbols.allowAssumptions(mayAssume);
  return dim;
}

bool learn(const Condition &condition,
           const std::function<std::string()> &reason) {
  return condition.isSymbolic() ? ownerOf(condition).learn(condition, reason)
                                : !condition.isRefuted();
}

bool hasSymbolicDivisor(Dim dim) {
  bool found = false;
  forEachAtom(dim, [&](const Atom *atom) {
    found |=
        atom->kind == Atom::Kind::FloorDiv && !atom->operands[1].isConstant();
  });
  return found;
}

std::vector<size_t> symbolsIn(Dim dim) {
  std::vector<size_t> symbols;
  collectSymbols(dim, symbols);
  return symbols;
}

std::vector<size_t> symbolsIn(const Condition &condition) {
  std::vector<size_t> symbols;
  collectSymbols(condition, symbols);
  return symbols;
}

Dim Symbols::add(std::string name, SymbolKind kind, Interval range) {
  Dim symbol = pool.symbol(std::move(name), kind);
  Access::sum(symbol)->learned = range;
  return symbol;
}

Dim Symbols::resolveAtom(const Atom *atom) {
  if (atom->replacement)
    return resolve(*atom->replacement);
  if (atom->simplestEpoch == epoch &&
      std::ranges::all_of(atom->operands, [&](Dim operand) {
        return resolve(operand).isSameAs(operand);
      }))
    return toDim(atom);
  Dim rebuilt = rebuild(atom, [&](Dim operand) { return resolve(operand); });
  return asAtom(rebuilt) == atom ? rebuilt : resolve(rebuilt);
}

Dim Symbols::resolveSum(const Sum *sum) {
  Dim original = Access::dim(sum);
  if (Interval range = rangeOf(sum); range.min == range.max)
    return range.min;
  if (const Atom *atom = asAtom(original)) {
    Dim undone = undoExactDivision(sum->terms.front());
    return undone.isSameAs(original) ? resolveAtom(atom) : resolve(undone);
  }
  Dim result = 0;
  for (const Term &term : sum->terms) {
    Dim undone = undoExactDivision(term);
    bool isUndone =
        termsOf(undone).size() != 1 || termsOf(undone).front() != term;
    result = plusScaled(result, isUndone ? 1 : term.coefficient,
                        resolve(isUndone ? undone : toDim(term.atom)));
  }
  return result.isSameAs(original) ? result : resolve(result);
}

Dim Symbols::resolve(Dim dim) {
  const Sum *sum = Access::sum(dim);
  if (!sum || resolveDepth == kMaxResolveDepth)
    return dim;
  if (sum->resolvedEpoch != epoch) {
    // Meeting the sum again on the way leaves it as it is.
    sum->resolved = Access::dim(sum);
    sum->resolvedEpoch = epoch;
    ++resolveDepth;
    bool couldAssume = allowAssumptions(false);
    if (Dim resolved = resolveSum(sum); !eitherLost(resolved, 0))
      sum->resolved = resolved;
    allowAssumptions(couldAssume);
    --resolveDepth;
  }
  Dim result = sum->resolved + Access::constant(dim);
  return eitherLost(result, 0) ? dim : result;
}

Condition Symbols::resolve(const Condition &condition) {
  Dim operand = resolve(Access::operand(condition));
  const Junction *junction = Access::junction(condition);
  switch (Access::kind(condition)) {
  case Kind::Zero:
    return operand == 0;
  case Kind::NotZero:
    return operand != 0;
  case Kind::NotNegative:
    return operand >= 0;
  case Kind::Both:
    return resolve(junction->first) && resolve(junction->second);
  case Kind::Either:
    return resolve(junction->first) || resolve(junction->second);
  default:
    return condition;
  }
}

void Symbols::narrow(Dim dim, Interval range) {
  const Sum *sum = Access::sum(dim);
  if (!sum)
    return;
  range = unscale(range - Access::constant(dim), sum->content);
  sum = sum->primitive;
  if (Interval known = rangeOf(sum); intersect(known, range) == known)
    return;
  change(sum->learned, intersect(sum->learned, range));
  if (sum->terms.size() == 1)
    narrowAtom(sum->terms.front().atom, range);
}

/// Passes an atom's range on to its operands.
void Symbols::narrowAtom(const Atom *atom, Interval range) {
  const std::vector<Dim> &operands = atom->operands;
  if (atom->kind == Atom::Kind::FloorDiv && operands[1].isConstant()) {
    int64_t divisor = operands[1].value();
    return narrow(operands[0],
                  range * exactly(divisor) + Interval{0, divisor - 1});
  }
  for (Dim operand : operands) {
    bool sharesZero = atom->kind == Atom::Kind::Product ||
                      atom->kind == Atom::Kind::Broadcast;
    if (atom->kind == Atom::Kind::Min)
      narrow(operand, {.min = range.min});
    else if (atom->kind == Atom::Kind::Max)
      narrow(operand, {.max = range.max});
    else if (sharesZero && range.min > 0 && operand.range().min == 0)
      narrow(operand, {.min = 1});
  }
}

void Symbols::learnZero(Dim dim) {
  for (const Term &term : termsOf(dim))
    for (const Atom *factor : factorsOf(term.atom))
      if (factor->kind == Atom::Kind::FloorDiv) {
        Dim remainder = plusScaled(factor->operands[0], -1,
                                   factor->operands[1] * toDim(factor));
        if (remainder.isSameAs(dim) || remainder.isSameAs(-dim))
          change(factor->isExact, true);
      }
  std::vector<Solution> solutions = solve(dim);
  std::erase_if(solutions, [](const Solution &solution) {
    return summaryOf(solution.value).leastKnown >
           std::max(solution.atom->summary.leastKnown, SymbolKind::InputDim);
  });
  if (!solutions.empty()) {
    auto [atom, value] = std::ranges::max(solutions, {}, meritOf);
    narrow(value, toDim(atom).range());
    change(atom->replacement, value);
  }
  narrow(dim, exactly(0));
}

bool Symbols::learn(const Condition &condition,
                    const std::function<std::string()> &reason,
                    bool isAssumed) {
  Condition open = resolve(condition);
  if (!open.isSymbolic())
    return !open.isRefuted();
  Dim operand = Access::operand(open);
  const Junction *junction = Access::junction(open);
  if (Access::kind(open) == Kind::Both)
    return learn(junction->first, reason, isAssumed) &&
           learn(junction->second, reason, isAssumed);
  facts.push_back({open, isAssumed, reason()});
  if (junction) {
    // No expression gets simpler by it, so the epoch's caches stay.
    junction->isLearned = true;
    undoLog.emplace_back([junction] { junction->isLearned = false; });
  } else if (Access::kind(open) == Kind::Zero) {
    learnZero(operand);
  } else if (Access::kind(open) == Kind::NotNegative) {
    narrow(operand, {.min = 0});
  } else {
    std::vector<int64_t> &excluded = Access::sum(operand)->excluded;
    excluded.push_back(Access::constant(operand));
    undoLog.emplace_back([&excluded] { excluded.pop_back(); });
  }
  return true;
}

bool Symbols::isAssumable(const Condition &condition) const {
  constexpr int64_t kLeastLooseBound = 4096;
  if (mayAssume && isKnownOnEntry(condition))
    return true;
  if (Access::kind(condition) == Kind::Both)
    return isAssumable(Access::junction(condition)->first) &&
           isAssumable(Access::junction(condition)->second);
  return mayBoundLoosely && Access::kind(condition) == Kind::NotNegative &&
         Access::constant(Access::operand(condition)) >= kLeastLooseBound;
}

bool Symbols::assume(const Condition &condition,
                     const std::function<std::string()> &reason) {
  return condition.isProven() ||
         (condition.isSymbolic() && isAssumable(condition) &&
          learn(condition, reason, /*isAssumed=*/true));
}

void Symbols::rollBack(Checkpoint point) {
  for (; undoLog.size() > point.changes; undoLog.pop_back()) {
    undoLog.back()();
    ++epoch;
  }
  facts.erase(facts.begin() + static_cast<ptrdiff_t>(point.facts), facts.end());
}

} // namespace opforge

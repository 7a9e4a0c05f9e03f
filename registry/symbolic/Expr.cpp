#include "opforge/registry/symbolic/Expr.h"

#include "opforge/registry/symbolic/Symbols.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace opforge::detail {

const Sum kUnknownSum;
const Sum kInvalidSum;

namespace {

uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 29;
}

uint64_t mix(uint64_t hash, Dim dim) {
  return mix(mix(hash, Access::constant(dim) + uint64_t{0}),
             reinterpret_cast<uintptr_t>(Access::sum(dim)));
}

uint64_t mix(uint64_t hash, const Condition &condition) {
  return mix(mix(hash + static_cast<uint64_t>(Access::kind(condition)),
                 Access::operand(condition)),
             reinterpret_cast<uintptr_t>(Access::junction(condition)));
}

bool isSame(const Condition &a, const Condition &b) {
  return Access::kind(a) == Access::kind(b) &&
         Access::operand(a).isSameAs(Access::operand(b)) &&
         Access::junction(a) == Access::junction(b);
}

/// Null if no entry under `hash` matches.
template <typename Index, typename Matches>
auto *findEntry(Index &index, uint64_t hash, const Matches &matches) {
  auto [entry, end] = index.equal_range(hash);
  while (entry != end && !matches(entry->second))
    ++entry;
  return entry == end ? nullptr : &entry->second;
}

} // namespace

void Summary::add(const Summary &other) {
  size += other.size;
  symbolMask |= other.symbolMask;
  leastKnown = std::max(leastKnown, other.leastKnown);
}

std::span<const Term> termsOf(Dim dim) {
  return dim.isSymbolic() ? Access::sum(dim)->terms : std::span<const Term>();
}

Summary summaryOf(Dim dim) {
  Summary summary = dim.isSymbolic() ? Access::sum(dim)->summary : Summary();
  summary.size += Access::constant(dim) != 0 || !dim.isSymbolic() ? 1 : 0;
  return summary;
}

Summary summaryOf(const Condition &condition) {
  const Junction *junction = Access::junction(condition);
  if (!junction)
    return summaryOf(Access::operand(condition));
  Summary summary = summaryOf(junction->first);
  summary.add(summaryOf(junction->second));
  return summary;
}

const Atom *asAtom(Dim dim) {
  std::span<const Term> terms = termsOf(dim);
  return terms.size() == 1 && terms[0].coefficient == 1 &&
                 Access::constant(dim) == 0
             ? terms[0].atom
             : nullptr;
}

std::vector<const Atom *> factorsOf(const Atom *atom) {
  if (atom->kind != Atom::Kind::Product)
    return {atom};
  std::vector<const Atom *> factors(atom->operands.size());
  std::ranges::transform(atom->operands, factors.begin(), asAtom);
  return factors;
}

Symbols &ownerOf(Dim a, Dim b) {
  if (a.isSymbolic() && b.isSymbolic() &&
      Access::sum(a)->owner != Access::sum(b)->owner)
    throw std::logic_error(
        "dims of two analyses were combined, expected those of one");
  return *Access::sum(a.isSymbolic() ? a : b)->owner;
}

Symbols &ownerOf(const Condition &condition) {
  const Junction *junction = Access::junction(condition);
  return junction ? *junction->owner : ownerOf(Access::operand(condition));
}

const Sum *ExprPool::intern(std::span<const Term> terms,
                            const Summary &summary) {
  uint64_t hash = 0;
  int64_t content = 0;
  for (const Term &term : terms) {
    hash =
        mix(mix(hash, term.atom->id), static_cast<uint64_t>(term.coefficient));
    content = std::gcd(content, term.coefficient);
  }
  if (const Sum **found = findEntry(sumIndex, hash, [&](const Sum *sum) {
        return std::ranges::equal(sum->terms, terms);
      }))
    return *found;
  sums.push_back({&owner,
                  {terms.begin(), terms.end()},
                  summary,
                  terms[0].coefficient < 0 ? -content : content});
  Sum &sum = sums.back();
  sumIndex.emplace(hash, &sum);
  sum.primitive = &sum;
  if (sum.content != 1) {
    Terms divided = sum.terms;
    for (Term &term : divided)
      term.coefficient /= sum.content;
    sum.primitive = intern(divided, summary);
  }
  return &sum;
}

Dim ExprPool::sum(std::span<const Term> terms, int64_t constant) {
  if (terms.empty())
    return constant;
  Summary summary;
  for (const Term &term : terms) {
    // It could not be negated.
    if (term.coefficient == std::numeric_limits<int64_t>::min())
      return Dim::unknown();
    summary.add(term.atom->summary);
  }
  if (summary.size > kMaxExprSize) {
    hitSizeLimit = true;
    return Dim::unknown();
  }
  return Access::dim(intern(terms, summary), constant);
}

Dim ExprPool::add(Atom atom) {
  Atom &stored = atoms.emplace_back(std::move(atom));
  stored.sum = intern(std::array{Term{1, &stored}}, stored.summary);
  return toDim(&stored);
}

Dim ExprPool::symbol(std::string name, SymbolKind kind) {
  size_t index = numSymbols++;
  return add({.kind = Atom::Kind::Symbol,
              .id = atoms.size(),
              .summary = {1, uint64_t{1} << index % 64, kind},
              .name = std::move(name),
              .symbolIndex = index});
}

Dim ExprPool::atom(Atom::Kind kind, std::vector<Dim> operands) {
  auto hash = static_cast<uint64_t>(kind);
  Summary summary{1};
  for (Dim operand : operands) {
    hash = mix(hash, operand);
    summary.add(summaryOf(operand));
  }
  if (summary.size > kMaxExprSize) {
    hitSizeLimit = true;
    return Dim::unknown();
  }
  if (const Atom **found = findEntry(atomIndex, hash, [&](const Atom *atom) {
        return atom->kind == kind &&
               std::ranges::equal(atom->operands, operands, &Dim::isSameAs);
      })) {
    (*found)->simplestEpoch = owner.getEpoch();
    return toDim(*found);
  }
  Dim made = add({kind, atoms.size(), std::move(operands), summary});
  atoms.back().simplestEpoch = owner.getEpoch();
  atomIndex.emplace(hash, &atoms.back());
  return made;
}

const Junction *ExprPool::junction(Access::Kind kind, const Condition &first,
                                   const Condition &second) {
  // Mixing is one-to-one in its first argument, so the two kinds never share a
  // hash.
  uint64_t hash = mix(mix(static_cast<uint64_t>(kind), first), second);
  if (const Junction *found =
          findEntry(junctions, hash, [&](const Junction &junction) {
            return isSame(junction.first, first) &&
                   isSame(junction.second, second);
          }))
    return found;
  return &junctions.emplace(hash, Junction{&owner, first, second})->second;
}

} // namespace opforge::detail

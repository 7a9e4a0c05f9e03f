// What a symbolic dim is made of: a constant plus a sum of atoms with integer
// coefficients. Nodes are interned, so equal spellings are equal pointers.
//
// A remainder has no node: a % b is a - b * (a // b), which lets identities
// such as a + -a % b == b * ceil(a / b) fall out of adding terms.

#ifndef OPFORGE_REGISTRY_SYMBOLIC_EXPR_H
#define OPFORGE_REGISTRY_SYMBOLIC_EXPR_H

#include "opforge/registry/Dim.h"

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

namespace opforge {

class Symbols;

/// An expression with more nodes than this becomes unknown.
constexpr int kMaxExprSize = 256;

/// From the best known to the least: an equality replaces the later kind.
enum class SymbolKind : uint8_t {
  /// A size of an argument, with and without a name from the user.
  NamedDim,
  InputDim,
  /// An element of a small integer argument.
  InputValue,
  /// Something that only a run reveals.
  Opaque
};

namespace detail {

struct Atom;

struct Term {
  int64_t coefficient;
  const Atom *atom;

  bool operator==(const Term &) const = default;
};
using Terms = std::vector<Term>;

/// What a node knows of the tree below it.
struct Summary {
  int size = 0;
  /// Bit i % 64 for symbol i. Trees whose masks are disjoint share no symbol.
  uint64_t symbolMask = 0;
  SymbolKind leastKnown = SymbolKind::NamedDim;

  void add(const Summary &other);
};

struct Sum {
  Symbols *owner = nullptr;
  /// Not empty, and by ascending atom id.
  Terms terms;
  Summary summary;
  /// The coefficients' common divisor, with the sign of the first.
  int64_t content = 1;
  /// This sum divided by `content`. Facts are kept there.
  const Sum *primitive = nullptr;

  mutable Interval learned;
  mutable std::vector<int64_t> excluded;
  /// Each cache holds for the epoch of facts beside it.
  mutable Interval range;
  mutable uint64_t rangeEpoch = 0;
  mutable Dim resolved = 0;
  mutable uint64_t resolvedEpoch = 0;
};

struct Atom {
  enum class Kind : uint8_t { Symbol, Product, FloorDiv, Min, Max, Broadcast };

  Kind kind;
  /// In order of creation, so above those of its operands.
  size_t id;
  /// A product's are atoms that are not products, by ascending id.
  std::vector<Dim> operands;
  Summary summary;
  /// This atom alone.
  const Sum *sum = nullptr;
  /// For a symbol: its name, and its number in order of creation.
  std::string name;
  size_t symbolIndex = 0;

  mutable std::optional<Dim> replacement;
  /// For a quotient that is known to leave no remainder.
  mutable bool isExact = false;
  /// The last epoch of facts in which arithmetic could not simplify it.
  mutable uint64_t simplestEpoch = 0;
};

struct Junction {
  Symbols *owner;
  Condition first;
  Condition second;
  mutable bool isLearned = false;
};

/// The insides of Dim and Condition.
struct Access {
  using Kind = Condition::Kind;

  /// Null unless the dim is symbolic.
  static const Sum *sum(Dim dim) {
    return dim.isSymbolic() ? dim.sum : nullptr;
  }
  static int64_t constant(Dim dim) { return dim.constant; }
  static Dim dim(const Sum *sum, int64_t constant = 0) {
    return {sum, constant};
  }

  static Kind kind(const Condition &condition) { return condition.kind; }
  /// What a comparison compares with zero.
  static Dim operand(const Condition &condition) { return condition.operand; }
  static const Junction *junction(const Condition &condition) {
    return condition.junction;
  }
  static Condition condition(Kind kind, Dim operand,
                             const Junction *junction = nullptr) {
    Condition made(kind);
    made.operand = operand;
    made.junction = junction;
    return made;
  }
};

inline Dim toDim(const Atom *atom) { return Access::dim(atom->sum); }
std::span<const Term> termsOf(Dim dim);
Summary summaryOf(Dim dim);
Summary summaryOf(const Condition &condition);
/// Null unless `dim` is one atom and nothing else.
const Atom *asAtom(Dim dim);
/// A product's factors, or else the atom itself.
std::vector<const Atom *> factorsOf(const Atom *atom);
/// Of whichever is symbolic.
Symbols &ownerOf(Dim a, Dim b = 0);
Symbols &ownerOf(const Condition &condition);

/// The atom's operation on what `map` gives for its operands, simplified
/// afresh.
Dim rebuild(const Atom *atom, const std::function<Dim(Dim)> &map);
/// What `dim` is where `zero` is 0, as far as solving for one atom shows.
Dim whereZero(Dim dim, Dim zero);
/// `a / b`, if dividing the polynomials leaves nothing.
std::optional<Dim> divideExactly(Dim a, Dim b);

/// Interns the nodes of one `Symbols`. It simplifies nothing.
class ExprPool {
public:
  explicit ExprPool(Symbols &owner) : owner(owner) {}

  Dim symbol(std::string name, SymbolKind kind);
  /// These give unknown past kMaxExprSize.
  Dim sum(std::span<const Term> terms, int64_t constant);
  Dim atom(Atom::Kind kind, std::vector<Dim> operands);
  const Junction *junction(Access::Kind kind, const Condition &first,
                           const Condition &second);

  /// Whether an expression was refused for its size since this was last
  /// cleared.
  bool hitSizeLimit = false;

private:
  const Sum *intern(std::span<const Term> terms, const Summary &summary);
  Dim add(Atom atom);

  Symbols &owner;
  std::deque<Atom> atoms;
  std::deque<Sum> sums;
  size_t numSymbols = 0;
  /// By hash.
  std::unordered_multimap<uint64_t, const Atom *> atomIndex;
  std::unordered_multimap<uint64_t, const Sum *> sumIndex;
  std::unordered_multimap<uint64_t, Junction> junctions;
};

} // namespace detail
} // namespace opforge

#endif // OPFORGE_REGISTRY_SYMBOLIC_EXPR_H

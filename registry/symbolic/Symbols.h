// The symbols of one analysis, and what has been learned about them.

#ifndef OPFORGE_REGISTRY_SYMBOLIC_SYMBOLS_H
#define OPFORGE_REGISTRY_SYMBOLIC_SYMBOLS_H

#include "opforge/registry/TensorDesc.h"
#include "opforge/registry/symbolic/Expr.h"

#include <utility>

namespace opforge {

/// Sizes are never negative. They may be zero.
constexpr Interval kAnySize{0, int64_t{1} << kMaxElementsLog2};

/// A condition that was open, and is now taken to hold.
struct Fact {
  Condition condition;
  /// Set if inference chose it, and clear if an op fails without it.
  bool isAssumed = false;
  /// What to say if it does not hold.
  std::string reason;
};

/// Owns the expressions over its symbols. Arithmetic on them simplifies by the
/// facts learned so far, and writes to this object: one thread at a time.
class Symbols {
public:
  Symbols() : pool(*this) {}
  Symbols(const Symbols &) = delete;
  Symbols &operator=(const Symbols &) = delete;

  /// Symbols are numbered from 0, in this order.
  Dim add(std::string name, SymbolKind kind, Interval range = kAnySize);

  /// `dim` or `condition`, simplified by the facts learned since it was made.
  Dim resolve(Dim dim);
  Condition resolve(const Condition &condition);

  /// Records a fact unless it is known. False if it contradicts those before
  /// it. `reason` is called only for a new one.
  bool learn(const Condition &condition,
             const std::function<std::string()> &reason,
             bool isAssumed = false);
  /// Learns a condition as an assumption, if that is allowed and the sizes of
  /// the arguments decide it. Returns whether it now holds.
  bool assume(const Condition &condition,
              const std::function<std::string()> &reason);
  /// Returns the setting before.
  bool allowAssumptions(bool allowed) {
    return std::exchange(mayAssume, allowed);
  }

  /// Lets `assume` take any size to be below a large number, even one that
  /// depends on data. It is for reports, since no check on entry can test that.
  void allowLooseBounds(bool allowed) { mayBoundLoosely = allowed; }
  const std::vector<Fact> &getFacts() const { return facts; }

  struct Checkpoint {
    size_t changes;
    size_t facts;
  };
  Checkpoint checkpoint() const { return {undoLog.size(), facts.size()}; }
  /// Forgets the facts since. Symbols and expressions stay.
  void rollBack(Checkpoint point);

  // For the arithmetic.
  detail::ExprPool pool;
  /// Changes whenever an expression might simplify differently.
  uint64_t getEpoch() const { return epoch; }
  Interval rangeOf(const detail::Sum *sum);
  /// Takes `dim` to lie in `range`, without recording a fact.
  void narrow(Dim dim, Interval range);

private:
  template <typename T>
  void change(T &state, std::type_identity_t<T> value) {
    undoLog.emplace_back([&state, old = state] { state = old; });
    state = std::move(value);
    ++epoch;
  }
  void narrowAtom(const detail::Atom *atom, Interval range);
  void learnZero(Dim dim);
  bool isAssumable(const Condition &condition) const;
  Dim resolveSum(const detail::Sum *sum);
  Dim resolveAtom(const detail::Atom *atom);
  Interval rangeByCases(const detail::Sum *sum);

  std::vector<Fact> facts;
  std::vector<std::function<void()>> undoLog;
  uint64_t epoch = 1;
  bool mayAssume = false;
  bool mayBoundLoosely = false;
  /// These bound the two searches, neither of which needs to finish to be
  /// sound.
  int resolveDepth = 0;
  int caseDepth = 0;
  int casesLeft = 0;
};

/// `Symbols::learn`, for a condition that may be settled or unknown.
bool learn(const Condition &condition,
           const std::function<std::string()> &reason);

/// Whether evaluating `dim` might divide by zero, where nothing has ruled that
/// out.
bool hasSymbolicDivisor(Dim dim);

/// The numbers of the symbols in an expression, ascending.
std::vector<size_t> symbolsIn(Dim dim);
std::vector<size_t> symbolsIn(const Condition &condition);

/// Whether the sizes of the arguments alone decide it.
template <typename Expression>
bool isKnownOnEntry(const Expression &expression) {
  return detail::summaryOf(expression).leastKnown <= SymbolKind::InputDim;
}

} // namespace opforge

#endif // OPFORGE_REGISTRY_SYMBOLIC_SYMBOLS_H

// What the files that implement Dim share.

#ifndef OPFORGE_REGISTRY_SYMBOLIC_ARITHMETIC_H
#define OPFORGE_REGISTRY_SYMBOLIC_ARITHMETIC_H

#include "opforge/registry/symbolic/Intervals.h"
#include "opforge/registry/symbolic/Symbols.h"

namespace opforge::detail {

inline bool fits(Wide value) { return value == static_cast<int64_t>(value); }

/// The result of any arithmetic, if an operand is invalid or unknown.
inline std::optional<Dim> eitherLost(Dim a, Dim b) {
  if (a.isInvalid() || b.isInvalid())
    return Dim::invalid();
  return a.isUnknown() || b.isUnknown() ? std::optional(Dim::unknown())
                                        : std::nullopt;
}

/// `a + factor * b`, by merging terms and nothing more.
Dim plusScaled(Dim a, int64_t factor, Dim b);
/// 1 for no factors. None is a product itself.
Dim productOf(std::vector<const Atom *> factors);
/// An atom that is a factor of every term, in a dim with no constant.
const Atom *commonFactor(Dim dim);

} // namespace opforge::detail

#endif // OPFORGE_REGISTRY_SYMBOLIC_ARITHMETIC_H

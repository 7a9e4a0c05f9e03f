// TransData's operand and attributes as one conversion, shared by its shape
// rule, its tiling rule and canonicalization.

#ifndef OPFORGE_INFERSHAPE_OPS_MOVE_TRANSDATA_H
#define OPFORGE_INFERSHAPE_OPS_MOVE_TRANSDATA_H

#include "opforge/registry/OpContext.h"

namespace opforge {

/// Two layouts of one origin. They have the same origin format.
struct Conversion {
  Shape origin;
  Layout from;
  Layout to;
  /// Whether the source's C0 will only show at run time, in its last dim.
  /// `from` then has a stand-in.
  bool awaitsC0 = false;

  /// Whether the result is the input itself. A blocked result never is: its
  /// padding is rewritten.
  bool isIdentity() const { return from.isIdentity() && to.isIdentity(); }
};

/// Nothing if the input may yet turn out to carry its origin.
Result<std::optional<Conversion>> readConversion(const OpContext &op);

/// The attributes of one TransData on `first`'s input that gives what `second`
/// gives on `first`'s result, and checks as much. Nothing if there are none.
std::optional<Attributes> mergeConversions(const OpContext &first,
                                           const OpContext &second);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_MOVE_TRANSDATA_H

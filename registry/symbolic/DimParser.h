// Reads what `toString` writes for dims and conditions, and the bounds of a
// dim.

#ifndef OPFORGE_REGISTRY_SYMBOLIC_DIMPARSER_H
#define OPFORGE_REGISTRY_SYMBOLIC_DIMPARSER_H

#include "opforge/registry/Dim.h"
#include "opforge/registry/Result.h"

#include <functional>

namespace opforge {

/// What a name stands for, if anything. With constants, parsing evaluates.
using NameLookup = std::function<std::optional<Dim>(std::string_view)>;

/// Integers, names, + - * // %, min and max, as in Python.
Result<Dim> parseDim(std::string_view text, const NameLookup &lookup);
/// Comparisons of those, joined by `and` and `or`.
Result<Condition> parseCondition(std::string_view text,
                                 const NameLookup &lookup);

/// Whether an expression could use `name`: an ASCII identifier, but not min,
/// max or a Python keyword.
bool isDimName(std::string_view name);

struct NamedDim {
  std::string name;
  Interval range{0};
};

/// "batch", "batch=8", "batch=1..32", "batch=1.." or "batch=..32".
Result<NamedDim> parseNamedDim(std::string_view text);
std::string toString(const NamedDim &dim);

} // namespace opforge

#endif // OPFORGE_REGISTRY_SYMBOLIC_DIMPARSER_H

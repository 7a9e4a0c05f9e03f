// An expression keeps its value when it is simplified, printed and read again.

#include "Fuzzer.h"

#include "opforge/registry/symbolic/DimParser.h"
#include "opforge/registry/symbolic/Symbols.h"

namespace opforge::fuzzing {
namespace {

using Names = std::array<Dim, 3>;

NameLookup lookUpIn(const Names &names) {
  return [&names](std::string_view name) -> std::optional<Dim> {
    size_t index = std::string_view("abc").find(name);
    return name.size() == 1 && index < names.size()
               ? std::optional(names[index])
               : std::nullopt;
  };
}

/// Nothing after an overflow or a division by zero.
std::optional<int64_t> evaluate(std::string_view text, const Names &sizes) {
  Result<Dim> dim = parseDim(text, lookUpIn(sizes));
  return dim.ok() && dim->isConstant() ? std::optional(dim->value())
                                       : std::nullopt;
}

} // namespace

void fuzz(std::string_view input) {
  Symbols symbols;
  Names names{symbols.add("a", SymbolKind::NamedDim),
              symbols.add("b", SymbolKind::NamedDim),
              symbols.add("c", SymbolKind::NamedDim)};
  std::ignore = parseNamedDim(input);
  if (Result<Condition> condition = parseCondition(input, lookUpIn(names));
      condition.ok())
    symbols.learn(*condition, [] { return ""; });

  Result<Dim> dim = parseDim(input, lookUpIn(names));
  if (!dim.ok() || !(dim->isSymbolic() || dim->isConstant()))
    return;
  std::string simplified = toString(*dim);
  Interval range = dim->range();
  for (const Names &sizes :
       {Names{0, 1, 2}, Names{1, 0, 0}, Names{7, 3, 16}, Names{5, 224, 5}}) {
    std::optional<int64_t> expected = evaluate(input, sizes);
    if (!expected)
      continue;
    std::string what = fmt::format("{} as {} at {}", input, simplified,
                                   fmt::join(sizes, ", "));
    require(evaluate(simplified, sizes).value_or(*expected) == expected,
            "another value: " + what);
    require(range.min <= *expected && *expected <= range.max,
            "outside its range: " + what);
  }
}

} // namespace opforge::fuzzing

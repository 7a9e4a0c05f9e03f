#include "opforge/registry/Format.h"

#include "opforge/registry/support/Text.h"

#include <algorithm>
#include <charconv>

namespace opforge {
namespace {

using Words = std::vector<std::string_view>;

Words split(std::string_view text, char separator = ' ') {
  Words words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(words.back().size() + 1, text.size()));
  }
  return words;
}

Factor::Part partOf(std::string_view factor) {
  using enum Factor::Part;
  if (factor == "G")
    return Slab;
  switch (factor.back()) {
  case '.':
    return Leading;
  case '1':
    return Block;
  case '0':
    return Lane;
  case 'o':
    return Diagonal;
  default:
    return Whole;
  }
}

std::vector<Factor> parseFactors(std::string_view dims) {
  std::vector<Factor> factors;
  for (std::string_view dim : split(dims))
    for (std::string_view name : split(dim, '*'))
      factors.push_back({name, partOf(name), name.data() != dim.data()});
  return factors;
}

struct Row {
  Format format;
  std::string_view name;
  Words otherNames;
  std::vector<Factor> factors;
  Words shortRanks;
};

const std::vector<Row> &getTable() {
  static const std::vector<Row> kTable{
#define OPFORGE_FORMAT(NAME, OTHER_NAMES, DIMS, SHORT_RANKS)                   \
  {Format::NAME, #NAME, split(OTHER_NAMES), parseFactors(DIMS),                \
   split(SHORT_RANKS)},
#include "opforge/registry/Formats.def"
  };
  return kTable;
}

const Row &rowOf(Format format) {
  return getTable()[static_cast<size_t>(format)];
}

bool hasPart(Format format, Factor::Part part) {
  return std::ranges::count(factorsOf(format), part, &Factor::part) != 0;
}

/// Removes a suffix such as "_c0_16" from `name`, and returns its number.
std::optional<int64_t> consumeC0Suffix(std::string_view &name) {
  constexpr std::string_view kMarker = "_c0_";
  size_t marker = name.rfind(kMarker);
  if (marker == std::string_view::npos)
    return std::nullopt;
  int64_t c0 = 0;
  const char *end = name.data() + name.size();
  if (auto [stop, error] =
          std::from_chars(name.data() + marker + kMarker.size(), end, c0);
      stop != end || error != std::errc())
    return std::nullopt;
  name = name.substr(0, marker);
  return c0;
}

} // namespace

std::vector<Format> allFormats() {
  std::vector<Format> formats;
  for (const Row &row : getTable())
    formats.push_back(row.format);
  return formats;
}

std::string_view toString(Format format) { return rowOf(format).name; }

Result<NamedFormat> parseFormat(std::string_view name) {
  constexpr std::string_view kPrefix = "format_";
  std::string lower = toLower(name);
  std::string_view wanted = lower;
  if (wanted.starts_with(kPrefix))
    wanted.remove_prefix(kPrefix.size());
  std::optional<int64_t> c0 = consumeC0Suffix(wanted);
  auto matches = [&](std::string_view known) {
    return known.size() == wanted.size() && toLower(known) == wanted;
  };
  for (const Row &row : getTable())
    if ((matches(row.name) || std::ranges::any_of(row.otherNames, matches)) &&
        (!c0 || isBlocked(row.format)))
      return NamedFormat{row.format, c0};
  return makeError("unknown format {:?}, expected {}", name,
                   listAlternatives(allFormats()));
}

Result<Format> parsePlainFormat(std::string_view name) {
  OPFORGE_ASSIGN(NamedFormat named, parseFormat(name));
  if (isBlocked(named.format))
    return makeError(
        "{} is a blocked format, expected a plain one such as NCHW",
        named.format);
  return named.format;
}

std::span<const Factor> factorsOf(Format format) {
  return rowOf(format).factors;
}

bool hasAxis(Format format, std::string_view axis) {
  return std::ranges::any_of(factorsOf(format), [&](const Factor &factor) {
    return factor.part != Factor::Part::Leading &&
           (factor.name == axis || factor.name.substr(0, 1) == axis);
  });
}

bool isBlocked(Format format) { return hasPart(format, Factor::Part::Lane); }

bool isPositional(Format format) {
  return hasPart(format, Factor::Part::Leading);
}

Result<std::string> axisNames(Format plain, size_t rank) {
  const Row &row = rowOf(plain);
  if (isPositional(plain) || isBlocked(plain))
    return makeError(
        "rank-{} {} does not name its axes, expected a format such as NCHW",
        rank, plain);
  if (rank > row.factors.size())
    return makeError("the rank is {}, expected at most {} for {}", rank,
                     row.factors.size(), plain);
  if (rank == row.factors.size())
    return std::string(row.name);
  return std::string(rank == 0 ? "" : row.shortRanks[rank - 1]);
}

} // namespace opforge

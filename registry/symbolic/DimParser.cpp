#include "opforge/registry/symbolic/DimParser.h"

#include "opforge/registry/symbolic/Intervals.h"

#include <cctype>
#include <charconv>

namespace opforge {
namespace {

constexpr int kMaxNesting = 300;

bool isWordLetter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

class Scanner {
public:
  explicit Scanner(std::string_view text) : text(text), rest(text) {}

  bool atEnd() {
    skipSpace();
    return rest.empty();
  }

  bool consume(std::string_view token) {
    skipSpace();
    if (isWordLetter(token.front()) ? peekWord() != token
                                    : !rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  Status expect(std::string_view token) {
    return consume(token) ? Status() : expected(fmt::format("'{}'", token));
  }

  std::string_view peekWord() {
    skipSpace();
    return {rest.begin(), std::ranges::find_if_not(rest, isWordLetter)};
  }

  bool atNumber() {
    return !atEnd() &&
           std::isdigit(static_cast<unsigned char>(rest.front())) != 0;
  }

  Result<int64_t> number() {
    std::string_view word = peekWord();
    int64_t value = 0;
    auto [end, error] =
        std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc() || end != word.data() + word.size())
      return expected("a whole number from 0 to 2^63-1");
    rest.remove_prefix(word.size());
    return value;
  }

  Error expected(std::string_view what) {
    constexpr size_t kMostQuoted = 200;
    std::string found =
        atEnd()
            ? "ends"
            : fmt::format(
                  "has {:?} at column {}",
                  rest.substr(0, std::max<size_t>(1, std::min(peekWord().size(),
                                                              kMostQuoted))),
                  text.size() - rest.size() + 1);
    return makeError("{:?} {}, expected {}", text.substr(0, kMostQuoted), found,
                     what);
  }

private:
  void skipSpace() {
    rest.remove_prefix(
        std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
  }

  std::string_view text;
  std::string_view rest;
};

/// Brackets may hold either a dim or a condition, so every level passes on
/// both.
class Parser {
public:
  Parser(std::string_view text, const NameLookup &lookup)
      : scanner(text), lookup(lookup) {}

  template <typename T>
  Result<T> parseAll() {
    OPFORGE_ASSIGN(T result, as<T>(parseJunction<true>()));
    if (!scanner.atEnd())
      return scanner.expected("an operator");
    return result;
  }

private:
  using Value = std::variant<Dim, Condition>;

  template <typename T>
  Result<T> as(const Result<Value> &value) {
    OPFORGE_TRY(value);
    if (const T *held = std::get_if<T>(&*value))
      return *held;
    return scanner.expected(std::is_same_v<T, Dim>
                                ? "a number before it, not a comparison"
                                : "a comparison");
  }

  template <bool kIsOr>
  Result<Value> parseJunction() {
    auto parsePart = [&] {
      return kIsOr ? parseJunction<false>() : parseComparison();
    };
    Result<Value> value = parsePart();
    while (value.ok() && scanner.consume(kIsOr ? "or" : "and")) {
      OPFORGE_ASSIGN(Condition left, as<Condition>(value));
      OPFORGE_ASSIGN(Condition right, as<Condition>(parsePart()));
      value = kIsOr ? left || right : left && right;
    }
    return value;
  }

  template <typename T>
  using Operators =
      std::initializer_list<std::pair<std::string_view, T (*)(Dim, Dim)>>;

  template <typename T>
  Result<Value> parseChain(Operators<T> operators,
                           Result<Value> (Parser::*parsePart)()) {
    Result<Value> value = (this->*parsePart)();
    while (value.ok()) {
      const auto *found =
          std::ranges::find_if(operators, [&](const auto &entry) {
            return scanner.consume(entry.first);
          });
      if (found == operators.end())
        break;
      OPFORGE_ASSIGN(Dim left, as<Dim>(value));
      OPFORGE_ASSIGN(Dim right, as<Dim>((this->*parsePart)()));
      value = found->second(left, right);
    }
    return value;
  }

  Result<Value> parseComparison() {
    return parseChain<Condition>({{"==", operator==}, {"!=", operator!=}, {"<=", operator<=}, {">=", operator>=}, {"<", operator< }, {">", operator> }}, &Parser::parseSum);
  }
  Result<Value> parseSum() { return parseChain<Dim>({{"+", operator+}, {"-", operator-}}, &Parser::parseProduct);
  }
  Result<Value> parseProduct() { return parseChain<Dim>({{"*", operator*}, {"//", floorDiv}, {"%", mod}}, &Parser::parseNested);
  }

  Result<Value> parseNested() {
    if (++nesting > kMaxNesting)
      return scanner.expected(
          fmt::format("at most {} levels of nesting", kMaxNesting));
    Result<Value> value = parsePrimary();
    --nesting;
    return value;
  }

  Result<Value> parseCall(Dim (*combine)(Dim, Dim)) {
    OPFORGE_TRY(scanner.expect("("));
    OPFORGE_ASSIGN(Dim result, as<Dim>(parseSum()));
    while (scanner.consume(",")) {
      OPFORGE_ASSIGN(Dim next, as<Dim>(parseSum()));
      result = combine(result, next);
    }
    OPFORGE_TRY(scanner.expect(")"));
    return result;
  }

  Result<Value> parsePrimary() {
    if (scanner.consume("-")) {
      OPFORGE_ASSIGN(Dim operand, as<Dim>(parseNested()));
      return -operand;
    }
    if (scanner.consume("(")) {
      OPFORGE_ASSIGN(Value value, parseJunction<true>());
      OPFORGE_TRY(scanner.expect(")"));
      return value;
    }
    if (scanner.consume("min"))
      return parseCall(min);
    if (scanner.consume("max"))
      return parseCall(max);
    if (scanner.atNumber()) {
      OPFORGE_ASSIGN(int64_t number, scanner.number());
      return Dim(number);
    }
    std::string_view name = scanner.peekWord();
    std::optional<Dim> named = name.empty() ? std::nullopt : lookup(name);
    if (!named)
      return scanner.expected("a number, or the name of an argument's dim");
    scanner.consume(name);
    return *named;
  }

  Scanner scanner;
  const NameLookup &lookup;
  int nesting = 0;
};

} // namespace

Result<Dim> parseDim(std::string_view text, const NameLookup &lookup) {
  return Parser(text, lookup).parseAll<Dim>();
}

Result<Condition> parseCondition(std::string_view text,
                                 const NameLookup &lookup) {
  return Parser(text, lookup).parseAll<Condition>();
}

bool isDimName(std::string_view name) {
  constexpr std::string_view kReserved =
      " False None True and as assert async await break class continue def del "
      "elif else except finally for from global if import in is lambda max min "
      "nonlocal not or pass raise return try while with yield ";
  return !name.empty() && !Scanner(name).atNumber() &&
         std::ranges::all_of(name, isWordLetter) &&
         kReserved.find(fmt::format(" {} ", name)) == std::string_view::npos;
}

Result<NamedDim> parseNamedDim(std::string_view text) {
  Scanner scanner(text);
  NamedDim dim{std::string(scanner.peekWord())};
  if (!isDimName(dim.name))
    return scanner.expected("a name of ASCII letters, digits and '_' that is "
                            "not min, max or a Python keyword");
  scanner.consume(dim.name);
  if (scanner.atEnd())
    return dim;
  OPFORGE_TRY(scanner.expect("="));
  bool hasEnd = scanner.consume("..");
  if (!hasEnd) {
    OPFORGE_ASSIGN(dim.range.min, scanner.number());
    hasEnd = scanner.consume("..");
    dim.range.max = hasEnd ? dim.range.max : dim.range.min;
  }
  if (hasEnd && !scanner.atEnd()) {
    OPFORGE_ASSIGN(dim.range.max, scanner.number());
  }
  if (!scanner.atEnd())
    return scanner.expected("NAME=SIZE or NAME=LEAST..MOST");
  if (dim.range.min > dim.range.max)
    return makeError("{:?} allows no size, expected the least first", text);
  return dim;
}

std::string toString(const NamedDim &dim) {
  if (dim.range == NamedDim().range)
    return dim.name;
  return dim.name + "=" +
         (dim.range.min == dim.range.max ? std::to_string(dim.range.min)
                                         : toString(dim.range));
}

} // namespace opforge

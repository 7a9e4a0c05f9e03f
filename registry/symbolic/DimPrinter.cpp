// Expressions as Python source.

#include "opforge/registry/symbolic/Arithmetic.h"

#include <fmt/ranges.h>

namespace opforge {

using namespace detail;
using Kind = Access::Kind;

namespace {

/// A term as it is printed. A constant has no text.
struct Piece {
  Wide coefficient;
  std::string text;
  /// Whether it ends in `//` or `%`, and so needs brackets to be scaled.
  bool divides = false;
};
using Pieces = std::vector<Piece>;

std::string bracketed(const std::string &text, bool needed) {
  return needed ? "(" + text + ")" : text;
}

/// What is added comes before what is subtracted.
std::string joined(const Pieces &unordered) {
  Pieces pieces;
  for (bool added : {true, false})
    std::ranges::copy_if(
        unordered, std::back_inserter(pieces),
        [&](const Piece &piece) { return (piece.coefficient > 0) == added; });
  std::string text;
  for (const Piece &piece : pieces) {
    bool isNegative = piece.coefficient < 0;
    bool isNegated = isNegative && text.empty();
    if (!text.empty())
      text += isNegative ? " - " : " + ";
    text += isNegated ? "-" : "";
    Wide size = isNegative ? -piece.coefficient : piece.coefficient;
    if (piece.text.empty())
      text += fmt::to_string(size);
    else if (size == 1)
      text += bracketed(piece.text, piece.divides && isNegated);
    else
      text +=
          fmt::format("{} * {}", size, bracketed(piece.text, piece.divides));
  }
  return text.empty() ? "0" : text;
}

std::string division(const Atom *quotient, std::string_view symbol) {
  auto operand = [](Dim dim) {
    const Atom *atom = asAtom(dim);
    bool standsAlone = atom && (atom->kind == Atom::Kind::Symbol ||
                                atom->kind == Atom::Kind::Min ||
                                atom->kind == Atom::Kind::Max);
    return bracketed(toString(dim), !dim.isConstant() && !standsAlone);
  };
  return fmt::format("{} {} {}", operand(quotient->operands[0]), symbol,
                     operand(quotient->operands[1]));
}

std::string textOf(const Atom *atom) {
  switch (atom->kind) {
  case Atom::Kind::Symbol:
    return atom->name;
  case Atom::Kind::FloorDiv:
    return division(atom, "//");
  case Atom::Kind::Min:
    return fmt::format("min({})", fmt::join(atom->operands, ", "));
  case Atom::Kind::Max:
    return fmt::format("max({})", fmt::join(atom->operands, ", "));
  case Atom::Kind::Broadcast:
    // The largest, unless one is 0.
    return fmt::format("max({0}) * min({0}, 1)",
                       fmt::to_string(fmt::join(atom->operands, ", ")));
  case Atom::Kind::Product:
    break;
  }
  std::vector<std::string> factors;
  for (const Atom *factor : factorsOf(atom))
    factors.push_back(
        bracketed(textOf(factor), factor->kind == Atom::Kind::FloorDiv));
  return fmt::to_string(fmt::join(factors, " * "));
}

/// Takes a multiple of some a - b * (a // b) out of `dim`, if that shortens it.
std::optional<Piece> takeRemainder(Dim &dim) {
  for (const Term &term : termsOf(dim)) {
    for (const Atom *factor : factorsOf(term.atom)) {
      if (factor->kind != Atom::Kind::FloorDiv)
        continue;
      Dim multiple = toDim(factor) * factor->operands[1];
      std::span<const Term> terms = termsOf(multiple);
      auto match = std::ranges::find(terms, term.atom, &Term::atom);
      if (match == terms.end() || term.coefficient % match->coefficient != 0)
        continue;
      int64_t times = -term.coefficient / match->coefficient;
      Dim rest = plusScaled(dim, -times,
                            plusScaled(factor->operands[0], -1, multiple));
      if (!eitherLost(rest, 0) &&
          termsOf(rest).size() + 1 < termsOf(dim).size()) {
        dim = rest;
        return Piece{times, division(factor, "%"), true};
      }
    }
  }
  return std::nullopt;
}

Pieces piecesOf(Dim dim) {
  Pieces remainders;
  while (std::optional<Piece> remainder = takeRemainder(dim))
    remainders.push_back(*remainder);
  Pieces pieces;
  for (auto [coefficient, atom] : termsOf(dim))
    pieces.push_back(
        {coefficient, textOf(atom), atom->kind == Atom::Kind::FloorDiv});
  pieces.insert(pieces.end(), remainders.begin(), remainders.end());
  if (Access::constant(dim) != 0)
    pieces.push_back({Access::constant(dim)});
  return pieces;
}

/// Moves terms across so that a symbol comes first, and none is subtracted.
std::string comparison(Dim operand, std::string_view relation,
                       std::string_view reversed) {
  Pieces pieces = piecesOf(operand);
  auto isLeft = [](const Piece &piece) {
    return piece.coefficient > 0 && !piece.text.empty();
  };
  if (std::ranges::none_of(pieces, isLeft)) {
    relation = reversed;
    for (Piece &piece : pieces)
      piece.coefficient = -piece.coefficient;
  }
  Pieces left;
  Pieces right;
  for (const Piece &piece : pieces) {
    if (isLeft(piece))
      left.push_back(piece);
    else
      right.push_back({-piece.coefficient, piece.text, piece.divides});
  }
  return fmt::format("{} {} {}", joined(left), relation, joined(right));
}

} // namespace

std::string toString(Dim dim) {
  if (dim.isConstant())
    return std::to_string(dim.value());
  if (dim.isSymbolic())
    return joined(piecesOf(dim));
  return dim.isInvalid() ? "an overflow" : "?";
}

std::string toString(const Condition &condition) {
  Dim operand = Access::operand(condition);
  const Junction *junction = Access::junction(condition);
  auto conjunct = [](const Condition &part) {
    return bracketed(toString(part), Access::kind(part) == Kind::Either);
  };
  switch (Access::kind(condition)) {
  case Kind::Zero:
    return comparison(operand, "==", "==");
  case Kind::NotZero:
    return comparison(operand, "!=", "!=");
  case Kind::NotNegative:
    return comparison(operand, ">=", "<=");
  case Kind::Both:
    return conjunct(junction->first) + " and " + conjunct(junction->second);
  case Kind::Either:
    return toString(junction->first) + " or " + toString(junction->second);
  case Kind::Unknown:
    return "?";
  default:
    return condition.isProven() ? "0 == 0" : "0 != 0";
  }
}

} // namespace opforge

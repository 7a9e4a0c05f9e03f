// Errors as values: the library never exits or prints. It throws only where an
// accessor's precondition is broken, and from a rule that too becomes an error.

#ifndef OPFORGE_REGISTRY_RESULT_H
#define OPFORGE_REGISTRY_RESULT_H

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace opforge {

/// One dim of one of an operator's inputs.
struct InputAxis {
  size_t input;
  size_t axis;
};

/// Says what was found and what was expected. The caller adds the place.
struct Error {
  enum class Kind : uint8_t {
    Plain,
    /// A rule threw. That is the operator's fault, and never its inputs'.
    Thrown,
    /// The message already starts with the place and the name of an op.
    Placed,
    /// The message is the compiler's diagnostics, with their source lines.
    Diagnostics,
  };

  std::string message;
  /// The dims at fault, whose origins the compiler then points out.
  std::vector<InputAxis> culprits = {}; // NOLINT(*-redundant-member-init)
  Kind kind = Kind::Plain;
};

template <typename... Args>
Error makeError(fmt::format_string<Args...> format, Args &&...args) {
  return {fmt::format(format, std::forward<Args>(args)...)};
}

/// Success, or an error.
class [[nodiscard]] Status {
public:
  Status() = default;
  Status(Error error) : failure(std::move(error)) {}

  bool ok() const { return !failure; }
  const Error &error() const { return failure.value(); }

private:
  std::optional<Error> failure;
};

/// A value, or an error.
template <typename T>
class [[nodiscard]] Result {
public:
  template <typename U = T>
    requires std::is_convertible_v<U, T>
  Result(U &&value) : state(std::in_place_index<0>, std::forward<U>(value)) {}
  Result(Error error) : state(std::in_place_index<1>, std::move(error)) {}

  bool ok() const { return state.index() == 0; }
  const Error &error() const { return std::get<1>(state); }

  T &operator*() & { return std::get<0>(state); }
  const T &operator*() const & { return std::get<0>(state); }
  /// By value, so that a range-for over it does not dangle.
  T operator*() && { return std::get<0>(std::move(state)); }
  T *operator->() { return &**this; }
  const T *operator->() const { return &**this; }

private:
  std::variant<T, Error> state;
};

} // namespace opforge

/// Returns the error of a Status or Result, if it holds one.
#define OPFORGE_TRY(expression)                                                \
  do {                                                                         \
    if (const auto &opforgeStatus = (expression); !opforgeStatus.ok())         \
      return opforgeStatus.error();                                            \
  } while (false)

/// Assigns a Result's value to `target`, which may be a declaration, or returns
/// its error.
#define OPFORGE_ASSIGN(target, expression)                                     \
  OPFORGE_ASSIGN_VIA(OPFORGE_JOIN(opforgeResult, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define OPFORGE_ASSIGN_VIA(result, target, expression)                         \
  auto result = (expression);                                                  \
  if (!result.ok())                                                            \
    return result.error();                                                     \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define OPFORGE_JOIN(a, b) OPFORGE_JOIN_EXPANDED(a, b)
#define OPFORGE_JOIN_EXPANDED(a, b) a##b

#endif // OPFORGE_REGISTRY_RESULT_H

// Lets the vocabulary types appear in messages.

#ifndef OPFORGE_REGISTRY_FORMATTING_H
#define OPFORGE_REGISTRY_FORMATTING_H

#include <fmt/format.h>

#include <string_view>

namespace opforge {

/// A fmt formatter for any type that has a free `toString`.
template <typename T>
struct ToStringFormatter : fmt::formatter<std::string_view> {
  template <typename Context>
  auto format(const T &value, Context &context) const {
    return fmt::formatter<std::string_view>::format(toString(value), context);
  }
};

} // namespace opforge

#endif // OPFORGE_REGISTRY_FORMATTING_H

// Wording shared by messages.

#ifndef OPFORGE_REGISTRY_SUPPORT_TEXT_H
#define OPFORGE_REGISTRY_SUPPORT_TEXT_H

#include <fmt/format.h>

#include <cctype>
#include <iterator>
#include <string>
#include <string_view>

namespace opforge {

/// "a, b or c", each item written with `itemFormat`.
template <typename Range>
std::string listAlternatives(const Range &items,
                             std::string_view itemFormat = "{}") {
  std::string text;
  auto remaining = std::size(items);
  for (const auto &item : items) {
    text += fmt::format(fmt::runtime(itemFormat), item);
    if (--remaining > 0)
      text += remaining > 1 ? ", " : " or ";
  }
  return text;
}

/// For names, which are ASCII.
inline std::string toLower(std::string_view name) {
  std::string lower(name);
  for (char &letter : lower)
    letter =
        static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

/// `text` with each control character but those in `kept` spelled as in `\x1b`,
/// so that a name from a file cannot steer a terminal.
std::string escapeControls(std::string_view text, std::string_view kept = "");

/// "1 input", "2 inputs".
template <typename Count>
std::string countOf(Count count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace opforge

#endif // OPFORGE_REGISTRY_SUPPORT_TEXT_H

#include "opforge/registry/support/Text.h"

namespace opforge {

std::string escapeControls(std::string_view text, std::string_view kept) {
  std::string escaped;
  escaped.reserve(text.size());
  for (size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    auto next =
        static_cast<unsigned char>(at + 1 < text.size() ? text[at + 1] : 0);
    bool isAsciiControl = byte < 0x20 || byte == 0x7F;
    // U+0080 to U+009F, in UTF-8.
    bool isLatinControl = byte == 0xC2 && next >= 0x80 && next <= 0x9F;
    if (isLatinControl) {
      escaped += fmt::format("\\x{:02x}", next);
      ++at;
    } else if (isAsciiControl &&
               kept.find(text[at]) == std::string_view::npos) {
      escaped += fmt::format("\\x{:02x}", byte);
    } else {
      escaped += text[at];
    }
  }
  return escaped;
}

} // namespace opforge

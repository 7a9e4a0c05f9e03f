#include "opforge/tools/report/Html.h"

#include "opforge/registry/support/Text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>

namespace opforge::tools {

constexpr std::string_view kPageHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 14px/1.45 system-ui, sans-serif; margin: 2em; color: #1c2430; background: #fff }
h1 { font-size: 1.4em } h2 { font-size: 1.1em; margin: 1.8em 0 .5em }
p { margin: .3em 0 }
table { border-collapse: collapse; margin: .8em 0; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .15em 1.2em .15em .3em; border-bottom: 1px solid #e3e6ea }
th, td:not(:last-child) { white-space: nowrap }
th { color: #5b6573; font-weight: 600 }
svg { display: block; font-size: 12px } text { fill: #1c2430 } .faint { fill: #5b6573 }
figure { display: inline-block; vertical-align: top; margin: .5em 2em .5em 0 }
figcaption { color: #5b6573 }
.key { display: inline-block; padding: 0 .6em; margin-right: .5em; border: 1px solid; border-radius: 4px }
</style>
)";

std::string escapeHtml(std::string_view text) {
  std::string escaped;
  llvm::raw_string_ostream stream(escaped);
  llvm::printHTMLEscaped(llvm::json::fixUTF8(escapeControls(text)), stream);
  return escaped;
}

void printPage(llvm::raw_ostream &stream, std::string_view title,
               llvm::function_ref<void()> printBody) {
  stream << kPageHead
         << fmt::format("<title>{0}</title>\n<h1>{0}</h1>\n",
                        escapeHtml(title));
  printBody();
  stream << "</html>\n";
}

} // namespace opforge::tools

#include "opforge/tools/report/ProgressBar.h"

#include <fmt/format.h>
#include <llvm/Support/raw_ostream.h>

namespace opforge::tools {

void ProgressBar::show(std::string_view what, int64_t done, int64_t total) {
  constexpr int64_t kWidth = 30;
  auto now = std::chrono::steady_clock::now();
  if (now < next || !llvm::errs().is_displayed())
    return;
  next = now + kPause;
  isShown = true;
  llvm::errs() << fmt::format("\r[{:{}}] {} {} of {}\x1b[K",
                              std::string(done * kWidth / total, '#'), kWidth,
                              what, done, total);
}

void ProgressBar::clear() {
  if (isShown)
    llvm::errs() << "\r\x1b[K";
  isShown = false;
}

} // namespace opforge::tools

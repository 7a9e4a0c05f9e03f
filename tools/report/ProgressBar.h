// A line on standard error that shows how far a long job is.

#ifndef OPFORGE_TOOLS_REPORT_PROGRESSBAR_H
#define OPFORGE_TOOLS_REPORT_PROGRESSBAR_H

#include <chrono>
#include <string_view>

namespace opforge::tools {

/// It shows only on a terminal, and only once the job has taken a while.
class ProgressBar {
public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar &) = delete;
  ProgressBar &operator=(const ProgressBar &) = delete;
  ~ProgressBar() { clear(); }

  void show(std::string_view what, int64_t done, int64_t total);
  void clear();

private:
  static constexpr std::chrono::milliseconds kPause{100};

  std::chrono::steady_clock::time_point next =
      std::chrono::steady_clock::now() + kPause;
  bool isShown = false;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_PROGRESSBAR_H

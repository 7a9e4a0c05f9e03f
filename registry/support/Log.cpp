#include "opforge/registry/Log.h"

#include "opforge/registry/support/Text.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>

namespace opforge {
namespace {

// Kept out of spdlog's global registry, which belongs to the embedding program.
spdlog::logger &getLogger() {
  static spdlog::logger logger = [] {
    spdlog::logger created("opforge",
                           std::make_shared<spdlog::sinks::stderr_sink_mt>());
    created.set_pattern("[%l] %v");
    created.set_level(spdlog::level::off);
    return created;
  }();
  return logger;
}

spdlog::level::level_enum toSpdlog(LogLevel level) {
  constexpr std::array kLevels{spdlog::level::trace, spdlog::level::debug,
                               spdlog::level::info};
  return kLevels[static_cast<size_t>(level)];
}

} // namespace

Status setLogLevel(std::string_view name) {
  // spdlog reads a name it does not know as "off".
  constexpr std::array<std::string_view, 7> kNames{
      "trace", "debug", "info", "warn", "warning", "error", "off"};
  if (std::ranges::count(kNames, name) == 0)
    return makeError("the log level is '{}', expected {}", name,
                     listAlternatives(kNames));
  getLogger().set_level(spdlog::level::from_str(std::string(name)));
  return {};
}

bool isLogging(LogLevel level) {
  return getLogger().should_log(toSpdlog(level));
}

void log(LogLevel level, std::string_view message) {
  getLogger().log(toSpdlog(level), escapeControls(message));
}

} // namespace opforge

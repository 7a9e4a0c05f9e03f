// Tracing to standard error, through spdlog. It is off until a program turns it
// on.

#ifndef OPFORGE_REGISTRY_LOG_H
#define OPFORGE_REGISTRY_LOG_H

#include "opforge/registry/Result.h"

#include <string_view>

namespace opforge {

enum class LogLevel : uint8_t { Trace, Debug, Info };

/// Takes spdlog's level names.
Status setLogLevel(std::string_view name);

/// Ask before building a costly message.
bool isLogging(LogLevel level);
void log(LogLevel level, std::string_view message);

} // namespace opforge

#endif // OPFORGE_REGISTRY_LOG_H

#include "opforge/tools/io/Temporaries.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace opforge::tools {
namespace {

/// Never freed, so that a handler can walk the list at any moment.
struct Temporary {
  std::string path;
  const Temporary *older;
};

std::atomic<const Temporary *> newestTemporary = nullptr;

void removeAndDie(int signal) {
  removeTemporaries();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

} // namespace

void removeTemporariesOnSignals() {
  for (int signal :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR2, SIGXCPU,
        SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV})
    // One that was ignored, as under nohup, stays so.
    if (std::signal(signal, removeAndDie) == SIG_IGN)
      std::signal(signal, SIG_IGN);
}

void noteTemporary(std::string path) {
  newestTemporary = new Temporary{std::move(path), newestTemporary};
}

void removeTemporaries() {
  for (const Temporary *entry = newestTemporary; entry; entry = entry->older)
    if (unlink(entry->path.c_str()) != 0)
      rmdir(entry->path.c_str());
}

} // namespace opforge::tools

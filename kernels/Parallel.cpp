// A pool of our own, because an OpenMP team is the host program's to shrink,
// and does not survive a fork.

#include "opforge/kernels/Parallel.h"

#include "opforge/kernels/move/Rows.h"
#include "opforge/kernels/nn/OpenMp.h"

#include <hwy/cache_control.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

namespace opforge {
namespace {

/// Long enough to bridge the serial steps between a network's kernels.
constexpr std::chrono::milliseconds kSpinTime{2};
constexpr int kPausesBetweenYields = 256;

/// Returns once `word` no longer holds `old`. Waking a thread takes longer than
/// many kernels do, so it spins before it sleeps.
template <typename Word>
void awaitChange(const std::atomic<Word> &word, Word old) {
  using Clock = std::chrono::steady_clock;
  for (auto deadline = Clock::now() + kSpinTime; Clock::now() < deadline;) {
    for (int pause = 0; pause < kPausesBetweenYields; ++pause) {
      if (word.load(std::memory_order_acquire) != old)
        return;
      hwy::Pause();
    }
    std::this_thread::yield();
  }
  word.wait(old, std::memory_order_acquire);
}

struct Share {
  detail::ShareFunction function;
  const void *state;
  int64_t begin;
  int64_t end;

  /// Returns what the work threw, if anything.
  std::exception_ptr run() const noexcept {
    try {
      function(state, begin, end);
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }
};

/// A thread that serves one caller at a time, and lasts as long as the process.
class alignas(kLineBytes) Worker {
public:
  Worker() {
    // The thread inherits this mask: signals are for the host's own threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
      sigdelset(&all, fault);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    // If the system has no thread to give, callers take every share back.
    if (pthread_t thread; pthread_create(&thread, nullptr, serve, this) == 0)
      pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void offer(const Share &work) {
    share = work;
    // Rounding and flushing must not depend on who runs a share.
    fegetmode(&floatMode);
    phase.store(Phase::Offered, std::memory_order_release);
    ++offers;
    offers.notify_one();
  }

  /// Waits for the share, or runs it if the thread has yet to start it.
  std::exception_ptr finish() {
    if (claim(Phase::Idle))
      return share.run();
    awaitChange(phase, Phase::Running);
    return std::exchange(thrown, nullptr);
  }

  /// The next in the list of idle workers, or in a caller's team.
  Worker *next = nullptr;

private:
  // NOLINTNEXTLINE(performance-enum-size): a futex has 32 bits.
  enum class Phase : uint32_t { Idle, Offered, Running };

  bool claim(Phase claimed) {
    Phase expected = Phase::Offered;
    return phase.compare_exchange_strong(expected, claimed);
  }

  static void *serve(void *self) {
    useAllOpenMpPlaces();
    auto &worker = *static_cast<Worker *>(self);
    for (uint32_t seen = 0;;) {
      awaitChange(worker.offers, seen);
      seen = worker.offers;
      if (!worker.claim(Phase::Running))
        continue;
      fesetmode(&worker.floatMode);
      worker.thrown = worker.share.run();
      worker.phase = Phase::Idle;
      worker.phase.notify_one();
    }
  }

  std::atomic<uint32_t> offers = 0;
  std::atomic<Phase> phase = Phase::Idle;
  Share share{};
  femode_t floatMode{};
  std::exception_ptr thrown;
};

std::mutex idleMutex;
Worker *idleWorkers = nullptr;

/// A child of `fork` has none of its parent's threads, and starts its own.
[[maybe_unused]] const int kForkHandlers =
    pthread_atfork([] { idleMutex.lock(); }, [] { idleMutex.unlock(); },
                   [] {
                     idleWorkers = nullptr;
                     idleMutex.unlock();
                   });

/// The workers that one call has borrowed. They go back in the same order, so
/// that the next call finds each share's data in the same core's cache.
class Team {
public:
  Team() = default;
  Team(const Team &) = delete;
  Team &operator=(const Team &) = delete;
  ~Team() {
    std::scoped_lock lock(idleMutex);
    *end = idleWorkers;
    idleWorkers = first;
  }

  void grow(int64_t count) {
    std::scoped_lock lock(idleMutex);
    for (; count > 0; --count) {
      Worker *worker = idleWorkers ? idleWorkers : new Worker();
      idleWorkers = std::exchange(worker->next, nullptr);
      *end = worker;
      end = &worker->next;
    }
  }

  Worker *first = nullptr;

private:
  Worker **end = &first;
};

} // namespace

int defaultThreadCount() { return openMpThreadCount(); }

void detail::runShares(int64_t count, int threads, ShareFunction function,
                       const void *state) {
  int64_t shares = std::min<int64_t>(threads, count);
  auto shareAt = [&](int64_t index) {
    return Share{function, state, count * index / shares,
                 count * (index + 1) / shares};
  };
  Team team;
  team.grow(shares - 1);
  int64_t index = 0;
  for (Worker *worker = team.first; worker; worker = worker->next)
    worker->offer(shareAt(++index));
  std::exception_ptr firstThrown = shareAt(0).run();
  for (Worker *worker = team.first; worker; worker = worker->next)
    if (std::exception_ptr thrown = worker->finish(); !firstThrown)
      firstThrown = thrown;
  if (firstThrown)
    std::rethrow_exception(firstThrown);
}

} // namespace opforge

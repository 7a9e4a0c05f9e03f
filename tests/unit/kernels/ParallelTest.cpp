#include "opforge/kernels/Parallel.h"

#include "Support.h"

#include <sys/wait.h>

#include <atomic>
#include <cfenv>
#include <thread>

namespace opforge::test {
namespace {

int64_t sumBelow(int64_t count, int threads) {
  std::atomic<int64_t> sum = 0;
  parallelFor(count, threads, [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; ++number)
      sum += number;
  });
  return sum;
}

/// Calls `work` on the caller and on another thread, both at once.
template <typename Work>
void onTwoThreads(const Work &work) {
  std::atomic<int> started = 0;
  parallelFor(2, 2, [&](int64_t, int64_t) {
    for (++started; started < 2;)
      std::this_thread::yield();
    work();
  });
}

TEST(Parallel, CallsMayNestAndComeFromSeveralThreads) {
  auto call = [] {
    for (int round = 0; round < 200; ++round)
      parallelFor(3, 3, [&](int64_t, int64_t) {
        EXPECT_EQ(sumBelow(100, 1 + round % 4), 4950);
      });
  };
  std::jthread other(call);
  call();
}

TEST(Parallel, EveryThreadRoundsAsTheCallerDoes) {
  for (int mode : {FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    onTwoThreads([&] { EXPECT_EQ(std::fegetround(), mode); });
  }
}

TEST(Parallel, AForkedChildGetsThreadsOfItsOwn) {
  onTwoThreads([] {});
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    onTwoThreads([] {});
    std::_Exit(sumBelow(100, 3) == 4950 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Parallel, AnExceptionOnAnyThreadReachesTheCaller) {
  for (int64_t thrower : {0, 3}) {
    auto work = [&](int64_t begin, int64_t end) {
      if (begin <= thrower && thrower < end)
        throw std::runtime_error("dropped it");
    };
    EXPECT_THROW(parallelFor(4, 4, work), std::runtime_error);
  }
}

} // namespace
} // namespace opforge::test

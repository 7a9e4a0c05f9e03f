#include "opforge/kernels/Parallel.h"

#include "Support.h"

namespace opforge::test {
namespace {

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

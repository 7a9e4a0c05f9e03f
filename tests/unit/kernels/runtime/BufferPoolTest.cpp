#include "opforge/kernels/runtime/BufferPool.h"

#include "Support.h"

namespace opforge::test {
namespace {

/// Each step takes a buffer, and then returns an earlier one unless that is -1.
using Call = std::vector<std::pair<int64_t, int>>;

/// Expects that no two buffers overlap while both are out. Returns those left.
std::vector<SharedBuffer> play(BufferPool &pool, const Call &call) {
  std::vector<SharedBuffer> buffers;
  pool.startCall();
  for (auto [bytes, returned] : call) {
    SharedBuffer buffer = *pool.acquire(bytes);
    EXPECT_GE(buffer->size(), bytes);
    for (const SharedBuffer &other : buffers)
      EXPECT_TRUE(!other || other->data() + other->size() <= buffer->data() ||
                  buffer->data() + buffer->size() <= other->data());
    buffers.push_back(std::move(buffer));
    if (returned >= 0)
      pool.release(buffers[returned]);
  }
  pool.finishCall(/*hasSucceeded=*/true);
  std::erase(buffers, nullptr);
  return buffers;
}

/// Where the last result of a call is.
const std::byte *playAndReturn(BufferPool &pool, const Call &call) {
  std::vector<SharedBuffer> results = play(pool, call);
  const std::byte *data = results.back()->data();
  for (SharedBuffer &result : results)
    pool.release(result);
  return data;
}

Call chain(int64_t bytes) {
  return {{bytes, -1}, {bytes, 0}, {bytes, 1}, {bytes, 2}};
}

TEST(BufferPool, AChainNeedsTwoBuffersWithItsResult) {
  BufferPool pool;
  playAndReturn(pool, chain(1024));
  EXPECT_EQ(pool.arenaBytes(), 2048);
}

TEST(BufferPool, SmallerSizesReuseTheArenaAndLargerOnesGrowIt) {
  BufferPool pool;
  playAndReturn(pool, chain(1024));
  const std::byte *place = playAndReturn(pool, chain(1024));
  EXPECT_EQ(playAndReturn(pool, chain(64)), place);
  playAndReturn(pool, chain(4096));
  EXPECT_EQ(pool.arenaBytes(), 8192);
}

TEST(BufferPool, AResultThatIsStillOutIsLeftAlone) {
  BufferPool pool;
  std::vector<SharedBuffer> last = play(pool, chain(256));
  std::set<const std::byte *> places;
  for (int round = 0; round < 8; ++round) {
    std::vector<SharedBuffer> next = play(pool, chain(256));
    EXPECT_GE(std::abs(next[0]->data() - last[0]->data()), 256);
    places.insert(next[0]->data());
    pool.release(last[0]);
    last = std::move(next);
  }
  EXPECT_EQ(places.size(), 2);
}

TEST(BufferPool, CallsThatLeaveThePlanNeverOverlap) {
  Random random(1);
  BufferPool pool;
  Call call;
  for (int round = 0; round < 400; ++round) {
    if (call.empty() || random.oneIn(3)) {
      call.resize(random.between(0, std::ssize(call)));
      while (call.size() < 10)
        call.emplace_back(random.between(1, 900),
                          random.between(-1, std::ssize(call) - 1));
    }
    playAndReturn(pool, call);
  }
}

} // namespace
} // namespace opforge::test

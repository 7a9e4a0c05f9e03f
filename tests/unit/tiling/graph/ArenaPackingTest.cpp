#include "opforge/tiling/graph/ArenaPacking.h"

#include "Support.h"

namespace opforge::test {
namespace {

/// As in a network: most tensors die soon, and a few skip far ahead.
std::vector<Lifetime> randomLifetimes(Random &random) {
  std::vector<Lifetime> buffers;
  for (int64_t step = 0, count = random.between(1, 80); step < count; ++step)
    buffers.push_back({random.pick({1, 2, 3, 4, 8, 16}) * int64_t{4096} +
                           random.between(0, 9),
                       step,
                       step + (random.oneIn(6) ? random.between(2, 30) : 2)});
  return buffers;
}

TEST(Packing, IsDisjointAndCloseToTheLiveSet) {
  Random random(1);
  for (int round = 0; round < 500; ++round) {
    std::vector<Lifetime> buffers = randomLifetimes(random);
    Packing packing = packBuffers(buffers);
    int64_t mostLive = 0;
    for (size_t later = 0; later < buffers.size(); ++later) {
      int64_t begin = packing.offsets[later];
      int64_t live = buffers[later].bytes;
      ASSERT_LE(begin + live, packing.bytes);
      for (size_t first = 0; first < later; ++first) {
        if (buffers[first].end <= buffers[later].begin)
          continue;
        live += buffers[first].bytes;
        ASSERT_TRUE(packing.offsets[first] + buffers[first].bytes <= begin ||
                    begin + buffers[later].bytes <= packing.offsets[first]);
      }
      mostLive = std::max(mostLive, live);
    }
    EXPECT_GE(packing.liveBytes, mostLive);
    EXPECT_LE(packing.bytes, mostLive * 6 / 5) << "round " << round;
  }
}

TEST(Packing, VeryManyAliveTogetherStillShareTheirPlaces) {
  constexpr int64_t kCount = 50'000;
  std::vector<Lifetime> buffers;
  buffers.reserve(2 * kCount);
  for (int64_t step = 0; step < 2 * kCount; ++step)
    buffers.push_back({64 << step % 2, step, step + kCount});
  EXPECT_EQ(packBuffers(buffers).bytes, kCount * 96);
}

} // namespace
} // namespace opforge::test

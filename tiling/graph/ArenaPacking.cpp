#include "opforge/tiling/graph/ArenaPacking.h"

#include "opforge/registry/Math.h"
#include "opforge/tiling/TileGrid.h"

#include <algorithm>
#include <map>

namespace opforge {
namespace {

constexpr int64_t kAlignment = 64;

int64_t roomFor(const Lifetime &buffer) {
  return alignUp(buffer.bytes, kAlignment);
}

/// For each buffer, those that are alive with it.
using Neighbours = std::vector<std::vector<uint32_t>>;

/// Nothing where so many are alive together that packing would be quadratic.
std::optional<Neighbours> findNeighbours(std::span<const Lifetime> buffers) {
  int64_t pairsLeft = (1 << 20) + 32 * std::ssize(buffers);
  Neighbours neighbours(buffers.size());
  for (size_t first = 0; first < buffers.size(); ++first)
    for (size_t later = first + 1;
         later < buffers.size() && buffers[later].begin < buffers[first].end;
         ++later) {
      if (--pairsLeft < 0)
        return std::nullopt;
      neighbours[first].push_back(later);
      neighbours[later].push_back(first);
    }
  return neighbours;
}

/// Puts each buffer in turn at the lowest place that its neighbours leave.
Packing packInOrder(std::span<const Lifetime> buffers,
                    const Neighbours &neighbours,
                    const std::vector<size_t> &order) {
  Packing packing{Ints(buffers.size(), -1)};
  std::vector<Range> taken;
  for (size_t index : order) {
    taken.clear();
    for (uint32_t other : neighbours[index])
      if (int64_t offset = packing.offsets[other]; offset >= 0)
        taken.push_back({offset, offset + roomFor(buffers[other])});
    std::ranges::sort(taken, {}, &Range::begin);
    int64_t offset = 0;
    for (Range range : taken)
      if (range.begin < offset + roomFor(buffers[index]))
        offset = std::max(offset, range.end);
    packing.offsets[index] = offset;
    packing.bytes = std::max(packing.bytes, offset + roomFor(buffers[index]));
  }
  return packing;
}

/// Reuses the place of a dead buffer of the same size.
Packing packBySize(std::span<const Lifetime> buffers) {
  Packing packing;
  std::multimap<int64_t, size_t> aliveByEnd;
  std::multimap<int64_t, int64_t> freeBySize;
  int64_t live = 0;
  for (size_t index = 0; index < buffers.size(); ++index) {
    while (!aliveByEnd.empty() &&
           aliveByEnd.begin()->first <= buffers[index].begin) {
      size_t dead = aliveByEnd.extract(aliveByEnd.begin()).mapped();
      freeBySize.emplace(roomFor(buffers[dead]), packing.offsets[dead]);
      live -= roomFor(buffers[dead]);
    }
    int64_t room = roomFor(buffers[index]);
    auto place = freeBySize.extract(room);
    packing.offsets.push_back(place ? place.mapped() : packing.bytes);
    if (!place)
      packing.bytes += room;
    aliveByEnd.emplace(buffers[index].end, index);
    live += room;
    packing.liveBytes = std::max(packing.liveBytes, live);
  }
  return packing;
}

} // namespace

Packing packBuffers(std::span<const Lifetime> buffers) {
  Packing best = packBySize(buffers);
  std::optional<Neighbours> neighbours =
      best.bytes > best.liveBytes ? findNeighbours(buffers) : std::nullopt;
  if (!neighbours)
    return best;

  // Largest first is nearly always tight. Where it is not, the buffers that
  // ended too high count as larger in the next round.
  constexpr int kRounds = 40;
  constexpr double kPromotion = 1.3;
  std::vector<double> weights;
  weights.reserve(buffers.size());
  for (const Lifetime &buffer : buffers)
    weights.push_back(static_cast<double>(buffer.bytes));
  std::vector<size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  int64_t enough = best.liveBytes + best.liveBytes / 20;
  for (int round = 0; round < kRounds && best.bytes > enough; ++round) {
    std::ranges::sort(order, {}, [&](size_t index) {
      return std::pair(-weights[index], index);
    });
    Packing packing = packInOrder(buffers, *neighbours, order);
    packing.liveBytes = best.liveBytes;
    for (size_t index = 0; index < buffers.size(); ++index)
      if (packing.offsets[index] + roomFor(buffers[index]) > enough)
        weights[index] *= kPromotion;
    if (packing.bytes < best.bytes)
      best = std::move(packing);
  }
  return best;
}

} // namespace opforge

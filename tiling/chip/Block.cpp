#include "opforge/tiling/chip/Block.h"

#include <algorithm>

namespace opforge::chip {

List BlockWriter::addTable(std::vector<int32_t> entries) {
  List list{std::ssize(block.tables), std::ssize(entries)};
  auto [entry, isNew] = known.try_emplace(std::move(entries), list);
  if (isNew)
    std::ranges::copy(entry->first, std::back_inserter(block.tables));
  return entry->second;
}

Header BlockWriter::share(std::span<Sweep *const> sweeps, int64_t mostCores) {
  // Coarse weights keep the kernel's products of them small.
  constexpr int64_t kWeights = 16;
  int64_t most = 1;
  for (const Sweep *sweep : sweeps)
    most = std::max(most, sweep->tileWork);
  int64_t divisor = kWeights;
  for (Sweep *sweep : sweeps) {
    sweep->tileWork =
        std::max<int64_t>(divideCeil(sweep->tileWork * kWeights, most), 1);
    divisor = std::gcd(divisor, sweep->tileWork);
  }
  Header header;
  int64_t tiles = 0;
  for (Sweep *sweep : sweeps) {
    sweep->tileWork /= divisor;
    sweep->start = header.work;
    header.work += sweep->tileWork * sweep->numTiles();
    tiles += sweep->numTiles();
  }
  header.cores = std::clamp<int64_t>(tiles, 1, mostCores);
  return header;
}

} // namespace opforge::chip

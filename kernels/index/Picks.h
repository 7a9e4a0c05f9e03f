// Turns indices into the rows that they pick, a strip at a time.

#ifndef OPFORGE_KERNELS_INDEX_PICKS_H
#define OPFORGE_KERNELS_INDEX_PICKS_H

#include "opforge/kernels/index/Tuning.h"
#include "opforge/tiling/TileGrid.h"
#include "opforge/tiling/ops/index/Gather.h"

namespace opforge {

/// The rows of the picks from `first` on. False if an index is out of range.
bool readRows(const PickLoops &loops, const std::byte *indices, int64_t first,
              std::span<int64_t> rows);

/// Calls `visit(int64_t first, std::span<const int64_t> rows)` for each strip
/// of `picks`, in order. Stops with false at a strip with an index out of
/// range.
template <typename Visitor>
bool forEachStrip(const PickLoops &loops, const std::byte *indices, Range picks,
                  const Visitor &visit) {
  std::array<int64_t, index_tuning::kStripLength> buffer;
  for (int64_t first = picks.begin; first < picks.end;
       first += index_tuning::kStripLength) {
    std::span rows = std::span(buffer).first(
        std::min(index_tuning::kStripLength, picks.end - first));
    if (!readRows(loops, indices, first, rows))
      return false;
    visit(first, rows);
  }
  return true;
}

/// There must be one. The first, so that the message does not depend on the
/// threads.
Error describeFirstBadPick(const PickLoops &loops, const std::byte *indices);

/// The coordinates of element `index` of a row-major tensor.
Ints coordinatesOf(int64_t index, const Ints &sizes);

} // namespace opforge

#endif // OPFORGE_KERNELS_INDEX_PICKS_H

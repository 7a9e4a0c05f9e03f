#include "opforge/kernels/index/Picks.h"

#include "opforge/kernels/simd/Unaligned.h"

namespace opforge {
namespace {

void fillBases(const Picks &picks, int64_t first, std::span<int64_t> rows) {
  auto [size, stride] = picks.loops.back();
  int64_t count = std::ssize(rows);
  for (int64_t at = 0, left = size - first % size; at < count; left = size) {
    int64_t row = picks.baseOf(first + at);
    for (int64_t end = std::min(at + left, count); at < end; row += stride)
      rows[at++] = row;
  }
}

template <typename Index>
bool addIndices(const Picks &picks, const std::byte *indices, int64_t first,
                std::span<int64_t> rows) {
  int64_t depth = std::ssize(picks.indexed);
  bool areValid = true;
  for (int64_t axis = 0; axis < depth; ++axis) {
    auto [size, stride] = picks.indexed[axis];
    auto limit = static_cast<uint64_t>(size);
    int64_t next = first * depth + axis;
    for (int64_t &row : rows) {
      auto index = int64_t{loadAt<Index>(indices, next)};
      // Unsigned, because a bad index may wrap.
      auto position = static_cast<uint64_t>(index + (index < 0 ? size : 0));
      areValid &= position < limit;
      row = static_cast<int64_t>(row + position * stride);
      next += depth;
    }
  }
  return areValid;
}

} // namespace

bool readRows(const PickLoops &loops, const std::byte *indices, int64_t first,
              std::span<int64_t> rows) {
  fillBases(loops.picks, first, rows);
  return loops.indexType == DType::I32
             ? addIndices<int32_t>(loops.picks, indices, first, rows)
             : addIndices<int64_t>(loops.picks, indices, first, rows);
}

Error describeFirstBadPick(const PickLoops &loops, const std::byte *indices) {
  const Picks &picks = loops.picks;
  for (int64_t at = 0;; ++at) {
    size_t axis = at % picks.indexed.size();
    int64_t size = picks.indexed[axis].size;
    int64_t index = loops.indexType == DType::I32
                        ? loadAt<int32_t>(indices, at)
                        : loadAt<int64_t>(indices, at);
    if (index < -size || index >= size)
      return makeError(
          "'{}' is {} at {}, expected {} to {} (axis {} of '{}' has size {})",
          loops.indexName, index, coordinatesOf(at, loops.indexShape), -size,
          size - 1, picks.firstAxis + axis, loops.inputName, size);
  }
}

Ints coordinatesOf(int64_t index, const Ints &sizes) {
  Ints place = denseStrides(sizes);
  for (size_t axis = 0; axis < place.size(); ++axis)
    place[axis] = index / place[axis] % sizes[axis];
  return place;
}

} // namespace opforge

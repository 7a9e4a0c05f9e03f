// How one launch runs: its loops, their tiles, and which core takes which.

#ifndef OPFORGE_TILING_PLAN_H
#define OPFORGE_TILING_PLAN_H

#include "opforge/tiling/StridedMap.h"
#include "opforge/tiling/TileGrid.h"

#include <any>

namespace opforge {

/// What a plan's kernel runs: a strided map, a view, or any copyable type that
/// a tiling rule shares with its kernel. For `opforge plan`, the type may have
/// a `kEngine` name and a `describeAxes(size_t grid)` that gives a line for
/// each axis.
class Loops {
public:
  Loops() = default;
  template <typename T>
  Loops(T loops) : value(std::move(loops)) {
    if constexpr (requires { T::kEngine; })
      engineName = T::kEngine;
    if constexpr (requires { &T::describeAxes; })
      describer = [](const Loops &self, size_t grid) {
        return self.get<T>().describeAxes(grid);
      };
  }

  /// Null unless it holds a `T`.
  template <typename T>
  const T *find() const {
    return std::any_cast<T>(&value);
  }
  template <typename T>
  const T &get() const {
    return std::any_cast<const T &>(value);
  }

private:
  friend struct Plan;
  std::any value;
  std::string_view engineName = "custom";
  std::vector<std::string> (*describer)(const Loops &, size_t) = nullptr;
};

/// The one output is this input's bytes under another shape, so nothing moves.
struct View {
  static constexpr std::string_view kEngine = "view";
  size_t input = 0;
  /// False for a move that happens to copy, as a slice of everything does.
  bool isAtEverySize = true;
};

struct Plan {
  Loops loops;
  /// One for each piece of a strided map, and otherwise one. None if the output
  /// is empty.
  std::vector<TileGrid> grids;
  /// Core c takes the tiles from coreStarts[c] to coreStarts[c + 1], numbered
  /// through all grids.
  Ints coreStarts{0};
  int64_t workspaceBytes = 0;
  /// Choices particular to the op, by name.
  Attributes notes;

  /// The number of cores used.
  int64_t blockDim() const { return std::ssize(coreStarts) - 1; }
  int64_t numTiles() const { return coreStarts.back(); }
  int64_t bufferBytes() const;
  int64_t bytesMoved() const;

  /// The kind of kernel, such as "move" or "reduce".
  std::string_view engine() const { return loops.engineName; }
  /// What each axis of a grid does, in words.
  std::vector<std::string> describeAxes(size_t grid) const;

  /// Sets `coreStarts` so that `cores` cores, or as many as there are tiles,
  /// each move about the same number of bytes.
  void shareAmong(int64_t cores);

  /// Calls `visit(size_t grid, const Box &)` for each tile of `cores`.
  template <typename Visitor>
  void forEachTile(Range cores, const Visitor &visit) const {
    Range tiles{coreStarts[cores.begin], coreStarts[cores.end]};
    for (size_t index = 0; tiles.end > 0; ++index) {
      const TileGrid &grid = grids[index];
      grid.forEachTile(tiles.intersect({0, grid.numTiles}),
                       [&](const Box &box) { visit(index, box); });
      tiles = {tiles.begin - grid.numTiles, tiles.end - grid.numTiles};
    }
  }
};

} // namespace opforge

#endif // OPFORGE_TILING_PLAN_H

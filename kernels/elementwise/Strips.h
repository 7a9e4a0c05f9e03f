// Runs elementwise loops, one strip of the output at a time.
//
// A strip is a range on one axis and all of the axes after it, so its elements
// are contiguous in the output and in each input. An input that must be widened
// or broadcast first goes through a buffer in the L1 cache, which later strips
// reuse where they can. The others are read in place.

#ifndef OPFORGE_KERNELS_ELEMENTWISE_STRIPS_H
#define OPFORGE_KERNELS_ELEMENTWISE_STRIPS_H

#include "opforge/kernels/elementwise/StripStages.h"
#include "opforge/kernels/move/RowCopies.h"
#include "opforge/tiling/ops/math/Elementwise.h"

namespace opforge {

struct alignas(kLineBytes) StripBuffer {
  static constexpr int64_t kBytes = 4096;

  std::array<std::byte, kBytes> bytes;
};

/// How the tiles of a grid are cut into strips.
struct StripGrid {
  /// A strip's first position on the axes up to the cut one.
  using Position = std::array<int64_t, kMaxAxes>;

  /// `widest` is the bytes of an element in any buffer. Without `isBuffered`,
  /// only broadcasting needs one.
  StripGrid(const TileGrid &grid, int64_t widest, bool isBuffered);

  /// Calls `visit(const Position &, int64_t count)` for each strip of a tile.
  /// `count` is its size on the cut axis.
  template <typename Visitor>
  void forEachStrip(const Box &box, const Visitor &visit) const {
    Position at;
    for (size_t axis = 0; axis <= cutAxis; ++axis)
      at[axis] = box[axis].begin;
    for (size_t axis = cutAxis; at[0] < box[0].end; axis = cutAxis) {
      visit(at, std::min(stripSize, box[axis].end - at[axis]));
      at[axis] += stripSize;
      for (; axis > 0 && at[axis] >= box[axis].end; ++at[--axis])
        at[axis] = box[axis].begin;
    }
  }

  int64_t offsetOf(const Position &at, const Ints &strides) const {
    int64_t offset = 0;
    for (size_t axis = 0; axis <= cutAxis; ++axis)
      offset += at[axis] * strides[axis];
    return offset;
  }

  const Ints &sizes;
  Ints outStrides;
  size_t lastAxis;
  /// The loop walks long rows itself. Short ones are joined into one.
  bool hasLongRows;
  /// A strip takes up to `stripSize` positions on this axis.
  size_t cutAxis;
  int64_t stripSize;
  /// A strip's longest axis but the last, which spreading does in one call.
  size_t rowsAxis;
};

/// One operator's work on the strips of a grid. Both must outlive it.
class StripRunner {
public:
  using Pointers = std::array<const std::byte *, kMaxStripInputs>;

  /// What one thread keeps from strip to strip.
  struct Scratch {
    struct Input {
      StripBuffer widened;
      StripBuffer spread;
      /// The strip that the buffers were filled for.
      const std::byte *source = nullptr;
      int64_t count = 0;
    };

    std::array<Input, kMaxStripInputs> inputs;
    StripBuffer result;
  };

  StripRunner(const ElementwiseLoops &nest, const StripGrid &grid);

  /// In bytes.
  int64_t inputOffset(size_t input, const StripGrid::Position &at) const {
    return grid.offsetOf(at, routes[input].strides) * routes[input].storedWidth;
  }

  /// The pointers are at the strip. False if an integer was divided by zero.
  bool run(int64_t count, std::byte *out, const Pointers &inputs,
           Scratch &scratch) const;

private:
  /// How a broadcast input gets to the loop.
  enum class Spread : uint8_t {
    /// In place: rows are repeated by their stride.
    None,
    /// Each row is one element, of which the buffer holds a vector.
    Vectors,
    /// The buffer holds an element for each of the output's.
    Whole,
  };

  struct InputRoute {
    /// In elements.
    Ints strides;
    int64_t storedWidth;
    /// Once it is widened.
    int64_t width;
    /// Its elements for each position on the cut axis.
    int64_t inner = 1;
    Spread spread = Spread::None;
    MoveLoops moves;
  };

  using Vector = std::array<std::byte, kMaxStepBytes>;

  InputRoute routeOf(size_t input) const;
  Strip::Input load(size_t input, const std::byte *source, int64_t count,
                    Scratch::Input &scratch) const;
  void spreadWhole(const InputRoute &route, size_t axis, int64_t count,
                   Rows rows) const;

  const ElementwiseLoops &nest;
  const StripGrid &grid;
  StripStages stages;
  std::vector<InputRoute> routes;
  std::array<Vector, kMaxStripInputs - 1> constants{};
};

} // namespace opforge

#endif // OPFORGE_KERNELS_ELEMENTWISE_STRIPS_H

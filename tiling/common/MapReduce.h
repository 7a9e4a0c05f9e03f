// The one plan for arithmetic on memory-bound tensors: elementwise operators,
// reductions of rows, softmax, the normalizations, and any fusion of those.

#ifndef OPFORGE_TILING_COMMON_MAPREDUCE_H
#define OPFORGE_TILING_COMMON_MAPREDUCE_H

#include "opforge/registry/element/Program.h"
#include "opforge/tiling/Tiling.h"

#include <memory>

namespace opforge {

/// A row this long at most is summed whole, on one core. Ops fuse only around
/// such rows, whose values stay in a cache or a buffer.
constexpr int64_t kLongestWholeRow = 32768;

/// An axis of a loop nest, with a stride in elements for each tensor that is
/// read. A stride of 0 broadcasts.
struct StridedAxis {
  int64_t size;
  Ints strides;
  bool isReduced = false;
};

/// The same positions with as few axes as possible, and none of size 1.
std::vector<StridedAxis> mergeAxes(std::span<const StridedAxis> axes);

struct PlannedSteps;

/// Runs an element program at each position of `axes`. The reduced ones are
/// adjacent, and span a row. The others are the axes of the tile grid, so no
/// tile cuts a row, and tiling cannot change a result.
struct MapReduceLoops {
  static constexpr std::string_view kEngine = "map-reduce";

  struct Read {
    /// Absent for what a step before the program left in output 0.
    std::optional<size_t> input;
    DType dtype;
    /// In elements.
    int64_t offset = 0;

    bool operator==(const Read &) const = default;
  };

  /// An output is dense, over all axes or over those that are not reduced.
  struct Write {
    size_t output;
    bool isPerRow;
  };

  ElementProgram program;
  /// For the program's inputs, and its results.
  std::vector<Read> reads;
  std::vector<Write> writes;
  /// The first is never reduced. One is if the program has a reduction.
  std::vector<StridedAxis> axes;
  /// Set if it is a fusion's. A chip with no kernel for the whole runs these.
  std::shared_ptr<const PlannedSteps> steps;

  int64_t numPositions() const;
  bool hasRows() const {
    return std::ranges::any_of(axes, &StridedAxis::isReduced);
  }
  /// 1 if it has none.
  int64_t rowLength() const;
  /// Whether rows lie side by side, as in a softmax over channels.
  bool hasStridedRows() const { return hasRows() && !axes.back().isReduced; }
  std::vector<std::string> describeAxes(size_t grid) const;
};

/// Merges the axes of `loops`, and tiles it.
Result<Plan> planMapReduce(const TilingContext &ctx, MapReduceLoops loops);
/// For a form whose inputs and results are those of the op.
Result<Plan> planMapReduce(const TilingContext &ctx, MapReduce form);

} // namespace opforge

#endif // OPFORGE_TILING_COMMON_MAPREDUCE_H

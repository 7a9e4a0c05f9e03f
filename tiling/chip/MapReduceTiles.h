// Lays a map-reduce nest out as tiles of rows and columns. A tensor whose
// window does not have that layout is gathered into it.

#ifndef OPFORGE_TILING_CHIP_MAPREDUCETILES_H
#define OPFORGE_TILING_CHIP_MAPREDUCETILES_H

#include "opforge/tiling/chip/Schemes.h"

namespace opforge::chip {

/// How a kernel goes about a nest.
struct Strategy {
  /// A reduction runs along a tile's rows, and leaves a value for each of them,
  /// or down its columns.
  Level statistics = Level::Rows;
  /// For a kernel of open sizes. Any other streams if it must.
  bool streams = false;
  /// Whether cores share a reduction, and each writes its own part.
  bool splits = false;
};

struct TiledNest {
  KernelCall call;
  /// Roughly.
  double cycles;
  int64_t parts;
};

/// Its `tensors` are left to the caller: the inputs that `listInputs` gives,
/// and then the outputs. A mean divides by `numTerms`.
Result<TiledNest> tileNest(const MapReduceLoops &nest, const Strategy &strategy,
                           const Task &task, int64_t numTerms);
Result<KernelClass> openKernel(const MapReduceLoops &nest,
                               const Strategy &strategy, const Task &task);

/// The plan's inputs that the program reads, in order.
std::vector<size_t> listInputs(const MapReduceLoops &nest);

} // namespace opforge::chip

#endif // OPFORGE_TILING_CHIP_MAPREDUCETILES_H

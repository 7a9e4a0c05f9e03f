// What each kind of instruction does to a block, once the places of its
// operands are known. Strides are in bytes.

#ifndef OPFORGE_KERNELS_ELEMENTWISE_INSTRUCTIONS_H
#define OPFORGE_KERNELS_ELEMENTWISE_INSTRUCTIONS_H

#include "opforge/kernels/elementwise/BlockProgram.h"
#include "opforge/kernels/elementwise/HostCalls.h"
#include "opforge/kernels/move/RowCopies.h"

namespace opforge::map_reduce {

/// Rows of elements in a slot.
struct RowsIn {
  size_t slot;
  int64_t rowStride = 0;
  /// From one element to the next: 1, or 0 where a row is one element.
  int64_t step = 1;
};

struct MapInstruction {
  StripLoop loop;
  size_t out;
  std::vector<RowsIn> inputs;
  Extent rows;
  Extent length;

  bool operator()(const Block &block) const;
};

/// Makes a vector of each row's one element, as a strip loop reads it.
struct SplatInstruction {
  MoveLoops moves;
  size_t out;
  RowsIn in;
  Extent rows;

  bool operator()(const Block &block) const;
};

/// Copies elements, with any strides, to a dense place.
struct GatherInstruction {
  struct Axis {
    Extent size;
    int64_t inStride;
    int64_t outStride;
  };

  MoveLoops moves;
  int64_t width;
  size_t out;
  size_t in;
  /// At least one.
  std::vector<Axis> axes;
  /// The axis that one call of a loop covers beside the last.
  size_t rowsAxis;

  bool operator()(const Block &block) const;

private:
  void copy(size_t axis, int64_t positions, const Rows &rows) const;
};

struct FoldInstruction {
  FoldLoops loops;
  size_t out;
  size_t accumulators;
  RowsIn in;
  Extent rows;
  int64_t length;

  bool operator()(const Block &block) const;
};

struct SoftmaxInstruction {
  SoftmaxCall call;
  size_t out;
  size_t in;
  Extent rows;
  int64_t length;

  bool operator()(const Block &block) const;
};

/// Each row is measured, and then rescaled while it is still in the cache.
struct StandardizeInstruction {
  /// A row is `parts` runs of `length`, each with a gamma and a beta of its
  /// own.
  struct Parameter {
    RowsIn rows;
    int64_t partStride;
  };

  StandardizeCall call;
  DType dtype;
  /// As `Routine::Standardize` has them.
  std::array<size_t, 4> results;
  RowsIn x;
  Parameter gamma;
  Parameter beta;
  Extent rows;
  int64_t parts;
  int64_t length;

  bool operator()(const Block &block) const;
};

} // namespace opforge::map_reduce

#endif // OPFORGE_KERNELS_ELEMENTWISE_INSTRUCTIONS_H

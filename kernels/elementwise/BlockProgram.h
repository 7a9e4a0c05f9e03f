// A map-reduce nest, compiled for the host.
//
// A tile is run in blocks. A block is a range on one axis, the cut one, and all
// of the axes after it, so it holds whole rows and is contiguous in each
// output. Each instruction runs an inner loop over the block. Values are read
// in place where they can be, and otherwise pass through scratch buffers in the
// cache.

#ifndef OPFORGE_KERNELS_ELEMENTWISE_BLOCKPROGRAM_H
#define OPFORGE_KERNELS_ELEMENTWISE_BLOCKPROGRAM_H

#include "opforge/kernels/elementwise/StripLoop.h"
#include "opforge/tiling/common/MapReduce.h"

namespace opforge::map_reduce {

/// A count of elements or bytes in a block.
struct Extent {
  int64_t amount = 1;
  /// Whether that is for each of the block's positions on the cut axis.
  bool isPerPosition = false;

  int64_t in(int64_t positions) const {
    return isPerPosition ? amount * positions : amount;
  }
  Extent operator*(int64_t factor) const {
    return {amount * factor, isPerPosition};
  }
};

struct Block {
  /// Its size on the cut axis.
  int64_t positions;
  /// Where each slot is.
  std::byte *const *slots;
  /// Set for one of the instructions.
  Upcoming upcoming;
};

struct BlockProgram {
  /// Memory that instructions read or write.
  struct Slot {
    enum class Kind : uint8_t { Input, Output, Constant, Scratch };

    Kind kind;
    /// Of an input, an output or a constant.
    size_t index = 0;
    /// In bytes, from the start of the tensor or of the scratch memory.
    int64_t offset = 0;
    /// In bytes, for a tensor, on the axes up to the cut one.
    Ints strides;
  };

  struct Instruction {
    /// False if an integer was divided by zero.
    std::function<bool(const Block &)> run;
    /// Whether it reads only tensors that do not move along the cut axis, so
    /// that the next block may keep its result.
    bool isInvariant;
    const std::string *fault = nullptr;
  };

  /// A tensor that is fetched ahead of its use.
  struct Stream {
    size_t slot;
    int64_t width;
    /// In bytes, from the block's start.
    int64_t distance;
  };

  size_t cutAxis = 0;
  /// Of the axes up to the cut one, and of all the others together.
  Ints sizes;
  int64_t positionsInside = 1;
  /// The most positions in a block.
  int64_t blockSize = 1;
  /// The tensors come first.
  std::vector<Slot> slots;
  size_t numTensors = 0;
  std::vector<Instruction> instructions;
  std::vector<Stream> streams;
  /// The instruction that fetches them.
  size_t fetcher = 0;
  /// Each is a vector of copies of one element.
  std::vector<std::array<std::byte, kMaxStepBytes>> constants;
  /// It starts with a pointer for each slot.
  int64_t scratchBytes = 0;

  /// `nest` has no strided rows, and must outlive the result.
  static BlockProgram compile(const MapReduceLoops &nest, const TileGrid &grid);
  /// For ranges of positions, in place of tiles. They start and end at
  /// multiples of `granule`, which holds whole rows. Their data is in the
  /// cache.
  static BlockProgram compileForRanges(const MapReduceLoops &nest,
                                       int64_t granule);
};

} // namespace opforge::map_reduce

#endif // OPFORGE_KERNELS_ELEMENTWISE_BLOCKPROGRAM_H

// The kinds of kernel. A class holds what a kernel's code depends on, and its
// jobs, in the argument block, all the rest.

#ifndef OPFORGE_TILING_CHIP_KERNELS_H
#define OPFORGE_TILING_CHIP_KERNELS_H

#include "opforge/infershape/common/SlidingWindow.h"
#include "opforge/tiling/chip/TileSearch.h"
#include "opforge/tiling/chip/VectorProgram.h"

namespace opforge::chip {

/// The buffers of a kernel that rearranges tiles, in bytes.
struct Room {
  /// These two are held twice, so that transfers overlap the work between.
  int64_t input = 0;
  int64_t output = 0;
  int64_t tables = 0;
  /// The tmp of a gather or a transposition.
  int64_t scratch = 0;
  /// What a gather gives, unless that is the output.
  int64_t picked = 0;
  /// Elements in a type that the chip can work on.
  int64_t widened = 0;
  int64_t sums = 0;

  int64_t total() const {
    return 2 * (input + output) + tables + scratch + picked + widened + sums;
  }
  /// The larger of each buffer.
  Room operator|(const Room &other) const;
  bool holds(const Room &other) const { return (*this | other) == *this; }
  bool operator==(const Room &) const = default;
};

/// How a loaded tile becomes the stored one.
enum class Way : uint8_t { Fill, Copy, Transpose, Gather, GatherBlocks };

/// Any strided map.
struct MoveKernel {
  struct Transposition {
    int64_t rows;
    int64_t columns;
    int64_t sourcePitch;
    int64_t resultPitch;
    bool operator==(const Transposition &) const = default;
  };

  /// An element of an input, or else these bits.
  struct Filler {
    int64_t tensor = kNone;
    int64_t offset = 0;
    int64_t bits = 0;
  };

  struct Job {
    Sweep sweep;
    int64_t way = 0;
    /// Of `Patch`.
    List loads;
    Patch store;
    List table;
    /// How much of the input buffer a table may point into, in elements.
    int64_t reach = 0;
    /// Whether the table points at the fill, and its one or two halves.
    int64_t hasFill = 0;
    std::array<Filler, 2> fills{};
  };

  /// Elements of 8 bytes move as pairs of i32.
  bool movesPairs = false;
  Room room;
  std::set<Way> ways;
  /// Whether the input buffer opens with the fill.
  bool hasFill = false;
  /// Whether a tile has a load from each of several inputs.
  bool interleaves = false;
  std::optional<Transposition> transposition;
  Pitches loadPitches;
  Pitches storePitches;

  bool operator==(const MoveKernel &) const = default;
};

/// TExpandS, where its output is the one tile that its attributes describe.
struct StatedTileKernel {
  Ints capacity;
  Ints valid;
  /// As the attributes spell them.
  std::string layout;
  std::string padValue;

  bool operator==(const StatedTileKernel &) const = default;
};

/// Each output is the sum or the maximum of some inputs: the gradient of a pad,
/// a pool or an interpolation.
struct FoldKernel {
  /// One gather, which adds a source to each of the first `count` sums.
  /// Addresses are in the buffer of tables.
  struct Tap {
    int64_t table = 0;
    int64_t count = 0;
    int64_t weights = kNone;
  };

  /// A window of the input, or a nest of them.
  struct Term {
    Patch load;
    std::array<int64_t, kInnerLoops> trips{1, 1, 1};
    List taps;
  };

  struct Job {
    Sweep sweep;
    List terms;
    Patch store;
    List tables;
    int64_t inBlocks = 0;
    int64_t numSums = 0;
    /// What the sums start as.
    int64_t initialBits = 0;
    int64_t divisors = kNone;
    /// Where most outputs have one source, only the others are summed. Their
    /// results join the input, at `borderAddress`, and this table then gathers
    /// the whole tile.
    int64_t finalTable = kNone;
    int64_t borderAddress = 0;
  };

  Instruction arithmetic = Instruction::Add;
  DType sumType = DType::F32;
  /// For an output with no source, and for a tap that one lacks.
  std::array<uint64_t, 2> fillBits{};
  bool hasFill = false;
  bool weighs = false;
  bool divides = false;
  /// Which values the jobs have for `finalTable != kNone`, and for `inBlocks`.
  std::set<bool> sumsBorders;
  std::set<bool> gathersBlocks;
  Room room;
  Pitches loadPitches;
  Pitches storePitches;

  bool operator==(const FoldKernel &) const = default;
};

/// Copies the rows that a tensor of indices names.
struct RowGatherKernel {
  /// The last two loops cut the output's rows, and its columns.
  struct Job {
    Sweep sweep;
    Patch store;
    /// The rows and the columns of a tile, and their pitch in the buffer.
    Patch tile;
    /// As in `GatherSizes`.
    int64_t outer = 0;
    int64_t size = 0;
    int64_t count = 0;
    int64_t inner = 0;
  };

  bool allowsNegative = false;
  int64_t tileBytes = 0;
  Pitches pitches;
  Pitches storePitches;

  bool operator==(const RowGatherKernel &) const = default;
};

/// Runs a vector program on tiles of rows and columns.
struct MapReduceKernel {
  /// How a tensor gets between its window and the tile.
  enum class Route : uint8_t { Direct, Gathered, Either };

  struct Port {
    /// Among the kernel's inputs, or its outputs.
    size_t tensor = 0;
    Level level = Level::Tile;
    Route route = Route::Direct;
    /// In elements. 0 for a read that the program does not use.
    int64_t window = 0;
    /// Whether every tile reads the same, which is then loaded once.
    bool isShared = false;
    Pitches pitches;
    DType dtype = DType::F32;

    bool operator==(const Port &) const = default;
  };

  struct Transfer {
    Patch patch;
    /// Empty if it is direct.
    List table;
  };

  /// The first tile loop takes parts of the first inner loop, where cores share
  /// a reduction.
  struct Job {
    Sweep sweep;
    std::array<int64_t, kInnerLoops> innerTrips{1, 1, 1};
    int64_t tripsInPart = 1;
    /// The valid rows and columns, and their pitch.
    Patch tile;
    int64_t numTerms = 1;
    /// Of `Transfer`, one for each port.
    List reads;
    List writes;
  };

  VectorProgram program;
  std::vector<Port> reads;
  std::vector<Port> writes;
  /// By level: the elements that a value has room for.
  std::array<int64_t, 3> lanes{};
  Pitches pitches;

  int64_t lanesAt(Level level) const {
    return lanes[static_cast<size_t>(level)];
  }
  /// The entries that a port's table has room for: two for an 8-byte element.
  int64_t gatheredBy(const Port &port, bool isRead) const {
    return (isRead ? lanesAt(port.level) : port.window) *
           (widthOf(port.dtype) == 8 ? 2 : 1);
  }
  int64_t bytesOf(const VectorProgram::Temporary &temporary) const {
    return alignUp(lanesAt(temporary.level) * temporary.bits / 8, kBlockBytes);
  }
  /// The tmp of any instruction, and a window of bytes as f16.
  int64_t scratchBytes() const;
  int64_t widenedBytes() const;
  int64_t totalBytes() const;
  bool operator==(const MapReduceKernel &) const = default;
};

/// Multiplies matrices on a cube core. A tile's sums stay in L0C while both
/// operands pass through L1 in chunks, and through L0A and L0B in steps.
struct CubeKernel {
  /// How a matrix lies in global memory.
  enum class Storage : uint8_t {
    Rows,
    /// Its columns in blocks of C0, as in FRACTAL_NZ, FRACTAL_Z and NC1HWC0.
    Blocks,
    /// An NC1HWC0 image, whose windows are the matrix's rows.
    Image,
  };

  struct Operand {
    Storage storage = Storage::Rows;
    /// Whether the summed axis runs down its rows.
    bool sumsRows = false;
    /// The terms that a chunk has room for. For an image, its 32-byte pixels.
    int64_t chunk = 0;

    bool operator==(const Operand &) const = default;
  };

  /// The tile loops take parts of the sums, three axes of batches, and then the
  /// rows and the columns.
  static constexpr size_t kBatchAxes = 3;
  static constexpr size_t kPartLoop = 0;
  static constexpr size_t kFirstBatchLoop = 1;
  static constexpr size_t kRowLoop = 4;
  static constexpr size_t kColumnLoop = 5;

  /// In elements.
  struct Matrix {
    int64_t offset = 0;
    /// From one row to the next, or from one block of columns.
    int64_t pitch = 0;
    std::array<int64_t, kBatchAxes> batchStrides{};
  };

  /// A convolution's batches are its images, its slabs of groups, and its rows
  /// of output if it `cutsRows`. Otherwise a tile may span several of those.
  struct Job {
    Sweep sweep;
    int64_t rows = 0;
    int64_t columns = 0;
    int64_t depth = 0;
    int64_t tileRows = 0;
    int64_t tileColumns = 0;
    /// The terms of a part, and of a chunk of the left operand.
    int64_t partDepth = 0;
    int64_t leftDepth = 0;
    Matrix left;
    Matrix right;
    Matrix bias;
    Matrix result;
    /// The columns that are not padding lanes.
    int64_t biasColumns = 0;
    int64_t partStride = 0;
    WindowAxis height;
    WindowAxis width;
    int64_t cutsRows = 0;
  };

  Operand left;
  Operand right;
  /// 0 if the result is stored as rows.
  int64_t resultC0 = 0;
  bool appliesRelu = false;
  /// What L0 has room for: the sums of a tile, once or twice, and a step.
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t sumBuffers = 1;
  int64_t step = 0;

  /// Of one chunk.
  int64_t leftBytes(DType dtype) const;
  int64_t rightBytes(DType dtype) const;
  bool operator==(const CubeKernel &) const = default;
};

struct KernelClass {
  Sizes sizes;
  /// The element types that it sees its tensors in.
  std::vector<DType> inputs;
  std::vector<DType> outputs;
  std::variant<MoveKernel, StatedTileKernel, FoldKernel, RowGatherKernel,
               MapReduceKernel, CubeKernel>
      kind;

  Unit unit() const {
    return std::holds_alternative<CubeKernel>(kind) ? Unit::Cube : Unit::Vector;
  }
  bool operator==(const KernelClass &) const = default;
};

} // namespace opforge::chip

#endif // OPFORGE_TILING_CHIP_KERNELS_H

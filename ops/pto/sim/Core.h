// One simulated core: its buffer, and what each instruction does to it.

#ifndef OPFORGE_OPS_PTO_SIM_CORE_H
#define OPFORGE_OPS_PTO_SIM_CORE_H

#include "opforge/ops/pto/ir/Hazards.h"

#include <deque>
#include <list>

#include <llvm/ADT/SmallSet.h>

namespace opforge::pto {

struct Tile {
  AssignOp op;
  TileType type;
  DType dtype = DType::F32;
  int64_t address = 0;
  /// The valid region.
  int64_t rows = 0;
  int64_t columns = 0;
  /// Of channels, in an image.
  int64_t blocks = 0;
  /// Of its type, in bytes.
  int64_t pitch = 0;
  int64_t capacity = 0;

  /// With no place or valid region yet.
  static Tile of(AssignOp op);

  /// Its rows, or its columns if it is column-major.
  int64_t lines() const { return type.isRowMajor() ? rows : columns; }
  int64_t length() const { return type.isRowMajor() ? columns : rows; }
  int64_t width() const { return chip::widthOf(dtype); }
  int64_t lineBytes() const { return length() * width(); }
  int64_t line(int64_t index) const { return address + index * pitch; }
  /// The first element of a row, in either order.
  int64_t row(int64_t index) const {
    return type.isRowMajor() ? line(index) : address + index * width();
  }
};

struct GlobalView {
  size_t argument = 0;
  int64_t offset = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t rowStride = 0;
  int64_t columnStride = 0;
  /// These are 0 unless it is blocked. Its columns are then pixels.
  int64_t lanes = 0;
  int64_t blocks = 0;
  int64_t blockStride = 0;
};

/// What an SSA value holds: whichever of these its type says. A float scalar is
/// its bits, and a memref the number of its argument.
struct Register {
  int64_t scalar = 0;
  Tile tile;
  GlobalView view;
};

/// The arguments of a kernel, which all cores share.
struct GlobalMemory {
  struct Store {
    int64_t core;
    Hazards::Stamp stamp;
    bool isAtomic;
  };

  struct Argument {
    /// Null in a run without data, which reads zeros.
    std::byte *data;
    int64_t elements;
    bool isOutput;
    /// For an output, by element: its last store, counted from 1. Empty if it
    /// is too large to follow.
    std::vector<uint32_t> lastStores;
  };

  std::vector<Argument> arguments;
  std::deque<Store> stores;
};

/// The bytes that each pipe has written or, for MTE3 and FIX, stored.
using Traffic = std::array<int64_t, kNumPipes>;

/// How closely a run follows a core.
enum class Depth : uint8_t {
  /// The rules about each instruction's own operands, and flags.
  Operands,
  /// Also hazards and poison.
  Accesses,
  Values,
};

/// Its methods throw a Fault.
class Core {
public:
  Core(const Target &target, GlobalMemory &global, int64_t number, Unit unit,
       Depth depth)
      : target(target), global(global), number(number), unit(unit),
        depth(depth), hazards(target.isa) {}

  /// Gives `tile` its place, and the extents that its type leaves open.
  void assign(Tile &tile, int64_t address,
              llvm::ArrayRef<const Register *> valid);
  /// For an op that `pipeOf` knows, and its `instructionOf`.
  void execute(mlir::Operation *op, Pipe pipe,
               std::optional<Instruction> instruction,
               llvm::ArrayRef<const Register *> operands);

  void reset(DeviceState state) { resetStates.insert(state); }

  Hazards &getHazards() { return hazards; }
  const Traffic &getTraffic() const { return traffic; }

private:
  // Transfers.cpp
  int64_t checkView(const GlobalView &view, const Tile &tile) const;
  void followGlobal(GlobalMemory::Argument &argument, int64_t first,
                    int64_t count, bool isWrite);
  void requireInside(const GlobalView &view, int64_t reach) const;
  /// Starts a store, whose runs `storeRun` then writes.
  GlobalMemory::Argument &outputOf(const GlobalView &view, bool isAtomic);
  void loadRun(int64_t address, const GlobalView &view, int64_t first,
               int64_t count, DType dtype);
  void storeRun(GlobalMemory::Argument &output, int64_t first,
                const std::byte *data, int64_t count, DType dtype,
                bool isAtomic);
  void load(const Tile &tile, const GlobalView &view);
  void store(const GlobalView &view, const Tile &tile, bool isAtomic);

  // Core.cpp
  static void requireShape(const Tile &tile, int64_t rows, int64_t columns,
                           std::string_view what);
  static void requireDistinct(const Tile &written, const Tile &read,
                              std::string_view what);
  void touch(const Tile &tile, int64_t lines, int64_t bytes, bool isWrite);
  void read(const Tile &tile) {
    touch(tile, tile.lines(), tile.lineBytes(), false);
  }
  void write(const Tile &tile) {
    touch(tile, tile.lines(), tile.lineBytes(), true);
  }
  /// A2/A3 leaves junk in a tmp, of which it needs this much.
  void spoil(const Tile &tmp, int64_t bytes);
  void copy(int64_t to, int64_t from, int64_t bytes);
  void repeat(int64_t address, int64_t count, DType dtype, uint64_t bits);
  /// Fills with a tile's pad value, or with poison if that is null.
  void pad(const Tile &tile, int64_t begin, int64_t end);
  void runOwn(mlir::Operation *op, llvm::ArrayRef<const Register *> operands);

  // Rearranging.cpp
  void expand(const Tile &tile, uint64_t bits);
  void fillPad(const Tile &result, const Tile &source);
  void transpose(const Tile &result, const Tile &source, const Tile &tmp);
  void gather(const Tile &result, const Tile &source, const Tile &indices,
              const Tile &tmp);
  void gatherBlocks(const Tile &result, const Tile &source,
                    const Tile &offsets);
  int64_t readIndex(const Tile &indices, int64_t row, int64_t column,
                    int64_t most) const;
  void readBlocks(const Tile &source, const std::vector<bool> &isRead);
  void broadcast(const Tile &result, const Tile &source, bool repeatsColumn);
  void setValue(const Tile &tile, int64_t position, uint64_t bits);

  // Computing.cpp
  /// A row of operands: in the buffer, or one value over and over.
  struct Row {
    const std::byte *data;
    const uint8_t *poison;
  };
  Row rowAt(int64_t address) const {
    return {&buffer[address], &poison[address]};
  }
  Row repeated(DType dtype, uint64_t bits, uint8_t mark, int64_t count);
  void combine(Instruction arithmetic, DType dtype, int64_t out, Row a, Row b,
               int64_t count);
  void compute(Instruction instruction,
               llvm::ArrayRef<const Register *> operands);
  void reduceRows(Instruction instruction, const Tile &result,
                  const Tile &source, const Tile &tmp);
  void reduceColumns(Instruction instruction, const Tile &result,
                     const Tile &source);
  void compare(Comparison comparison, const Tile &mask, const Tile &a,
               const Register &b, bool hasScalar);
  void select(const Tile &result, const Tile &mask, const Tile &a,
              const Tile &b, const Tile &tmp);
  void convert(const Tile &result, const Tile &source, Rounding rounding);

  // CubeTransfers.cpp
  void checkCubeView(const GlobalView &view, const Tile &tile) const;
  void loadL1(const Tile &tile, const GlobalView &view);
  void storeSums(StoreOp op, const GlobalView &view, const Tile &tile);

  // Multiplying.cpp
  /// What an instruction left in L0 or the bias table, by rows. The layout
  /// there depends on the valid shape, so only a tile of the same can read it.
  struct Packed {
    TileKind kind;
    DType dtype;
    int64_t address;
    int64_t bytes;
    int64_t rows;
    int64_t columns;
    /// The second for i32. Both are empty in a run without values.
    std::vector<float> floats;
    std::vector<int32_t> integers;
  };
  Packed &writePacked(const Tile &tile);
  Packed &readPacked(const Tile &tile);
  /// Reads rows of 32 bytes in L1, of which the first `lanes` elements count.
  std::vector<float> readLanes(const Tile &tile, int64_t address, int64_t rows,
                               int64_t lanes);
  void extract(const Tile &result, const Tile &source, int64_t row,
               int64_t column);
  void unfold(llvm::ArrayRef<const Register *> operands);
  void moveBias(const Tile &result, const Tile &source);
  void multiply(mlir::Operation *op, llvm::ArrayRef<const Register *> operands);
  void runOnCube(mlir::Operation *op,
                 llvm::ArrayRef<const Register *> operands);

  /// A byte with no good bit. A mask has a mark for each of its bits.
  static constexpr uint8_t kPoison = 0xFF;

  const Target &target;
  GlobalMemory &global;
  int64_t number;
  Unit unit;
  Depth depth;
  Hazards hazards;
  Hazards::Stamp current;
  /// Any other register holds whatever the last kernel left.
  llvm::SmallSet<DeviceState, 4> resetStates;
  /// On a cube core it is L1. As far as any tile reaches. A byte is poison
  /// until it is written.
  std::vector<std::byte> buffer;
  std::vector<uint8_t> poison;
  std::list<Packed> packed;
  /// What `repeated` last gave.
  std::vector<std::byte> repeatedData;
  std::vector<uint8_t> repeatedPoison;
  Traffic traffic{};
};

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_SIM_CORE_H

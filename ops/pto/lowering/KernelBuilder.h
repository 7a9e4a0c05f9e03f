// What the lowerings write a tile program with.

#ifndef OPFORGE_OPS_PTO_LOWERING_KERNELBUILDER_H
#define OPFORGE_OPS_PTO_LOWERING_KERNELBUILDER_H

#include "opforge/ops/pto/ir/Dialect.h"
#include "opforge/tiling/TileGrid.h"

#include <map>

namespace opforge::pto {

/// An integer or a condition in a kernel. Arithmetic on constants emits
/// nothing.
class Index {
public:
  Index(int64_t constant) : constant(constant) {}
  Index(mlir::ImplicitLocOpBuilder &builder, mlir::Value value)
      : builder(&builder), value(value) {}

  bool is(int64_t number) const { return !value && constant == number; }
  mlir::Value get(mlir::ImplicitLocOpBuilder &at) const;

  friend Index operator+(Index a, Index b);
  friend Index operator-(Index a, Index b);
  friend Index operator*(Index a, Index b);
  /// These two are for numbers that are not negative.
  friend Index operator/(Index a, Index b);
  friend Index operator%(Index a, Index b);
  friend Index min(Index a, Index b);
  friend Index max(Index a, Index b);
  /// `below` if `a < b`, and otherwise `other`.
  friend Index ifBelow(Index a, Index b, Index below, Index other);

private:
  template <typename Op>
  static Index apply(Index a, Index b, int64_t (*fold)(int64_t, int64_t));

  mlir::ImplicitLocOpBuilder *builder = nullptr;
  mlir::Value value;
  int64_t constant = 0;
};

/// Positions on an axis: at most `most` of them.
struct Span {
  Index begin;
  Index end;
  int64_t most;
  bool mayBeEmpty = false;

  Span within(Range range) const {
    return {range.begin == 0 ? begin : max(begin, range.begin),
            min(end, range.end), std::min(most, range.size()), true};
  }
};

/// Part of a span.
struct Chunk {
  Index first;
  Index count;
};

/// Two buffers that are used in turn. One pipe fills each, and another is the
/// last to read it.
struct Ring {
  const char *name;
  Pipe producer;
  Pipe consumer;
};

constexpr Ring kCopyRing{"copy", Pipe::MTE2, Pipe::MTE3};
constexpr std::array kInputRings{Ring{"in0", Pipe::MTE2, Pipe::V},
                                 Ring{"in1", Pipe::MTE2, Pipe::V}};
constexpr Ring kOutputRing{"out", Pipe::V, Pipe::MTE3};

/// Marks the flags that hand a ring's buffer over, until `insertSync` has run.
constexpr llvm::StringLiteral kRingAttr = "ring";

/// A buffer, or the current one of a ring.
struct Place {
  std::string name;
  Index address;
};

/// A window of an argument.
struct Window {
  mlir::Value memory;
  Index offset;
  int64_t pitch;
};

struct BufferNeed {
  int64_t bytes = kBlockBytes;
  int64_t copies = 1;
};
/// By name, in the order of their addresses.
using BufferNeeds = std::map<std::string, BufferNeed>;

int64_t totalBytes(const BufferNeeds &needs);

/// A kernel is built twice: first to learn what its buffers need, and then with
/// their addresses.
class KernelBuilder : public mlir::ImplicitLocOpBuilder {
public:
  KernelBuilder(mlir::func::FuncOp kernel, int64_t tileBytes,
                BufferNeeds known);

  /// What one tile should take at most.
  int64_t getTileBytes() const { return tileBytes; }
  const BufferNeeds &getNeeds() const { return needs; }
  mlir::Value argument(size_t index) { return kernel.getArgument(index); }
  Index wrap(mlir::Value value) { return {*this, value}; }

  /// Goes through this core's tiles of a grid. Those of all grids are dealt to
  /// the cores in turn.
  void forEachTile(const TileGrid &grid,
                   llvm::function_ref<void(std::vector<Span>)> body);
  void forEachChunk(Span span, int64_t step,
                    llvm::function_ref<void(Chunk)> body);
  void forEach(Span span, llvm::function_ref<void(Index)> body) {
    forEachChunk(span, 1, [&](Chunk chunk) { body(chunk.first); });
  }
  void ifZero(Index number, llvm::function_ref<void()> then,
              llvm::function_ref<void()> otherwise);

  Place buffer(const std::string &name);
  Place acquire(const Ring &ring);
  void release(const Ring &ring);

  /// A row-major type with room for this much.
  static TileType tileFor(mlir::Type element, int64_t rows, int64_t columns);
  /// How many rows of `columns` a tile should have at most, of `rows`.
  int64_t rowsFor(int64_t rows, int64_t columns, int64_t elementBytes) const;
  mlir::Value tile(const Place &place, TileType type, Index rows,
                   Index columns);

  /// A pitch that a transfer cannot have, such as 0, needs one row at a time.
  static bool isPitch(int64_t pitch, int64_t columns, int64_t elementBytes);
  void load(mlir::Value tile, const Window &window);
  void store(const Window &window, mlir::Value tile);

  mlir::Value constant(mlir::Type element, uint64_t bits);
  /// The first element of an argument, read once.
  mlir::Value scalarOf(mlir::Value memory);
  /// A tile of `scalar`, whose buffer is filled once.
  mlir::Value filled(mlir::Value scalar, TileType type, Index rows,
                     Index columns);
  /// Reverses each row of `source`, whose type is within `fitForReversal`.
  void reverse(mlir::Value result, mlir::Value source);
  void fitForReversal(int64_t &rows, int64_t &columns) const;

  /// Ends the kernel, by waiting for what the rings still hold.
  void finish();

private:
  struct RingState {
    Ring ring;
    /// Holds the number of the current buffer, 0 or 1.
    mlir::Value variable;
    int64_t firstFlag;
    Index slot = 0;
  };

  mlir::Value view(const Window &window, mlir::Value tile);
  Place reversalTable(TileType type);
  /// Runs `body` at the end of the code that comes before all loops.
  void inPrologue(llvm::function_ref<void()> body);

  mlir::func::FuncOp kernel;
  int64_t tileBytes;
  BufferNeeds known;
  BufferNeeds needs;
  mlir::Operation *prologueEnd;
  int64_t tilesBefore = 0;
  std::map<std::string, RingState> rings;
  llvm::DenseMap<mlir::Attribute, mlir::Value> constants;
  llvm::DenseMap<mlir::Value, mlir::Value> scalars;
  llvm::DenseMap<mlir::Value, std::string> fills;
};

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_KERNELBUILDER_H

// What the schemes write a tile program with: buffers, tiles and transfers.

#ifndef OPFORGE_OPS_PTO_LOWERING_KERNELBUILDER_H
#define OPFORGE_OPS_PTO_LOWERING_KERNELBUILDER_H

#include "opforge/ops/pto/lowering/BlockBuilder.h"
#include "opforge/tiling/chip/Kernels.h"

#include <deque>

namespace opforge::pto {

/// Marks the flags that hand a ring's buffer over, until `insertSync` has run.
constexpr llvm::StringLiteral kRingAttr = "ring";

/// A buffer, or the rest of one from some point on.
struct Place {
  std::string name;
  Index address = 0;
  int64_t bytes = 0;

  /// Where `offset` is not known, it may reach past the buffer's end.
  Place from(Index offset) const {
    return {name, address + offset, bytes - offset.known().value_or(0)};
  }
  Place first(int64_t count, DType dtype) const {
    return {name, address, storageBytes(dtype, count)};
  }
};

/// One or two buffers that are used in turn. One pipe fills each, and another
/// is the last to read it.
struct Ring {
  Place first;
  Pipe producer;
  Pipe consumer;
  int64_t numSlots;
  /// The flag of its first buffer.
  int64_t firstId;
  /// Holds the number of the current buffer, 0 or 1. A variable starts as 0.
  mlir::Value variable;
  Index slot = 0;
};

class KernelBuilder : public BlockBuilder {
public:
  KernelBuilder(mlir::func::FuncOp kernel, const chip::KernelClass &signature,
                const chip::Block *known);

  /// These two come before all loops. Buffers lie in the order of the calls.
  Place addBuffer(const std::string &name, int64_t bytes,
                  TileKind kind = TileKind::Vec);
  /// Null if `bytes` is 0.
  Ring *addRing(const std::string &name, int64_t bytes, Pipe producer,
                Pipe consumer, TileKind kind = TileKind::Vec,
                int64_t numSlots = 2);
  Place acquire(Ring &ring);
  void release(Ring &ring);

  mlir::Value input(Index number) { return pick(0, numInputs, number); }
  mlir::Value output(Index number) {
    return pick(numInputs, numOutputs, number);
  }

  /// One row, with room for all that `place` holds.
  mlir::Value row(const Place &place, DType dtype, Index count);
  /// The same if `pitch` is 0.
  mlir::Value rows(const Place &place, DType dtype, int64_t pitch, Index count,
                   Index columns);
  mlir::Value column(const Place &place, DType dtype, Index count);

  /// A cube core's, with room for `rows` by `columns`.
  mlir::Value cubeTile(const Place &place, TileKind kind, DType dtype,
                       std::array<int64_t, 2> room, llvm::ArrayRef<Index> valid,
                       Order order = Order::RowMajor);
  mlir::Value view(mlir::Value memory, const Window &window, Index pitch);
  llvm::SmallVector<mlir::Value> getAll(llvm::ArrayRef<Index> numbers);

  void load(const Place &place, mlir::Value memory, Record<chip::Patch> patch,
            const Trips &trips, const chip::Pitches &pitches);
  void store(const Place &place, mlir::Value memory, Record<chip::Patch> patch,
             const Trips &trips, const chip::Pitches &pitches);
  void loadRow(const Place &place, mlir::Value memory, Index offset,
               Index count);
  /// Does nothing for an empty one.
  void loadTable(const Place &place, Record<chip::List> table);

  mlir::Operation *emit(Instruction instruction, mlir::ValueRange operands);
  /// The valid elements of a row, to as many in `to`. The types may differ.
  void convert(const Place &to, DType toType, const Place &from, DType fromType,
               Index count, Rounding rounding = Rounding::RINT);
  void fill(const Place &place, DType dtype, Index count, Index bits);
  /// `to` has room for as many elements as `table` and `scratch` have entries.
  void gather(const Place &to, const Place &from, const Place &table,
              const Place &scratch, DType dtype, Index count);
  void gatherBlocks(const Place &to, const Place &from, const Place &table,
                    DType dtype, Index count);
  /// Calls `write` for both buffers of a ring, outside their turns.
  static void writeBoth(const Ring &ring,
                        llvm::function_ref<void(const Place &)> write);

  mlir::Value constant(DType dtype, uint64_t bits);
  void note(const std::string &text) { NoteOp::create(*this, text); }

  /// Ends the kernel, by waiting for what the rings still hold.
  void finish();

private:
  mlir::Value pick(size_t first, size_t count, Index number);
  mlir::Value assign(const Place &place, TileType type, Index rows,
                     Index columns);
  TileType tileType(DType dtype, int64_t rows, int64_t columns, Order order);

  mlir::func::FuncOp kernel;
  size_t numInputs;
  size_t numOutputs;
  std::array<int64_t, kNumTileKinds> usedBytes{};
  std::deque<Ring> rings;
};

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_KERNELBUILDER_H

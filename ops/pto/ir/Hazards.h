// Checks that one core's flags and barriers order its accesses to memory.

#ifndef OPFORGE_OPS_PTO_IR_HAZARDS_H
#define OPFORGE_OPS_PTO_IR_HAZARDS_H

#include "opforge/ops/pto/ir/Dialect.h"
#include "opforge/tiling/Target.h"

namespace opforge::pto {

/// What is wrong with an instruction. It ends a simulation.
struct Fault {
  std::string message;
  /// Another op that had a part in it, and which part.
  mlir::Operation *other = nullptr;
  std::string note;
};

/// The number of a flag, among all that a core has.
constexpr size_t kNumFlags = kNumPipes * kNumPipes * kFlagIds;
constexpr size_t numberOf(Pipe from, Pipe to, int64_t id) {
  return (indexOf(from) * kNumPipes + indexOf(to)) * kFlagIds + id;
}

/// Each pipe has a vector clock: how much of every pipe's work is known to be
/// done before its next instruction starts. A flag carries one to another pipe.
class Hazards {
public:
  /// An instruction's place in its pipe.
  struct Stamp {
    mlir::Operation *op = nullptr;
    Pipe pipe = Pipe::MTE2;
    /// No core runs 2^31 instructions in a simulation that ends.
    int32_t number = 0;
  };

  explicit Hazards(Isa isa) : isa(isa) {}

  /// The accesses that follow are this instruction's.
  Stamp start(mlir::Operation *op, Pipe pipe);
  bool isDone(const Stamp &earlier) const;
  /// For an access to `memory` that `earlier` may not have finished with.
  Fault describeRace(const Stamp &earlier, bool isWrite, bool wasWrite,
                     std::string_view memory) const;

  // These throw a Fault. `tile` is the handle that the access goes through.
  void access(AssignOp tile, int64_t address, int64_t bytes, bool isWrite);
  void set(SetFlagOp op, int64_t id);
  void wait(WaitFlagOp op, int64_t id);
  /// For an instruction that uses flag 0 between V and S inside.
  void requireScalarFlagsClear() const;
  /// A flag that is still set, or null.
  mlir::Operation *findSetFlag() const;

  void barrier(Pipe pipe);

private:
  using Clock = std::array<int32_t, kNumPipes>;

  struct Block {
    Stamp write;
    mlir::StringAttr buffer;
    AssignOp tile;
    std::array<Stamp, kNumPipes> reads;
  };

  struct Flag {
    /// Null while it is clear.
    mlir::Operation *setBy = nullptr;
    mlir::Operation *clearedBy = nullptr;
    Clock clock{};
  };

  Flag &flagOf(Pipe from, Pipe to, int64_t id);
  void requireDone(const Stamp &earlier, bool isWrite, bool wasWrite,
                   AssignOp tile) const;

  Isa isa;
  std::array<std::vector<Block>, kNumTileKinds> buffers;
  Clock issued{};
  std::array<Clock, kNumPipes> done{};
  std::array<Flag, kNumFlags> flags;
  Stamp current;
};

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_IR_HAZARDS_H

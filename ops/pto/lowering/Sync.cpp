#include "opforge/ops/pto/lowering/Sync.h"

#include "opforge/ops/pto/lowering/KernelBuilder.h"

#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>

#include <set>

using namespace mlir;

namespace opforge::pto {
namespace {

struct Access {
  std::string_view buffer;
  bool isWrite;
  /// The bytes that it may touch, as far as constants tell.
  int64_t begin = 0;
  int64_t end = std::numeric_limits<int64_t>::max();

  static Access of(AssignOp tile, bool isWrite) {
    Access access{tile.getBuffer(), isWrite};
    if (std::optional<int64_t> address = getConstantIntValue(tile.getAddress()))
      access = {access.buffer, isWrite, *address,
                *address + tile.getType().getBytes()};
    return access;
  }
  bool hasPlace() const { return end != Access().end; }
  bool conflictsWith(const Access &other) const {
    return (isWrite || other.isWrite) && buffer == other.buffer &&
           begin < other.end && other.begin < end;
  }
  auto operator<=>(const Access &) const = default;
};

/// An earlier access, which the pipe `later` may still overtake.
struct Pending {
  Access access;
  Pipe earlier;
  Pipe later;
  /// It lies in a ring's buffer, but where no other pipe goes.
  bool isPrivate = false;

  auto operator<=>(const Pending &) const = default;
};

using State = std::set<Pending>;

/// A forward data-flow analysis, which adds the synchronisation that it finds
/// missing.
class Synchronizer {
public:
  Synchronizer(Isa isa, Unit unit) : isa(isa), pipes(pipesOf(unit)) {}

  void run(func::FuncOp kernel) {
    do {
      hasChanged = false;
      if (hasHoisted)
        atLoopEnds.clear();
      hasHoisted = false;
      visit(kernel.front(), {});
    } while (hasChanged);
  }

private:
  State visit(Block &block, State state) {
    for (Operation &op : block) {
      if (auto loop = dyn_cast<scf::ForOp>(op)) {
        state.insert(atLoopEnds[loop].begin(), atLoopEnds[loop].end());
        State end = visit(*loop.getBody(), state);
        for (const Pending &pending : end)
          hasChanged |= atLoopEnds[loop].insert(pending).second;
        state.merge(end);
      } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
        State then = visit(*branch.thenBlock(), state);
        if (branch.elseBlock())
          state = visit(*branch.elseBlock(), std::move(state));
        state.merge(then);
      } else {
        visitInstruction(&op, state);
      }
    }
    return state;
  }

  void visitInstruction(Operation *op, State &state) {
    auto ring = op->getAttrOfType<StringAttr>(kRingAttr);
    if (auto wait = dyn_cast<WaitFlagOp>(op); wait && ring) {
      takeTurn(ring.getValue(), state);
      access(op, wait.getTo(), Access{ring.getValue(), true}, state,
             /*isReal=*/false);
    } else if (auto set = dyn_cast<SetFlagOp>(op); set && ring) {
      access(op, set.getFrom(), Access{ring.getValue(), true}, state,
             /*isReal=*/false);
    } else if (wait && inserted.contains(op)) {
      order(wait.getFrom(), wait.getTo(), state);
    } else if (auto barrier = dyn_cast<BarrierOp>(op)) {
      order(barrier.getPipe(), barrier.getPipe(), state);
    } else if (std::optional<Pipe> pipe = pipeOf(op)) {
      SmallVector<Access> accesses;
      for (OpOperand &operand : op->getOpOperands())
        if (auto tile = operand.get().getDefiningOp<AssignOp>())
          accesses.push_back(Access::of(tile, writes(op, operand)));
      access(op, *pipe, accesses, state, /*isReal=*/true);
    }
  }

  /// A ring's flag has ordered the last turn of its buffer before the next.
  /// What was put at a fixed place in it, outside the turns, has no part in
  /// that.
  static void takeTurn(std::string_view buffer, State &state) {
    State left;
    for (Pending pending : state) {
      pending.isPrivate |= pending.access.buffer == buffer;
      if (pending.access.buffer != buffer || pending.access.hasPlace())
        left.insert(pending);
    }
    state = std::move(left);
  }

  /// All that `from` has done or has waited for now comes before `to`.
  static void order(Pipe from, Pipe to, State &state) {
    State before = state;
    std::erase_if(state, [&](Pending pending) {
      bool isAwaitedByTarget = pending.later == to;
      pending.later = from;
      bool sourceHasWaited =
          pending.earlier == from || !before.contains(pending);
      return isAwaitedByTarget && sourceHasWaited;
    });
  }

  /// A hand-over of a ring's buffer is not real: it needs no barrier.
  void access(Operation *op, Pipe pipe, ArrayRef<Access> accesses, State &state,
              bool isReal) {
    bool needsBarriers = isReal && pipe == Pipe::V && isa == Isa::A2A3;
    for (Pipe earlier : pipes) {
      auto isAtRisk = [&](const Access &own) {
        return llvm::any_of(state, [&](const Pending &pending) {
          return pending.earlier == earlier && pending.later == pipe &&
                 (!pending.isPrivate || earlier == pipe) &&
                 own.conflictsWith(pending.access);
        });
      };
      if (earlier == pipe && !needsBarriers)
        continue;
      if (auto atRisk = llvm::filter_to_vector(accesses, isAtRisk);
          !atRisk.empty())
        synchronize(hoist(op, earlier, earlier == pipe ? accesses : atRisk), op,
                    earlier, pipe, state);
    }
    for (const Access &own : accesses)
      for (Pipe later : pipes)
        if (later != pipe || needsBarriers)
          state.insert({own, pipe, later});
  }

  /// The outermost op around `op` in which `pipe` leaves these buffers alone.
  static Operation *hoist(Operation *op, Pipe pipe, ArrayRef<Access> accesses) {
    auto isOurs = [&](std::string_view buffer) {
      return std::ranges::count(accesses, buffer, &Access::buffer) > 0;
    };
    auto isOurTile = [&](Value operand) {
      auto tile = operand.getDefiningOp<AssignOp>();
      return tile && isOurs(tile.getBuffer());
    };
    auto stopAtUse = [&](Operation *inner) {
      auto ring = inner->getAttrOfType<StringAttr>(kRingAttr);
      bool isUse = ring ? isOurs(ring.getValue())
                        : pipeOf(inner) == pipe &&
                              llvm::any_of(inner->getOperands(), isOurTile);
      return isUse ? WalkResult::interrupt() : WalkResult::advance();
    };
    while (!llvm::isa<func::FuncOp>(op->getParentOp()) &&
           !op->getParentOp()->walk(stopAtUse).wasInterrupted())
      op = op->getParentOp();
    return op;
  }

  /// Orders the pipes before `place`, for `op`.
  void synchronize(Operation *place, Operation *op, Pipe from, Pipe to,
                   State &state) {
    // What was found since that place may no longer hold.
    if (hasHoisted)
      return;
    hasHoisted = place != op;
    ImplicitLocOpBuilder builder(op->getLoc(), place);
    if (from == to) {
      BarrierOp::create(builder, from);
    } else {
      // Rings take those below it, and CANN keeps those above for itself.
      constexpr int64_t kFreeId = 5;
      Value id = Index(kFreeId).get(builder);
      SetFlagOp::create(builder, from, to, id);
      inserted.insert(WaitFlagOp::create(builder, from, to, id));
    }
    order(from, to, state);
    hasChanged = true;
  }

  Isa isa;
  ArrayRef<Pipe> pipes;
  std::map<Operation *, State> atLoopEnds;
  DenseSet<Operation *> inserted;
  bool hasChanged = false;
  bool hasHoisted = false;
};

} // namespace

void insertSync(func::FuncOp kernel, Isa isa) {
  Synchronizer(isa, unitOf(kernel)).run(kernel);
  kernel.walk([](Operation *op) { op->removeAttr(kRingAttr); });
}

} // namespace opforge::pto

#include "opforge/ops/pto/lowering/Sync.h"

#include "opforge/ops/pto/lowering/KernelBuilder.h"

#include <mlir/Dialect/SCF/IR/SCF.h>

#include <set>

using namespace mlir;

namespace opforge::pto {
namespace {

/// An earlier access to a buffer, which the pipe `later` may still overtake.
struct Pending {
  std::string_view buffer;
  Pipe earlier;
  bool isWrite;
  Pipe later;

  auto operator<=>(const Pending &) const = default;
};

using State = std::set<Pending>;

/// A forward data-flow analysis, which adds the synchronisation that it finds
/// missing.
class Synchronizer {
public:
  explicit Synchronizer(Isa isa) : isa(isa) {}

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
      // The ring's flag has ordered this buffer's last use before the producer.
      std::erase_if(state, [&](const Pending &pending) {
        return pending.buffer == std::string_view(ring.getValue());
      });
      access(op, wait.getTo(), {{ring.getValue(), true}}, state,
             /*isReal=*/false);
    } else if (auto set = dyn_cast<SetFlagOp>(op); set && ring) {
      access(op, set.getFrom(), {{ring.getValue(), true}}, state,
             /*isReal=*/false);
    } else if (wait && inserted.contains(op)) {
      order(wait.getFrom(), wait.getTo(), state);
    } else if (auto barrier = dyn_cast<BarrierOp>(op)) {
      order(barrier.getPipe(), barrier.getPipe(), state);
    } else if (std::optional<Pipe> pipe = pipeOf(op)) {
      SmallVector<std::pair<StringRef, bool>> accesses;
      for (OpOperand &operand : op->getOpOperands())
        if (auto tile = operand.get().getDefiningOp<AssignOp>())
          accesses.emplace_back(tile.getBuffer(), writes(op, operand));
      access(op, *pipe, accesses, state, /*isReal=*/true);
    }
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
  void access(Operation *op, Pipe pipe,
              ArrayRef<std::pair<StringRef, bool>> accesses, State &state,
              bool isReal) {
    bool needsBarriers = isReal && pipe == Pipe::V && isa == Isa::A2A3;
    for (Pipe earlier : kPipes) {
      auto conflicts = [&](const std::pair<StringRef, bool> &own) {
        return state.contains({own.first, earlier, true, pipe}) ||
               (own.second &&
                state.contains({own.first, earlier, false, pipe}));
      };
      if ((earlier != pipe || needsBarriers) &&
          llvm::any_of(accesses, conflicts))
        synchronize(hoist(op, earlier, accesses), op, earlier, pipe, state);
    }
    for (auto [buffer, isWrite] : accesses)
      for (Pipe later : kPipes)
        if (later != pipe || needsBarriers)
          state.insert({buffer, pipe, isWrite, later});
  }

  /// The outermost op around `op` in which `pipe` leaves these buffers alone.
  static Operation *hoist(Operation *op, Pipe pipe,
                          ArrayRef<std::pair<StringRef, bool>> accesses) {
    auto stopAtUse = [&](Operation *inner) {
      auto isOurs = [&](Value operand) {
        auto tile = operand.getDefiningOp<AssignOp>();
        return tile && llvm::is_contained(llvm::make_first_range(accesses),
                                          tile.getBuffer());
      };
      auto ring = inner->getAttrOfType<StringAttr>(kRingAttr);
      return (pipeOf(inner) == pipe &&
              llvm::any_of(inner->getOperands(), isOurs)) ||
                     (ring &&
                      llvm::is_contained(llvm::make_first_range(accesses),
                                         ring.getValue()))
                 ? WalkResult::interrupt()
                 : WalkResult::advance();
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
      // Rings count up from 0, which some instructions also use inside.
      Value id = Index(kFlagIds - 1).get(builder);
      SetFlagOp::create(builder, from, to, id);
      inserted.insert(WaitFlagOp::create(builder, from, to, id));
    }
    order(from, to, state);
    hasChanged = true;
  }

  Isa isa;
  std::map<Operation *, State> atLoopEnds;
  DenseSet<Operation *> inserted;
  bool hasChanged = false;
  bool hasHoisted = false;
};

} // namespace

void insertSync(func::FuncOp kernel, Isa isa) {
  Synchronizer(isa).run(kernel);
  kernel.walk([](Operation *op) { op->removeAttr(kRingAttr); });
}

} // namespace opforge::pto

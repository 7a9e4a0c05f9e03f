#include "opforge/ops/host/Outline.h"

#include "opforge/ops/host/ForeignOps.h"
#include "opforge/ops/host/Slots.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/LaunchOps.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace opforge::npu {
namespace {

/// Upstream's deallocation and LLVM are both superlinear in the size of a
/// function.
constexpr int64_t kMaxOpsPerRun = 256;
/// An op that makes a tensor becomes a loop nest with checks, and counts as
/// this many more.
constexpr int64_t kOpsPerLoopNest = 16;
/// Cutting up a loop costs a copy of what it updates in each iteration, so only
/// a very large one is.
constexpr int64_t kMaxOpsPerLoop = 2048;

int64_t countOps(Operation *root) {
  int64_t count = 0;
  root->walk([&](Operation *) { ++count; });
  return count;
}

/// Whether a memref would lose something of the value: its layout, or the
/// freedom of its rank.
bool needsSlot(Value value) {
  if (!isa<TensorType>(value.getType()))
    return false;
  Result<TensorDesc> desc = describeValue(value);
  return isa<UnrankedTensorType>(value.getType()) ||
         (desc.ok() && desc->blocking);
}

/// Whether the op becomes control flow over slots, rather than outlined code.
bool controlsSlots(Operation *root) {
  if (!isa<scf::IfOp, scf::ForOp, scf::WhileOp>(root))
    return false;
  WalkResult walk = root->walk([](Operation *op) {
    return isa<LaunchOp>(op) || llvm::any_of(op->getOperands(), needsSlot)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return walk.wasInterrupted() || countOps(root) > kMaxOpsPerLoop;
}

/// So that the runtime has one kind of loop. Upstream's conversion can only be
/// applied to every loop, and its counter may overflow.
scf::WhileOp convertToWhile(scf::ForOp loop) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  using Predicate = arith::CmpIPredicate;
  Predicate less = loop.getUnsignedCmp() ? Predicate::ult : Predicate::slt;
  Value end = loop.getUpperBound();
  Value step = loop.getStep();
  SmallVector<Value> inits{loop.getLowerBound()};
  llvm::append_range(inits, loop.getInitArgs());
  TypeRange types = ValueRange(inits).getTypes();
  auto result = scf::WhileOp::create(b, types, inits);

  Block *test =
      b.createBlock(&result.getBefore(), {}, types,
                    SmallVector<Location>(inits.size(), loop.getLoc()));
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(step.getType()));
  cf::AssertOp::create(b, arith::CmpIOp::create(b, less, zero, step),
                       kBadStepMessage);
  scf::ConditionOp::create(
      b, arith::CmpIOp::create(b, less, test->getArgument(0), end),
      test->getArguments());

  result.getAfter().takeBody(loop.getRegion());
  Value counter = result.getAfterArguments().front();
  b.setInsertionPoint(result.getYieldOp());
  Value stride =
      arith::MinUIOp::create(b, step, arith::SubIOp::create(b, end, counter));
  result.getYieldOp()->insertOperands(
      0, {arith::AddIOp::create(b, counter, stride)});
  loop->replaceAllUsesWith(result.getResults().drop_front());
  loop.erase();
  return result;
}

/// Whether outlined code and a slot hold the value alike.
bool canCross(Type type) {
  Result<TensorDesc> desc = describeSlot(type);
  return desc.ok() && storageBits(desc->dtype) >= 8;
}

LogicalResult checkCrosses(Value value, Operation *op) {
  if (canCross(value.getType()))
    return success();
  return op->emitOpError("cannot be lowered: it shares a value of type ")
         << value.getType()
         << " with the rest of the graph, expected a number or a tensor, with "
            "an element type of npu's that is not 4-bit";
}

/// Outlines the runs of one function.
class Outliner {
public:
  Outliner(func::FuncOp function, SymbolTable &symbols)
      : function(function), symbols(symbols) {}

  LogicalResult outline(Block &block) {
    for (Operation &op :
         llvm::make_early_inc_range(block.without_terminator())) {
      if (isSlotConstant(&op))
        continue;
      bool isControlFlow = controlsSlots(&op);
      bool stays = isControlFlow || isa<LaunchOp>(op) || isSlotCast(&op);
      if ((stays || isFull(&op)) && failed(finishRun()))
        return failure();
      if (failed(isControlFlow ? outlineRegions(&op)
                               : success(stays || succeeded(extendRun(&op)))))
        return failure();
    }
    return finishRun();
  }

private:
  LogicalResult outlineRegions(Operation *op) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      op = convertToWhile(loop);
    for (Region &region : op->getRegions())
      if (!region.empty() && failed(outline(region.front())))
        return failure();
    return success();
  }

  /// A cast between two outlined ops goes with them.
  bool isSlotCast(Operation *op) const {
    auto cast = dyn_cast<tensor::CastOp>(op);
    if (!cast)
      return false;
    auto type = dyn_cast<RankedTensorType>(cast.getType());
    return !type || type.getEncoding() ||
           !run.contains(cast.getSource().getDefiningOp());
  }

  bool isFull(Operation *next) const {
    return size >= kMaxOpsPerRun &&
           (!mustReach || mustReach->isBeforeInBlock(next));
  }

  LogicalResult extendRun(Operation *op) {
    if (failed(checkOutlinable(op)))
      return failure();
    // The code gets tensor constants by pointer, like any other operand.
    op->walk([&](Operation *inner) {
      if (isSlotConstant(inner) &&
          isa<TensorType>(inner->getResult(0).getType()))
        inner->moveBefore(op);
    });
    run.insert(op);
    size += countOps(op);
    if (llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
      size += kOpsPerLoopNest;
    for (Value result : op->getResults()) {
      if (canCross(result.getType()))
        continue;
      for (Operation *user : result.getUsers()) {
        user = op->getBlock()->findAncestorOpInBlock(*user);
        if (!mustReach || mustReach->isBeforeInBlock(user))
          mustReach = user;
      }
    }
    return success();
  }

  /// Gives the body arguments for what it uses from outside, which it returns,
  /// and copies of scalar constants.
  static FailureOr<SmallVector<Value>> isolate(Region &body) {
    SmallVector<OpOperand *> uses;
    body.walk([&](Operation *op) {
      for (OpOperand &use : op->getOpOperands())
        if (!body.isAncestor(use.get().getParentRegion()))
          uses.push_back(&use);
    });
    OpBuilder builder = OpBuilder::atBlockBegin(&body.front());
    SmallVector<Value> inputs;
    DenseMap<Value, Value> inside;
    for (OpOperand *use : uses) {
      Value value = use->get();
      Operation *source = value.getDefiningOp();
      Value &copy = inside[value];
      if (!copy && source && isSlotConstant(source) &&
          !isa<TensorType>(value.getType()))
        copy = builder.clone(*source)->getResult(0);
      if (!copy) {
        if (failed(checkCrosses(value, use->getOwner())))
          return failure();
        inputs.push_back(value);
        copy = body.addArgument(value.getType(), value.getLoc());
      }
      use->set(copy);
    }
    return inputs;
  }

  LogicalResult finishRun() {
    if (run.empty())
      return success();
    SmallVector<Operation *> ops = run.takeVector();
    size = 0;
    mustReach = nullptr;
    Location loc = ops.front()->getLoc();
    OpBuilder builder(ops.back()->getNextNode());
    auto callee = func::FuncOp::create(
        loc, (function.getName() + "_outlined" + Twine(count++)).str(),
        builder.getFunctionType({}, {}));
    callee.setPrivate();
    symbols.insert(callee);
    Block *body = callee.addEntryBlock();
    for (Operation *op : ops)
      op->moveBefore(body, body->end());

    auto isOutside = [&](OpOperand &use) {
      return !callee->isAncestor(use.getOwner());
    };
    SmallVector<Value> outputs;
    for (Operation *op : ops)
      for (Value result : op->getResults())
        if (llvm::any_of(result.getUses(), isOutside))
          outputs.push_back(result);
    if (llvm::any_of(outputs, [](Value output) {
          return failed(checkCrosses(output, output.getDefiningOp()));
        }))
      return failure();
    FailureOr<SmallVector<Value>> inputs = isolate(callee.getBody());
    if (failed(inputs))
      return failure();
    callee.setType(builder.getFunctionType(body->getArgumentTypes(),
                                           ValueRange(outputs).getTypes()));
    auto call = func::CallOp::create(builder, loc, callee, *inputs);
    for (auto [output, result] : llvm::zip_equal(outputs, call.getResults()))
      output.replaceUsesWithIf(result, isOutside);
    builder.setInsertionPointToEnd(body);
    func::ReturnOp::create(builder, loc, outputs);
    return success();
  }

  func::FuncOp function;
  SymbolTable &symbols;
  int64_t count = 0;

  llvm::SetVector<Operation *, SmallVector<Operation *>> run;
  /// The ops of the run, nested ones included.
  int64_t size = 0;
  /// The last user of the run's values that no slot could hold.
  Operation *mustReach = nullptr;
};

} // namespace

LogicalResult outlineForeignOps(func::FuncOp function, SymbolTable &symbols) {
  if (failed(checkKnownOps(function)))
    return failure();
  function.getContext()
      ->loadDialect<arith::ArithDialect, cf::ControlFlowDialect>();
  rankElementwiseOps(function);
  return Outliner(function, symbols).outline(function.front());
}

void addOutliningDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, cf::ControlFlowDialect, scf::SCFDialect,
                  tensor::TensorDialect>();
}

} // namespace opforge::npu

// Inference through regions and calls. What is learned inside stays there.

#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/registry/symbolic/Intervals.h"

#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace opforge::npu {
namespace {

constexpr int kMaxCallDepth = 16;
/// A loop that is still changing after this many rounds is left to its types.
constexpr int kMaxLoopRounds = 8;

using JoinDims = llvm::function_ref<Dim(Dim, Dim)>;

Shape joinShapes(const Shape &a, const Shape &b, JoinDims joinDims) {
  if (!a.hasRank() || !b.hasRank() || a.rank() != b.rank())
    return Shape::unranked();
  Shape either;
  for (auto [left, right] : llvm::zip_equal(a.dims(), b.dims()))
    either.append(joinDims(left, right));
  return either;
}

/// What holds for a tensor that either describes.
TensorDesc join(const TensorDesc &a, const TensorDesc &b, JoinDims joinDims) {
  TensorDesc either{a.dtype,
                    joinShapes(a.storageShape(), b.storageShape(), joinDims)};
  if (a.blocking && b.blocking && a.blocking->layout == b.blocking->layout) {
    either.blocking = {a.blocking->layout, std::move(either.shape)};
    either.shape = joinShapes(a.shape, b.shape, joinDims);
    return either;
  }
  either.mayBeBlocked =
      a.blocking || b.blocking || a.mayBeBlocked || b.mayBeBlocked;
  if (a.values && b.values && either.shape.isStatic())
    either.values = joinShapes(*a.values, *b.values, joinDims).dims();
  return either;
}

Dim keepIfEqual(Dim a, Dim b) {
  return (a == b).isProven() ? a : Dim::unknown();
}

/// How much a description says. Joining never raises it.
int64_t countKnown(const std::optional<TensorDesc> &desc) {
  auto countIn = [](ArrayRef<Dim> dims) {
    return llvm::count_if(dims, std::not_fn(std::mem_fn(&Dim::isUnknown)));
  };
  if (!desc)
    return 0;
  constexpr int64_t kLayoutWeight = 2 * kMaxRank;
  return (desc->shape.hasRank() ? 1 + countIn(desc->shape.dims()) : 0) +
         (desc->values ? countIn(*desc->values) : 0) +
         (desc->mayBeBlocked ? 0 : kLayoutWeight);
}

} // namespace

void FunctionShapes::inScope(llvm::function_ref<void()> run) {
  Symbols::Checkpoint before = symbols.checkpoint();
  size_t firstDesc = descs.size();
  ++scopeDepth;
  run();
  --scopeDepth;
  if (symbols.getFacts().size() > before.facts)
    for (TensorDesc &desc : llvm::drop_begin(descs, firstDesc))
      resolve(desc);
  symbols.rollBack(before);
}

FunctionShapes::Descs FunctionShapes::visitBlock(Block &block) {
  for (Operation &op : block)
    visit(&op);
  return block.empty() ? Descs() : describeAll(block.back().getOperands());
}

void FunctionShapes::defineAll(ValueRange values, const Descs &known,
                               const Twine &reason) {
  for (auto [value, desc] : llvm::zip_equal(values, known)) {
    std::optional<TensorDesc> type = describeByType(value);
    if (!type)
      continue;
    if (!desc)
      define(value, std::move(*type), reason);
    else
      define(value, meet(*desc, *type).value_or(*type), reason);
  }
}

bool FunctionShapes::neverRuns(Operation *op) const {
  for (Region *region = op->getParentRegion(); region;
       region = region->getParentRegion())
    if (isNeverTaken.lookup(region))
      return true;
  return false;
}

void FunctionShapes::visitIf(scf::IfOp op) {
  std::array<Descs, 2> yields;
  for (auto [region, yielded] : llvm::zip_equal(op->getRegions(), yields))
    if (!region.empty())
      inScope([&] { yielded = visitBlock(region.front()); });
  Condition takesThen = integerOf(op.getCondition()) != 0;
  isNeverTaken[&op.getThenRegion()] = takesThen.isRefuted();
  isNeverTaken[&op.getElseRegion()] = takesThen.isProven();
  auto choose = [&](Dim then, Dim otherwise) {
    if ((then == otherwise).isProven())
      return then;
    // The branch that is not taken has no say, so its expression must be
    // harmless.
    Dim chosen = hasSymbolicDivisor(then) || hasSymbolicDivisor(otherwise)
                     ? Dim::unknown()
                     : select(takesThen, then, otherwise);
    if (!chosen.isUnknown() &&
        opforge::detail::summaryOf(chosen).leastKnown < SymbolKind::Opaque)
      return chosen;
    std::string name =
        op.getNumResults() > 0 ? nameOf(op.getResult(0)) + "_either" : "";
    Interval range = hull(then.range(), otherwise.range());
    std::string reason =
        fmt::format("the branches of scf.if give {} and {}", then, otherwise);
    return state.isAccountedFor(then) && state.isAccountedFor(otherwise)
               ? state.addDataSymbol(name, range, op.getLoc(), reason)
               : state.addSymbol(name, SymbolKind::Opaque, range, op.getLoc(),
                                 reason);
  };
  Descs results;
  for (auto [then, otherwise] : llvm::zip(yields[0], yields[1])) {
    if (takesThen.isProven() || takesThen.isRefuted())
      results.push_back(takesThen.isProven() ? then : otherwise);
    else
      results.push_back(then && otherwise
                            ? std::optional(join(*then, *otherwise, choose))
                            : std::nullopt);
  }
  defineAll(op.getResults(), results, "the branches of scf.if disagree");
}

/// Joining drops a float's elements, so a loop's first round must not rely on
/// them.
static void forgetFloats(std::optional<TensorDesc> &desc) {
  if (!desc)
    return;
  desc->floatValues.reset();
  desc->ratios.reset();
}

/// Starts from the hope that the body keeps every dim, and gives up those it
/// does not.
void FunctionShapes::visitLoop(Operation *loop, ValueRange initial,
                               ValueRange carried,
                               llvm::function_ref<Descs()> runBody) {
  Descs invariant = describeAll(initial);
  llvm::for_each(invariant, forgetFloats);
  for (auto [desc, before] : llvm::zip(invariant, widened[loop]))
    if (desc && before)
      desc = join(*desc, *before, [](Dim now, Dim then) {
        return then.isUnknown() ? then : now;
      });
    else
      desc.reset();
  for (int round = 0;; ++round) {
    if (round == kMaxLoopRounds)
      invariant.assign(invariant.size(), std::nullopt);
    defineAll(carried, invariant,
              loop->getName().getStringRef() +
                  " changes it from one iteration to the next");
    bool isStable = true;
    inScope([&] {
      for (auto [desc, next] : llvm::zip_equal(invariant, runBody())) {
        int64_t known = countKnown(desc);
        // The body's facts may show the two equal, but must not get into the
        // invariant.
        if (desc && next)
          desc = join(*desc, *next, [&](Dim kept, Dim yielded) {
            return keepIfEqual(symbols.resolve(kept), yielded).isUnknown()
                       ? Dim::unknown()
                       : kept;
          });
        isStable &= countKnown(desc) == known;
      }
    });
    if (isStable)
      break;
  }
  widened[loop] = std::move(invariant);
}

bool FunctionShapes::visitCall(CallOpInterface call) {
  FunctionOpInterface callee =
      callDepth < kMaxCallDepth ? state.callees.find(call) : nullptr;
  if (!callee)
    return false;
  FunctionShapes inner(state,
                       {.keepsOnlyCheckedFacts = options.keepsOnlyCheckedFacts},
                       callDepth + 1);
  inner.defineAll(callee.getArguments(), describeAll(call.getArgOperands()),
                  "the caller's rank is unknown");
  Descs results;
  inner.inScope(
      [&] { results = inner.visitBlock(callee.getFunctionBody().front()); });
  if (results.size() != call->getNumResults())
    return false;
  defineAll(call->getResults(), results, "the callee's rank is unknown");
  return true;
}

bool FunctionShapes::visitControlFlow(Operation *op) {
  if (auto call = dyn_cast<CallOpInterface>(op)) {
    if (!visitCall(call))
      defineByType(op->getResults(), "the callee has no body of one block, or "
                                     "calls nest too deeply to follow");
    return true;
  }
  if (op->getNumRegions() == 0)
    return false;
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    visitIf(branch);
  } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
    visitFor(loop);
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    visitWhile(loop);
  } else {
    // Nothing is known of how another op runs its regions. A nested function
    // has its own turn.
    for (Region &region : op->getRegions())
      for (Block &block : region)
        if (!isa<FunctionOpInterface>(op) &&
            !op->hasTrait<OpTrait::SymbolTable>())
          inScope([&] {
            defineByType(block.getArguments(),
                         "it is an argument of a region of " +
                             op->getName().getStringRef());
            visitBlock(block);
          });
    return false;
  }
  return true;
}

} // namespace opforge::npu

// Loops: a carried size that grows by the same step each time is
// `initial + iterations * step`.

#include "opforge/infershape/values/Values.h"
#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/Names.h"

#include <llvm/Support/SaveAndRestore.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu {
namespace {

/// Following growth takes two more passes over a body, for each loop around it.
constexpr int kMaxGrowthDepth = 3;
/// What a carried element is taken to lie in while its step is sought. It
/// leaves room to add the step.
constexpr Interval kCounterRange{-(int64_t{1} << 62), int64_t{1} << 62};

/// One dim or element of a carried tensor.
struct CarriedNumber {
  size_t tensor;
  bool isElement;
  size_t index;

  /// Null if that tensor's description lacks it.
  Dim *in(std::vector<std::optional<TensorDesc>> &descs) const {
    std::optional<TensorDesc> &desc = descs[tensor];
    if (!desc || desc->blocking)
      return nullptr;
    if (isElement)
      return desc->values && index < desc->values->size()
                 ? &(*desc->values)[index]
                 : nullptr;
    return desc->shape.hasRank() && index < desc->shape.rank()
               ? &desc->shape[index]
               : nullptr;
  }

  Dim fit(Dim number) const {
    if (number.isInvalid())
      return Dim::unknown();
    return isElement ? asElement(number, DType::I64) : number;
  }
};

/// The numbers that a loop was not found to keep.
std::vector<CarriedNumber>
listChanging(std::vector<std::optional<TensorDesc>> &kept) {
  std::vector<CarriedNumber> changing;
  for (auto [tensor, desc] : llvm::enumerate(kept)) {
    if (!desc)
      continue;
    bool hasCounters = desc->dtype == DType::I64 && carriesValues(*desc) &&
                       desc->numStored() <= int64_t{kMaxRank};
    if (hasCounters && !desc->values)
      desc->values.emplace(desc->numStored(), Dim::unknown());
    for (bool isElement : {false, true})
      for (CarriedNumber number{tensor, isElement, 0};
           (hasCounters || !isElement) && number.in(kept); ++number.index)
        if (number.in(kept)->isUnknown())
          changing.push_back(number);
  }
  return changing;
}

/// Whether `dim` is the same in each iteration of the innermost loop, and can
/// be evaluated even if there is none.
bool isLoopInvariant(Dim dim, const InferenceState &state) {
  return (dim.isConstant() || dim.isSymbolic()) && !hasSymbolicDivisor(dim) &&
         llvm::all_of(symbolsIn(dim), [&](size_t symbol) {
           return state.getSymbolInfos()[symbol].loopDepth < state.loopDepth;
         });
}

/// The least `done`, of any sign, at which a bound such as `done < n` fails.
Dim firstFailure(const Condition &holds, Dim done,
                 const InferenceState &state) {
  using opforge::detail::Access;
  if (Access::kind(holds) != Access::Kind::NotNegative)
    return Dim::unknown();
  for (auto [factor, atom] : opforge::detail::termsOf(Access::operand(holds)))
    if (Dim room = Access::operand(holds) - factor * done;
        factor < 0 && opforge::detail::toDim(atom).isSameAs(done) &&
        isLoopInvariant(room, state))
      return floorDiv(room, -factor) + 1;
  return Dim::unknown();
}

bool followsFrom(const Condition &premise, const Condition &claim,
                 Symbols &symbols) {
  Symbols::Checkpoint before = symbols.checkpoint();
  bool follows = !learn(premise, [] { return std::string(); }) ||
                 symbols.resolve(claim).isProven();
  symbols.rollBack(before);
  return follows;
}

} // namespace

Dim FunctionShapes::countIterations(Operation *loop, bool isTotal) {
  auto [count, isNew] = iterationCounts.try_emplace({loop, isTotal}, 0);
  if (!isNew)
    return count->second;
  std::string stem =
      loop->getNumResults() > 0 ? nameOf(loop->getResult(0)) : "";
  count->second = state.addDataSymbol(
      stem + (isTotal ? "_trips" : "_iteration"), kAnySize, loop->getLoc(),
      isTotal ? "it is how often the loop runs, which depends on the data"
              : "it counts the iterations before this one");
  return count->second;
}

FunctionShapes::Descs FunctionShapes::followGrowth(
    Operation *loop, ValueRange initial, ValueRange carried,
    llvm::function_ref<Descs()> runBody, llvm::function_ref<Dim()> countTrips) {
  Descs during = widened[loop];
  std::vector<CarriedNumber> changing = listChanging(during);
  Descs first = describeAll(initial);
  std::erase_if(changing, [&](const CarriedNumber &number) {
    return !number.in(first) || number.in(first)->isUnknown();
  });
  if (changing.empty() || state.loopDepth > kMaxGrowthDepth)
    return widened[loop];

  // One pass with a symbol for each shows what the body adds to it.
  std::string reason = (loop->getName().getStringRef() +
                        " changes it from one iteration to the next")
                           .str();
  Descs probe = during;
  for (const CarriedNumber &number : changing)
    if (number.isElement)
      *number.in(probe) = state.addSymbol("counter", SymbolKind::Opaque,
                                          kCounterRange, loop->getLoc());
  defineAll(carried, probe, reason);
  probe = describeAll(carried);
  Descs after = during;
  Dim done = countIterations(loop, /*isTotal=*/false);
  size_t numRequirements = requirements.size();
  Descs next;
  inScope([&] { next = runBody(); });
  requirements.erase(requirements.begin() +
                         static_cast<ptrdiff_t>(numRequirements),
                     requirements.end());

  std::erase_if(changing, [&](const CarriedNumber &number) {
    return !number.in(next) || !number.in(probe);
  });
  auto stepOf = [&](const CarriedNumber &number) {
    Dim step = *number.in(next) - *number.in(probe);
    return isLoopInvariant(step, state) ? step : Dim::unknown();
  };
  for (const CarriedNumber &number : changing)
    if (Dim step = stepOf(number); !step.isUnknown())
      *number.in(during) = number.fit(*number.in(first) + done * step);
  defineAll(carried, during, reason);
  inScope([&] { runBody(); });

  Dim total = countTrips();
  for (const CarriedNumber &number : changing) {
    Dim start = *number.in(first);
    if (Dim step = stepOf(number); !step.isUnknown())
      *number.in(after) = number.fit(start + total * step);
    else if (Dim yielded = *number.in(next); isLoopInvariant(yielded, state))
      *number.in(after) = number.fit(select(total > 0, yielded, start));
  }
  return after;
}

std::optional<Dim> FunctionShapes::countWhileTrue(scf::WhileOp loop,
                                                  Value flag) {
  Operation *op = flag.getDefiningOp();
  if (auto extract = dyn_cast_if_present<tensor::ExtractOp>(op);
      extract && extract.getIndices().empty())
    return countWhileTrue(loop, extract.getTensor());
  if (auto both = dyn_cast_if_present<OperatorInterface>(op);
      both && both.getOperatorName() == "LogicalAnd" &&
      op->getParentOp() == loop && op->hasOneUse()) {
    std::optional<Dim> a = countWhileTrue(loop, op->getOperand(0));
    std::optional<Dim> b = countWhileTrue(loop, op->getOperand(1));
    if (a && b)
      return min(*a, *b);
    return a ? a : b;
  }
  auto truthOf = [&](Value value) {
    std::optional<TensorDesc> desc = find(value);
    return desc && desc->values && desc->values->size() == 1
               ? desc->values->front() != 0
               : Condition::unknown();
  };
  Dim done = countIterations(loop, /*isTotal=*/false);
  auto carried = dyn_cast<BlockArgument>(flag);
  if (truthOf(flag).isProven())
    return std::nullopt;
  if (!carried || carried.getOwner() != loop.getBeforeBody())
    return max(firstFailure(truthOf(flag), done, state), 0);

  // The iteration before has decided it.
  Condition starts = truthOf(loop.getInits()[carried.getArgNumber()]);
  Dim last = firstFailure(
      truthOf(loop.getYieldOp().getOperand(carried.getArgNumber())), done,
      state);
  bool startsAlike = followsFrom(starts, last >= 0, symbols) &&
                     followsFrom(!starts, last < 0, symbols);
  return startsAlike ? max(last + 1, 0) : select(starts, max(last + 1, 1), 0);
}

void FunctionShapes::visitFor(scf::ForOp loop) {
  Dim begin = integerOf(loop.getLowerBound());
  Dim end = integerOf(loop.getUpperBound());
  Dim step = integerOf(loop.getStep());
  bool isCounted = !loop.getUnsignedCmp() && (step > 0).isProven();
  Dim total = isCounted ? max(ceilDiv(end - begin, step), 0) : Dim::unknown();
  if (total.isUnknown() || total.isInvalid())
    total = countIterations(loop, /*isTotal=*/true);

  Descs results;
  {
    llvm::SaveAndRestore inside(state.loopDepth, state.loopDepth + 1);
    Dim done = countIterations(loop, /*isTotal=*/false);
    if (total.range().max > 0)
      symbols.narrow(done, {.max = total.range().max - 1});
    defineByType(loop.getInductionVar(), "");
    if (TensorDesc *counter = entryOf(loop.getInductionVar());
        counter && isCounted && carriesValues(*counter))
      counter->values = {asElement(begin + done * step, counter->dtype)};

    auto runBody = [&] { return visitBlock(*loop.getBody()); };
    visitLoop(loop, loop.getInitArgs(), loop.getRegionIterArgs(), runBody);
    results = followGrowth(loop, loop.getInitArgs(), loop.getRegionIterArgs(),
                           runBody, [&] { return total; });
  }
  defineAll(loop.getResults(), results,
            "scf.for changes it from one iteration to the next");
}

void FunctionShapes::visitWhile(scf::WhileOp loop) {
  Dim total = countIterations(loop, /*isTotal=*/true);
  Descs passed;
  auto runBody = [&] {
    passed = visitBlock(*loop.getBeforeBody());
    passed.erase(passed.begin());
    defineAll(loop.getAfterArguments(), passed, "");
    return visitBlock(*loop.getAfterBody());
  };
  Descs last;
  {
    llvm::SaveAndRestore inside(state.loopDepth, state.loopDepth + 1);
    visitLoop(loop, loop.getInits(), loop.getBeforeArguments(), runBody);
    last = followGrowth(
        loop, loop.getInits(), loop.getBeforeArguments(), runBody, [&] {
          Dim counted =
              countWhileTrue(loop, loop.getConditionOp().getCondition())
                  .value_or(total);
          return counted.isUnknown() || counted.isInvalid() ? total : counted;
        });
  }
  for (auto [value, desc] :
       llvm::zip_equal(loop.getConditionOp().getArgs(), passed))
    if (auto argument = dyn_cast<BlockArgument>(value);
        argument && argument.getOwner() == loop.getBeforeBody())
      desc = last[argument.getArgNumber()];
  defineAll(loop.getResults(), passed,
            "scf.while changes it from one iteration to the next");
}

} // namespace opforge::npu

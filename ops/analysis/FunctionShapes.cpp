#include "opforge/ops/analysis/FunctionShapes.h"

#include "opforge/kernels/launch/CarriedValues.h"
#include "opforge/ops/ir/Adapter.h"

#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace opforge::npu {

/// Why a rule might have no expression for a dim.
static std::string explainLoss(const OpContext &op, bool hitSizeLimit) {
  const std::string &name = op.getDef().getName();
  if (hitSizeLimit)
    return fmt::format("its expression in {} has more than {} nodes", name,
                       kMaxExprSize);
  for (size_t input = 0; op.hasInput(input); ++input) {
    if (!op.shape(input).hasRank())
      return fmt::format("the rank of {}'s '{}' is unknown", name,
                         op.inputName(input));
    if (op.getDef().inputAt(input).needsValue && !op.constants(input) &&
        !op.floatConstants(input))
      return fmt::format("{} needs the value of '{}', which is not constant",
                         name, op.inputName(input));
  }
  return fmt::format("the shape rule of {} gives no expression for it", name);
}

std::unique_ptr<FunctionShapes>
FunctionShapes::infer(FunctionOpInterface function, InferenceState &state,
                      InferenceOptions options) {
  std::unique_ptr<FunctionShapes> shapes =
      inferArguments(function, state, options);
  if (!function.isExternal() && shapes->failures.empty())
    shapes->visitBody(function.getFunctionBody());
  return shapes;
}

std::unique_ptr<FunctionShapes>
FunctionShapes::inferArguments(FunctionOpInterface function,
                               InferenceState &state,
                               InferenceOptions options) {
  std::unique_ptr<FunctionShapes> shapes(new FunctionShapes(state, options, 0));
  if (function.isExternal())
    return shapes;
  if (Status status = shapes->defineArguments(function); !status.ok())
    shapes->failures[function] = status.error();
  return shapes;
}

void FunctionShapes::visitBody(Region &body) {
  for (Operation &op : body.front())
    visit(&op);
  for (Block &block : llvm::drop_begin(body))
    inScope([&] {
      defineByType(block.getArguments(), "it comes from a branch");
      visitBlock(block);
    });
}

Status FunctionShapes::visitOperator(OperatorInterface op) {
  OPFORGE_ASSIGN(
      OperatorUse use,
      OperatorUse::fromDescs(op, [&](size_t index) -> Result<TensorDesc> {
        Value operand = op->getOperand(index);
        if (!isa<TensorType>(operand.getType()) ||
            !toDType(cast<TensorType>(operand.getType()).getElementType()).ok())
          return describeType(operand.getType());
        entryOf(operand);
        return *find(operand);
      }));
  const OpContext context = use.getContext();
  OPFORGE_TRY(context.getDef().checkInputCount(op->getNumOperands()));
  for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
    if (!context.getDef().inputAt(index).needsValue)
      continue;
    if (Attribute value; !use.getInput(index).values &&
                         matchPattern(operand, m_Constant(&value))) {
      OPFORGE_TRY(use.setConstant(index, value));
    } else if (!context.constants(index)) {
      nameElements(operand);
      use.getInput(index) = *find(operand);
    }
  }
  symbols.pool.hitSizeLimit = false;
  OPFORGE_ASSIGN(std::vector<TensorDesc> results, use.inferResults());
  std::string reason = llvm::any_of(results,
                                    [](const TensorDesc &result) {
                                      return result.shape.hasUnknownDim();
                                    })
                           ? explainLoss(context, symbols.pool.hitSizeLimit)
                           : "";
  carryValues(context, results);
  for (auto [result, desc] : llvm::zip_equal(op->getResults(), results))
    define(result, std::move(desc), reason);
  nameFutureSizes(op);
  return {};
}

Status FunctionShapes::visitCast(Operation *op) {
  TensorDesc source = *describeAll(op->getOperands()).front();
  Result<TensorDesc> type = describeType(op->getResult(0).getType());
  TensorDesc claimed = type.ok() ? *type : *describeByType(op->getResult(0));
  std::optional<TensorDesc> both = meetAndLearn(source, claimed);
  if (!both)
    return makeError("casts to {}, expected {} (inferred for its operand)",
                     claimed, source);
  define(op->getResult(0), std::move(*both),
         "it is cast from a tensor of unknown rank");
  return {};
}

void FunctionShapes::visitAssertion(Operation *op, StringRef message) {
  Condition holds = integerOf(op->getOperand(0)) != 0;
  Symbols::Checkpoint before = symbols.checkpoint();
  // One that must fail is left to do so when it runs.
  if (learn(holds, [&] { return message.str(); }))
    settleFacts(op, before);
  else
    symbols.rollBack(before);
}

void FunctionShapes::visit(Operation *op) {
  if (callDepth > 0)
    state.callees.chargeOneOp();
  if (auto assertion = dyn_cast<cf::AssertOp>(op))
    return visitAssertion(op, assertion.getMsg());
  auto asOperator = dyn_cast<OperatorInterface>(op);
  if (!asOperator && !isa<tensor::CastOp>(op)) {
    if (!visitControlFlow(op))
      visitUpstream(op);
    return;
  }
  Symbols::Checkpoint before = symbols.checkpoint();
  symbols.allowAssumptions(options.mayAssume && options.isEntry &&
                           scopeDepth == 0);
  symbols.allowLooseBounds(options.mayBoundLoosely);
  Status status = asOperator ? visitOperator(asOperator) : visitCast(op);
  symbols.allowAssumptions(false);
  symbols.allowLooseBounds(false);
  // An earlier round of a loop may have failed where this one does not.
  if (status.ok()) {
    failures.erase(op);
    return settleFacts(op, before);
  }
  symbols.rollBack(before);
  failures[op] = status.error();
  defineByType(op->getResults(), status.error().message);
}

void FunctionShapes::settleFacts(Operation *op, Symbols::Checkpoint before) {
  if (symbols.getFacts().size() == before.facts)
    return;
  std::vector<Fact> facts(symbols.getFacts().begin() +
                              static_cast<ptrdiff_t>(before.facts),
                          symbols.getFacts().end());
  bool holdsOnEntry = options.isEntry && scopeDepth == 0;
  // A choice between cases teaches inference nothing, so its op is the only
  // check it needs.
  auto isChoice = [](const Fact &fact) {
    return !fact.isAssumed && opforge::detail::Access::junction(fact.condition);
  };
  auto isUnchecked = [&](const Fact &fact) {
    return !holdsOnEntry || !(isChoice(fact) || isKnownOnEntry(fact.condition));
  };
  if (options.keepsOnlyCheckedFacts && std::erase_if(facts, isUnchecked) > 0) {
    opsWithOwnChecks.insert(op);
    symbols.rollBack(before);
    for (const Fact &fact : facts)
      symbols.learn(
          fact.condition, [&] { return fact.reason; }, fact.isAssumed);
  }
  for (Fact &fact : facts) {
    if (!holdsOnEntry && !fact.isAssumed)
      continue;
    if (options.keepsOnlyCheckedFacts && isChoice(fact))
      opsWithOwnChecks.insert(op);
    else
      requirements.push_back({std::move(fact), op});
  }
}

std::vector<Requirement> FunctionShapes::getRequirements() const {
  using opforge::detail::Access;
  // The least constant with which each sum is known not to be negative.
  DenseMap<const void *, int64_t> bounds;
  std::vector<Requirement> kept;
  for (const Requirement &requirement : llvm::reverse(requirements)) {
    const Condition &condition = requirement.fact.condition;
    if (Access::kind(condition) == Access::Kind::NotNegative) {
      int64_t slack = Access::constant(Access::operand(condition));
      auto [bound, isNew] =
          bounds.try_emplace(Access::sum(Access::operand(condition)), slack);
      if (!isNew && bound->second <= slack)
        continue;
      bound->second = slack;
    }
    kept.push_back(requirement);
  }
  std::ranges::reverse(kept);
  return kept;
}

} // namespace opforge::npu

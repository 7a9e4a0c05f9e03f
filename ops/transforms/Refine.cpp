#include "opforge/ops/transforms/Refine.h"

#include "opforge/ops/analysis/Origins.h"
#include "opforge/ops/import/onnx/Model.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/DimNames.h"
#include "opforge/ops/ir/Locations.h"

#include <llvm/ADT/StringSet.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu {
namespace {

/// Another dialect's op may have rules of its own for its types, even if it is
/// bound to one of ours.
bool isOurOperator(Operation *op) {
  return isa_and_present<NpuDialect>(op->getDialect()) &&
         isa<OperatorInterface>(op);
}

bool acceptsRefinement(OpOperand &use) {
  return isOurOperator(use.getOwner()) ||
         isa<tensor::CastOp, func::ReturnOp>(use.getOwner());
}

bool isConstant(const TensorDesc &desc) {
  return desc.values && desc.shape.isStatic() &&
         llvm::all_of(*desc.values, std::mem_fn(&Dim::isConstant));
}

/// The value's own type if inference adds nothing.
Type refinedType(Value value, const std::optional<TensorDesc> &desc) {
  auto type = dyn_cast<TensorType>(value.getType());
  if (!type || !desc || !checkLimits(*desc).ok() ||
      (type.hasStaticShape() && !desc->blocking))
    return value.getType();
  return refineType(type, *desc);
}

class BodyRefiner {
public:
  BodyRefiner(FunctionOpInterface function, const FunctionShapes &shapes)
      : function(function), shapes(shapes), rewriter(function.getContext()) {}

  /// Returns whether anything changed.
  bool run() {
    SmallVector<Operation *> ops;
    function->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (op != function && (isa<FunctionOpInterface>(op) ||
                             op->hasTrait<OpTrait::SymbolTable>()))
        return WalkResult::skip();
      ops.push_back(op);
      if (op != function && !alwaysRuns(op) &&
          (isOurOperator(op) || isa<tensor::CastOp>(op)))
        originalOperandTypes.try_emplace(op, op->getOperandTypes());
      return WalkResult::advance();
    });
    for (Operation *op : ops)
      refine(op);
    // Nothing is erased before now, because the analysis knows values by their
    // address.
    for (Operation *op : llvm::reverse(ops))
      if (mayBeDead.contains(op) && op->use_empty())
        erase(op);
    return hasChanged;
  }

private:
  void refine(Operation *op) {
    for (Region &region : op->getRegions())
      for (Block &block : region)
        for (BlockArgument argument : block.getArguments())
          castForUsers(argument);
    if (auto original = originalOperandTypes.find(op);
        original != originalOperandTypes.end() && !staysValid(op)) {
      for (auto [use, type] :
           llvm::zip_equal(op->getOpOperands(), original->second))
        castOperand(use, type);
    } else if (auto cast = dyn_cast<tensor::CastOp>(op)) {
      refineCast(cast);
    } else if (isOurOperator(op)) {
      for (OpResult result : op->getResults())
        refineResult(result);
    } else {
      for (OpResult result : op->getResults())
        castForUsers(result);
    }
  }

  /// An op that may not run must verify even if it would fail.
  bool staysValid(Operation *op) const {
    if (shapes.getFailures().contains(op))
      return false;
    if (isa<tensor::CastOp>(op))
      return tensor::CastOp::areCastCompatible(op->getOperandTypes(),
                                               op->getResultTypes());
    Result<OperatorUse> use =
        OperatorUse::fromTypes(cast<OperatorInterface>(op));
    return use.ok() && use->inferResults(LogLevel::Trace).ok();
  }

  void refineResult(OpResult result) {
    std::optional<TensorDesc> desc = shapes.find(result);
    Type type = refinedType(result, desc);
    hasChanged |= type != result.getType();
    setResultType(result, type, std::not_fn(acceptsRefinement), rewriter);
    if (desc && isConstant(*desc) &&
        isa<InferShapedTypeOpInterface>(result.getOwner()) &&
        !shapes.hasOwnChecks(result.getOwner()))
      fold(result, *desc);
  }

  void fold(OpResult result, const TensorDesc &desc) {
    auto type = cast<ShapedType>(result.getType());
    auto elements = llvm::map_to_vector(*desc.values, [&](Dim value) {
      return APInt(type.getElementTypeBitWidth(), value.value(),
                   /*isSigned=*/false, /*implicitTrunc=*/true);
    });
    Operation *op = result.getOwner();
    rewriter.setInsertionPoint(op);
    result.replaceAllUsesWith(
        op->getDialect()
            ->materializeConstant(rewriter,
                                  DenseElementsAttr::get(type, elements), type,
                                  op->getLoc())
            ->getResult(0));
    mayBeDead.insert(op);
    hasChanged = true;
  }

  void refineCast(tensor::CastOp op) {
    if (refinedType(op.getResult(), shapes.find(op.getResult())) !=
        op.getSource().getType())
      return refineResult(op->getResult(0));
    // The cast only forgets. It stays for the users that need its type.
    op.getResult().replaceUsesWithIf(op.getSource(), acceptsRefinement);
    mayBeDead.insert(op);
  }

  /// For a value whose own type cannot change.
  void castForUsers(Value value) {
    auto gains = [](OpOperand &use) {
      return acceptsRefinement(use) && !isa<tensor::CastOp>(use.getOwner());
    };
    if (!isa<TensorType>(value.getType()) ||
        llvm::none_of(value.getUses(), gains))
      return;
    Type type = refinedType(value, shapes.find(value));
    if (type == value.getType())
      return;
    rewriter.setInsertionPointAfterValue(value);
    value.replaceUsesWithIf(
        tensor::CastOp::create(rewriter, value.getLoc(), type, value), gains);
    hasChanged = true;
  }

  /// The shape computations and constants that fed only `op` go next.
  void erase(Operation *op) {
    for (Value operand : op->getOperands()) {
      Operation *producer = operand.getDefiningOp();
      std::optional<TensorDesc> desc = shapes.find(operand);
      if (producer && desc && desc->values && !shapes.hasOwnChecks(producer) &&
          llvm::none_of(*desc->values, std::mem_fn(&Dim::isUnknown)) &&
          (isOurOperator(producer) ||
           producer->hasTrait<OpTrait::ConstantLike>()))
        mayBeDead.insert(producer);
    }
    hasChanged |= isOurOperator(op);
    op->erase();
  }

  FunctionOpInterface function;
  const FunctionShapes &shapes;
  IRRewriter rewriter;
  /// For the ops that may not run.
  DenseMap<Operation *, SmallVector<Type>> originalOperandTypes;
  DenseSet<Operation *> mayBeDead;
  bool hasChanged = false;
};

/// Adds the ops that use what `failed` would have made, directly or not. They
/// see only its declared types, so their own errors may not be real.
void addDependents(Operation *failed, DenseSet<Operation *> &dependents) {
  SmallVector<Operation *> pending{failed};
  while (!pending.empty()) {
    Operation *op = pending.pop_back_val();
    SmallVector<Operation *> next(op->getUsers());
    if (op->hasTrait<OpTrait::IsTerminator>())
      next.push_back(op->getParentOp());
    for (Region &region : op->getRegions())
      for (Value argument : region.getArguments())
        if (!isa<FunctionOpInterface>(op))
          llvm::append_range(next, argument.getUsers());
    for (Operation *user : next)
      if (dependents.insert(user).second)
        pending.push_back(user);
  }
}

/// Names the arguments' dims that are among `used` and have no name yet.
void nameDims(FunctionOpInterface function, const FunctionShapes &shapes,
              const DenseSet<size_t> &used) {
  std::vector<std::vector<NamedDim>> changed(function.getNumArguments());
  for (size_t symbol : used) {
    const SymbolInfo &info = shapes.getState().getSymbolInfos()[symbol];
    if (info.kind != SymbolKind::InputDim)
      continue;
    std::vector<NamedDim> &names = changed[info.argument];
    if (names.empty())
      names = *readDimNames(function, info.argument);
    names.resize(
        shapes.find(function.getArgument(info.argument))->shape.rank());
    names[info.axis].name = info.name;
  }
  writeDimNames(function, changed);
}

} // namespace

void castOperand(OpOperand &use, Type type) {
  OpBuilder builder(use.getOwner());
  if (use.get().getType() != type)
    use.set(tensor::CastOp::create(builder, use.getOwner()->getLoc(), type,
                                   use.get()));
}

LogicalResult reportFailures(const FunctionShapes &shapes) {
  bool allValid = true;
  llvm::StringSet<> unregistered;
  DenseSet<Operation *> afterError;
  for (const auto &[op, error] : shapes.getFailures()) {
    auto asOperator = dyn_cast<OperatorInterface>(op);
    if (asOperator &&
        !getRegistry(op->getContext()).find(asOperator.getOperatorName())) {
      auto reason = op->getAttrOfType<StringAttr>(importer::kReasonAttr);
      if ((reason && reason.empty()) || op->hasAttr(importer::kHasShapesAttr) ||
          !unregistered.insert(asOperator.getOperatorName()).second)
        continue;
      if (reason)
        op->emitWarning() << "the results of '" << asOperator.getOperatorName()
                          << "' are unknown: " << reason.getValue();
      else
        op->emitWarning() << error.message
                          << "; its results have what their types say";
      continue;
    }
    if (shapes.neverRuns(op) || afterError.contains(op))
      continue;
    bool isError = isa<FunctionOpInterface>(op) || alwaysRuns(op);
    InFlightDiagnostic diagnostic = isError ? op->emitOpError()
                                            : op->emitWarning()
                                                  << "'" << op->getName()
                                                  << "' op fails if it runs: ";
    diagnostic << error.message;
    noteOrigins(diagnostic, op, error,
                [&](Value value) { return shapes.find(value); });
    allValid &= !isError;
    if (isError)
      addDependents(op, afterError);
  }
  return success(allValid);
}

void refineBody(FunctionOpInterface function, const FunctionShapes &shapes) {
  // The ops that the requirements speak of may be about to go.
  std::vector<EntryCondition> conditions = *readConditions(function);
  size_t stated = conditions.size();
  DenseSet<size_t> used;
  for (const auto &[fact, op] : shapes.getRequirements()) {

    conditions.push_back({toString(fact.condition),
                          fmt::format("{}: {}: {}", describePlace(op->getLoc()),
                                      describeOp(op), fact.reason)});
    used.insert_range(symbolsIn(fact.condition));
  }
  if (!BodyRefiner(function, shapes).run() || conditions.size() == stated)
    return;
  nameDims(function, shapes, used);
  writeConditions(function, conditions);
}

} // namespace opforge::npu

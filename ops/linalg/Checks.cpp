#include "opforge/ops/linalg/Checks.h"

#include "opforge/ops/analysis/FunctionUsers.h"
#include "opforge/ops/ir/DimNames.h"
#include "opforge/ops/ir/Locations.h"
#include "opforge/ops/ir/Types.h"
#include "opforge/registry/symbolic/Intervals.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu::upstream {
namespace {

/// Gives the size that each name stands for. One is unknown if it is that of a
/// blocked axis, which the storage does not show.
Result<llvm::StringMap<Dim>>
checkNamedDims(func::FuncOp function, IndexSymbols &symbols, Checks &checks) {
  llvm::StringMap<Dim> sizes;
  for (BlockArgument argument : function.getArguments()) {
    unsigned index = argument.getArgNumber();
    OPFORGE_ASSIGN(std::vector<NamedDim> names, readDimNames(function, index));
    if (names.empty())
      continue;
    auto type = cast<TensorType>(argument.getType());
    OPFORGE_ASSIGN(
        TensorDesc tensor,
        describeType(type.clone(Float32Type::get(type.getContext()))));
    OPFORGE_TRY(symbols.nameSizes(tensor, argument, ""));
    for (auto [axis, dim, size] : llvm::enumerate(names, tensor.shape.dims())) {
      if (dim.name.empty())
        continue;
      Dim &first = sizes.try_emplace(dim.name, size).first->second;
      if (first.isUnknown())
        first = size;
      if (size.isUnknown())
        continue;
      checks.require(size == first,
                     "axis {} of argument {} is '{}', expected the size of the "
                     "other axes of that name",
                     axis, index, dim.name);
      checks.require(size >= dim.range.min && size <= dim.range.max,
                     "axis {} of argument {} is out of its bounds, expected {}",
                     axis, index, toString(dim));
    }
  }
  return sizes;
}

Status checkEntry(func::FuncOp function) {
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  IndexSymbols symbols(function.getLoc());
  Checks checks(symbols, builder, "@" + function.getName().str(),
                /*areKept=*/true);
  OPFORGE_ASSIGN(llvm::StringMap<Dim> sizes,
                 checkNamedDims(function, symbols, checks));
  OPFORGE_ASSIGN(std::vector<EntryCondition> conditions,
                 readConditions(function));
  for (const auto &[text, message] : conditions) {
    OPFORGE_ASSIGN(Condition holds,
                   parseCondition(text, [&](std::string_view name) {
                     return sizes.contains(name) ? std::optional(sizes.at(name))
                                                 : std::nullopt;
                   }));
    checks.require(holds, "{}{}expected {}", message,
                   message.empty() ? "" : "; ", text);
    if (checks.missedOne())
      return makeError("cannot test {:?} once layouts are gone, expected "
                       "static sizes on blocked axes, or drop-checks",
                       text);
  }
  return {};
}

void checkCast(tensor::CastOp op) {
  TensorType from = op.getSource().getType();
  TensorType to = op.getType();
  if (!to.hasRank())
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  IndexSymbols symbols(op.getLoc());
  Checks checks(symbols, builder, describePlace(op.getLoc()) + ": tensor.cast",
                /*areKept=*/true);
  if (!from.hasRank())
    checks.require(symbols.bind(tensor::RankOp::create(
                       builder, op.getSource())) == to.getRank(),
                   "the tensor has another rank, expected {}", to.getRank());
  for (auto [axis, claimed] : llvm::enumerate(to.getShape()))
    if (ShapedType::isStatic(claimed) &&
        (!from.hasRank() || from.isDynamicDim(axis)))
      checks.require(symbols.bind(tensor::DimOp::create(builder, op.getSource(),
                                                        axis)) == claimed,
                     "axis {} has another size, expected {}", axis, claimed);
}

} // namespace

void Checks::require(Value holds, std::string_view message) {
  hasMissedOne |= areKept && !holds;
  if (areKept && holds && !matchPattern(holds, m_One()))
    cf::AssertOp::create(builder, holds,
                         fmt::format("{}: {}", subject, message));
}

void Checks::requireFacts() {
  // In order, since each was simplified by those before it.
  for (; areKept && assertedFacts < symbols.getFacts().size();
       ++assertedFacts) {
    const Fact &fact = symbols.getFacts()[assertedFacts];
    require(symbols.emitTest(builder, fact), fact.reason);
  }
}

void Checks::requireModest(ArrayRef<Dim> amounts) {
  for (Dim amount : amounts)
    if (!amount.isConstant())
      require(amount >= -kAnySize.max && amount <= kAnySize.max,
              "{0} is out of range, expected -2^{1} to 2^{1}", amount,
              kMaxElementsLog2);
}

void Checks::requireCountable(ArrayRef<Dim> sizes) {
  if (!areKept || llvm::all_of(sizes, std::mem_fn(&Dim::isConstant)))
    return;
  // Dividing the limit cannot overflow, as multiplying the sizes could.
  Value one = arith::ConstantIndexOp::create(builder, 1);
  Value room = arith::ConstantIndexOp::create(builder, kAnySize.max);
  for (Dim size : sizes) {
    OpFoldResult emitted = symbols.emit(builder, size);
    if (!emitted)
      return require(Value(), "");
    Value factor =
        getValueOrCreateConstantIndexOp(builder, builder.getLoc(), emitted);
    room = builder.createOrFold<arith::DivUIOp>(
        room, builder.createOrFold<arith::MaxUIOp>(factor, one));
  }
  require(
      builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::uge, room, one),
      fmt::format("the result is too large, expected at most 2^{} elements",
                  kMaxElementsLog2));
}

LogicalResult checkAssumptions(ModuleOp module) {
  module.walk(checkCast);
  FunctionUsers users(module);
  WalkResult walk = module.walk([&](func::FuncOp function) -> WalkResult {
    Status status = function.isExternal() || !users.isEntry(function)
                        ? Status()
                        : checkEntry(function);
    if (status.ok())
      return WalkResult::advance();
    return function.emitOpError("cannot be lowered to linalg: ")
           << status.error().message;
  });
  return failure(walk.wasInterrupted());
}

} // namespace opforge::npu::upstream

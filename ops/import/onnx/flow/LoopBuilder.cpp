#include "opforge/ops/import/onnx/flow/LoopBuilder.h"

#include "opforge/ops/import/onnx/flow/SizeWriter.h"
#include "opforge/ops/ir/Types.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu::importer {
namespace {

bool isAlwaysTrue(const Tensor &condition) {
  return !condition.value || condition.constants() == Ints{1};
}

/// The sizes that are known, and 0 for the others.
Ints sizesOrZero(const Shape &shape) {
  Ints sizes = shape.hasRank() ? shape.toSizes() : Ints();
  std::ranges::replace(sizes, Shape::kUnknownDim, 0);
  return sizes;
}

/// The tensors from outside that an op reads.
void listCaptured(Operation *loop, llvm::SetVector<Value> &captured) {
  loop->walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (Operation *owner = operand.getParentBlock()->getParentOp();
          isa<TensorType>(operand.getType()) &&
          (!owner || !loop->isAncestor(owner)))
        captured.insert(operand);
  });
}

} // namespace

LogicalResult LoopBuilder::draftBody(Body body) {
  return importer.draft(region, [&]() -> LogicalResult {
    auto addArgument = [&](const Tensor &type) {
      return region.addArgument(toTensorType(type.desc, builder.getContext()),
                                loc);
    };
    Tensor iteration{nullptr, {DType::I64}};
    iteration.value = addArgument(iteration);
    std::vector<Tensor> carried;
    for (const Bundle &form : forms) {
      auto arguments =
          llvm::map_to_vector(form.flatten(), [&](const Tensor &type) -> Value {
            return addArgument(type);
          });
      ValueRange values = arguments;
      Bundle bundle = form.take(values);
      if (bundle.kind == Bundle::Kind::Nothing)
        bundle.isPresent = ops.scalar(0, DType::I1);
      carried.push_back(importer.wrap(site, bundle));
    }
    importer.iterations.push_back(iteration);
    FailureOr<LoopState> state = body(iteration, carried);
    importer.iterations.pop_back();
    end = state.value_or(LoopState());
    return state;
  });
}

FailureOr<bool> LoopBuilder::widenForms(ArrayRef<Bundle> others) {
  bool hasChanged = false;
  for (auto [index, form, other] : llvm::enumerate(forms, others)) {
    Result<Bundle> wider = joinForms(form, other);
    if (!wider.ok())
      return Importer::fail(site.place,
                            makeError("{} carries its value {} {}", parts.type,
                                      index, wider.error().message));
    hasChanged |= !isSameForm(form, *wider);
    form = *wider;
  }
  return hasChanged;
}

FailureOr<bool> LoopBuilder::settleForms(Body body) {
  // A loop in a loop starts from what it came to the last time.
  if (importer.iterations.empty())
    importer.settledForms.clear();
  SmallVector<Bundle, 0> &settled =
      importer.settledForms[{&site.proto, site.scope.prefix, forms.size()}];
  for (auto [form, before] : llvm::zip(forms, settled))
    if (Result<Bundle> wider = joinForms(form, before); wider.ok())
      form = *wider;

  size_t numTensors = importer.model.tensors.size();
  while (llvm::all_of(forms, std::mem_fn(&Bundle::isStorable))) {
    if (failed(draftBody(body)))
      return failure();
    FailureOr<bool> hasChanged = widenForms(importer.unwrapAll(end.carried));
    if (failed(hasChanged))
      return failure();
    settled = forms;
    if (!*hasChanged)
      return true;
    importer.discard(region);
    importer.model.tensors.resize(numTensors);
  }
  return false;
}

/// A stack is carried as its elements in a row, and the shape of one layer.
LogicalResult LoopBuilder::carryAll(ArrayRef<Bundle> entering) {
  FailureOr<SmallVector<Value>> before = importer.passOn(site, entering, forms);
  if (failed(before))
    return failure();
  initial = *before;
  for (size_t index = 0; auto [bundle, form] : llvm::zip(entering, forms)) {
    if (bundle.isEmptyList() && form.kind == Bundle::Kind::Packed)
      openShapes.push_back({index + Bundle::kUsualShape, form.item});
    index += form.flatten().size();
  }
  for (const Tensor &layer : end.scanned) {
    Dim rank = layer.shape().hasRank() ? Dim(std::ssize(layer.shape().dims()))
                                       : Dim::unknown();
    initial.push_back(
        ops.withShape(ops.constant(layer.dtype(), 0, {}), Shape::ofRank(1))
            .value);
    openShapes.push_back({initial.size(), layer.shape()});
    initial.push_back(
        ops.withShape(ops.ints(sizesOrZero(layer.shape())), {rank}).value);
  }

  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(&region.front());
  FailureOr<SmallVector<Value>> after =
      importer.passOn(site, importer.unwrapAll(end.carried), forms);
  if (failed(after))
    return failure();
  yielded = *after;
  for (const Tensor &layer : end.scanned) {
    Tensor stack{region.addArgument(initial[yielded.size()].getType(), loc),
                 {layer.dtype(), Shape::ofRank(1)}};
    yielded.push_back(
        ops.concat({stack, ops.reshape(layer, ops.ints(-1))}).value);
    region.addArgument(initial[yielded.size()].getType(), loc);
    yielded.push_back(ops.shapeOf(layer).value);
  }
  if (!isAlwaysTrue(end.goesOn))
    end.goesOn = asFlag(end.goesOn);
  return ops.getStatus().ok()
             ? success()
             : Importer::fail(site.place, ops.getStatus().error());
}

Tensor LoopBuilder::asFlag(const Tensor &condition) {
  return isAlwaysTrue(condition)
             ? ops.scalar(1, DType::I1)
             : ops.reshape(ops.cast(condition, DType::I1), ops.ints({}));
}

Operation *LoopBuilder::createFor(const Tensor &trips) {
  Value zero = arith::ConstantIntOp::create(builder, loc, 0, 64);
  Value one = arith::ConstantIntOp::create(builder, loc, 1, 64);
  auto loop = scf::ForOp::create(
      builder, loc, zero, importer.extractScalar(loc, trips), one, initial);
  loop.getRegion().takeBody(region);

  OpBuilder::InsertionGuard guard(builder);
  Block *body = loop.getBody();
  builder.setInsertionPointToStart(body);
  Value iteration = body->getArgument(0);
  Value counter = body->insertArgument(1U, builder.getI64Type(), loc);
  iteration.replaceAllUsesWith(tensor::FromElementsOp::create(
      builder, iteration.getLoc(), iteration.getType(), counter));
  body->eraseArgument(0);
  builder.setInsertionPointToEnd(body);
  scf::YieldOp::create(builder, loc, yielded);
  return loop;
}

/// It carries the iteration's number and the condition before all else.
Operation *LoopBuilder::createWhile(const Tensor &limit, const Tensor &goesOn) {
  SmallVector<Value> operands{ops.scalar(0).value, goesOn.value};
  operands.append(initial);
  SmallVector<Type> types = llvm::to_vector(ValueRange(operands).getTypes());
  auto loop = scf::WhileOp::create(builder, loc, types, operands);

  OpBuilder::InsertionGuard guard(builder);
  Block *test = builder.createBlock(&loop.getBefore(), {}, types,
                                    SmallVector<Location>(types.size(), loc));
  Tensor isOn{test->getArgument(1), {DType::I1}};
  if (limit.value)
    isOn = ops.op(
        "LogicalAnd",
        {isOn, ops.op("Less", {{test->getArgument(0), {DType::I64}}, limit})});
  scf::ConditionOp::create(builder, loc, importer.extractScalar(loc, isOn),
                           test->getArguments());

  loop.getAfter().takeBody(region);
  Block *body = loop.getAfterBody();
  body->insertArgument(1U, types[1], loc);
  builder.setInsertionPointToEnd(body);
  operands = {
      ops.op("Add", {{body->getArgument(0), {DType::I64}}, ops.scalar(1)})
          .value,
      (isAlwaysTrue(end.goesOn) ? ops.scalar(1, DType::I1) : end.goesOn).value};
  operands.append(yielded);
  scf::YieldOp::create(builder, loc, operands);
  return loop;
}

/// If the loop never runs, an open shape is what it was at the start. So it
/// starts as what the body would make it, where that can be worked out first.
/// Inference then finds that the loop keeps it.
void LoopBuilder::fillOpenShapes(Operation *loop) {
  std::erase_if(openShapes,
                [](const OpenShape &open) { return !open.known.hasRank(); });
  if (openShapes.empty())
    return;
  llvm::SetVector<Value> sources;
  listCaptured(loop, sources);
  sources.insert_range(importer.function.getArguments());
  size_t firstCarried = loop->getNumOperands() - initial.size();
  loop->remove();
  importer.inferAhead(loop, [&](const FunctionShapes &shapes) {
    SizeWriter writer{ops, shapes, sources.getArrayRef()};
    for (const auto &[index, known] : openShapes) {
      std::optional<TensorDesc> made = shapes.find(yielded[index]);
      SmallVector<Tensor, 0> sizes{ops.ints({})};
      for (auto [axis, size] : llvm::enumerate(sizesOrZero(known)))
        sizes.push_back((made && made->values && !known[axis].isConstant()
                             ? writer.write((*made->values)[axis])
                             : std::nullopt)
                            .value_or(ops.ints(size)));
      // An expression need make sense only if the body runs.
      Tensor shape = ops.op("Maximum", {ops.concat(sizes), ops.scalar(0)});
      if (shape.value)
        loop->setOperand(firstCarried + index, shape.value);
    }
  });
  builder.insert(loop);
}

std::vector<Tensor> LoopBuilder::collect(ValueRange values,
                                         const Tensor &trips) {
  std::vector<Tensor> results;
  for (const Bundle &form : forms)
    results.push_back(importer.wrap(site, form.take(values)));
  for (const Tensor &layer : end.scanned) {
    Tensor elements{values[0], {layer.dtype(), Shape::ofRank(1)}};
    Tensor shape{values[1],
                 {DType::I64, toShape(cast<TensorType>(values[1].getType()))}};
    values = values.drop_front(2);
    Tensor stack = ops.reshape(
        elements, ops.concat({ops.reshape(trips, ops.ints(1)), shape}));
    if (layer.shape().hasRank() && stack.shape().hasRank()) {
      std::vector<Dim> dims{stack.shape()[0]};
      llvm::append_range(dims, layer.shape().dims());
      stack = ops.withShape(stack, dims);
    }
    stack.isTypeGuessed = layer.isTypeGuessed;
    results.push_back(stack);
  }
  return results;
}

FailureOr<std::vector<Tensor>>
LoopBuilder::build(const Tensor &limit, const LoopState &start, Body body) {
  builder.getContext()
      ->loadDialect<arith::ArithDialect, scf::SCFDialect,
                    tensor::TensorDialect>();
  SmallVector<Bundle, 0> entering = importer.unwrapAll(start.carried);
  forms = entering;
  // This drops their values.
  if (failed(widenForms(entering)))
    return failure();
  FailureOr<bool> isStorable = settleForms(body);
  if (failed(isStorable))
    return failure();
  if (!*isStorable)
    return importer.importUnknown(site, parts, kMixedRanks);
  for (const Tensor &layer : end.scanned)
    if (Bundle bundle = importer.unwrap(layer); !bundle.isTensor())
      return Importer::fail(
          site.place, makeError("{} has a scan output that is {}, expected a "
                                "tensor",
                                parts.type, describe(bundle)));

  Tensor goesOn = asFlag(start.goesOn);
  Tensor most = limit.value ? ops.op("Maximum", {limit, ops.scalar(0)}) : limit;
  if (failed(carryAll(entering)))
    return failure();
  bool isCounted = limit.value && isAlwaysTrue(end.goesOn);
  Tensor trips = isCounted && !isAlwaysTrue(goesOn)
                     ? ops.op("SelectV2", {goesOn, most, ops.scalar(0)})
                     : most;
  Operation *loop = isCounted ? createFor(trips) : createWhile(limit, goesOn);
  fillOpenShapes(loop);
  if (!isCounted) {
    trips = {loop->getResult(0), {DType::I64}};
    // It cannot fail, but gives inference the bound.
    if (limit.value)
      importer.assertThat(site, ops.op("LessEqual", {trips, most}),
                          "Loop ran too often, expected at most its limit");
  }
  std::vector<Tensor> results =
      collect(loop->getResults().take_back(initial.size()), trips);
  if (!ops.getStatus().ok())
    return Importer::fail(site.place, ops.getStatus().error());
  return results;
}

} // namespace opforge::npu::importer

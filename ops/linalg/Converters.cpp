#include "opforge/ops/linalg/Converters.h"

#include "opforge/infershape/Infer.h"
#include "opforge/infershape/common/Fusion.h"
#include "opforge/ops/linalg/Moves.h"
#include "opforge/registry/element/Program.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu::upstream {

static const Converters &getConverters() {
  static const Converters kConverters = [] {
    Converters converters;
#define OPFORGE_FAMILY(Name)                                                   \
  void register##Name##Converters(Converters &);                               \
  register##Name##Converters(converters);
#include "LinalgFamilies.inc"
    return converters;
  }();
  return kConverters;
}

/// The entries of a list may be sizes that only run time knows.
static Value emitConstant(LoweringContext &ctx, const TensorDesc &desc) {
  if (desc.shape.rank() == 0)
    return fill(ctx, desc.dtype, {},
                constant(
                    ctx, desc.dtype,
                    loadElement(bytesOfConstant(desc).data(), 0, desc.dtype)))
        .value;
  if (desc.values->empty())
    return empty(ctx, desc.dtype, desc.shape).value;
  ImplicitLocOpBuilder &builder = ctx.getBuilder();
  auto entries = llvm::map_to_vector(*desc.values, [&](Dim entry) {
    return builder.createOrFold<arith::IndexCastOp>(builder.getI64Type(),
                                                    ctx.emit(entry));
  });
  return tensor::FromElementsOp::create(builder, entries);
}

static Status convertPart(LoweringContext &ctx, const OpDef &def,
                          const FusedStep &step, std::vector<TensorDesc> &descs,
                          SmallVectorImpl<Value> &values) {
  std::vector<TensorDesc> inputs;
  SmallVector<Value> operands;
  for (auto [index, value] : llvm::enumerate(step.inputs)) {
    operands.push_back(values[value]);
    OPFORGE_TRY(
        ctx.nameUnknowns(descs[value], values[value], def.inputAt(index)));
    inputs.push_back(descs[value]);
  }
  OpContext op(def, inputs, step.attributes);
  OPFORGE_ASSIGN(std::vector<TensorDesc> outputs,
                 inferShapes(op, LogLevel::Trace));
  if (!llvm::all_of(outputs, [](const TensorDesc &output) {
        return output.shape.hasRank();
      }))
    return makeError("has a result of unknown rank, expected a known one");
  ctx.getChecks().requireFacts();
  LoweringContext part(op, outputs, operands, ctx);
  OPFORGE_TRY(convertOperator(part));
  llvm::append_range(descs, outputs);
  llvm::append_range(values, part.getResults());
  return {};
}

static Status convertComposite(LoweringContext &ctx) {
  OPFORGE_ASSIGN(Fusion parts, Fusion::decompose(ctx));
  ctx.getChecks().requireFacts();
  std::vector<TensorDesc> descs(ctx.getInputs().begin(), ctx.getInputs().end());
  auto values =
      llvm::map_to_vector(ctx.getOperands(), std::mem_fn(&Tensor::value));
  for (auto [index, step] : llvm::enumerate(parts.getSteps())) {
    if (step.isConstant()) {
      descs.push_back(step.results.front().type);
      values.push_back(emitConstant(ctx, descs.back()));
    } else if (Status status =
                   convertPart(ctx, parts.defOf(index), step, descs, values);
               !status.ok()) {
      return step.explain(status.error());
    }
  }
  std::vector<TensorDesc> found;
  for (size_t value : parts.getOutputs())
    found.push_back(descs[value]);
  OPFORGE_TRY(checkDecomposedOutputs(ctx.getDef(), found, ctx.getOutputs()));
  for (size_t value : parts.getOutputs())
    ctx.addResult({values[value], descs[value].dtype, descs[value].shape});
  return {};
}

bool hasConversion(const OpDef &def) {
  return getConverters().contains(def.getName()) || isMapReduce(def) ||
         def.getDecomposition();
}

Status convertOperator(LoweringContext &ctx) {
  const OpDef &def = ctx.getDef();
  if (auto converter = getConverters().find(def.getName());
      converter != getConverters().end())
    return converter->second(ctx);
  if (isMapReduce(def))
    return convertMapReduce(ctx);
  return def.getDecomposition() ? convertComposite(ctx) : convertFromPlan(ctx);
}

} // namespace opforge::npu::upstream

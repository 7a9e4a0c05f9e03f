// Canonicalization of conversions. Which chains may merge is decided below
// MLIR, beside the shape rule.

#include "opforge/infershape/ops/move/TransData.h"

#include "opforge/ops/Ops.h"
#include "opforge/ops/ir/Adapter.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu {

/// A conversion from a plain format refuses a blocked operand, but one from a
/// blocked format would go by its layout.
static Result<OperatorUse> describeConversion(TransDataOp op) {
  Result<NamedFormat> source = parseFormat(op.getSrcFormat());
  bool readsLayout = source.ok() && isBlocked(source->format);
  return OperatorUse::fromDescs(op, [&](size_t) {
    return readsLayout ? describeBeforeInference(op.getX())
                       : describeValue(op.getX());
  });
}

/// Lets `op` read its producer's input, if that is a conversion too.
static LogicalResult mergeWithProducer(TransDataOp op, const OperatorUse &use,
                                       PatternRewriter &rewriter) {
  auto producer = op.getX().getDefiningOp<TransDataOp>();
  if (!producer)
    return failure();
  Result<OperatorUse> first = describeConversion(producer);
  std::optional<Attributes> merged =
      first.ok() ? mergeConversions(first->getContext(), use.getContext())
                 : std::nullopt;
  if (!merged)
    return failure();
  NamedAttrList attributes(toDictionary(*merged, op.getContext()));
  attributes.append(op->getDiscardableAttrs());
  rewriter.replaceOpWithNewOp<TransDataOp>(op, TypeRange(op.getType()),
                                           ValueRange(producer.getX()),
                                           attributes.getAttrs());
  return success();
}

LogicalResult TransDataOp::canonicalize(TransDataOp op,
                                        PatternRewriter &rewriter) {
  Result<OperatorUse> use = describeConversion(op);
  if (!use.ok())
    return failure();
  Result<std::vector<TensorDesc>> results = use->inferResults(LogLevel::Trace);
  if (!results.ok())
    return failure();
  // First the result's type records all that is known, so that its layout and
  // the sizes claimed for it outlive the op.
  if (Type refined = refineType(op.getType(), results->front());
      refined != op.getType()) {
    setResultType(
        op->getResult(0), refined,
        [](OpOperand &user) {
          return !isa<OperatorInterface, tensor::CastOp>(user.getOwner());
        },
        rewriter);
    for (Operation *user : op->getUsers())
      rewriter.modifyOpInPlace(user, [] {});
    return success();
  }
  std::optional<Conversion> conversion = *readConversion(use->getContext());
  if (conversion && conversion->isIdentity() &&
      !use->getContext().getInputs().front().mayBeBlocked) {
    rewriter.replaceOp(op, rewriter.createOrFold<tensor::CastOp>(
                               op.getLoc(), op.getType(), op.getX()));
    return success();
  }
  return mergeWithProducer(op, *use, rewriter);
}

} // namespace opforge::npu

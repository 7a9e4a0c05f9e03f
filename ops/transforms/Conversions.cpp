#include "opforge/ops/transforms/Conversions.h"

#include "opforge/ops/Ops.h"
#include "opforge/ops/analysis/Origins.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/ops/transforms/Weights.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

using namespace mlir;

namespace opforge::npu {

std::string describeCause(Operation *op) {
  if (isa<func::ReturnOp>(op))
    return "the return";
  if (isa<FunctionOpInterface>(op))
    return "an argument";
  std::string what = describeOp(op);
  std::string name = op->getNumResults() > 0 ? nameOf(op->getResult(0)) : "";
  return name.empty() ? what : fmt::format("{} '{}'", what, name);
}

TensorType withLayout(Type type, const Layout &layout) {
  TensorDesc desc = *describeType(type);
  return refineType(
      UnrankedTensorType::get(cast<TensorType>(type).getElementType()),
      *TensorDesc::inLayout(desc.dtype, desc.shape, layout));
}

Attributes describeConversion(const Layout &from, const Layout &to) {
  auto nameOf = [](const Layout &layout, const Layout &other) {
    return std::string(
        toString(isBlocked(layout.storage) ? layout.storage : other.origin));
  };
  Attributes attributes{{"src_format", nameOf(from, to)},
                        {"dst_format", nameOf(to, from)}};
  if (isBlocked(to.storage))
    attributes.set("c0", Scalar(to.c0));
  if (takesGroups(to.storage) && (to.groups > 1 || from.groups > 1))
    attributes.set("groups", Scalar(to.groups));
  return attributes;
}

Value convert(OpBuilder &builder, Location loc, Value value,
              const Layout &layout, StringRef cause, Weights *weights) {
  LayoutAttr recorded = getLayoutAttr(value.getType());
  Layout from = recorded ? recorded.getLayout() : Layout();
  // TransData would reorder the origin, where these only name it differently.
  if (recorded && isBlocked(layout.storage) && from.origin != layout.origin) {
    Value plain = convert(builder, loc, value, {}, cause, weights);
    Value converted = convert(builder, loc, plain, layout, cause, weights);
    if (weights)
      weights->eraseIfUnused(plain);
    return converted;
  }

  NamedAttrList attributes(
      toDictionary(describeConversion(from, layout), loc.getContext()));
  attributes.append(kForcedByAttr, builder.getStringAttr(cause));
  auto op = TransDataOp::create(builder, loc,
                                TypeRange(withLayout(value.getType(), layout)),
                                ValueRange(value), attributes.getAttrs());
  Attribute elements = weights ? findWeights(value) : nullptr;
  if (!elements)
    return op;
  Result<std::vector<ComputedTensor>> results = evaluate(op, elements);
  if (!results.ok() ||
      toTensorType(results->front().desc, loc.getContext()) != op.getType())
    return op;
  op.erase();
  return weights->create(builder, loc, std::move(results->front()));
}

void setInsertionPointFor(OpBuilder &builder, Value value, Operation *user) {
  if (Operation *ancestor =
          value.getParentBlock()->findAncestorOpInBlock(*user))
    builder.setInsertionPoint(ancestor);
  else
    builder.setInsertionPoint(&value.getParentBlock()->back());
}

} // namespace opforge::npu

// Inputs that no run can take: strings, types that we lack, sequences and
// optionals. What is made of them still has its shapes.

#include "opforge/ops/import/onnx/Importer.h"
#include "opforge/ops/import/onnx/TypeCodes.h"
#include "opforge/ops/ir/Names.h"

using namespace mlir;

namespace opforge::npu::importer {

const onnx::TypeProto &withoutOptional(const onnx::TypeProto &type) {
  // NOLINTNEXTLINE(*-return-const-ref-from-parameter): the model owns both.
  return type.has_optional_type() ? type.optional_type().elem_type() : type;
}

Tensor Importer::standInFor(const onnx::ValueInfoProto &input,
                            const Tensor &argument, Location place,
                            const Scope &scope) {
  Builder ops = builderAt(place, scope, input.name());
  auto makeUnknown = [&](Tensor type, const std::string &what) {
    Operation *op = createUnknown(
        withResultNames(place, input.name() + ":input"), "input",
        argument.value, type, what + " is not supported as an input");
    op->setDiscardableAttr(kHasShapesAttr, builder.getUnitAttr());
    type.value = op->getResult(0);
    return type;
  };

  const onnx::TypeProto &type = withoutOptional(input.type());
  Bundle bundle = Bundle::of(argument);
  if (!type.has_tensor_type()) {
    const onnx::TypeProto::Tensor &item =
        type.sequence_type().elem_type().tensor_type();
    std::optional<DType> dtype = fromTypeCode(item.elem_type());
    if (!dtype || !item.has_shape())
      return makeUnknown({.isTypeGuessed = true}, "a sequence or a map");
    bundle = packedForm(*dtype, readShape(item));
    for (Tensor &part : bundle.parts)
      part = makeUnknown(part, "a sequence");
  } else if (int code = type.tensor_type().elem_type(); !fromTypeCode(code)) {
    Tensor elements =
        makeUnknown({nullptr, {argument.dtype(), Shape::unranked()}, true},
                    describeTypeCode(code));
    bundle = Bundle::of(ops.reshape(elements, ops.shapeOf(argument)));
  }
  if (input.type().has_optional_type())
    bundle.isPresent = makeUnknown({nullptr, {DType::I1}}, "an optional");
  return wrap(ops, std::move(bundle));
}

} // namespace opforge::npu::importer

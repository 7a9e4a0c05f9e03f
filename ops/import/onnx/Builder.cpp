#include "opforge/ops/import/onnx/Builder.h"

#include "opforge/infershape/Infer.h"
#include "opforge/kernels/launch/CarriedValues.h"
#include "opforge/kernels/launch/PreparedOp.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/Constants.h"
#include "opforge/ops/ir/CreateOperator.h"
#include "opforge/ops/ir/Types.h"

#include <llvm/ADT/Sequence.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace opforge::npu::importer {
namespace {

/// The elements of a constant that is too long to carry them.
template <typename Number>
std::optional<std::vector<Number>> readLongConstant(const Tensor &tensor) {
  ElementsAttr attr;
  if (!tensor.value || !matchPattern(tensor.value, m_Constant(&attr)))
    return std::nullopt;
  Result<ConstantData> data = ConstantData::read(attr);
  std::vector<Number> numbers;
  for (int64_t index = 0; data.ok() && index < attr.getNumElements(); ++index) {
    Scalar number = decodeScalar(
        loadElement(data->data(), index, tensor.dtype()), tensor.dtype());
    if (!std::holds_alternative<Number>(number))
      return std::nullopt;
    numbers.push_back(std::get<Number>(number));
  }
  return data.ok() ? std::optional(numbers) : std::nullopt;
}

Result<std::vector<TensorDesc>> infer(const OpDef &def, ArrayRef<Tensor> inputs,
                                      const Attributes &attributes) {
  auto descs = llvm::map_to_vector<4>(inputs, std::mem_fn(&Tensor::desc));
  OpContext context(def, descs, attributes);
  OPFORGE_ASSIGN(std::vector<TensorDesc> outputs,
                 inferShapes(context, LogLevel::Trace));
  carryValues(context, outputs);
  return outputs;
}

} // namespace

std::optional<Ints> Tensor::constants() const {
  if (!desc.values)
    return readLongConstant<int64_t>(*this);
  if (!llvm::all_of(*desc.values, std::mem_fn(&Dim::isConstant)))
    return std::nullopt;
  return Shape(*desc.values).toSizes();
}

std::optional<Floats> Tensor::floatConstants() const {
  return desc.floatValues ? desc.floatValues : readLongConstant<double>(*this);
}

Location Builder::locate(StringRef what) {
  return NameLoc::get(builder.getStringAttr(stem + ":" + what), place);
}

Operation *Builder::create(StringRef name, ArrayRef<Tensor> inputs,
                           const Attributes &attributes,
                           ArrayRef<TensorDesc> outputs) {
  return createOperator(
      builder, locate(name), name,
      llvm::map_to_vector(inputs, std::mem_fn(&Tensor::value)), attributes,
      outputs);
}

std::vector<Tensor> Builder::results(StringRef name, ArrayRef<Tensor> inputs,
                                     const Attributes &attributes) {
  Result<const OpDef *> def = getRegistry(builder.getContext()).lookup(name);
  if (!def.ok())
    fail(def.error());
  if (!llvm::all_of(inputs, std::mem_fn(&Tensor::value)))
    fail(makeError("leaves out an input, expected each one that {} takes",
                   name.str()));
  if (!status.ok())
    return {};

  Result<std::vector<TensorDesc>> outputs = infer(**def, inputs, attributes);
  SmallVector<Tensor, 0> vague;
  if (!outputs.ok() && mayNotRun) {
    // The op has to verify, and to fail only if it runs.
    for (const Tensor &input : inputs)
      vague.push_back(
          withShape({input.value, {input.dtype()}}, Shape::unranked()));
    if (Result<std::vector<TensorDesc>> again = infer(**def, vague, attributes);
        again.ok()) {
      outputs = std::move(again);
      inputs = vague;
    }
  }
  if (!outputs.ok()) {
    fail(outputs.error());
    failedOp = create(name, inputs, attributes, Tensor().desc);
    return {};
  }

  std::vector<Tensor> tensors;
  Operation *op = create(name, inputs, attributes, *outputs);
  for (auto [value, desc] : llvm::zip_equal(op->getResults(), *outputs)) {
    auto passesGuess = [&](const Tensor &input) {
      return input.isTypeGuessed && input.dtype() == desc.dtype;
    };
    bool isGuessed = name != "Cast" && llvm::any_of(inputs, passesGuess);
    desc.dataDependent.reset();
    tensors.push_back({value, std::move(desc), isGuessed});
  }
  return tensors;
}

Tensor Builder::op(StringRef name, ArrayRef<Tensor> inputs,
                   const Attributes &attributes) {
  std::vector<Tensor> all = results(name, inputs, attributes);
  return all.empty() ? Tensor() : std::move(all.front());
}

Tensor Builder::constant(ElementsAttr elements) {
  if (!status.ok())
    return {};
  Tensor tensor{createConstant(builder, locate("constant"), elements),
                *describeType(elements.getType())};
  if (elements.getNumElements() <= kMaxTrackedValues)
    if (Result<ConstantData> data = ConstantData::read(elements); data.ok())
      readValues(tensor.desc, data->data());
  return tensor;
}

Tensor Builder::constant(DType dtype, ArrayRef<int64_t> sizes,
                         ArrayRef<Scalar> elements) {
  std::vector<std::byte> bytes(storageBytes(dtype, std::ssize(elements)));
  for (auto [index, element] : llvm::enumerate(elements)) {
    Result<uint64_t> bits = encodeScalar(element, dtype);
    if (bits.ok())
      storeElement(bytes.data(), index, dtype, *bits);
    else
      fail(makeError("needs a constant that {}", bits.error().message));
  }
  return constant(toElementsAttr(
      RankedTensorType::get(sizes, toElementType(dtype, builder.getContext())),
      dtype, bytes.data()));
}

Tensor Builder::ints(ArrayRef<int64_t> elements) {
  return constant(builder.getI64TensorAttr(elements));
}

Tensor Builder::cast(const Tensor &x, DType dtype) {
  return x.dtype() == dtype && !x.isTypeGuessed
             ? x
             : op("Cast", x, {{"dst_type", dtype}});
}

Tensor Builder::widen(const Tensor &x) {
  return x.dtype() == accumulatorOf(x.dtype())
             ? x
             : cast(x, accumulatorOf(x.dtype()));
}

Tensor Builder::slice(const Tensor &x, int64_t begin, int64_t end,
                      int64_t axis) {
  return op("StridedSliceV3", {x, ints(begin), ints(end), ints(axis), ints(1)});
}

Tensor Builder::sizeOf(const Tensor &x, int64_t axis) {
  return gather(shapeOf(x), ints(axis));
}

Tensor Builder::axesOf(const Tensor &x, int64_t first) {
  if (!x.shape().hasRank())
    return op("Range",
              {scalar(first), op("Size", shapeOf(x), {{"dtype", DType::I64}}),
               scalar(1)});
  int64_t rank = std::ssize(x.shape().dims());
  return ints(llvm::to_vector(llvm::seq(std::min(first, rank), rank)));
}

Tensor Builder::alongAxis(const Tensor &vector, const Tensor &x, int64_t axis) {
  if (axis >= 0 && !x.shape().hasRank()) {
    // Gathering the axis fails at run time if `x` lacks it.
    Tensor own = op("GatherV2", {axesOf(x), ints(axis), scalar(0)});
    Tensor last = op("Sub", {shapeOf(shapeOf(x)), ints(1)});
    return reshape(vector,
                   concat({shapeOf(vector), ones(op("Sub", {last, own}))}));
  }
  int64_t fromBack = axis < 0 ? -axis : std::ssize(x.shape().dims()) - axis;
  auto after =
      llvm::seq<int64_t>(1, std::clamp<int64_t>(fromBack, 1, kMaxRank + 1));
  return after.empty() ? vector
                       : unsqueeze(vector, {after.begin(), after.end()});
}

Tensor Builder::withShape(const Tensor &x, Shape shape) {
  if (!status.ok())
    return {};
  Tensor claimed{nullptr, {x.dtype(), std::move(shape)}, x.isTypeGuessed};
  TensorType type = toTensorType(claimed.desc, builder.getContext());
  if (type == x.value.getType())
    return {x.value,
            x.shape().hasRank() == type.hasRank() ? x.desc : claimed.desc,
            x.isTypeGuessed};
  claimed.value =
      tensor::CastOp::create(builder, locate("cast"), type, x.value);
  return claimed;
}

} // namespace opforge::npu::importer

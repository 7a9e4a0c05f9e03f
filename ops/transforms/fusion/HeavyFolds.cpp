#include "opforge/ops/transforms/fusion/HeavyFolds.h"

#include "opforge/infershape/common/SlidingWindow.h"
#include "opforge/infershape/ops/move/Pad.h"
#include "opforge/infershape/ops/nn/MatMul.h"
#include "opforge/kernels/elementwise/F32Conversion.h"
#include "opforge/ops/Ops.h"
#include "opforge/ops/ir/Constants.h"
#include "opforge/ops/ir/Names.h"

#include <llvm/ADT/SetVector.h>

using namespace mlir;

namespace opforge::npu {
namespace {

constexpr size_t kFilter = 1;

void eraseIfUnused(Operation *op, Weights &weights) {
  if (!op->use_empty())
    return;
  llvm::SetVector<Value> operands(llvm::from_range, op->getOperands());
  op->erase();
  for (Value operand : operands)
    weights.eraseIfUnused(operand);
}

/// Nothing unless `op` pads with zeros, by constant amounts.
std::optional<Padding> readZeroPadding(Operation *op) {
  if (!isa_and_present<PadOp, PadV3Op, ConstantPadNdOp>(op))
    return std::nullopt;
  Result<OperatorUse> use =
      OperatorUse::fromOperands(cast<OperatorInterface>(op));
  if (!use.ok() || !use->inferResults(LogLevel::Trace).ok() ||
      !use->getContext().shape(0).hasRank())
    return std::nullopt;
  OpContext pad = use->getContext();
  if (isa<ConstantPadNdOp>(op))
    return *readFillAttr(pad) == 0
               ? std::optional(readPadAttr(pad, pad.shape(0).rank()))
               : std::nullopt;
  Padding padding = readPaddings(pad, pad.shape(0).rank());
  if (!pad.constants(1) || padding.mode != PadMode::Constant ||
      (pad.hasInput(2) && !isAllZeros(op->getOperand(2))))
    return std::nullopt;
  return padding;
}

bool foldPad(OperatorInterface conv, Weights &weights) {
  Operation *pad = conv->getOperand(0).getDefiningOp();
  std::optional<Padding> padding = readZeroPadding(pad);
  Result<OperatorUse> use = OperatorUse::fromOperands(conv);
  if (!padding || !use.ok() || !use->inferResults(LogLevel::Trace).ok())
    return false;
  OpContext op = use->getContext();
  const Shape &filter = op.shape(kFilter);
  if (op.getString("auto_pad") != "NOTSET" || !filter.isStatic() ||
      filter.rank() != padding->axes.size())
    return false;

  SlidingWindow window =
      *SlidingWindow::read(op, filter.rank() - kFirstSpatialAxis);
  Ints pads;
  for (auto [axis, sides] : llvm::enumerate(padding->axes)) {
    if (axis < kFirstSpatialAxis) {
      if (!sides.low.is(0) || !sides.high.is(0))
        return false;
      continue;
    }
    size_t spatial = axis - kFirstSpatialAxis;
    auto [low, high] = window.padding(spatial, 0, 0, filter[axis]);
    // Libraries have no fast code for windows that hold only padding.
    Dim widest = min(window.span(spatial, filter[axis]) - 1,
                     std::numeric_limits<int32_t>::max());
    for (auto [own, added] : {std::pair{low, sides.low}, {high, sides.high}}) {
      if (!(added == 0 || (added > 0 && own + added <= widest)).isProven())
        return false;
      pads.push_back((own + added).value());
    }
  }
  conv->setAttr("pads", DenseI64ArrayAttr::get(conv.getContext(), pads));
  conv->setOperand(0, pad->getOperand(0));
  eraseIfUnused(pad, weights);
  return true;
}

/// The elements of a plain constant, as f32.
std::optional<std::vector<float>> readFloats(Value value) {
  ElementsAttr elements = findWeights(value);
  Result<ConstantData> constant =
      elements ? ConstantData::read(elements) : makeError("");
  if (!constant.ok() || constant->getDesc().blocking ||
      !kProductTypes.contains(constant->getDesc().dtype))
    return std::nullopt;
  std::vector<float> floats(elements.size());
  F32Conversion::toF32(constant->getDesc().dtype)
      .run(std::as_writable_bytes(std::span(floats)).data(), constant->data(),
           elements.size());
  return floats;
}

/// `y * scale + shift`, by channel.
struct Affine {
  std::vector<double> scale;
  std::vector<double> shift;
};

/// Folds the ops after one heavy op, while each is the only user of the last.
class ChannelFolder {
public:
  ChannelFolder(Operation *heavy, TensorDesc y, Weights &weights)
      : heavy(heavy), y(std::move(y)), weights(weights),
        isProduct(isa<MatMulOp, BatchMatMulOp>(heavy)),
        axis(isProduct ? this->y.shape.rank() - 1 : 1) {}

  void run() {
    Value result = heavy->getResult(0);
    if (!y.shape[axis].isConstant() || y.shape[axis].is(0))
      return;
    channels = y.shape[axis].value();
    while (result.hasOneUse()) {
      OpOperand &use = *result.getUses().begin();
      Operation *user = use.getOwner();
      std::optional<Affine> affine = readAffine(use);
      if (!affine || user->getBlock() != heavy->getBlock() ||
          user->getResult(0).getType() != result.getType() || !apply(*affine))
        return;
      if (std::string name = nameOf(user->getResult(0)); !name.empty())
        heavy->setLoc(withResultNames(heavy->getLoc(), name));
      user->getResult(0).replaceAllUsesWith(result);
      eraseIfUnused(user, weights);
    }
  }

private:
  /// Nothing unless it is a constant that varies along the channels alone.
  std::optional<std::vector<double>> readByChannel(Value value) const {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    if (!type || !type.hasStaticShape())
      return std::nullopt;
    int64_t own = type.getRank() - static_cast<int64_t>(y.shape.rank() - axis);
    if (type.getNumElements() != 1 &&
        (type.getNumElements() != channels || own < 0 ||
         type.getDimSize(own) != channels))
      return std::nullopt;
    std::optional<std::vector<float>> floats = readFloats(value);
    if (!floats)
      return std::nullopt;
    floats->resize(channels, floats->front());
    return std::vector<double>(floats->begin(), floats->end());
  }

  std::optional<Affine> readBatchNorm(BNInferOp op) const {
    Result<OperatorUse> use = OperatorUse::fromTypes(op);
    std::vector<std::vector<float>> parameters;
    for (Value operand : op->getOperands().drop_front())
      parameters.push_back(readFloats(operand).value_or(std::vector<float>()));
    if (!use.ok() || axis != 1 ||
        llvm::any_of(parameters, [&](const std::vector<float> &list) {
          return std::ssize(list) != channels;
        }))
      return std::nullopt;
    double epsilon = toDouble(use->getContext().getNumber("epsilon"));
    Affine affine;
    for (auto [scale, offset, mean, variance] : llvm::zip_equal(
             parameters[0], parameters[1], parameters[2], parameters[3])) {
      affine.scale.push_back(scale / std::sqrt(variance + epsilon));
      affine.shift.push_back(offset - mean * affine.scale.back());
    }
    return affine;
  }

  std::optional<Affine> readAffine(OpOperand &use) const {
    Operation *op = use.getOwner();
    bool isFirst = use.getOperandNumber() == 0;
    if (auto norm = dyn_cast<BNInferOp>(op))
      return isFirst ? readBatchNorm(norm) : std::nullopt;
    if (!isa<AddOp, MulOp>(op) && !(isa<SubOp>(op) && isFirst))
      return std::nullopt;
    std::optional<std::vector<double>> other =
        readByChannel(op->getOperand(isFirst ? 1 : 0));
    if (!other)
      return std::nullopt;
    if (isa<MulOp>(op))
      return Affine{*std::move(other), std::vector<double>(channels)};
    if (isa<SubOp>(op))
      llvm::transform(*other, other->begin(), std::negate());
    return Affine{std::vector<double>(channels, 1), *std::move(other)};
  }

  /// Nothing if an element is not finite in the op's type.
  std::optional<ComputedTensor> toTensor(Shape shape,
                                         ArrayRef<float> floats) const {
    constexpr float kLargestHalf = 65504;
    constexpr float kLargestBrainFloat = 0x1.FEp127;
    float largest = y.dtype == DType::F16 ? kLargestHalf : kLargestBrainFloat;
    TensorDesc desc{y.dtype, std::move(shape)};
    Result<Buffer> data = Buffer::allocate(desc.numBytes());
    if (!data.ok() || !llvm::all_of(floats, [&](float value) {
          return std::abs(value) <= largest;
        }))
      return std::nullopt;
    F32Conversion::fromF32(y.dtype).run(
        data->data(), std::as_bytes(std::span(floats)).data(), floats.size());
    return ComputedTensor{std::move(desc), *std::move(data)};
  }

  std::optional<ComputedTensor> scaleFilter(ArrayRef<double> scale) const {
    Value filter = heavy->getOperand(kFilter);
    std::optional<std::vector<float>> floats =
        isProduct ? std::nullopt : readFloats(filter);
    if (!floats || floats->empty())
      return std::nullopt;
    Shape shape = toShape(cast<TensorType>(filter.getType()));
    int64_t rows = shape[0].value();
    int64_t columns = shape[1].value();
    int64_t taps = std::ssize(*floats) / rows / columns;
    bool isTransposed = !isa<Conv2DOp, Conv3DOp>(heavy);
    for (int64_t index = 0; index < rows * columns; ++index) {
      int64_t row = index / columns;
      int64_t channel =
          isTransposed
              ? row / (rows * columns / channels) * columns + index % columns
              : row;
      for (float &weight : std::span(*floats).subspan(index * taps, taps))
        weight = static_cast<float>(weight * scale[channel]);
    }
    return toTensor(std::move(shape), *floats);
  }

  bool apply(const Affine &affine) {
    bool hasBias = heavy->getNumOperands() > kBiasInput;
    std::optional<std::vector<float>> old =
        hasBias ? readFloats(heavy->getOperand(kBiasInput))
                : std::vector<float>(channels);
    if (!old || std::ssize(*old) != channels)
      return false;
    for (auto [bias, scale, shift] :
         llvm::zip_equal(*old, affine.scale, affine.shift))
      bias = static_cast<float>(bias * scale + shift);
    std::optional<ComputedTensor> bias = toTensor({channels}, *old);
    if (!bias)
      return false;
    if (llvm::count(affine.scale, 1.0) != channels) {
      std::optional<ComputedTensor> filter = scaleFilter(affine.scale);
      if (!filter)
        return false;
      setOperand(kFilter, *std::move(filter));
    }
    setOperand(kBiasInput, *std::move(bias));
    return true;
  }

  void setOperand(size_t index, ComputedTensor tensor) {
    OpBuilder builder(heavy);
    Value constant =
        weights.create(builder, heavy->getLoc(), std::move(tensor));
    if (index == heavy->getNumOperands())
      return heavy->insertOperands(index, constant);
    Value old = heavy->getOperand(index);
    heavy->setOperand(index, constant);
    weights.eraseIfUnused(old);
  }

  Operation *heavy;
  TensorDesc y;
  Weights &weights;
  bool isProduct;
  size_t axis;
  int64_t channels = 0;
};

/// A product with a vector on the right has no columns to bias.
bool hasChannels(Operation *op, const TensorDesc &y) {
  auto right = dyn_cast<RankedTensorType>(op->getOperand(kFilter).getType());
  return !y.blocking && y.shape.hasRank() && right && right.getRank() > 1;
}

} // namespace

void foldIntoHeavyOps(FunctionOpInterface function, Weights &weights) {
  SmallVector<Operation *> heavyOps;
  function->walk([&](Operation *op) {
    if (isa<Conv2DOp, Conv3DOp, Conv2DTransposeOp, Conv3DTransposeOp, MatMulOp,
            BatchMatMulOp>(op))
      heavyOps.push_back(op);
  });
  for (Operation *op : heavyOps) {
    if (isa<Conv2DOp, Conv3DOp>(op))
      while (foldPad(cast<OperatorInterface>(op), weights))
        continue;
    if (Result<TensorDesc> y = describeValue(op->getResult(0));
        y.ok() && hasChannels(op, *y))
      ChannelFolder(op, *std::move(y), weights).run();
  }
}

} // namespace opforge::npu

// Along one axis with stride s, and with the filter f spread by its dilation,
// the result before its crop is
//
//   y[q * s + r] = sum over j of x[q - j] * f[j * s + r].
//
// So each phase r is a plain convolution by every s-th tap, reversed. One
// Conv2D computes all phases as channels, and a move interleaves them.

#include "opforge/ops/transforms/SubPixel.h"

#include "opforge/infershape/common/SlidingWindow.h"
#include "opforge/infershape/ops/nn/MatMul.h"
#include "opforge/ops/import/onnx/Builder.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/ops/transforms/Conversions.h"

using namespace mlir;

namespace opforge::npu {
namespace {

using importer::Tensor;

/// One spatial axis of the convolution.
struct PhaseAxis {
  int64_t phases;
  /// The original filter's taps, and how far apart they are put.
  int64_t givenTaps;
  int64_t spread;
  int64_t taps;
  int64_t dilation;
  /// Before and after.
  std::array<int64_t, 2> pads;
  std::array<int64_t, 2> crops{};

  /// Padded so that it gives the whole result, before any crop.
  static PhaseAxis of(const SlidingWindow &window, size_t axis, int64_t taps) {
    int64_t stride = window.stride(axis);
    int64_t spread = stride == 1 ? 1 : window.dilation(axis);
    PhaseAxis own{stride, taps, spread,
                  divideCeil((taps - 1) * spread + 1, stride),
                  window.dilation(axis) / spread};
    own.pads = {own.reach(), own.reach()};
    return own;
  }

  int64_t reach() const { return (taps - 1) * dilation; }

  /// Keeps `inputs * phases + extra` positions from `low` on, with as little
  /// padding as that needs. There are never fewer windows than inputs.
  void keep(int64_t low, int64_t extra) {
    int64_t skipped = std::min(low / phases, reach());
    int64_t end = low + extra;
    int64_t after =
        std::max(divideCeil(std::max<int64_t>(end, 0), phases), skipped);
    pads = {reach() - skipped, after};
    crops = {low - skipped * phases, after * phases - end};
  }
};

class SubPixelBuilder {
public:
  SubPixelBuilder(Conv2DTransposeOp op, const OpContext &use, Shape result)
      : builder(op),
        graph(builder, op.getLoc(), nameOf(op.getY()), /*mayNotRun=*/false),
        op(op), use(use), window(*SlidingWindow::read(use, 2)),
        result(std::move(result)), groups(use.getInt("groups")),
        sizes(use.shape(1).toSizes()) {
    for (size_t axis : {0, 1}) {
      size_t at = kFirstSpatialAxis + axis;
      axes[axis] = PhaseAxis::of(window, axis, sizes[at]);
      hasOpenCrop |=
          use.hasAttr("output_shape") && !use.shape(0)[at].isConstant();
    }
    for (size_t axis = 0; axis < 2 && !hasOpenCrop; ++axis)
      placeCrop(axis);
  }

  /// Null if the parts pass a limit that the op did not.
  Value build(bool appliesRelu) {
    std::vector<Tensor> operands{plainOperand(0),
                                 arrangeFilter(plainOperand(1))};
    if (use.hasInput(kBiasInput) && !hasOpenCrop)
      operands.push_back(repeatBias(plainOperand(kBiasInput)));
    auto [rows, columns] = axes;
    Tensor y = graph.op("Conv2D", operands,
                        {{"groups", groups},
                         {"dilations", Ints{rows.dilation, columns.dilation}},
                         {"pads", Ints{rows.pads[0], rows.pads[1],
                                       columns.pads[0], columns.pads[1]}}});
    if (appliesRelu)
      y = graph.op("Relu", y);
    y = interleave(y);
    y = hasOpenCrop ? cropAtRunTime(y, operands.front())
                    : pad(y, {0, 0, 0, 0, -rows.crops[0], -rows.crops[1],
                              -columns.crops[0], -columns.crops[1]});
    return graph.getStatus().ok() ? y.value : nullptr;
  }

  bool cropsAtRunTime() const { return hasOpenCrop; }

private:
  /// Without `output_shape`, the crop is the same for every size.
  void placeCrop(size_t axis) {
    size_t at = kFirstSpatialAxis + axis;
    PhaseAxis &own = axes[axis];
    int64_t inputs = use.hasAttr("output_shape") ? use.shape(0)[at].value() : 1;
    Dim positions = inputs * own.phases;
    if (use.hasAttr("output_shape")) {
      positions = result[at];
    } else if (use.getString("auto_pad") == "NOTSET") {
      auto [low, high] = window.padding(axis, 0, 0, own.givenTaps);
      positions = window.wholeSpan(axis, own.givenTaps, inputs) - low - high;
    }
    own.keep(
        window.padding(axis, positions, inputs, own.givenTaps).first.value(),
        positions.value() - inputs * own.phases);
  }

  Tensor plainOperand(size_t index) {
    Value value = op->getOperand(index);
    if (getLayoutAttr(value.getType()))
      value =
          convert(builder, op.getLoc(), value, {}, describeCause(op), nullptr);
    return {value, *describeType(value.getType())};
  }

  Tensor reshape(const Tensor &x, const Ints &shape) {
    return graph.reshape(x, graph.ints(shape));
  }

  Tensor pad(const Tensor &x, const Ints &amounts) {
    return llvm::count(amounts, 0) == std::ssize(amounts)
               ? x
               : graph.op("PadV3", {x, graph.ints(amounts)});
  }

  int64_t numPhases() const { return axes[0].phases * axes[1].phases; }
  int64_t numChannels() const { return groups * sizes[1]; }
  /// Then blocks of channels move whole. With groups, each one's channels have
  /// to stay together.
  bool hasPhasesFirst() const { return groups == 1; }

  /// From [inputs, outputs of a group, taps] to [outputs and phases, inputs of
  /// a group, taps of a phase].
  Tensor arrangeFilter(Tensor f) {
    auto [rows, columns] = axes;
    int64_t pairs = sizes[0] * sizes[1];
    f = reshape(f, {pairs, rows.givenTaps, 1, columns.givenTaps, 1});
    f = pad(f, {0, 0, 0, 0, 0, rows.spread - 1, 0, 0, 0, columns.spread - 1});
    Ints spread{rows.givenTaps * rows.spread,
                columns.givenTaps * columns.spread};
    f = pad(reshape(f, {pairs, spread[0], spread[1]}),
            {0, 0, 0, rows.taps * rows.phases - spread[0], 0,
             columns.taps * columns.phases - spread[1]});
    f = reshape(f, {groups, sizes[0] / groups, sizes[1], rows.taps, rows.phases,
                    columns.taps, columns.phases});
    constexpr int64_t kPastFirst = std::numeric_limits<int32_t>::min();
    f = graph.op("StridedSliceV3",
                 {f, graph.ints({-1, -1}), graph.ints({kPastFirst, kPastFirst}),
                  graph.ints({3, 5}), graph.ints({-1, -1})});
    f = graph.transpose(f, hasPhasesFirst() ? Ints{0, 4, 6, 2, 1, 3, 5}
                                            : Ints{0, 2, 4, 6, 1, 3, 5});
    return reshape(f, {numChannels() * numPhases(), sizes[0] / groups,
                       rows.taps, columns.taps});
  }

  Tensor repeatBias(const Tensor &bias) {
    Tensor lined = graph.unsqueeze(bias, {hasPhasesFirst() ? 0 : 1});
    Ints times = hasPhasesFirst() ? Ints{numPhases(), 1} : Ints{1, numPhases()};
    return reshape(graph.op("Tile", {lined, graph.ints(times)}),
                   {numChannels() * numPhases()});
  }

  /// A constant where it can be.
  Tensor sizeOf(const Tensor &x, int64_t axis, int64_t times = 1) {
    if (x.shape().hasRank() && x.shape()[axis].isConstant())
      return graph.ints(x.shape()[axis].value() * times);
    Tensor size = graph.sizeOf(x, axis);
    return times == 1 ? size : graph.op("Mul", {size, graph.ints(times)});
  }

  Tensor interleave(const Tensor &z) {
    int64_t rows = axes[0].phases;
    int64_t columns = axes[1].phases;
    if (numPhases() == 1)
      return z;
    if (rows == columns)
      return graph.op("DepthToSpace", z,
                      {{"block_size", rows},
                       {"mode", std::string(hasPhasesFirst() ? "DCR" : "CRD")},
                       {"data_format", std::string("NCHW")}});
    Ints split = hasPhasesFirst() ? Ints{rows, columns, numChannels()}
                                  : Ints{numChannels(), rows, columns};
    Tensor apart = graph.concat(
        {sizeOf(z, 0), graph.ints(split), sizeOf(z, 2), sizeOf(z, 3)});
    Tensor joined = graph.concat({sizeOf(z, 0), graph.ints(numChannels()),
                                  sizeOf(z, 2, rows), sizeOf(z, 3, columns)});
    return graph.reshape(
        graph.transpose(graph.reshape(z, apart), hasPhasesFirst()
                                                     ? Ints{0, 3, 4, 1, 5, 2}
                                                     : Ints{0, 1, 4, 2, 5, 3}),
        joined);
  }

  /// As `SlidingWindow::padding`. What `output_shape` adds has the bias too.
  Tensor cropAtRunTime(Tensor y, const Tensor &x) {
    std::vector<Tensor> amounts{graph.ints({0, 0, 0, 0})};
    int64_t roundsUp = use.getString("auto_pad") == "SAME_UPPER" ? 0 : 1;
    for (auto [axis, own] : llvm::enumerate(axes)) {
      auto at = static_cast<int64_t>(kFirstSpatialAxis + axis);
      int64_t wanted = result[at].value();
      int64_t excess =
          window.wholeSpan(axis, own.givenTaps, 0).value() - wanted;
      Tensor total = graph.op(
          "Add", {sizeOf(x, at, own.phases), graph.ints(excess + roundsUp)});
      Tensor low = graph.op(
          "Div", {graph.op("Maximum", {total, graph.ints(0)}), graph.ints(2)});
      Tensor end = graph.op("Add", {low, graph.ints(wanted)});
      amounts.push_back(graph.op("Neg", low));
      amounts.push_back(graph.op("Sub", {end, sizeOf(y, at)}));
    }
    y = graph.op("PadV3", {y, graph.concat(amounts)});
    if (!use.hasInput(kBiasInput))
      return y;
    return graph.op(
        "Add", {y, reshape(plainOperand(kBiasInput), {numChannels(), 1, 1})});
  }

  OpBuilder builder;
  importer::Builder graph;
  Conv2DTransposeOp op;
  const OpContext &use;
  SlidingWindow window;
  Shape result;
  int64_t groups;
  /// The filter's.
  Ints sizes;
  std::array<PhaseAxis, 2> axes;
  bool hasOpenCrop = false;
};

/// A filter that is mostly the zeros between its taps is not worth making.
bool canArrange(const OpContext &use) {
  constexpr int64_t kMostSpan = 256;
  const Shape &filter = use.shape(1);
  if (!use.shape(0).hasRank() || !filter.isStatic() ||
      filter.numElements().is(0) ||
      llvm::any_of(use.getInputs(), std::mem_fn(&TensorDesc::mayBeBlocked)))
    return false;
  SlidingWindow window = *SlidingWindow::read(use, 2);
  return llvm::all_of(std::array<size_t, 2>{0, 1}, [&](size_t axis) {
    return window.stride(axis) <= kMostSpan &&
           window.dilation(axis) <= kMostSpan;
  });
}

} // namespace

void replaceBySubPixelConv(Conv2DTransposeOp op, Weights &weights) {
  Result<OperatorUse> use = OperatorUse::fromOperands(op);
  Result<std::vector<TensorDesc>> results =
      use.ok() ? use->inferResults(LogLevel::Trace) : use.error();
  if (!results.ok() || !canArrange(use->getContext()))
    return;
  OpContext context = use->getContext();
  SubPixelBuilder parts(op, context, results->front().shape);

  // The cube applies a Relu as it stores, so that goes before the moves.
  Operation *last = op;
  if (op->hasOneUse() && isa<ReluOp>(*op->user_begin()) &&
      !parts.cropsAtRunTime())
    last = *op->user_begin();
  Operation *before = op->getPrevNode();
  Value y = parts.build(/*appliesRelu=*/last != op);
  SmallVector<Operation *> made;
  for (Operation *part = op->getPrevNode(); part != before;
       part = part->getPrevNode())
    made.push_back(part);
  if (!y) {
    llvm::for_each(made, std::mem_fn(&Operation::erase));
    return;
  }

  OpBuilder builder(op);
  Type type = last->getResult(0).getType();
  if (LayoutAttr layout = getLayoutAttr(type))
    y = convert(builder, op.getLoc(), y, layout.getLayout(), describeCause(op),
                nullptr);
  y.getDefiningOp()->setLoc(last->getLoc());
  last->getResult(0).replaceAllUsesWith(castIfNeeded(builder, y, type));
  if (last != op)
    last->erase();
  op.erase();
  auto operators = llvm::filter_to_vector(llvm::reverse(made),
                                          llvm::IsaPred<OperatorInterface>);
  for (Operation *part : operators)
    if (!isa<Conv2DOp>(part))
      weights.fold(cast<OperatorInterface>(part));
}

} // namespace opforge::npu

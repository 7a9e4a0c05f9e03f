#include "opforge/ops/transforms/LayoutGraph.h"

#include "opforge/infershape/FormatRule.h"
#include "opforge/infershape/Infer.h"
#include "opforge/infershape/ops/move/TransData.h"
#include "opforge/ops/Ops.h"
#include "opforge/ops/analysis/CostShapes.h"
#include "opforge/ops/ir/LaunchOps.h"
#include "opforge/ops/transforms/Weights.h"
#include "opforge/tiling/common/HeavyOps.h"

#include <set>

using namespace mlir;

namespace opforge::npu {
namespace {

Layout layoutOf(const TensorDesc &tensor) {
  return tensor.blocking ? tensor.blocking->layout : Layout();
}

bool comesBefore(const Layout &a, const Layout &b) {
  return std::tie(a.storage, a.origin, a.c0, a.groups) <
         std::tie(b.storage, b.origin, b.c0, b.groups);
}

/// Nothing unless `tensor` has this layout whatever its sizes turn out to be.
std::optional<TensorDesc> surelyIn(const TensorDesc &tensor,
                                   const Layout &layout) {
  if (layout == layoutOf(tensor))
    return tensor;
  // The verifier knows only what types say.
  Result<Placement> placement =
      place(Shape::fromSizes(tensor.shape.toSizes()), layout);
  Result<TensorDesc> placed =
      TensorDesc::inLayout(tensor.dtype, tensor.shape, layout);
  if (!placement.ok() || !placement->requirement.isProven() || !placed.ok() ||
      layoutOf(*placed) != layout || !checkLimits(*placed).ok())
    return std::nullopt;
  return *std::move(placed);
}

/// The layouts of an op's inputs and results.
struct Ports {
  std::vector<Layout> inputs;
  std::vector<Layout> outputs;
};

/// Asks an op's rules whether it runs on given layouts.
class Prober {
public:
  Prober(OperatorUse use, std::vector<TensorDesc> results)
      : use(std::move(use)), results(std::move(results)) {}

  OpContext getContext() const { return use.getContext(); }

  std::optional<Ports> tryInputs(std::vector<Layout> layouts) const {
    OpContext op = getContext();
    std::vector<TensorDesc> inputs;
    for (auto [input, layout] : llvm::zip_equal(op.getInputs(), layouts)) {
      std::optional<TensorDesc> placed = surelyIn(input, layout);
      if (!placed)
        return std::nullopt;
      inputs.push_back(*std::move(placed));
    }
    OpContext tried(op.getDef(), inputs, op.getAttributes());
    Result<BlockedUse> blocked = makeError("");
    if (hasBlockedInput(tried))
      blocked = inferBlocked(tried);
    else if (auto outputs = inferShapes(tried, LogLevel::Trace); outputs.ok())
      blocked = BlockedUse{*std::move(outputs)};
    if (!blocked.ok() || !blocked->isProven ||
        blocked->outputs.size() != results.size())
      return std::nullopt;

    Ports ports{std::move(layouts)};
    for (auto [output, old] : llvm::zip_equal(blocked->outputs, results)) {
      if (output.dtype != old.dtype || !output.shape.hasRank() ||
          !meet(output.shape, old.shape) || !surelyIn(old, layoutOf(output)))
        return std::nullopt;
      ports.outputs.push_back(layoutOf(output));
    }
    return ports;
  }

  std::optional<Ports> tryPlain() const {
    return tryInputs(std::vector<Layout>(getContext().getInputs().size()));
  }

  /// An input that is the same in every lane, such as a scalar, had better stay
  /// plain. Failing that, all of the highest rank are blocked.
  std::optional<Ports> tryLayout(const Layout &layout) const {
    OpContext op = getContext();
    size_t rank = 0;
    for (const TensorDesc &input : op.getInputs())
      rank = std::max(rank, input.shape.rank());
    for (bool byRank : {false, true}) {
      std::vector<Layout> layouts(op.getInputs().size());
      for (auto [index, input] : llvm::enumerate(op.getInputs()))
        if (llvm::is_contained(op.getDef().inputAt(index).blockedFormats,
                               layout.storage) &&
            (byRank ? input.shape.rank() == rank : spansLanes(input, layout)))
          layouts[index] = layout;
      if (llvm::is_contained(layouts, layout))
        if (std::optional<Ports> ports = tryInputs(std::move(layouts)))
          return ports;
    }
    return std::nullopt;
  }

private:
  static bool spansLanes(const TensorDesc &tensor, const Layout &layout) {
    Result<Placement> placement = place(tensor.shape, layout);
    return placement.ok() &&
           llvm::any_of(placement->axes, [&](const StorageAxis &axis) {
             return axis.factor.part == Factor::Part::Lane && axis.originAxis &&
                    !tensor.shape[*axis.originAxis].is(1);
           });
  }

  OperatorUse use;
  std::vector<TensorDesc> results;
};

class GraphBuilder {
public:
  GraphBuilder(FunctionOpInterface function, const Target &target)
      : function(function), target(target), shapes(function) {}

  LayoutGraph build() && {
    function->walk<WalkOrder::PreOrder>([&](Operation *op) { visit(op); });

    // Sorted, so that the order of the ops decides nothing.
    std::set<Layout, decltype(&comesBefore)> spreading({Layout()}, comesBefore);
    auto addUnlessConstant = [&](ArrayRef<size_t> tensors,
                                 ArrayRef<Layout> layouts) {
      for (auto [tensor, layout] : llvm::zip_equal(tensors, layouts))
        if (!findWeights(graph.tensors[tensor]))
          spreading.insert(layout);
    };
    for (auto [op, ports] : llvm::zip_equal(graph.problem.ops, firstChoices)) {
      addUnlessConstant(op.inputs, ports.inputs);
      addUnlessConstant(op.outputs, ports.outputs);
    }
    graph.layouts.assign(spreading.begin(), spreading.end());
    graph.problem.numLayouts = graph.layouts.size();
    for (size_t node = 0; node < graph.nodes.size(); ++node)
      addChoices(node);
    measureTensors();
    graph.problem.rates = TrafficRates::of(target);
    return std::move(graph);
  }

private:
  /// Nothing unless its type tells the rank and the layout.
  std::optional<TensorDesc> describe(Value value) const {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    Result<TensorDesc> declared = describeType(value.getType());
    std::optional<TensorDesc> desc = shapes.find(value);
    if (!type || !declared.ok() || !desc || desc->mayBeBlocked ||
        !desc->shape.hasRank() || layoutOf(*desc) != layoutOf(*declared) ||
        (type.getEncoding() && !desc->blocking))
      return std::nullopt;
    return desc;
  }

  void addNode(Operation *op, MutableArrayRef<OpOperand> operands,
               ValueRange results) {
    LayoutGraph::Node &node = graph.nodes.emplace_back(op);
    LayoutProblem::Op &entry = graph.problem.ops.emplace_back();
    Ports &ports = firstChoices.emplace_back();
    for (OpOperand &use : operands) {
      auto tensor = tensorOf.find(use.get());
      if (tensor == tensorOf.end())
        continue;
      if (const OpDef *def = findDef(op);
          def && def->checkInputCount(operands.size()).ok() &&
          def->inputAt(use.getOperandNumber()).isShapeOnly) {
        graph.shapeUses.emplace_back(&use, tensor->second);
        continue;
      }
      node.uses.push_back(&use);
      entry.inputs.push_back(tensor->second);
      ports.inputs.push_back(layoutOf(*shapes.find(use.get())));
    }
    for (Value result : results) {
      std::optional<TensorDesc> desc = describe(result);
      if (!desc)
        continue;
      tensorOf[result] = entry.outputs.emplace_back(graph.tensors.size());
      graph.tensors.push_back(result);
      ports.outputs.push_back(layoutOf(*desc));
    }
  }

  /// Whether it changes only how the same origin is stored, and checks nothing.
  bool keepsOrigin(TransDataOp op) const {
    Result<OperatorUse> use = shapes.useOf(op);
    if (!tensorOf.contains(op.getX()) || !describe(op) || !use.ok() ||
        op.getOriginShape())
      return false;
    Result<std::optional<Conversion>> read = readConversion(use->getContext());
    if (!read.ok() || !*read)
      return false;
    TensorDesc x = *describeType(op.getX().getType());
    TensorDesc y = *describeType(op.getType());
    const Conversion &conversion = **read;
    return (x.blocking ? conversion.from == x.blocking->layout
                       : conversion.from.isIdentity()) &&
           (y.blocking || conversion.to.isIdentity()) &&
           x.shape.toSizes() == y.shape.toSizes() && surelyIn(x, layoutOf(y));
  }

  std::optional<Prober> proberOf(size_t node) const {
    Operation *op = graph.nodes[node].op;
    const LayoutProblem::Op &entry = graph.problem.ops[node];
    const OpDef *def = findDef(op);
    if (!def || !isa<NpuDialect>(op->getDialect()) ||
        isa<TransDataOp, LaunchOp>(op) ||
        def->getName() == TransDataOp::getOperatorName() ||
        llvm::none_of(def->getInputs(), std::mem_fn(&InputDef::takesBlocked)) ||
        entry.inputs.size() != op->getNumOperands() ||
        entry.outputs.size() != op->getNumResults())
      return std::nullopt;
    Result<OperatorUse> use = shapes.useOf(cast<OperatorInterface>(op));
    if (!use.ok())
      return std::nullopt;
    std::vector<TensorDesc> results;
    for (Value result : op->getResults())
      results.push_back(*shapes.find(result));
    // What only this analysis knows, the passes that follow would not.
    for (auto [index, operand] : llvm::enumerate(op->getOperands()))
      if (def->inputAt(index).needsValue && !findWeights(operand) &&
          use->getContext().constants(index))
        use->getInput(index).values.reset();
    return Prober(*std::move(use), std::move(results));
  }

  /// The cube reads and writes plain matrices as fast as blocked ones.
  bool hasFreeFormats(Operation *op) const {
    return target.isa != Isa::None && isa<MatMulOp, BatchMatMulOp>(op);
  }

  /// A product works only in the blocks that the cube has. One that was written
  /// with some operands in them converts no others.
  std::optional<Ports> tryProduct(size_t node, const Prober &prober,
                                  const Layout &layout) const {
    std::optional<Layout> wanted =
        wantedLayouts(prober.getContext(), target).front();
    if (!wanted || wanted->storage != layout.storage || wanted->c0 != layout.c0)
      return std::nullopt;
    const Ports &written = firstChoices[node];
    auto fits = [&](const Layout &input) {
      return input == layout || input == Layout();
    };
    std::optional<Ports> same = llvm::all_of(written.inputs, fits)
                                    ? prober.tryInputs(written.inputs)
                                    : std::nullopt;
    return same && same->outputs.front() == layout ? same
                                                   : prober.tryLayout(layout);
  }

  void visit(Operation *op) {
    if (auto conversion = dyn_cast<TransDataOp>(op);
        conversion && keepsOrigin(conversion)) {
      size_t tensor = tensorOf.at(conversion.getX());
      tensorOf[conversion] = tensor;
      graph.conversions.emplace_back(op, tensor);
      return;
    }
    addNode(op, op->getOpOperands(), op->getResults());
    if (const OpDef *def = findDef(op);
        def && def->isHeavy() && !hasFreeFormats(op))
      chooseForHeavy(graph.nodes.size() - 1);
    for (Region &region : op->getRegions())
      for (Block &block : region)
        addNode(op, {}, block.getArguments());
  }

  void chooseForHeavy(size_t node) {
    graph.problem.ops[node].isHeavy = true;
    std::optional<Prober> prober = proberOf(node);
    if (!prober)
      return;
    std::vector<Layout> wanted;
    for (const std::optional<Layout> &layout :
         wantedLayouts(prober->getContext(), target))
      wanted.push_back(layout.value_or(Layout()));
    if (std::optional<Ports> ports = prober->tryInputs(std::move(wanted))) {
      firstChoices[node] = *std::move(ports);
      graph.nodes[node].isFlexible = true;
    }
  }

  size_t numberOf(const Layout &layout) {
    auto found = llvm::find(graph.layouts, layout);
    if (found != graph.layouts.end())
      return found - graph.layouts.begin();
    graph.layouts.push_back(layout);
    return graph.layouts.size() - 1;
  }

  void addChoices(size_t node) {
    LayoutProblem::Op &entry = graph.problem.ops[node];
    auto add = [&](size_t layout, const Ports &ports) {
      LayoutProblem::Choice &choice = entry.choices.emplace_back(layout);
      for (const Layout &input : ports.inputs)
        choice.inputs.push_back(numberOf(input));
      for (const Layout &output : ports.outputs)
        choice.outputs.push_back(numberOf(output));
    };
    std::optional<Prober> prober =
        entry.isHeavy ? std::nullopt : proberOf(node);
    std::optional<Ports> plain = prober ? prober->tryPlain() : std::nullopt;
    add(0, plain.value_or(firstChoices[node]));
    if (!plain)
      return;
    graph.nodes[node].isFlexible = true;
    for (size_t layout = 1; layout < graph.problem.numLayouts; ++layout) {
      std::optional<Ports> ports =
          hasFreeFormats(graph.nodes[node].op)
              ? tryProduct(node, *prober, graph.layouts[layout])
              : prober->tryLayout(graph.layouts[layout]);
      if (ports)
        add(layout, *ports);
    }
  }

  /// Whether `--npu-fuse` can be expected to keep it out of memory.
  bool isTransient(Value value) const {
    auto isElementwise = [&](Operation *op) {
      const OpDef *def = findDef(op);
      return def && def->getFormula();
    };
    Operation *producer = value.getDefiningOp();
    const OpDef *def = producer ? findDef(producer) : nullptr;
    return def && (def->isHeavy() || isElementwise(producer)) &&
           llvm::all_of(value.getUsers(), [&](Operation *user) {
             return isElementwise(user) &&
                    shapes.find(user->getResult(0))->shape.toSizes() ==
                        shapes.find(value)->shape.toSizes();
           });
  }

  void measureTensors() {
    constexpr int64_t kMostBytes = std::numeric_limits<int64_t>::max();
    shapes.assumeDefaultSizes();
    for (Value value : graph.tensors) {
      TensorDesc desc = *shapes.find(value);
      for (size_t axis = 0; axis < desc.shape.rank(); ++axis)
        if (!desc.shape[axis].isConstant())
          desc.shape[axis] = kDefaultSize;
      LayoutProblem::Tensor &tensor = graph.problem.tensors.emplace_back();
      tensor.isConstant = findWeights(value) != nullptr;
      tensor.isTransient = isTransient(value);
      for (const Layout &layout : graph.layouts) {
        Result<TensorDesc> placed =
            TensorDesc::inLayout(desc.dtype, desc.shape, layout);
        tensor.bytes.push_back(placed.ok() && checkLimits(*placed).ok()
                                   ? placed->numBytes()
                                   : kMostBytes);
      }
    }
  }

  FunctionOpInterface function;
  const Target &target;
  CostShapes shapes;
  LayoutGraph graph;
  DenseMap<Value, size_t> tensorOf;
  /// By node: the layouts as written, or as the target wants them.
  std::vector<Ports> firstChoices;
};

} // namespace

LayoutGraph LayoutGraph::of(FunctionOpInterface function,
                            const Target &target) {
  return GraphBuilder(function, target).build();
}

} // namespace opforge::npu

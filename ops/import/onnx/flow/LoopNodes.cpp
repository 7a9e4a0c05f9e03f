// Loop, Scan and SequenceMap.

#include "opforge/ops/import/onnx/flow/LoopBuilder.h"
#include "opforge/ops/import/onnx/flow/Sequences.h"
#include "opforge/registry/support/Text.h"

using namespace mlir;

namespace opforge::npu::importer {
namespace {

/// Before it, Scan has a batch axis and an input of lengths.
constexpr int64_t kFirstUnbatchedScan = 9;

Status checkAllGiven(ArrayRef<Tensor> inputs, size_t first) {
  for (size_t index = first; index < inputs.size(); ++index)
    if (!inputs[index].value)
      return makeError("leaves out input {}, expected a value", index);
  return {};
}

Status checkOneElement(const Tensor &given, DType dtype,
                       std::string_view name) {
  if (given.value && ((given.dtype() != dtype && !given.isTypeGuessed) ||
                      (given.shape().numElements() == 1).isRefuted()))
    return makeError("{} is {}, expected one {}", name, given.desc, dtype);
  return {};
}

Status checkLoop(const NodeParts &parts) {
  if (parts.inputs.size() < 2 || parts.outputs.empty() ||
      parts.outputs.size() + 2 < parts.inputs.size())
    return makeError("has {} and {}, expected at least 2 inputs, at least 1 "
                     "output, and an output for each input after the second",
                     countOf(parts.inputs.size(), "input"),
                     countOf(parts.outputs.size(), "output"));
  OPFORGE_TRY(checkOneElement(parts.inputs[0], DType::I64, "the trip count"));
  OPFORGE_TRY(checkOneElement(parts.inputs[1], DType::I1, "the condition"));
  return checkAllGiven(parts.inputs, 2);
}

/// A scalar, as a vector if that is how the body declares its input.
Tensor asDeclared(Builder &ops, const Tensor &scalar,
                  const onnx::GraphProto &body, int input) {
  bool isVector =
      input < body.input_size() &&
      body.input(input).type().tensor_type().shape().dim_size() == 1;
  return isVector ? ops.unsqueeze(scalar, {0}) : scalar;
}

/// The first `numCarried` are carried, and the rest scanned.
LoopState splitOutputs(ArrayRef<Tensor> outputs, size_t numCarried) {
  return {Tensor(), outputs.take_front(numCarried).vec(),
          outputs.drop_front(numCarried).vec()};
}

/// How Scan walks one input or output.
struct ScanWalk {
  int64_t axis;
  bool isReversed;
};

Result<std::vector<ScanWalk>> readWalks(Node &node, const std::string &axesName,
                                        const std::string &directionsName,
                                        size_t count) {
  Ints axes = node.getInts(axesName, Ints(count, 0));
  Ints directions = node.getInts(directionsName, Ints(count, 0));
  if (axes.size() != count || directions.size() != count)
    return makeError("'{}' has {} entries and '{}' has {}, expected {}",
                     axesName, axes.size(), directionsName, directions.size(),
                     count);
  std::vector<ScanWalk> walks;
  for (auto [axis, direction] : llvm::zip_equal(axes, directions)) {
    if (direction != 0 && direction != 1)
      return makeError("'{}' has the entry {}, expected 0 or 1", directionsName,
                       direction);
    walks.push_back({axis, direction == 1});
  }
  return walks;
}

struct ScanLayout {
  ArrayRef<Tensor> operands;
  size_t numStates;
  std::vector<ScanWalk> inputs;
  std::vector<ScanWalk> outputs;
};

Result<ScanLayout> readScan(Node &node) {
  bool hasBatch = node.opset() < kFirstUnbatchedScan;
  if (hasBatch && node.hasInput(0))
    return node.unsupported("'sequence_lens' is not supported");
  node.input(hasBatch ? 1 : 0);
  int64_t numScanned = node.getInt("num_scan_inputs");
  OPFORGE_TRY(node.getStatus());
  OPFORGE_TRY(checkAllGiven(node.inputs(), hasBatch ? 1 : 0));
  ScanLayout scan{node.inputs().drop_front(hasBatch ? 1 : 0)};
  if (numScanned < 1 || numScanned > std::ssize(scan.operands))
    return makeError("'num_scan_inputs' is {}, expected 1 to {}", numScanned,
                     scan.operands.size());
  scan.numStates = scan.operands.size() - numScanned;
  if (node.numOutputs() < std::max<size_t>(scan.numStates, 1))
    return makeError("has {}, expected at least {}",
                     countOf(node.numOutputs(), "output"),
                     std::max<size_t>(scan.numStates, 1));
  OPFORGE_ASSIGN(scan.inputs,
                 readWalks(node, "scan_input_axes",
                           hasBatch ? "directions" : "scan_input_directions",
                           numScanned));
  OPFORGE_ASSIGN(scan.outputs,
                 readWalks(node, "scan_output_axes", "scan_output_directions",
                           node.numOutputs() - scan.numStates));
  return scan;
}

/// The size that each tensor has on its axis, as a scalar. Stacking lists of
/// those lengths checks that they agree.
Tensor commonLength(Builder &ops, ArrayRef<Tensor> lengths) {
  SmallVector<Tensor, 0> rows;
  for (const Tensor &length : lengths.size() > 1 ? lengths : ArrayRef<Tensor>())
    rows.push_back(ops.op(
        "Fill", {ops.concat({ops.ints(0), ops.reshape(length, ops.ints(1))}),
                 ops.scalar(0)}));
  return rows.empty()
             ? ops.reshape(lengths.front(), ops.ints({}))
             : ops.gather(ops.shapeOf(ops.concat(rows)), ops.scalar(1));
}

Tensor reverseRows(Builder &ops, const Tensor &x) {
  return ops.op("StridedSliceV3", {x, ops.ints(-1), ops.ints(Interval().min),
                                   ops.ints(0), ops.ints(-1)});
}

Status placeScanOutputs(Node &node, const ScanLayout &scan,
                        MutableArrayRef<Tensor> results) {
  for (auto [stack, walk] :
       llvm::zip_equal(results.drop_front(scan.numStates), scan.outputs)) {
    if (walk.isReversed)
      stack = reverseRows(node, stack);
    if (walk.axis != 0) {
      OPFORGE_ASSIGN(int64_t axis, node.axisOf(stack, walk.axis));
      stack = moveAxis(node, stack, 0, axis);
    }
  }
  return node.getStatus();
}

/// Item `index` of each sequence, and each tensor as it is.
Result<std::vector<Tensor>> itemsAt(Node &node, ArrayRef<Bundle> inputs,
                                    const Tensor &index) {
  std::vector<Tensor> items;
  for (const Bundle &input : inputs) {
    OPFORGE_ASSIGN(Tensor item, input.isSequence()
                                    ? itemAt(node, input, index)
                                    : Result<Tensor>(input.parts[0]));
    items.push_back(item);
  }
  OPFORGE_TRY(node.getStatus());
  return items;
}

/// The number of times that SequenceMap runs its body.
Result<Tensor> mappedLength(Node &node, ArrayRef<Bundle> inputs) {
  node.input(0);
  OPFORGE_TRY(node.getStatus());
  OPFORGE_TRY(checkAllGiven(node.inputs(), 0));
  if (node.numOutputs() == 0)
    return makeError("has no outputs, expected at least 1");
  SmallVector<Tensor, 0> lengths;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    if (input.isPresent || (index == 0 && !input.isSequence()))
      return makeError("input {} is {}, expected a sequence", index,
                       describe(input));
    if (input.isEmptyList())
      return node.unsupported("its sequence is empty");
    if (input.isSequence())
      lengths.push_back(lengthOf(node, input));
  }
  Tensor length = commonLength(node, lengths);
  OPFORGE_TRY(node.getStatus());
  return length;
}

} // namespace

Repeater Importer::repeaterFor(const NodeSite &site, const NodeParts &parts) {
  return [&](const Tensor &trips, ArrayRef<Tensor> initial,
             LoopStep step) -> std::optional<Tensors> {
    auto body = [&](const Tensor &iteration,
                    ArrayRef<Tensor> carried) -> FailureOr<LoopState> {
      Tensors outputs = step(iteration, carried);
      if (!llvm::all_of(outputs, std::mem_fn(&Tensor::value)))
        return failure();
      return splitOutputs(outputs, carried.size());
    };
    return LoopBuilder(*this, site, parts)
        .build(trips, {Tensor(), initial.vec()}, body);
  };
}

FailureOr<Importer::Tensors> Importer::importLoop(const NodeSite &site,
                                                  const NodeParts &parts) {
  auto refuse = [&](const Status &status) {
    return fail(site.place, makeError("Loop: {}", status.error().message));
  };
  if (Status status = checkLoop(parts); !status.ok())
    return refuse(status);
  FailureOr<onnx::GraphProto *> graph = findBody(site, "body");
  if (failed(graph))
    return failure();
  Builder ops = builderAt(site);
  Tensor limit = parts.inputs[0];
  if (limit.value)
    limit = ops.reshape(ops.cast(limit, DType::I64), ops.ints({}));
  if (!ops.getStatus().ok())
    return refuse(ops.getStatus());

  auto body = [&](const Tensor &iteration,
                  ArrayRef<Tensor> carried) -> FailureOr<LoopState> {
    // The body runs only while the condition holds.
    Tensors inputs{asDeclared(ops, iteration, **graph, 0),
                   asDeclared(ops, ops.scalar(1, DType::I1), **graph, 1)};
    llvm::append_range(inputs, carried);
    FailureOr<Tensors> outputs =
        importBody(site, {"body", 1 + parts.outputs.size()}, inputs);
    if (failed(outputs))
      return failure();
    LoopState end =
        splitOutputs(ArrayRef(*outputs).drop_front(), carried.size());
    end.goesOn = outputs->front();
    if (Status status =
            checkOneElement(end.goesOn, DType::I1, "its body's condition");
        !status.ok())
      return refuse(status);
    return end;
  };
  return LoopBuilder(*this, site, parts)
      .build(limit,
             {parts.inputs[1], ArrayRef(parts.inputs).drop_front(2).vec()},
             body);
}

FailureOr<Importer::Tensors> Importer::importScan(const NodeSite &site,
                                                  const NodeParts &parts) {
  Node node(builderAt(site), parts);
  Result<ScanLayout> scan = readScan(node);
  if (!scan.ok())
    return giveUp(site, parts, node, scan.error());
  auto refuse = [&] {
    return fail(site.place,
                makeError("Scan: {}", node.getStatus().error().message));
  };

  auto scanOver = [&](ArrayRef<Tensor> operands) -> FailureOr<Tensors> {
    ArrayRef<Tensor> scanned = operands.drop_front(scan->numStates);
    SmallVector<Tensor, 0> lengths;
    for (auto [x, walk] : llvm::zip_equal(scanned, scan->inputs))
      lengths.push_back(node.sizeOf(x, walk.axis));
    Tensor length = commonLength(node, lengths);
    if (!node.getStatus().ok())
      return refuse();
    auto body = [&](const Tensor &iteration,
                    ArrayRef<Tensor> states) -> FailureOr<LoopState> {
      Tensors inputs = states.vec();
      for (auto [x, walk] : llvm::zip_equal(scanned, scan->inputs))
        inputs.push_back(node.gather(
            x,
            walk.isReversed ? node.op("Sub", {node.scalar(-1), iteration})
                            : iteration,
            walk.axis));
      if (!node.getStatus().ok())
        return refuse();
      FailureOr<Tensors> outputs =
          importBody(site, {"body", parts.outputs.size()}, inputs);
      if (failed(outputs))
        return failure();
      return splitOutputs(*outputs, states.size());
    };
    return LoopBuilder(*this, site, parts)
        .build(length, {Tensor(), operands.take_front(scan->numStates).vec()},
               body);
  };

  if (parts.opset < kFirstUnbatchedScan)
    return scanEachOfBatch(site, parts, scan->operands, scanOver);
  FailureOr<Tensors> results = scanOver(scan->operands);
  if (failed(results))
    return failure();
  if (Status status = placeScanOutputs(node, *scan, *results); !status.ok())
    return giveUp(site, parts, node, status.error());
  return results;
}

FailureOr<Importer::Tensors> Importer::scanEachOfBatch(
    const NodeSite &site, const NodeParts &parts, ArrayRef<Tensor> operands,
    llvm::function_ref<FailureOr<Tensors>(ArrayRef<Tensor>)> scanOver) {
  Builder ops = builderAt(site);
  auto refuse = [&] {
    return fail(site.place,
                makeError("Scan: {}", ops.getStatus().error().message));
  };
  Tensor batch =
      commonLength(ops, llvm::map_to_vector<4>(operands, [&](const Tensor &x) {
                     return ops.sizeOf(x, 0);
                   }));
  if (!ops.getStatus().ok())
    return refuse();
  auto body = [&](const Tensor &entry,
                  ArrayRef<Tensor>) -> FailureOr<LoopState> {
    auto entries = llvm::map_to_vector<4>(
        operands, [&](const Tensor &x) { return ops.gather(x, entry); });
    if (!ops.getStatus().ok())
      return refuse();
    FailureOr<Tensors> results = scanOver(entries);
    if (failed(results))
      return failure();
    return splitOutputs(*results, 0);
  };
  return LoopBuilder(*this, site, parts).build(batch, {}, body);
}

FailureOr<Importer::Tensors>
Importer::importSequenceMap(const NodeSite &site, const NodeParts &parts) {
  Node node(builderAt(site), parts);
  SmallVector<Bundle, 0> inputs = unwrapAll(parts.inputs);
  Result<Tensor> length = mappedLength(node, inputs);
  if (!length.ok())
    return giveUp(site, parts, node, length.error());
  auto refuse = [&](const Error &error) {
    return fail(site.place, makeError("SequenceMap: {}", error.message));
  };

  // The items of a list may differ in rank, so each gets a body of its own.
  bool isUnrolled = inputs[0].kind == Bundle::Kind::List;
  auto body = [&](const Tensor &index,
                  ArrayRef<Tensor> sequences) -> FailureOr<LoopState> {
    Result<Tensors> items = itemsAt(node, inputs, index);
    if (!items.ok())
      return refuse(items.error());
    FailureOr<Tensors> outputs = importBody(
        site, {"body", sequences.size(), !isUnrolled, isUnrolled}, *items);
    if (failed(outputs))
      return failure();
    LoopState end;
    for (auto [sequence, item] :
         llvm::zip_equal(unwrapAll(sequences), *outputs)) {
      sequence.dtype = item.dtype();
      Result<Bundle> longer = insertItem(node, sequence, item, Tensor());
      if (!longer.ok())
        return refuse(longer.error());
      end.carried.push_back(wrap(site, *longer));
    }
    return end;
  };

  LoopState state{Tensor(), Tensors(parts.outputs.size(),
                                    wrap(site, {Bundle::Kind::List}))};
  if (!isUnrolled)
    return LoopBuilder(*this, site, parts).build(*length, state, body);
  for (int64_t index = 0; index < std::ssize(inputs[0].parts); ++index) {
    FailureOr<LoopState> next = body(node.scalar(index), state.carried);
    if (failed(next))
      return failure();
    state = *next;
  }
  return state.carried;
}

} // namespace opforge::npu::importer

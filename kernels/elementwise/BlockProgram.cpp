// A value is computed only over the axes that it varies on, so the statistic of
// a row, or a widened bias, costs no pass over the block.

#include "opforge/kernels/elementwise/BlockProgram.h"

#include "opforge/kernels/elementwise/Instructions.h"
#include "opforge/kernels/elementwise/ScratchLayout.h"
#include "opforge/kernels/elementwise/Tuning.h"

#include <bit>
#include <bitset>
#include <map>

namespace opforge::map_reduce {
namespace {

using AxisSet = std::bitset<kMaxAxes + 2>;
using SlotKind = BlockProgram::Slot::Kind;

/// Where a value is in a block.
struct Place {
  size_t slot;
  int64_t width;
  /// In elements, on each axis of the nest.
  Ints strides;
  /// The block's axes that it varies on.
  AxisSet axes;
  bool isInvariant;
};

/// Merged axes of a block, with a stride for each of some places.
struct SubNest {
  /// At least one.
  std::vector<StridedAxis> axes;
  /// The size of the first.
  Extent outer;

  Extent sizeOf(size_t axis) const {
    return axis == 0 ? outer : Extent{axes[axis].size};
  }
  bool hasUnitSteps() const {
    auto [least, most] = std::ranges::minmax(axes.back().strides);
    return least >= 0 && most <= 1;
  }
};

class BlockCompiler {
public:
  /// `granule` is 0 for a program that runs tiles.
  BlockCompiler(const MapReduceLoops &nest, Ints tile, int64_t granule,
                int64_t bytesMoved)
      : nest(nest), axes(nest.axes), tile(std::move(tile)), granule(granule),
        bytesMoved(bytesMoved), host(HostCalls::select(nest.program)),
        places(host.types.size()) {}

  BlockProgram compile() {
    chooseCutAxis();
    placeTensors();
    placeSources();
    for (const HostCall &call : host.calls)
      std::visit([&](const auto &work) { emit(work, call); }, call.work);
    for (size_t write = 0; write < outputs.size(); ++write)
      if (const Place &result = places[nest.program.results[write]];
          result.slot != outputs[write].slot)
        emitGather(result, outputs[write]);
    chooseBlockSize();
    chooseStreams();
    layOutScratch(buffers, program);
    return std::move(program);
  }

private:
  //===--- The shape of a block ---===//

  AxisSet axesWhere(const auto &holds) const {
    AxisSet set;
    for (size_t axis = program.cutAxis; axis < axes.size(); ++axis)
      set[axis] = axes[axis].size > 1 && holds(axis);
    return set;
  }

  /// Whether more than one loop goes over every position, so that a block must
  /// stay in the cache between them.
  bool hasSeveralPasses() const {
    AxisSet whole = axesWhere([](size_t) { return true; });
    std::vector<AxisSet> varies(places.size());
    for (size_t value = 0; value < nest.program.steps.size(); ++value)
      if (const auto *input =
              nest.program.steps[value].as<ElementProgram::Input>())
        varies[value] = axesWhere(
            [&](size_t axis) { return axes[axis].strides[input->index] != 0; });
    auto isCopiedFirst = [](const MapReduceLoops::Read &read) {
      return !read.input;
    };
    size_t passes = std::ranges::count_if(nest.reads, isCopiedFirst);
    for (const HostCall &call : host.calls) {
      AxisSet over;
      for (size_t operand : call.operands)
        over |= varies[operand];
      passes += over == whole ? 1 : 0;
      if (!std::holds_alternative<FoldCall>(call.work))
        varies[call.results.front()] = over;
    }
    return passes > 1;
  }

  void chooseCutAxis() {
    isCached = hasSeveralPasses();
    for (const HostCall &call : host.calls)
      for (size_t value : {call.operands.back(), call.results.front()})
        widest = std::max(widest, storageBytes(host.types[value], 1));
    size_t last = tile.size() - 1;
    bool hasLongRows = axes.back().size >= kLongRow;
    int64_t mostElements =
        hasLongRows && !isCached ? nest.numPositions() : kBlockBytes / widest;
    size_t cut = last;
    int64_t inside = nest.rowLength();
    // A block takes in one more axis while that is whole in the tile, and fits.
    // A loop walks two axes, which is enough unless they make a small block.
    for (; cut > 0 && !nest.hasRows(); inside *= axes[cut--].size) {
      int64_t whole = inside * axes[cut].size;
      bool isEnough = hasLongRows && cut < last && whole >= kSmallBlock;
      if (isEnough || tile[cut] < axes[cut].size || whole > mostElements ||
          granule % whole != 0)
        break;
    }
    program.cutAxis = cut;
    program.positionsInside = inside;
    for (size_t axis = 0; axis <= cut; ++axis)
      program.sizes.push_back(axes[axis].size);
    blockAxes = axesWhere([](size_t) { return true; });
    rowAxes = axesWhere([&](size_t axis) { return axes[axis].isReduced; });
  }

  void chooseBlockSize() {
    int64_t bytesPerPosition =
        isCached ? extentOf(blockAxes).amount * widest : 0;
    for (const ScratchBuffer &buffer : buffers)
      if (buffer.bytes.isPerPosition)
        bytesPerPosition = std::max(bytesPerPosition, buffer.bytes.amount);
    int64_t most = tile[program.cutAxis];
    int64_t room = nest.hasRows() ? kRowBlockBytes : kBlockBytes;
    int64_t size = bytesPerPosition == 0
                       ? most
                       : std::clamp<int64_t>(room / bytesPerPosition, 1, most);
    // The next block then starts as well aligned as this one.
    program.blockSize = size > kMaxStepBytes && size < most
                            ? size - size % kMaxStepBytes
                            : size;
  }

  /// With several passes, one of them fetches the next block of each tensor. A
  /// lone pass fetches its output, as a store that misses holds up the others.
  void chooseStreams() {
    auto follow = [&](const Place &tensor) {
      if (program.streams.size() == Upcoming::kMostStreams ||
          tensor.axes != blockAxes || tensor.isInvariant)
        return;
      int64_t step = tensor.strides[program.cutAxis];
      if (step == program.positionsInside)
        program.streams.push_back({tensor.slot, tensor.width,
                                   isCached
                                       ? program.blockSize * step * tensor.width
                                       : kPrefetchBytes});
    };
    if (bytesMoved < (isCached ? kLeastFetchedTraffic : 1))
      return;
    if (isCached)
      std::ranges::for_each(inputs, follow);
    std::ranges::for_each(outputs, follow);
  }

  /// Notes an instruction that goes over every position. The first slow one has
  /// the most time for fetching, or else the last, which loads nothing new.
  void offerFetcher(AxisSet over, const HostCall &call) {
    if (over != blockAxes || hasSlowFetcher)
      return;
    program.fetcher = program.instructions.size() - 1;
    hasSlowFetcher = call.isSlow;
  }

  Extent extentOf(AxisSet set) const {
    Extent extent{1, set[program.cutAxis]};
    for (size_t axis = program.cutAxis + 1; axis < axes.size(); ++axis)
      extent.amount *= set[axis] ? axes[axis].size : 1;
    return extent;
  }

  Ints denseOver(const auto &hasAxis) const {
    Ints strides(axes.size());
    int64_t stride = 1;
    for (size_t axis = axes.size(); axis-- > 0;) {
      if (hasAxis(axis)) {
        strides[axis] = stride;
        stride *= axes[axis].size;
      }
    }
    return strides;
  }

  SubNest nestOver(AxisSet set, std::span<const Place> operands) const {
    std::vector<StridedAxis> chosen;
    for (size_t axis = program.cutAxis; axis < axes.size(); ++axis) {
      if (!set[axis])
        continue;
      StridedAxis &own = chosen.emplace_back(axes[axis].size);
      for (const Place &operand : operands)
        own.strides.push_back(operand.strides[axis]);
    }
    SubNest sub{mergeAxes(chosen)};
    if (sub.axes.empty())
      sub.axes.push_back({1, Ints(operands.size(), 1)});
    bool hasCutAxis = set[program.cutAxis];
    sub.outer = {sub.axes.front().size /
                     (hasCutAxis ? axes[program.cutAxis].size : 1),
                 hasCutAxis};
    return sub;
  }

  bool isDenseOver(AxisSet set, const Place &place) const {
    SubNest sub = nestOver(set, {&place, 1});
    return sub.axes.size() == 1 && sub.axes.front().strides.front() == 1;
  }

  //===--- Places ---===//

  Place addTensor(SlotKind kind, size_t index, DType dtype, int64_t offset,
                  Ints strides) {
    int64_t width = storageBytes(dtype, 1);
    BlockProgram::Slot &slot =
        program.slots.emplace_back(kind, index, offset * width);
    for (size_t axis = 0; axis <= program.cutAxis; ++axis)
      slot.strides.push_back(strides[axis] * width);
    AxisSet varies = axesWhere([&](size_t axis) { return strides[axis] != 0; });
    bool isInvariant = kind == SlotKind::Input && strides[program.cutAxis] == 0;
    return {program.numTensors++, width, std::move(strides), varies,
            isInvariant};
  }

  void placeTensors() {
    for (size_t index = 0; index < nest.reads.size(); ++index) {
      const auto &[input, dtype, offset] = nest.reads[index];
      Ints strides;
      for (const StridedAxis &axis : axes)
        strides.push_back(axis.strides[index]);
      inputs.push_back(addTensor(input ? SlotKind::Input : SlotKind::Output,
                                 input.value_or(0), dtype, offset,
                                 std::move(strides)));
    }
    for (const MapReduceLoops::Write &write : nest.writes)
      outputs.push_back(
          addTensor(SlotKind::Output, write.output,
                    host.types[nest.program.results[outputs.size()]], 0,
                    denseOver([&](size_t axis) {
                      return !write.isPerRow || !axes[axis].isReduced;
                    })));
  }

  /// Whether the last call may write the one output while it holds `value`. The
  /// routines for rows read some elements twice.
  bool canOverwrite(size_t value) const {
    return host.calls.empty() ||
           std::holds_alternative<StripLoop>(host.calls.back().work) ||
           std::ranges::count(host.calls.back().operands, value) == 0;
  }

  /// Those of the program's inputs and constants.
  void placeSources() {
    for (size_t value = 0; value < nest.program.steps.size(); ++value) {
      const ElementProgram::Step &step = nest.program.steps[value];
      if (const auto *input = step.as<ElementProgram::Input>()) {
        const Place &tensor = inputs[input->index];
        places[value] = tensor;
        if (!nest.reads[input->index].input && !canOverwrite(value)) {
          places[value] = allocate(tensor.axes, tensor.width, false);
          emitGather(tensor, places[value]);
        }
      } else if (const auto *constant = step.as<ElementProgram::Constant>()) {
        int64_t width = storageBytes(step.dtype, 1);
        std::array<uint64_t, kMaxStepBytes / sizeof(uint64_t)> words;
        words.fill(repeatTo64Bits(constant->bits, static_cast<int>(width)));
        places[value] = {
            program.slots.size(), width, Ints(axes.size()), {}, true};
        program.slots.push_back({SlotKind::Constant, program.constants.size()});
        program.constants.push_back(
            std::bit_cast<std::array<std::byte, kMaxStepBytes>>(words));
      }
    }
  }

  /// A buffer that the next instruction writes.
  size_t addBuffer(Extent bytes, bool isInvariant) {
    size_t next = program.instructions.size();
    buffers.push_back({program.slots.size(), bytes, next, next, isInvariant});
    program.slots.push_back({SlotKind::Scratch});
    return buffers.back().slot;
  }

  Place allocate(AxisSet set, int64_t width, bool isInvariant) {
    return {addBuffer(extentOf(set) * width, isInvariant), width,
            denseOver([&](size_t axis) { return set[axis]; }), set,
            isInvariant};
  }

  /// Places a result: in its output, if that has the same axes.
  const Place &placeResult(size_t value, AxisSet set, bool isInvariant) {
    for (size_t write = 0; write < outputs.size(); ++write)
      if (nest.program.results[write] == value && outputs[write].axes == set)
        return places[value] = outputs[write];
    return places[value] =
               allocate(set, storageBytes(host.types[value], 1), isInvariant);
  }

  //===--- Instructions ---===//

  void append(auto run, bool isInvariant,
              const std::vector<size_t> &slotsRead) {
    for (ScratchBuffer &buffer : buffers)
      if (std::ranges::count(slotsRead, buffer.slot) > 0)
        buffer.lastUse = program.instructions.size();
    program.instructions.push_back({std::move(run), isInvariant});
  }

  void emitGather(const Place &from, const Place &to) {
    SubNest sub = nestOver(to.axes, std::array{from, to});
    GatherInstruction gather{selectMoveLoops(static_cast<int>(to.width)),
                             to.width, to.slot, from.slot};
    for (size_t axis = 0; axis < sub.axes.size(); ++axis) {
      const Ints &strides = sub.axes[axis].strides;
      gather.axes.push_back(
          {sub.sizeOf(axis), strides[0] * to.width, strides[1] * to.width});
    }
    gather.rowsAxis =
        std::ranges::max_element(sub.axes.begin(), sub.axes.end() - 1, {},
                                 &StridedAxis::size) -
        sub.axes.begin();
    append(std::move(gather), to.isInvariant, {from.slot});
  }

  /// `place`, or else a copy of it, dense over `set`.
  Place asDense(const Place &place, AxisSet set) {
    if (isDenseOver(set, place))
      return place;
    auto [copy, isNew] = copies.try_emplace({place.slot, set.to_ullong()});
    if (isNew) {
      copy->second = allocate(set, place.width, place.isInvariant);
      emitGather(place, copy->second);
    }
    return copy->second;
  }

  /// `place`, or else a copy of it, with each row contiguous.
  Place asWholeRows(const Place &place) {
    return isDenseOver(rowAxes, place) ? place
                                       : asDense(place, place.axes | rowAxes);
  }

  RowsIn rowsOf(const Place &place) const {
    return {place.slot, place.strides[program.cutAxis] * place.width};
  }

  /// For an operand that has one element in each of `rows`.
  RowsIn splat(const Place &place, int64_t rowStride, Extent rows) {
    if (program.slots[place.slot].kind == SlotKind::Constant)
      return {place.slot, 0, 0};
    if (rowStride == 0)
      rows = {};
    size_t vectors = addBuffer(rows * kMaxStepBytes, place.isInvariant);
    append(SplatInstruction{selectMoveLoops(static_cast<int>(place.width)),
                            vectors,
                            {place.slot, rowStride},
                            rows},
           place.isInvariant, {place.slot});
    return {vectors, rowStride == 0 ? 0 : kMaxStepBytes, 0};
  }

  void emit(const StripLoop &loop, const HostCall &call) {
    std::vector<Place> operands;
    AxisSet set;
    for (size_t value : call.operands) {
      operands.push_back(places[value]);
      set |= places[value].axes;
    }
    SubNest sub = nestOver(set, operands);
    bool isStrip = sub.hasUnitSteps() &&
                   (sub.axes.size() == 1 ||
                    (sub.axes.size() == 2 && sub.axes.back().size >= kLongRow));
    if (!isStrip) {
      for (Place &operand : operands)
        if (operand.axes.any())
          operand = asDense(operand, set);
      sub = nestOver(set, operands);
    }

    bool hasRows = sub.axes.size() == 2;
    MapInstruction map{.loop = loop,
                       .rows = hasRows ? sub.outer : Extent(),
                       .length = sub.sizeOf(sub.axes.size() - 1)};
    std::vector<size_t> slotsRead;
    for (size_t index = 0; index < operands.size(); ++index) {
      const Place &operand = operands[index];
      int64_t rowStride =
          hasRows ? sub.axes.front().strides[index] * operand.width : 0;
      bool varies = sub.axes.back().strides[index] != 0;
      map.inputs.push_back(varies ? RowsIn{operand.slot, rowStride}
                                  : splat(operand, rowStride, map.rows));
      slotsRead.push_back(map.inputs.back().slot);
    }
    size_t value = call.results.front();
    const Place &result = placeResult(
        value, set, std::ranges::all_of(operands, &Place::isInvariant));
    map.out = result.slot;
    append(std::move(map), result.isInvariant, slotsRead);
    offerFetcher(set, call);
    if (value < nest.program.steps.size())
      program.instructions.back().fault = &nest.program.steps[value].fault;
  }

  void emit(const FoldCall &fold, const HostCall &call) {
    Place x = asWholeRows(places[call.operands.front()]);
    AxisSet kept = x.axes & ~rowAxes;
    size_t accumulators =
        addBuffer(extentOf(kept) * fold.accumulatorBytes, false);
    const Place &result =
        placeResult(call.results.front(), kept, x.isInvariant);
    append(FoldInstruction{fold.loops, result.slot, accumulators, rowsOf(x),
                           extentOf(kept), nest.rowLength()},
           result.isInvariant, {x.slot});
  }

  void emit(const SoftmaxCall &softmax, const HostCall &call) {
    const Place &given = places[call.operands.front()];
    Place x = asDense(given, given.axes | rowAxes);
    const Place &y = placeResult(call.results.front(), x.axes, x.isInvariant);
    append(SoftmaxInstruction{softmax, y.slot, x.slot,
                              extentOf(x.axes & ~rowAxes), nest.rowLength()},
           y.isInvariant, {x.slot});
    offerFetcher(x.axes, call);
  }

  void emit(const StandardizeCall &standardize, const HostCall &call) {
    Place x = asWholeRows(places[call.operands[0]]);
    std::array affine{places[call.operands[1]], places[call.operands[2]]};
    SubNest row = nestOver(rowAxes, affine);
    if (row.axes.size() > 2 || !row.hasUnitSteps()) {
      for (Place &parameter : affine)
        parameter = asWholeRows(parameter);
      row = nestOver(rowAxes, affine);
    }
    auto describe = [&](size_t index) {
      RowsIn rows = rowsOf(affine[index]);
      rows.step = row.axes.back().strides[index];
      return StandardizeInstruction::Parameter{
          rows, row.axes.front().strides[index] * affine[index].width};
    };
    AxisSet kept = blockAxes & ~rowAxes;
    std::array<size_t, 4> results;
    for (size_t index = 0; index < results.size(); ++index)
      results[index] =
          placeResult(call.results[index], index == 0 ? blockAxes : kept, false)
              .slot;
    int64_t length = row.axes.back().size;
    append(StandardizeInstruction{standardize, host.types[call.operands[0]],
                                  results, rowsOf(x), describe(0), describe(1),
                                  extentOf(kept), nest.rowLength() / length,
                                  length},
           false, {x.slot, affine[0].slot, affine[1].slot});
    offerFetcher(blockAxes, call);
  }

  const MapReduceLoops &nest;
  const std::vector<StridedAxis> &axes;
  Ints tile;
  int64_t granule;
  int64_t bytesMoved;
  HostCalls host;
  BlockProgram program;

  bool isCached = false;
  bool hasSlowFetcher = false;
  /// The bytes of the widest element.
  int64_t widest = 1;
  AxisSet blockAxes;
  AxisSet rowAxes;
  /// By read, by write and by value.
  std::vector<Place> inputs;
  std::vector<Place> outputs;
  std::vector<Place> places;
  /// By the slot that was copied, and the axes.
  std::map<std::pair<size_t, uint64_t>, Place> copies;
  std::vector<ScratchBuffer> buffers;
};

} // namespace

BlockProgram BlockProgram::compile(const MapReduceLoops &nest,
                                   const TileGrid &grid) {
  return BlockCompiler(nest, grid.tile, /*granule=*/0, grid.bytesMoved)
      .compile();
}

BlockProgram BlockProgram::compileForRanges(const MapReduceLoops &nest,
                                            int64_t granule) {
  Ints whole;
  for (const StridedAxis &axis : nest.axes)
    if (!axis.isReduced)
      whole.push_back(axis.size);
  return BlockCompiler(nest, std::move(whole), granule, /*bytesMoved=*/0)
      .compile();
}

} // namespace opforge::map_reduce

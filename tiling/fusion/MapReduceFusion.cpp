// Each step's nest counts the same positions in row-major order, though it may
// group them into other axes. The fused nest has an axis wherever any of them
// starts one. Its program is then written backwards from the outputs: reading a
// value with some strides inlines the step that makes it.

#include "opforge/tiling/fusion/MapReduceFusion.h"

#include <list>
#include <map>
#include <set>

namespace opforge {
namespace {

/// Where a tensor is read at each position of the fused nest, in elements.
struct Access {
  int64_t offset = 0;
  Ints strides;

  auto operator<=>(const Access &) const = default;
};

MapReduceLoops copyOf(size_t input, DType dtype, int64_t offset,
                      std::vector<StridedAxis> axes) {
  return {
      .program = {.steps = {{ElementProgram::Input{0}, dtype}}, .results = {0}},
      .reads = {{input, dtype, offset}},
      .writes = {{0, false}},
      .axes = std::move(axes)};
}

/// For a map that fills its output in order, with one stride on each axis.
std::optional<MapReduceLoops> asMapReduce(const StridedMap &map,
                                          bool mayReverse) {
  if (map.pieces.size() != 1)
    return std::nullopt;
  const MapPiece &piece = map.pieces.front();
  Ints dense = denseStrides(piece.extents());
  int64_t offset = piece.inputOffset;
  std::vector<StridedAxis> axes;
  for (const MapAxis &axis : piece.axes) {
    const Segment &run = axis.segments.front();
    if (axis.segments.size() != 1 || run.isFill ||
        (run.stride < 0 && !mayReverse) ||
        axis.outputStride != dense[axes.size()])
      return std::nullopt;
    offset += run.offset;
    axes.push_back({run.length, {run.stride}});
  }
  return copyOf(piece.input, map.dtype, offset, std::move(axes));
}

bool isZeroOrOne(int64_t stride) { return stride == 0 || stride == 1; }

class MapReduceFuser {
public:
  MapReduceFuser(const PlannedSteps &planned,
                 const std::vector<size_t> &outputs, bool hasHead,
                 const Target &target)
      : planned(planned), fusion(*planned.fusion), outputs(outputs),
        hasHead(hasHead), target(target) {}

  std::optional<MapReduceLoops> fuse() {
    for (size_t step = 0; step < planned.plans.size(); ++step)
      nests.push_back(nestOf(step));
    if (!chooseAxes())
      return std::nullopt;
    for (size_t value : outputs) {
      int64_t size = planned.values[value].numStored();
      bool isPerRow = size != numPositions;
      if (isPerRow && size * rowLength != numPositions)
        return std::nullopt;
      std::optional<size_t> result = read(value, inOrder(isPerRow));
      if (!result)
        return std::nullopt;
      fused.program.results.push_back(*result);
      fused.writes.push_back({fused.writes.size(), isPerRow});
    }
    bool isWorthwhile = !hasMove || readsLongRuns();
    return isWorthwhile && !fused.program.mayFail()
               ? std::optional(std::move(fused))
               : std::nullopt;
  }

private:
  /// Null for a step of another kind.
  const MapReduceLoops *nestOf(size_t step) {
    std::span<const TensorDesc> results = planned.resultsOf(step);
    const Loops &loops = planned.plans[step].loops;
    auto isEmpty = [](const TensorDesc &tensor) {
      return tensor.numStored() == 0;
    };
    if ((hasHead && step == 0) || std::ranges::any_of(results, isEmpty))
      return nullptr;
    if (const auto *nest = loops.find<MapReduceLoops>())
      return nest;

    const TensorDesc &result = results.front();
    std::optional<MapReduceLoops> copy;
    if (const auto *view = loops.find<View>())
      copy = copyOf(view->input, result.dtype, 0, {{result.numStored(), {1}}});
    else if (const auto *map = loops.find<StridedMap>();
             map && results.size() == 1)
      copy = asMapReduce(*map, /*mayReverse=*/target.isHost());
    if (!copy || storageBits(result.dtype) < 8 ||
        copy->reads.front().dtype != result.dtype)
      return nullptr;
    size_t source = fusion.getSteps()[step].inputs[*copy->reads.front().input];
    return planned.values[source].dtype == result.dtype
               ? &copies.emplace_back(*std::move(copy))
               : nullptr;
  }

  /// A nest of one axis can be run at any position, and so in any order.
  static bool isFlat(const MapReduceLoops &nest) {
    return nest.axes.size() == 1;
  }

  bool chooseAxes() {
    for (size_t value : outputs)
      numPositions = std::max(numPositions, planned.values[value].numStored());
    auto hasRows = [](const MapReduceLoops *nest) {
      return nest && nest->hasRows();
    };
    if (auto found = std::ranges::find_if(nests, hasRows);
        found != nests.end()) {
      numPositions = (*found)->numPositions();
      rowLength = (*found)->rowLength();
    }
    if (numPositions == 0 || rowLength > kLongestWholeRow)
      return false;
    // Each is the number of positions inside some axis.
    std::set<int64_t> boundaries{1, numPositions};
    for (const MapReduceLoops *nest : nests) {
      if (!nest || nest->numPositions() != numPositions)
        continue;
      int64_t inside = numPositions;
      for (const StridedAxis &axis : nest->axes) {
        inside /= axis.size;
        boundaries.insert(inside);
      }
    }
    int64_t outside = numPositions;
    for (int64_t inside :
         boundaries | std::views::reverse | std::views::drop(1)) {
      if (outside % inside != 0)
        return false;
      fused.axes.push_back({outside / inside, {}, inside < rowLength});
      ownStrides.push_back(inside);
      outside = inside;
    }
    return fused.axes.size() < kMaxAxes;
  }

  /// Reads a dense tensor with an element for each position, or each row.
  Access inOrder(bool isPerRow) const {
    Access access{0, ownStrides};
    for (int64_t &stride : access.strides)
      stride /= isPerRow ? rowLength : 1;
    return access;
  }

  /// What `nest` reads as its input `index`, where it is itself run at `at`.
  Access accessOf(const MapReduceLoops &nest, size_t index,
                  const Access &at) const {
    Access access{nest.reads[index].offset};
    if (isFlat(nest)) {
      int64_t step =
          nest.axes.front().size == 1 ? 0 : nest.axes.front().strides[index];
      access.offset += at.offset * step;
      for (int64_t stride : at.strides)
        access.strides.push_back(stride * step);
      return access;
    }
    auto axis = nest.axes.begin();
    int64_t inside = numPositions / axis->size;
    for (int64_t stride : ownStrides) {
      while (inside > stride)
        inside /= (++axis)->size;
      access.strides.push_back(axis->strides[index] * (stride / inside));
    }
    return access;
  }

  size_t append(ElementProgram::Step step) {
    fused.program.steps.push_back(std::move(step));
    return fused.program.steps.size() - 1;
  }

  size_t addRead(std::optional<size_t> input, DType dtype,
                 const Access &access) {
    for (size_t axis = 0; axis < fused.axes.size(); ++axis)
      fused.axes[axis].strides.push_back(access.strides[axis]);
    fused.reads.push_back({input, dtype, access.offset});
    return append({ElementProgram::Input{fused.reads.size() - 1}, dtype});
  }

  /// The fused program's value for the fusion's `value`.
  std::optional<size_t> read(size_t value, const Access &access) {
    std::pair key(value, access);
    if (!known.contains(key) && fused.program.steps.size() < kMaxSteps)
      define(value, access);
    auto found = known.find(key);
    return found == known.end() ? std::nullopt : std::optional(found->second);
  }

  /// Adds `value` to `known`, if it can be read so.
  void define(size_t value, const Access &access) {
    const TensorDesc &tensor = planned.values[value];
    std::pair key(value, access);
    if (value < fusion.numInputs()) {
      known[key] = addRead(value, tensor.dtype, access);
      return;
    }
    size_t step = fusion.producerOf(value);
    if (hasHead && step == 0) {
      // Only elements that this position will overwrite are still there.
      if (access == inOrder(false) && tensor.numStored() == numPositions)
        known[key] = addRead(std::nullopt, tensor.dtype, access);
    } else if (fusion.getSteps()[step].isConstant()) {
      if (tensor.numStored() == 1 && storageBits(tensor.dtype) >= 8)
        known[key] =
            append({ElementProgram::Constant{loadElement(
                        bytesOfConstant(tensor).data(), 0, tensor.dtype)},
                    tensor.dtype});
    } else if (const MapReduceLoops *nest = nests[step]) {
      bool isPerRow = nest->writes[value - fusion.firstValueOf(step)].isPerRow;
      if (isFlat(*nest) || (runsInStep(*nest) && access == inOrder(isPerRow)))
        inlineStep(step, access);
    }
  }

  bool runsInStep(const MapReduceLoops &nest) const {
    bool sharesRows = nest.rowLength() == rowLength && !nest.hasStridedRows();
    return nest.numPositions() == numPositions &&
           (!nest.hasRows() || sharesRows);
  }

  /// Adds all results of `step` to `known`, if its inputs can be read.
  void inlineStep(size_t step, const Access &at) {
    const MapReduceLoops &nest = *nests[step];
    bool isPlainCopy =
        isFlat(nest) &&
        std::ranges::all_of(nest.axes.front().strides, isZeroOrOne);
    hasMove |= planned.plans[step].loops.find<StridedMap>() && !isPlainCopy;
    std::vector<size_t> values;
    auto renumber = [&](std::vector<size_t> &numbers) {
      for (size_t &number : numbers)
        number = values[number];
    };
    for (ElementProgram::Step own : nest.program.steps) {
      renumber(own.operands);
      const auto *input = own.as<ElementProgram::Input>();
      std::optional<size_t> value =
          input ? read(fusion.getSteps()[step]
                           .inputs[nest.reads[input->index].input.value()],
                       accessOf(nest, input->index, at))
                : append(std::move(own));
      if (!value)
        return;
      values.push_back(*value);
    }
    for (ElementProgram::RoutineUse use : nest.program.routines) {
      renumber(use.operands);
      renumber(use.results);
      fused.program.routines.push_back(std::move(use));
    }
    for (size_t result = 0; result < nest.writes.size(); ++result)
      known[{fusion.firstValueOf(step) + result,
             isFlat(nest) ? at : inOrder(nest.writes[result].isPerRow)}] =
          values[nest.program.results[result]];
  }

  bool readsLongRuns() const {
    std::vector<StridedAxis> axes = mergeAxes(fused.axes);
    return axes.empty() ||
           ((axes.size() == 1 || axes.back().size >= kShortestFusedRun) &&
            std::ranges::all_of(axes.back().strides, isZeroOrOne));
  }

  /// A value that is read in several ways is computed once for each.
  static constexpr size_t kMaxSteps = 2048;

  const PlannedSteps &planned;
  const Fusion &fusion;
  const std::vector<size_t> &outputs;
  bool hasHead;
  const Target &target;
  /// By step.
  std::vector<const MapReduceLoops *> nests;
  /// Those of the moves and views.
  std::list<MapReduceLoops> copies;
  int64_t numPositions = 0;
  int64_t rowLength = 1;
  /// Those of a dense tensor over the fused axes.
  Ints ownStrides;
  MapReduceLoops fused;
  std::map<std::pair<size_t, Access>, size_t> known;
  bool hasMove = false;
};

} // namespace

std::optional<MapReduceLoops> fuseMapReduce(const PlannedSteps &steps,
                                            const std::vector<size_t> &outputs,
                                            bool hasHead,
                                            const Target &target) {
  return MapReduceFuser(steps, outputs, hasHead, target).fuse();
}

} // namespace opforge

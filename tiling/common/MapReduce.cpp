#include "opforge/tiling/common/MapReduce.h"

#include <limits>

namespace opforge {
namespace {

bool canMerge(const StridedAxis &outer, const StridedAxis &inner) {
  return outer.isReduced == inner.isReduced &&
         std::ranges::equal(outer.strides, inner.strides,
                            [&](int64_t outerStride, int64_t innerStride) {
                              return outerStride == innerStride * inner.size;
                            });
}

/// Merging drops axes of size 1, and a nest needs some.
void addMissingAxes(MapReduceLoops &loops) {
  std::vector<StridedAxis> &axes = loops.axes;
  size_t numReads = loops.reads.size();
  if (loops.program.countReductions() > 0 && !loops.hasRows())
    axes.push_back({1, Ints(numReads, 1), true});
  if (axes.empty() || axes.front().isReduced)
    axes.insert(axes.begin(), {1, Ints(numReads, axes.empty() ? 1 : 0)});
}

/// The types of the intermediates that are alive when they take the most room.
std::vector<DType> findPeakIntermediates(const ElementProgram &program) {
  const std::vector<ElementProgram::Step> &steps = program.steps;
  std::vector<size_t> lastUse(steps.size());
  for (size_t value = 0; value < steps.size(); ++value)
    for (size_t operand : steps[value].operands)
      lastUse[operand] = value;
  std::vector<bool> isPerRow = program.findPerRow();
  std::vector<size_t> alive;
  std::vector<DType> peak;
  int peakBits = 0;
  for (size_t value = 0; value < steps.size(); ++value) {
    if (steps[value].as<Primitive>() && !isPerRow[value] &&
        !std::ranges::count(program.results, value))
      alive.push_back(value);
    int bits = 0;
    for (size_t other : alive)
      bits += storageBits(steps[other].dtype);
    if (bits > peakBits) {
      peakBits = bits;
      peak.clear();
      for (size_t other : alive)
        peak.push_back(steps[other].dtype);
    }
    std::erase_if(alive, [&](size_t other) { return lastUse[other] <= value; });
  }
  return peak;
}

class MapReduceTiler {
public:
  MapReduceTiler(const TilingContext &ctx, const MapReduceLoops &loops)
      : ctx(ctx), loops(loops),
        intermediates(findPeakIntermediates(loops.program)),
        heldLength(loops.rowLength()) {}

  /// It refers to this object.
  GridRequest request() {
    GridRequest request{.dtype = typeOf(loops.writes.front())};
    for (const StridedAxis &axis : loops.axes)
      if (!axis.isReduced)
        request.extents.push_back(axis.size);
    request.bufferBytes = [this](const Ints &tile) {
      return bufferBytes(tile);
    };

    // Fewer strided rows side by side would waste most of each read.
    constexpr int64_t kLeastColumns = 16;
    Ints least(request.extents.size(), 1);
    if (loops.hasStridedRows())
      least.back() = std::min(request.extents.back(), kLeastColumns);
    // A row that does not fit streams through in slices, once for each pass.
    while (heldLength > 1 && bufferBytes(least) > ctx.getTarget().bufferBytes)
      heldLength = divideCeil(heldLength, 2);
    request.bytesMoved =
        bytesRead() * (heldLength < loops.rowLength() ? countPasses() : 1);
    for (const MapReduceLoops::Write &write : loops.writes)
      request.bytesMoved += ctx.output(write.output).numBytes();
    return request;
  }

private:
  DType typeOf(const MapReduceLoops::Write &write) const {
    return ctx.output(write.output).dtype;
  }

  int64_t countPasses() const {
    bool writesRows =
        !std::ranges::all_of(loops.writes, &MapReduceLoops::Write::isPerRow);
    return loops.program.countReductions() + (writesRows ? 1 : 0);
  }

  int64_t bytesRead() const {
    int64_t bytes = 0;
    for (size_t read = 0; read < loops.reads.size(); ++read) {
      int64_t elements = 1;
      for (const StridedAxis &axis : loops.axes)
        elements *= axis.strides[read] == 0 ? 1 : axis.size;
      bytes += storageBytes(loops.reads[read].dtype, elements);
    }
    return bytes;
  }

  bool isBroadcast(size_t read) const {
    return std::ranges::any_of(loops.axes, [&](const StridedAxis &axis) {
      return axis.size > 1 && axis.strides[read] == 0;
    });
  }

  /// Whether every row reads the same elements, as it does of a gamma.
  bool isSharedByRows(size_t read) const {
    return loops.hasRows() &&
           std::ranges::all_of(loops.axes, [&](const StridedAxis &axis) {
             return axis.isReduced || axis.strides[read] == 0;
           });
  }

  /// What streams in or out is held twice, and what is broadcast or computed
  /// once.
  int64_t bufferBytes(const Ints &tile) const {
    Ints block = tile;
    if (loops.hasRows())
      block.insert(block.end() - (loops.hasStridedRows() ? 1 : 0), heldLength);
    auto bytesOf = [&](const Ints &sizes, DType dtype) {
      return alignedTileBytes(sizes, dtype, ctx.getTarget());
    };
    int64_t bytes = 0;
    for (size_t read = 0; read < loops.reads.size(); ++read) {
      int64_t copies = isBroadcast(read) ? 1 : kDoubleBuffer;
      bytes += copies * bytesOf(isSharedByRows(read) ? Ints{heldLength} : block,
                                loops.reads[read].dtype);
    }
    for (const MapReduceLoops::Write &write : loops.writes)
      bytes +=
          kDoubleBuffer * bytesOf(write.isPerRow ? tile : block, typeOf(write));
    for (DType dtype : intermediates)
      bytes += bytesOf(block, dtype);
    return bytes;
  }

  const TilingContext &ctx;
  const MapReduceLoops &loops;
  std::vector<DType> intermediates;
  /// The part of a row that the buffer holds.
  int64_t heldLength;
};

/// The stride of a dense tensor of `sizes` along each axis of a space of
/// `rank`.
Ints broadcastStrides(const Ints &sizes, size_t rank) {
  Ints strides = denseStrides(sizes);
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    if (sizes[axis] == 1)
      strides[axis] = 0;
  strides.insert(strides.begin(), rank - sizes.size(), 0);
  return strides;
}

/// Only the statistics of empty rows have elements, and each is a NaN.
MapReduceLoops describeEmptyRows(const TilingContext &ctx) {
  MapReduceLoops loops;
  for (size_t output = 0; output < ctx.numOutputs(); ++output) {
    const TensorDesc &tensor = ctx.output(output);
    if (tensor.numStored() == 0)
      continue;
    uint64_t bits =
        *encodeScalar(std::numeric_limits<double>::quiet_NaN(), tensor.dtype);
    loops.program.results.push_back(loops.program.steps.size());
    loops.program.steps.push_back(
        {ElementProgram::Constant{bits}, tensor.dtype});
    loops.writes.push_back({output, false});
    loops.axes = {{tensor.numStored()}};
  }
  return loops;
}

} // namespace

std::vector<StridedAxis> mergeAxes(std::span<const StridedAxis> axes) {
  std::vector<StridedAxis> merged;
  for (const StridedAxis &axis : axes) {
    if (axis.size == 1)
      continue;
    if (!merged.empty() && canMerge(merged.back(), axis))
      merged.back() = {merged.back().size * axis.size, axis.strides,
                       axis.isReduced};
    else
      merged.push_back(axis);
  }
  return merged;
}

int64_t MapReduceLoops::numPositions() const {
  int64_t count = 1;
  for (const StridedAxis &axis : axes)
    count *= axis.size;
  return count;
}

int64_t MapReduceLoops::rowLength() const {
  int64_t length = 1;
  for (const StridedAxis &axis : axes)
    length *= axis.isReduced ? axis.size : 1;
  return length;
}

std::vector<std::string> MapReduceLoops::describeAxes(size_t /*grid*/) const {
  std::vector<std::string> lines;
  for (const StridedAxis &axis : axes) {
    std::string text = std::to_string(axis.size);
    if (!reads.empty())
      text += fmt::format(" with {} {}", reads.size() == 1 ? "step" : "steps",
                          fmt::join(axis.strides, " and "));
    if (axis.isReduced)
      lines.back() += ", reduce " + text;
    else
      lines.push_back(std::move(text));
  }
  return lines;
}

Result<Plan> planMapReduce(const TilingContext &ctx, MapReduceLoops loops) {
  loops.axes = mergeAxes(loops.axes);
  addMissingAxes(loops);
  MapReduceTiler tiler(ctx, loops);
  OPFORGE_ASSIGN(Plan plan, ctx.tile({}, tiler.request()));
  plan.loops = std::move(loops);
  return plan;
}

Result<Plan> planMapReduce(const TilingContext &ctx, MapReduce form) {
  Ints sizes = form.space.toSizes();
  if (product(sizes) == 0) {
    MapReduceLoops loops = describeEmptyRows(ctx);
    if (loops.writes.empty())
      return ctx.move({ctx.output(0).dtype});
    return planMapReduce(ctx, std::move(loops));
  }
  const std::vector<size_t> &results = form.program.results;
  if (const auto *input =
          form.program.steps[results.front()].as<ElementProgram::Input>();
      input && results.size() == 1 &&
      ctx.input(input->index).numStored() == product(sizes))
    return TilingContext::view(input->index);

  MapReduceLoops loops{std::move(form.program)};
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    loops.axes.push_back(
        {sizes[axis], {}, axis >= form.rowBegin && axis < form.rowEnd});
  for (size_t input = 0; input < form.inputs.size(); ++input) {
    loops.reads.push_back({input, ctx.dtype(input)});
    Ints strides = broadcastStrides(form.inputs[input].toSizes(), sizes.size());
    for (size_t axis = 0; axis < sizes.size(); ++axis)
      loops.axes[axis].strides.push_back(strides[axis]);
  }
  std::vector<bool> isPerRow = loops.program.findPerRow();
  for (size_t result : loops.program.results)
    loops.writes.push_back({loops.writes.size(), isPerRow[result]});
  return planMapReduce(ctx, std::move(loops));
}

} // namespace opforge

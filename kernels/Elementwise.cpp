// Runs elementwise loops, one strip of the output at a time.
//
// A strip is a range on one axis and all of the axes after it, so its elements
// are contiguous in the output and in each input. An input that must be widened
// or broadcast first goes through a buffer in the L1 cache, which later strips
// reuse where they can. The others are read in place.

#include "opforge/tiling/Elementwise.h"

#include "opforge/kernels/Engines.h"
#include "opforge/kernels/MoveLoops.h"
#include "opforge/kernels/StripStages.h"

#include <atomic>
#include <bit>

namespace opforge {
namespace {

constexpr int64_t kBufferBytes = 4096;

struct alignas(kLineBytes) StripBuffer {
  std::array<std::byte, kBufferBytes> bytes;
};

/// What one thread keeps from strip to strip.
struct Scratch {
  struct Input {
    StripBuffer widened;
    StripBuffer spread;
    /// The strip that the buffers were filled for.
    const std::byte *source = nullptr;
    int64_t count = 0;
  };

  std::array<Input, kMaxStripInputs> inputs;
  StripBuffer result;
};

/// How a broadcast input gets to the loop.
enum class Spread : uint8_t {
  /// In place: rows are repeated by their stride.
  None,
  /// Each row is one element, of which the buffer holds a vector.
  Vectors,
  /// The buffer holds an element for each of the output's.
  Whole,
};

struct InputRoute {
  /// In elements.
  Ints strides;
  int64_t storedWidth;
  /// Once it is widened.
  int64_t width;
  /// Its elements for each position on the cut axis.
  int64_t inner = 1;
  Spread spread = Spread::None;
  MoveLoops moves;
};

class ElementwiseKernel : public Kernel {
public:
  explicit ElementwiseKernel(const Plan &plan)
      : Kernel(plan), nest(plan.loops.get<ElementwiseLoops>()),
        stages(StripStages::choose(nest)), sizes(plan.grids.front().extents),
        outStrides(denseStrides(sizes)),
        outWidth(storageBytes(nest.outputType, 1)), lastAxis(sizes.size() - 1),
        hasLongRows(sizes.back() >= kMaxStepBytes) {
    chooseStrips(plan.grids.front().tile);
    routes.reserve(nest.inputTypes.size());
    for (size_t input = 0; input < nest.inputTypes.size(); ++input)
      routes.push_back(routeOf(input));
    for (size_t index = 0; index < nest.constants.size(); ++index)
      constants[index] = nest.outputType == DType::F64
                             ? vectorOf<double>(nest.constants[index])
                             : vectorOf<float>(nest.constants[index]);
  }

  Status run(const KernelArgs &args) const override {
    Pointers inputs{};
    std::ranges::copy(args.inputs, inputs.begin());
    std::atomic<bool> dividedByZero = false;
    auto runCores = [&](int64_t begin, int64_t end) {
      Scratch scratch;
      getPlan().forEachTile({begin, end}, [&](size_t, const Box &tile) {
        if (!runBox(tile, 0, args.outputs[0], inputs, scratch))
          dividedByZero = true;
      });
    };
    parallelFor(getPlan().blockDim(), args.threads, runCores);
    if (!dividedByZero)
      return {};
    if (nest.op == "Pow")
      return makeError(
          "raises 0 to a negative power, expected no integer division by zero");
    return makeError(
        "'x2' has an element that is 0, expected no integer division by zero");
  }

private:
  using Pointers = std::array<const std::byte *, kMaxStripInputs>;
  using Vector = std::array<std::byte, kMaxStepBytes>;

  template <typename T>
  static Vector vectorOf(double value) {
    std::array<T, kMaxStepBytes / sizeof(T)> lanes;
    lanes.fill(static_cast<T>(value));
    return std::bit_cast<Vector>(lanes);
  }

  /// The loop walks long rows itself. Short ones are joined into one.
  void chooseStrips(const Ints &tile) {
    const StripLoop &loop = stages.compute;
    int64_t widest =
        std::max(loop.outputWidth, std::ranges::max(loop.inputWidths));
    int64_t mostElements = hasLongRows && !stages.converts()
                               ? product(sizes)
                               : kBufferBytes / widest;
    cutAxis = lastAxis;
    while (cutAxis > 0 && (!hasLongRows || cutAxis == lastAxis) &&
           tile[cutAxis] >= sizes[cutAxis] &&
           outStrides[cutAxis - 1] <= mostElements)
      --cutAxis;
    stripSize = mostElements / outStrides[cutAxis];
    if (hasLongRows && cutAxis != lastAxis)
      stripSize = std::min(stripSize, kBufferBytes / kMaxStepBytes);
    // The next strip then starts as well aligned as this one.
    if (stripSize > kMaxStepBytes && stripSize < sizes[cutAxis])
      stripSize -= stripSize % kMaxStepBytes;
    rowsAxis = cutAxis;
    int64_t mostRows = std::min(stripSize, tile[cutAxis]);
    for (size_t axis = cutAxis + 1; axis < lastAxis; ++axis)
      if (std::exchange(mostRows, std::max(mostRows, sizes[axis])) <
          sizes[axis])
        rowsAxis = axis;
  }

  InputRoute routeOf(size_t input) const {
    InputRoute route{.storedWidth = storageBytes(nest.inputTypes[input], 1),
                     .width = stages.compute.inputWidths[input]};
    route.moves = selectMoveLoops(static_cast<int>(route.width));
    route.strides.reserve(sizes.size());
    for (const ElementwiseLoops::Axis &axis : nest.axes)
      route.strides.push_back(axis.inputStrides[input]);
    for (size_t axis = cutAxis; axis <= lastAxis; ++axis) {
      if (route.strides[axis] == 0 && !hasLongRows)
        route.spread = Spread::Whole;
      else if (route.strides[axis] == 0 && axis == lastAxis)
        route.spread = Spread::Vectors;
      else if (route.strides[axis] != 0 && axis != cutAxis)
        route.inner *= sizes[axis];
    }
    return route;
  }

  /// The pointers are at the box's position on the axes before `axis`.
  bool runBox(const Box &box, size_t axis, std::byte *out,
              const Pointers &inputs, Scratch &scratch) const {
    auto [begin, end] = box[axis];
    int64_t step = axis == cutAxis ? stripSize : 1;
    for (int64_t index = begin; index < end; index += step) {
      Pointers from = inputs;
      for (size_t input = 0; input < routes.size(); ++input)
        from[input] +=
            index * routes[input].strides[axis] * routes[input].storedWidth;
      std::byte *to = out + index * outStrides[axis] * outWidth;
      if (!(axis == cutAxis
                ? runStrip(std::min(step, end - index), to, from, scratch)
                : runBox(box, axis + 1, to, from, scratch)))
        return false;
    }
    return true;
  }

  /// `count` is the strip's size on the cut axis.
  bool runStrip(int64_t count, std::byte *out, const Pointers &inputs,
                Scratch &scratch) const {
    int64_t elements = count * outStrides[cutAxis];
    std::byte *result = scratch.result.bytes.data();
    Strip strip{.out = stages.narrow ? result : out, .length = elements};
    if (hasLongRows && cutAxis != lastAxis) {
      strip.length = sizes.back();
      strip.rows = count;
    }
    for (size_t input = 0; input < routes.size(); ++input)
      strip.inputs[input] =
          load(input, inputs[input], count, scratch.inputs[input]);
    for (size_t index = 0; index < nest.constants.size(); ++index)
      strip.inputs[routes.size() + index] = {constants[index].data(), 0, 0};
    return stages.compute.run(strip) &&
           (!stages.narrow || stages.narrow.run({out, {{{result}}}, elements}));
  }

  Strip::Input load(size_t input, const std::byte *source, int64_t count,
                    Scratch::Input &scratch) const {
    const InputRoute &route = routes[input];
    bool isStale = source != scratch.source || count > scratch.count;
    if (isStale) {
      scratch.source = source;
      scratch.count = count;
    }
    bool advances = route.strides[cutAxis] != 0;
    int64_t elements = advances ? count * route.inner : route.inner;
    if (const StripLoop &widen = stages.widen[input]) {
      if (isStale)
        widen.run({scratch.widened.bytes.data(), {{{source}}}, elements});
      source = scratch.widened.bytes.data();
    }
    if (route.spread == Spread::None)
      return {source, route.strides[cutAxis] * route.width};
    std::byte *buffer = scratch.spread.bytes.data();
    if (route.spread == Spread::Whole) {
      if (isStale)
        spreadWhole(route, cutAxis, count, {buffer, source});
      return {buffer};
    }
    if (isStale)
      route.moves.repeat({buffer, source, kMaxStepBytes, route.width, elements},
                         kMaxStepBytes);
    return {buffer, advances ? kMaxStepBytes : 0, 0};
  }

  void spreadWhole(const InputRoute &route, size_t axis, int64_t count,
                   Rows rows) const {
    int64_t size = axis == cutAxis ? count : sizes[axis];
    if (axis == lastAxis)
      return (route.strides[axis] == 0 ? route.moves.repeat : route.moves.copy)(
          rows, size * route.width);
    int64_t outStride = outStrides[axis] * route.width;
    int64_t inStride = route.strides[axis] * route.width;
    if (axis == rowsAxis)
      return spreadWhole(route, axis + 1, count,
                         {rows.out, rows.in, outStride, inStride, size});
    for (int64_t index = 0; index < size; ++index)
      spreadWhole(route, axis + 1, count,
                  rows.shifted(index * outStride, index * inStride));
  }

  const ElementwiseLoops &nest;
  StripStages stages;
  const Ints &sizes;
  Ints outStrides;
  int64_t outWidth;
  size_t lastAxis;
  bool hasLongRows;
  /// A strip takes up to `stripSize` positions on this axis.
  size_t cutAxis = 0;
  int64_t stripSize = 0;
  /// A strip's longest axis but the last, which spreading does in one call.
  size_t rowsAxis = 0;
  std::vector<InputRoute> routes;
  std::array<Vector, kMaxStripInputs - 1> constants{};
};

} // namespace

std::unique_ptr<Kernel> makeElementwiseKernel(const Plan &plan) {
  return std::make_unique<ElementwiseKernel>(plan);
}

} // namespace opforge

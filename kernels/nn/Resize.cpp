// Runs resize loops. A slab is what one position of an axis holds of a tile:
// the axes inside it, resampled already. Outputs that read the same input share
// its slab, so upsampling mostly copies or blends whole rows.

#include "opforge/tiling/ops/nn/Resize.h"

#include "opforge/kernels/elementwise/LoopTypes.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/nn/Blends.h"
#include "opforge/kernels/nn/Tuning.h"
#include "opforge/kernels/simd/Unaligned.h"
#include "opforge/tiling/common/ResizeTable.h"

#include <bit>

namespace opforge {
namespace {

struct Level : ResizeTable {
  /// In place of `weights`, unless the type is f64.
  std::vector<float> floatWeights;
  /// In bytes.
  int64_t inputStride = 0;
  /// For all outputs of an innermost axis, where it suits.
  PairTable pairs;

  bool isKept() const { return sources.empty(); }
  const int64_t *sourcesOf(int64_t output) const {
    return sources.data() + (output - first) * taps;
  }
  template <typename Real>
  const Real *weightsOf(int64_t output) const {
    if constexpr (std::is_same_v<Real, float>)
      return floatWeights.data() + (output - first) * taps;
    else
      return weights.data() + (output - first) * taps;
  }
};

/// By axis of the grid.
using Levels = std::span<const Level *const>;

/// Makes the `outputs` of the innermost axis from one row of the input.
using RowLoop = void (*)(std::byte *out, const std::byte *in, const Level &,
                         Range outputs);

template <typename Word>
void copyRow(std::byte *out, const std::byte *in, const Level &level,
             Range outputs) {
  if (level.isKept()) {
    std::memcpy(out, in + outputs.begin * sizeof(Word),
                outputs.size() * sizeof(Word));
    return;
  }
  const int64_t *sources = level.sourcesOf(outputs.begin);
#pragma GCC unroll 4
  for (int64_t at = 0; at < outputs.end - outputs.begin; ++at)
    storeAt<Word>(out, at, loadAt<Word>(in, sources[at]));
}

// Taps are scattered, so they are widened one at a time.
float widen(float value) { return value; }
double widen(double value) { return value; }
float widen(BF16Bits value) {
  return std::bit_cast<float>(static_cast<uint32_t>(value) << 16);
}
float widen(F16Bits value) {
  auto bits = static_cast<uint32_t>(value);
  // The factor corrects the exponent's bias, of subnormals too.
  float scaled =
      std::bit_cast<float>((bits & 0x8000) << 16 | (bits & 0x7FFF) << 13) *
      0x1p112F;
  uint32_t special = (bits & 0x7C00) == 0x7C00 ? 0x7F800000 : 0;
  return std::bit_cast<float>(std::bit_cast<uint32_t>(scaled) | special);
}

template <typename Stored, typename Real>
void interpolateRow(std::byte *out, const std::byte *in, const Level &level,
                    Range outputs) {
  auto read = [in](int64_t source) {
    return widen(loadAt<Stored>(in, source));
  };
  int64_t count = outputs.size();
  if (level.isKept()) {
#pragma omp simd
    for (int64_t at = 0; at < count; ++at)
      storeAt<Real>(out, at, read(outputs.begin + at));
    return;
  }
  const int64_t *sources = level.sourcesOf(outputs.begin);
  const Real *weights = level.weightsOf<Real>(outputs.begin);
  auto pair = [&](int64_t tap) {
    // Apart, so that the compiler cannot fuse a product with the sum.
    Real first = weights[tap] * read(sources[tap]);
    Real second = weights[tap + 1] * read(sources[tap + 1]);
    return first + second;
  };
  int64_t taps = level.taps;
  if (taps == 2) {
    for (int64_t at = 0; at < count; ++at)
      storeAt<Real>(out, at, pair(2 * at));
    return;
  }
  for (int64_t at = 0; at < count; ++at) {
    Real sum = 0;
    for (int64_t tap = at * taps; tap < (at + 1) * taps; tap += 2)
      sum += pair(tap);
    storeAt<Real>(out, at, sum);
  }
}

RowLoop selectRowLoop(const ResizeLoops &loops) {
  if (!loops.interpolates())
    return withWordOf(
        storageBytes(loops.dtype, 1),
        []<typename Word>(Word) -> RowLoop { return copyRow<Word>; });
  switch (loops.dtype) {
  case DType::F16:
    return interpolateRow<F16Bits, float>;
  case DType::BF16:
    return interpolateRow<BF16Bits, float>;
  case DType::F32:
    return interpolateRow<float, float>;
  default:
    return interpolateRow<double, double>;
  }
}

/// As `BlendLoops::rows`.
void blendDoubles(std::byte *out, const std::byte *a, const std::byte *b,
                  const double *weights, int64_t length, bool adds) {
  for (int64_t at = 0; at < length; ++at) {
    double sum =
        weights[0] * loadAt<double>(a, at) + weights[1] * loadAt<double>(b, at);
    storeAt<double>(out, at, adds ? loadAt<double>(out, at) + sum : sum);
  }
}

class ResizeKernel : public Kernel {
public:
  explicit ResizeKernel(const Plan &plan) : Kernel(plan) {
    if (plan.grids.empty())
      return;
    outputStrides = denseStrides(plan.grids.front().extents);
    for (size_t axis = 0; axis < loops.axes.size(); ++axis) {
      const ResizeLoops::Axis &sizes = loops.axes[axis];
      int64_t outputs = sizes.to * sizes.lanes;
      bool isShort = sizes.isKept || outputs <= nn_tuning::kMostResizeEntries /
                                                    loops.taps(sizes);
      wholeLevels.push_back(isShort
                                ? std::optional(makeLevel(axis, {0, outputs}))
                                : std::nullopt);
    }
    if (std::optional<Level> &last = wholeLevels.back();
        last && last->taps == 2 && loops.dtype == DType::F32)
      last->pairs = PairTable::make(
          last->sources, last->floatWeights,
          loops.axes.back().from * loops.axes.back().lanes, blends.lanes);
    scratchBytes = loops.scratchBytes(plan.grids.front().tile);
  }

  Status run(const KernelArgs &args) const override {
    const Plan &plan = getPlan();
    parallelFor(plan.blockDim(), args.threads, [&](int64_t begin, int64_t end) {
      std::array<const Level *, kMaxAxes> levels{};
      std::vector<Level> ofTile;
      plan.forEachTile({begin, end}, [&](size_t, const Box &box) {
        for (size_t axis = 0; axis < wholeLevels.size(); ++axis) {
          if (wholeLevels[axis]) {
            levels[axis] = &*wholeLevels[axis];
            continue;
          }
          ofTile.resize(wholeLevels.size());
          ofTile[axis] = makeLevel(axis, box[axis]);
          levels[axis] = &ofTile[axis];
        }
        resizeTile(args, {levels.data(), wholeLevels.size()}, box,
                   args.workspace + begin * scratchBytes);
      });
    });
    return {};
  }

private:
  Level makeLevel(size_t axis, Range outputs) const {
    Level level{ResizeTable::make(loops, loops.axes[axis], outputs)};
    if (loops.dtype != DType::F64) {
      std::vector<double> weights = std::move(level.weights);
      level.floatWeights.assign(weights.begin(), weights.end());
    }
    level.inputStride = width;
    for (const ResizeLoops::Axis &inner :
         std::span(loops.axes).subspan(axis + 1))
      level.inputStride *= inner.from * inner.lanes;
    return level;
  }

  /// The elements of a tile from `axis` inwards.
  int64_t countFrom(size_t axis, const Box &box) const {
    int64_t count = 1;
    for (; axis < loops.axes.size(); ++axis)
      count *= box[axis].size();
    return count;
  }

  void resizeTile(const KernelArgs &args, Levels levels, const Box &box,
                  std::byte *scratch) const {
    std::byte *out = args.outputs[0];
    for (size_t axis = 0; axis < levels.size(); ++axis)
      out += box[axis].begin * outputStrides[axis] * width;
    if (narrows) {
      int64_t count = countFrom(0, box);
      resample(levels, 0, box, scratch, args.inputs[0],
               scratch + count * computedWidth);
      narrow.run({.out = out, .inputs = {{{scratch}}}, .length = count});
    } else {
      resample(levels, 0, box, out, args.inputs[0], scratch);
    }
    if (std::ranges::any_of(levels, [](const Level *level) {
          return !level->isOutside.empty();
        }))
      extrapolate(levels, 0, box, out);
  }

  /// Writes the tile's part of `axis` and of the axes inside it, packed.
  void resample(Levels levels, size_t axis, const Box &box, std::byte *out,
                const std::byte *in, std::byte *scratch) const {
    const Level &level = *levels[axis];
    if (axis + 1 == levels.size())
      return level.pairs.outputs == box[axis].size()
                 ? blends.pairs(out, in, level.pairs)
                 : rowLoop(out, in, level, box[axis]);
    if (level.taps > 1)
      return computedWidth == sizeof(double)
                 ? interpolate<double>(blendDoubles, levels, axis, box, out, in,
                                       scratch)
                 : interpolate<float>(blends.rows, levels, axis, box, out, in,
                                      scratch);
    int64_t slabBytes = countFrom(axis + 1, box) * computedWidth;
    for (int64_t at = box[axis].begin, last = -1; at < box[axis].end;
         ++at, out += slabBytes) {
      int64_t source = level.isKept() ? at : *level.sourcesOf(at);
      bool repeatsLast = source == last;
      last = source;
      if (repeatsLast)
        std::memcpy(out, out - slabBytes, slabBytes);
      else
        resample(levels, axis + 1, box, out, in + source * level.inputStride,
                 scratch);
    }
  }

  template <typename Real>
  void interpolate(auto blend, Levels levels, size_t axis, const Box &box,
                   std::byte *out, const std::byte *in,
                   std::byte *scratch) const {
    constexpr int64_t kHeld = ResizeLoops::kHeldSlabs;
    const Level &level = *levels[axis];
    int64_t length = countFrom(axis + 1, box);
    int64_t slabBytes = length * computedWidth;
    std::array<int64_t, kHeld> held;
    held.fill(-1);
    auto slabOf = [&](int64_t source) {
      std::byte *slab = scratch + source % kHeld * slabBytes;
      bool isHeld = held[source % kHeld] == source;
      held[source % kHeld] = source;
      if (!isHeld)
        resample(levels, axis + 1, box, slab, in + source * level.inputStride,
                 scratch + kHeld * slabBytes);
      return slab;
    };
    for (int64_t at = box[axis].begin; at < box[axis].end;
         ++at, out += slabBytes)
      for (int64_t tap = 0; tap < level.taps; tap += 2)
        blend(out, slabOf(level.sourcesOf(at)[tap]),
              slabOf(level.sourcesOf(at)[tap + 1]),
              level.weightsOf<Real>(at) + tap, length, tap > 0);
  }

  void extrapolate(Levels levels, size_t axis, const Box &box,
                   std::byte *out) const {
    const std::vector<bool> &isOutside = levels[axis]->isOutside;
    int64_t length = countFrom(axis + 1, box);
    for (int64_t at = box[axis].begin; at < box[axis].end;
         ++at, out += length * width) {
      if (!isOutside.empty() && isOutside[at - levels[axis]->first]) {
        for (int64_t element = 0; element < length; ++element)
          storeElement(out, element, loops.dtype, loops.extrapolationBits);
      } else if (axis + 1 < levels.size()) {
        extrapolate(levels, axis + 1, box, out);
      }
    }
  }

  const ResizeLoops &loops = getPlan().loops.get<ResizeLoops>();
  bool narrows = loops.narrows();
  int64_t width = storageBytes(loops.dtype, 1);
  int64_t computedWidth = narrows ? int64_t{sizeof(float)} : width;
  RowLoop rowLoop = selectRowLoop(loops);
  BlendLoops blends = selectBlendLoops();
  StripLoop narrow = findNarrowingLoop(loops.dtype);
  /// By axis of the grid. Nothing for one that is too long.
  std::vector<std::optional<Level>> wholeLevels;
  Ints outputStrides;
  int64_t scratchBytes = 0;
};

} // namespace

std::unique_ptr<Kernel> makeResizeKernel(const Plan &plan) {
  return std::make_unique<ResizeKernel>(plan);
}

} // namespace opforge

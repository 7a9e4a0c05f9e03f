// Runs scatter loops.

#include "opforge/tiling/ops/index/Scatter.h"

#include "opforge/kernels/elementwise/StripLoop.h"
#include "opforge/kernels/index/Picks.h"
#include "opforge/kernels/index/Tuning.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/simd/Unaligned.h"

#include <atomic>
#include <cmath>

namespace opforge {
namespace {

/// Consecutive elements of the updates, and their place in the output.
struct Update {
  int64_t to;
  int64_t from;
  int64_t length;
};

using Updater = void (*)(std::byte *y, const std::byte *updates,
                         std::span<const Update>);

template <typename T>
void replace(std::byte *y, const std::byte *updates,
             std::span<const Update> list) {
  for (auto [to, from, length] : list) {
    if (length == 1)
      storeAt<T>(y, to, loadAt<T>(updates, from));
    else
      std::memcpy(y + to * sizeof(T), updates + from * sizeof(T),
                  length * sizeof(T));
  }
}

enum class Combiner : uint8_t { Add, Mul, Max, Min };

/// Integers wrap, and NaN wins.
template <Combiner kCombiner, typename T>
T combine(T old, T update) {
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  if constexpr (kCombiner == Combiner::Add)
    return static_cast<T>(static_cast<Wide>(old) + static_cast<Wide>(update));
  if constexpr (kCombiner == Combiner::Mul)
    return static_cast<T>(static_cast<Wide>(old) * static_cast<Wide>(update));
  bool wins = kCombiner == Combiner::Max ? update > old : update < old;
  return wins || std::isnan(update) ? update : old;
}

template <Combiner kCombiner, typename T>
void reduce(std::byte *y, const std::byte *updates,
            std::span<const Update> list) {
  for (auto [to, from, length] : list)
    for (int64_t at = 0; at < length; ++at)
      storeAt<T>(y, to + at,
                 combine<kCombiner>(loadAt<T>(y, to + at),
                                    loadAt<T>(updates, from + at)));
}

template <Combiner kCombiner>
Updater selectReducer(DType dtype) {
  if (kindOf(dtype) == DTypeKind::Float)
    return dtype == DType::F64 ? reduce<kCombiner, double>
                               : reduce<kCombiner, float>;
  return withWordOf(storageBytes(dtype, 1),
                    [&]<typename Word>(Word) -> Updater {
                      if constexpr (kCombiner == Combiner::Max ||
                                    kCombiner == Combiner::Min) {
                        if (kindOf(dtype) == DTypeKind::Signed)
                          return reduce<kCombiner, std::make_signed_t<Word>>;
                      }
                      return reduce<kCombiner, Word>;
                    });
}

Updater selectUpdater(std::string_view reduction, DType dtype) {
  if (reduction == "none")
    return withWordOf(
        storageBytes(dtype, 1),
        []<typename Word>(Word) -> Updater { return replace<Word>; });
  if (reduction == "add" && dtype != DType::I1)
    return selectReducer<Combiner::Add>(dtype);
  if (reduction == "mul")
    return selectReducer<Combiner::Mul>(dtype);
  return reduction == "min" ? selectReducer<Combiner::Min>(dtype)
                            : selectReducer<Combiner::Max>(dtype);
}

class ScatterKernel : public Kernel {
public:
  using Kernel::Kernel;

  Status run(const KernelArgs &args) const override {
    const Plan &plan = getPlan();
    if (plan.grids.empty())
      return {};
    int64_t size = plan.grids.front().extents.front();
    int64_t tile = plan.grids.front().tile.front();
    const std::byte *updates = args.inputs[2];
    if (inF32) {
      std::byte *widened = args.workspace + size * sizeof(float);
      convert(widen, widened, updates, {0, picks.count * picks.rowLength});
      updates = widened;
    }
    std::atomic<bool> areValid = true;
    parallelFor(plan.blockDim(), args.threads, [&](int64_t begin, int64_t end) {
      Range share{plan.coreStarts[begin] * tile,
                  std::min(plan.coreStarts[end] * tile, size)};
      if (!scatterInto(share, args, updates))
        areValid = false;
    });
    return areValid ? Status()
                    : describeFirstBadPick(loops.places, args.inputs[1]);
  }

private:
  static void convert(const StripLoop &loop, std::byte *out,
                      const std::byte *in, Range range) {
    if (!range.empty())
      loop.run({.out = out + range.begin * loop.outputWidth,
                .inputs = {{{in + range.begin * loop.inputWidths[0]}}},
                .length = range.size()});
  }

  bool scatterInto(Range share, const KernelArgs &args,
                   const std::byte *updates) const {
    std::byte *y = inF32 ? args.workspace : args.outputs[0];
    if (inF32)
      convert(widen, y, args.inputs[0], share);
    else
      std::memcpy(y + share.begin * width, args.inputs[0] + share.begin * width,
                  share.size() * width);
    int64_t length = picks.rowLength;
    auto apply = [&](int64_t pick, std::span<const int64_t> rows) {
      std::array<Update, index_tuning::kStripLength> inside;
      size_t count = 0;
      for (int64_t row : rows) {
        Range part = share.intersect({row * length, (row + 1) * length});
        inside[count] = {part.begin, part.begin + (pick++ - row) * length,
                         part.size()};
        count += part.empty() ? 0 : 1;
      }
      update(y, updates, std::span(inside).first(count));
    };
    bool areValid =
        forEachStrip(loops.places, args.inputs[1], {0, picks.count}, apply);
    if (inF32)
      convert(narrow, args.outputs[0], y, share);
    return areValid;
  }

  const ScatterLoops &loops = getPlan().loops.get<ScatterLoops>();
  const Picks &picks = loops.places.picks;
  DType dtype = loops.places.dtype;
  int64_t width = storageBytes(dtype, 1);
  bool inF32 = loops.reducesInF32();
  Updater update = selectUpdater(loops.reduction, dtype);
  StripLoop widen = findWideningLoop(dtype);
  StripLoop narrow = findNarrowingLoop(dtype);
};

} // namespace

std::unique_ptr<Kernel> makeScatterKernel(const Plan &plan) {
  return std::make_unique<ScatterKernel>(plan);
}

} // namespace opforge

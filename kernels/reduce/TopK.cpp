// Finds each line's best elements. Every type is ranked by an unsigned key of
// its width, so the loops go by width alone.

#include "opforge/tiling/ops/math/TopK.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/simd/Unaligned.h"

#include <cstring>
#include <limits>
#include <memory>

namespace opforge {
namespace {

/// Gives better elements greater keys, and equal elements equal keys.
template <typename Bits>
class Ranking {
public:
  explicit Ranking(const TopKLoops &nest)
      : isFloat(kindOf(nest.dtype) == DTypeKind::Float),
        flip(nest.prefersGreatest ? 0 : kAll),
        notANumber(nest.prefersGreatest || nest.prefersNaN ? kAll : 0) {
    if (isFloat)
      infinity =
          *encodeScalar(std::numeric_limits<double>::infinity(), nest.dtype);
    else if (kindOf(nest.dtype) == DTypeKind::Signed)
      flip ^= kSign;
  }

  Bits keyOf(const std::byte *element) const {
    auto bits = loadAt<Bits>(element, 0);
    if (!isFloat)
      return bits ^ flip;
    Bits magnitude = bits & (kSign - 1);
    // All ones if negative. A branch on the sign could not be predicted.
    Bits negative = -(bits / kSign);
    Bits key = kSign + ((magnitude ^ negative) - negative);
    return magnitude > infinity ? notANumber : key ^ flip;
  }

private:
  static constexpr Bits kAll = std::numeric_limits<Bits>::max();
  static constexpr Bits kSign = kAll / 2 + 1;

  bool isFloat;
  Bits flip;
  Bits notANumber;
  Bits infinity = 0;
};

/// Has no alignment, as the workspace has none.
struct [[gnu::packed]] Candidate {
  uint64_t key;
  int64_t index;

  /// Whether this one ranks first.
  bool operator<(const Candidate &other) const {
    return key != other.key ? key > other.key : index < other.index;
  }
};
static_assert(sizeof(Candidate) == TopKLoops::kCandidateBytes);

template <typename Bits>
class TopKKernel : public Kernel {
public:
  explicit TopKKernel(const Plan &plan)
      : Kernel(plan), nest(plan.loops.get<TopKLoops>()), ranking(nest),
        stride(nest.lines.inner * sizeof(Bits)) {}

  Status run(const KernelArgs &args) const override {
    parallelFor(
        getPlan().blockDim(), args.threads, [&](int64_t begin, int64_t end) {
          getPlan().forEachTile({begin, end}, [&](size_t, const Box &box) {
            for (int64_t outer = box[0].begin; outer < box[0].end; ++outer)
              for (int64_t inner = box[1].begin; inner < box[1].end; ++inner)
                runLine(args, begin, outer, inner);
          });
        });
    return {};
  }

private:
  void runLine(const KernelArgs &args, int64_t core, int64_t outer,
               int64_t inner) const {
    const std::byte *line = args.inputs[0] + outer * nest.lines.size * stride +
                            inner * sizeof(Bits);
    auto emit = [&](int64_t place, int64_t index) {
      int64_t at = (outer * nest.count + place) * nest.lines.inner + inner;
      storeElement(args.outputs.back(), at, nest.indexType, index);
      if (nest.givesValues)
        std::memcpy(args.outputs[0] + at * sizeof(Bits), line + index * stride,
                    sizeof(Bits));
    };
    if (nest.count == 1)
      return emit(0, findBest(line));
    std::span best(reinterpret_cast<Candidate *>(args.workspace) +
                       core * nest.count,
                   nest.count);
    findBest(line, best);
    for (int64_t place = 0; place < nest.count; ++place)
      emit(place, best[place].index);
  }

  int64_t findBest(const std::byte *line) const {
    int64_t step = nest.prefersLast ? -1 : 1;
    int64_t best = nest.prefersLast ? nest.lines.size - 1 : 0;
    Bits bestKey = 0;
    for (int64_t index = best, rest = nest.lines.size; rest > 0;
         --rest, index += step) {
      Bits key = ranking.keyOf(line + index * stride);
      best = key > bestKey ? index : best;
      bestKey = std::max(key, bestKey);
    }
    return best;
  }

  /// Keeps a heap with the worst candidate on top, which most elements lose to.
  void findBest(const std::byte *line, std::span<Candidate> best) const {
    for (int64_t index = 0; index < nest.count; ++index)
      best[index] = {ranking.keyOf(line + index * stride), index};
    std::ranges::make_heap(best, std::less<>());
    for (int64_t index = nest.count; index < nest.lines.size; ++index) {
      uint64_t key = ranking.keyOf(line + index * stride);
      if (key <= best.front().key)
        continue;
      std::ranges::pop_heap(best, std::less<>());
      best.back() = {key, index};
      std::ranges::push_heap(best, std::less<>());
    }
    std::ranges::sort(best, std::less<>());
  }

  const TopKLoops &nest;
  Ranking<Bits> ranking;
  int64_t stride;
};

} // namespace

std::unique_ptr<Kernel> makeTopKKernel(const Plan &plan) {
  int64_t width = storageBytes(plan.loops.get<TopKLoops>().dtype, 1);
  return withWordOf(width, [&]<typename Bits>(Bits) -> std::unique_ptr<Kernel> {
    return std::make_unique<TopKKernel<Bits>>(plan);
  });
}

} // namespace opforge

#include "opforge/kernels/nn/Blends.h"

#include "opforge/kernels/simd/SimdTargets.h"
#include "opforge/kernels/simd/Unaligned.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "opforge/kernels/nn/Blends.cpp"
#include <hwy/foreach_target.h>

#include "opforge/kernels/simd/Floats-inl.h"
#include "opforge/kernels/simd/Widening-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {
namespace {

constexpr int64_t kCount = kVectorBytes / kFloatBytes;

void blendPairs(std::byte *out, const std::byte *in, const PairTable &table) {
  hn::FixedTag<float, kCount> d;
  const int32_t *lanes = table.lanes.data();
  const float *weights = table.weights.data();
  int64_t last = table.outputs - kCount;
  int64_t first = 0;
  for (int64_t start : std::span(table.starts)) {
    auto inputs = loadFloats(d, in + start * kFloatBytes);
    auto term = [&](int64_t offset) HWY_ATTR {
      return hn::Mul(
          hn::LoadU(d, weights + offset),
          hn::TableLookupLanes(inputs, hn::SetTableIndices(d, lanes + offset)));
    };
    storeBytes(hn::Add(term(0), term(kCount)),
               out + std::min(first, last) * kFloatBytes);
    first += kCount;
    lanes += 2 * kCount;
    weights += 2 * kCount;
  }
}

void blendRows(std::byte *out, const std::byte *a, const std::byte *b,
               const float *weights, int64_t length, bool adds) {
  using L = PlainLanes<float>;
  forEachVector<kCount>(
      0, length,
      [=, first = weights[0], second = weights[1]](int64_t index,
                                                   auto lanes) HWY_ATTR {
        auto x = loadWide<L, lanes()>(a, index);
        auto sum =
            hn::Add(hn::Mul(x, like(x, first)),
                    hn::Mul(loadWide<L, lanes()>(b, index), like(x, second)));
        storeWide<L>(adds ? hn::Add(loadWide<L, lanes()>(out, index), sum)
                          : sum,
                     out, index);
      });
}

BlendLoops blendLoops() { return {kCount, blendPairs, blendRows}; }

} // namespace
} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opforge {

HWY_EXPORT(blendLoops);

BlendLoops selectBlendLoops() { return HWY_DYNAMIC_DISPATCH(blendLoops)(); }

PairTable PairTable::make(std::span<const int64_t> sources,
                          std::span<const float> weights, int64_t inputs,
                          int64_t lanes) {
  PairTable table{std::ssize(sources) / 2};
  if (std::min(inputs, table.outputs) < lanes)
    return {};
  for (int64_t next = 0; next < table.outputs; next += lanes) {
    int64_t first = 2 * std::min(next, table.outputs - lanes);
    auto [least, most] = std::ranges::minmax(sources.subspan(first, 2 * lanes));
    if (most - least >= lanes)
      return {};
    int64_t start = table.starts.emplace_back(std::min(least, inputs - lanes));
    for (int64_t tap : {0, 1})
      for (int64_t at = first + tap; at < first + 2 * lanes; at += 2) {
        table.lanes.push_back(static_cast<int32_t>(sources[at] - start));
        table.weights.push_back(weights[at]);
      }
  }
  return table;
}

} // namespace opforge
#endif

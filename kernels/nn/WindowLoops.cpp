#include "opforge/kernels/nn/WindowLoops.h"

#include "opforge/kernels/simd/SimdTargets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "opforge/kernels/nn/WindowLoops.cpp"
#include <hwy/foreach_target.h>

#include "opforge/kernels/simd/Floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {
namespace {

template <WindowFold kFold, typename D>
class WindowFolder {
public:
  static void run(const WindowVectors &given) {
    // Enough to hide the latency of each fold.
    constexpr size_t kTogether = 8;
    const WindowVectors job = given; // A copy, which the stores cannot alias.
    size_t index = 0;
    for (; index + kTogether <= job.windows.size(); index += kTogether)
      fold<kTogether>(job, index);
    for (; index < job.windows.size(); ++index)
      fold<1>(job, index);
  }

private:
  using V = hn::Vec<D>;

  static HWY_INLINE V start(const WindowVectors &job) {
    if constexpr (kFold == WindowFold::Weighted)
      return hn::LoadU(D(), job.bias);
    return hn::Set(D(), kFold == WindowFold::Max ? -INFINITY : 0);
  }

  static HWY_INLINE V add(V total, V term, const std::byte *weights) {
    if constexpr (kFold == WindowFold::Weighted)
      return hn::MulAdd(term, loadFloats(D(), weights), total);
    if constexpr (kFold == WindowFold::Max)
      return hn::IfThenElse(hn::IsNaN(term), term, atLeast(total, term));
    return hn::Add(total, term);
  }

  static HWY_INLINE V finish(V total, const WindowVectors &job, size_t index) {
    if constexpr (kFold == WindowFold::Mean)
      return hn::Div(total,
                     hn::LoadU(D(), job.divisors + index * hn::MaxLanes(D())));
    if constexpr (kFold == WindowFold::Weighted) {
      if (job.finish.residual)
        total = hn::Add(
            total, loadFloats(D(), job.finish.residual + job.outputs[index]));
      return clampTo(total, job.finish.least, job.finish.most);
    }
    return total;
  }

  template <size_t kCount>
  static HWY_INLINE void fold(const WindowVectors &job, size_t first) {
    std::array<const std::byte *, kCount> windows;
    std::array<V, kCount> totals;
    HWY_UNROLL(8)
    for (size_t index = 0; index < kCount; ++index) {
      windows[index] = job.in + job.windows[first + index];
      totals[index] = start(job);
    }
    const std::byte *weights = job.weights;
    HWY_UNROLL(1)
    for (int64_t tap : job.taps) {
      HWY_UNROLL(8)
      for (size_t index = 0; index < kCount; ++index)
        totals[index] =
            add(totals[index], loadFloats(D(), windows[index] + tap), weights);
      weights += job.weightStride;
    }
    HWY_UNROLL(8)
    for (size_t index = 0; index < kCount; ++index)
      storeBytes(finish(totals[index], job, first + index),
                 job.out + job.outputs[first + index]);
  }
};

WindowLoop windowLoop(WindowFold fold, int64_t mostLanes) {
  return withWidestFloats<1>(
      [=](int64_t lanes) { return lanes <= mostLanes; },
      [=]<typename D>(D d) HWY_ATTR {
        using enum WindowFold;
        constexpr std::array kLoops{WindowFolder<Max, D>::run,
                                    WindowFolder<Mean, D>::run,
                                    WindowFolder<Weighted, D>::run};
        return WindowLoop{static_cast<int64_t>(hn::MaxLanes(d)),
                          kLoops[static_cast<size_t>(fold)]};
      });
}

} // namespace
} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opforge {

HWY_EXPORT(windowLoop);

WindowLoop selectWindowLoop(WindowFold fold, int64_t mostLanes) {
  return HWY_DYNAMIC_DISPATCH(windowLoop)(fold, mostLanes);
}

} // namespace opforge
#endif

// Vectors of f32 in buffers that have no alignment. Included once for each
// Highway target.

#if defined(OPFORGE_KERNELS_SIMD_FLOATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_SIMD_FLOATS_INL_H
#undef OPFORGE_KERNELS_SIMD_FLOATS_INL_H
#else
#define OPFORGE_KERNELS_SIMD_FLOATS_INL_H
#endif

#include "opforge/kernels/move/Bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {

template <typename D>
HWY_INLINE hn::Vec<D> loadFloats(D d, const void *from) {
  return hn::BitCast(d, loadBytes<hn::MaxLanes(D()) * sizeof(float)>(from));
}

template <typename D>
HWY_INLINE hn::Vec<D> broadcastFloat(D d, const std::byte *from) {
  float value;
  std::memcpy(&value, from, sizeof(value));
  return hn::Set(d, value);
}

// Each of these keeps a NaN in `x`, and is one instruction on x86.
template <typename V>
HWY_INLINE V atLeast(V x, V least) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128
  return hn::Max(least, x);
#else
  return hn::IfThenElse(hn::Lt(x, least), least, x);
#endif
}
template <typename V>
HWY_INLINE V atMost(V x, V most) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128
  return hn::Min(most, x);
#else
  return hn::IfThenElse(hn::Gt(x, most), most, x);
#endif
}

template <typename V>
HWY_INLINE V clampTo(V x, float least, float most) {
  hn::DFromV<V> d;
  return atMost(atLeast(x, hn::Set(d, least)), hn::Set(d, most));
}

/// Returns `make(tag)` for the widest vector that `fits(lanes)`, or else for
/// that of `kLeast` lanes.
template <int64_t kLeast, int64_t kCount = kVectorBytes / sizeof(float)>
auto withWidestFloats(const auto &fits, const auto &make) {
  if constexpr (kCount > kLeast) {
    if (!fits(kCount))
      return withWidestFloats<kLeast, (kCount > 4 ? kCount / 2 : 1)>(fits,
                                                                     make);
  }
  return make(hn::FixedTag<float, kCount>());
}

} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_SIMD_FLOATS_INL_H

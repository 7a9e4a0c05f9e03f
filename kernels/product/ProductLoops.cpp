#include "opforge/kernels/product/ProductLoops.h"

#include "opforge/kernels/simd/SimdTargets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "opforge/kernels/product/ProductLoops.cpp"
#include <hwy/foreach_target.h>

#include "opforge/kernels/product/Panel-inl.h"
#include "opforge/kernels/product/Winograd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {

static ProductLoops productLoops(int64_t c0) {
  return withWidestFloats<8>([c0](int64_t lanes) { return lanes <= c0; },
                             []<typename D>(D d) HWY_ATTR {
                               using Winograd = products::WinogradTransforms<D>;
                               return ProductLoops{
                                   static_cast<int64_t>(hn::MaxLanes(d)),
                                   products::kPanelVectors<D>,
                                   products::multiplyPanel<D>,
                                   Winograd::ofInput,
                                   Winograd::ofFilter,
                                   Winograd::ofOutput};
                             });
}

} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opforge {

HWY_EXPORT(productLoops);

ProductLoops selectProductLoops(int64_t c0) {
  return HWY_DYNAMIC_DISPATCH(productLoops)(c0);
}

} // namespace opforge
#endif

#include "opforge/kernels/launch/Engines.h"

#include "opforge/tiling/fusion/Fusion.h"
#include "opforge/tiling/ops/index/Gather.h"
#include "opforge/tiling/ops/index/NonZero.h"
#include "opforge/tiling/ops/index/Scatter.h"
#include "opforge/tiling/ops/index/ShapeOps.h"
#include "opforge/tiling/ops/index/Suppression.h"
#include "opforge/tiling/ops/index/Unique.h"
#include "opforge/tiling/ops/math/Cumsum.h"
#include "opforge/tiling/ops/math/Determinant.h"
#include "opforge/tiling/ops/math/Fourier.h"
#include "opforge/tiling/ops/math/Reduce.h"
#include "opforge/tiling/ops/math/TopK.h"
#include "opforge/tiling/ops/move/Bitcast.h"
#include "opforge/tiling/ops/move/Nibbles.h"
#include "opforge/tiling/ops/nn/Conv.h"
#include "opforge/tiling/ops/nn/MatMul.h"
#include "opforge/tiling/ops/nn/Pool.h"
#include "opforge/tiling/ops/nn/Recurrent.h"
#include "opforge/tiling/ops/nn/Regions.h"
#include "opforge/tiling/ops/nn/Resize.h"

namespace opforge {
namespace {

struct Engine {
  bool (*runs)(const Loops &);
  std::unique_ptr<Kernel> (*make)(const Plan &);
};

template <typename Nest>
bool holds(const Loops &loops) {
  return loops.find<Nest>() != nullptr;
}

constexpr auto kEngines = std::to_array<Engine>({
    {holds<StridedMap>, makeMoveKernel},
    {holds<MapReduceLoops>, makeMapReduceKernel},
    {holds<EpilogueLoops>, makeEpilogueKernel},
    {holds<AttentionLoops>, makeAttentionKernel},
    {holds<SequenceLoops>, makeSequenceKernel},
    {holds<GatherMap>, makeGatherSumKernel},
    {holds<ReduceLoops>, makeReduceKernel},
    {holds<CumsumLoops>, makeCumsumKernel},
    {holds<TopKLoops>, makeTopKKernel},
    {holds<ConvLoops>, makeConvKernel},
    {holds<MatMulLoops>, makeMatMulKernel},
    {holds<RecurrentLoops>, makeRecurrentKernel},
    {holds<NibbleLoops>, makeNibblePackingKernel},
    {holds<PoolLoops>, makePoolKernel},
    {holds<ResizeLoops>, makeResizeKernel},
    {holds<IndexLoops>, makeGatherKernel},
    {holds<PickLoops>, makePickKernel},
    {holds<ScatterLoops>, makeScatterKernel},
    {holds<NonZeroLoops>, makeNonZeroKernel},
    {holds<ShapeLoops>, makeShapeKernel},
    {holds<RangeLoops>, makeRangeKernel},
    {holds<BitcastLoops>, makeBitcastKernel},
    {holds<CumprodLoops>, makeCumprodKernel},
    {holds<LogCumsumLoops>, makeLogCumsumKernel},
    {holds<DeterminantLoops>, makeDeterminantKernel},
    {holds<FourierLoops>, makeFourierKernel},
    {holds<RegionLoops>, makeRegionKernel},
    {holds<SuppressionLoops>, makeSuppressionKernel},
    {holds<UniqueLoops>, makeUniqueKernel},
});

} // namespace

KernelFactory findKernelFactory(const Loops &loops) {
  for (const Engine &engine : kEngines)
    if (engine.runs(loops))
      return engine.make;
  return nullptr;
}

} // namespace opforge

// The kernels of the built-in types of plan.

#ifndef OPFORGE_KERNELS_LAUNCH_ENGINES_H
#define OPFORGE_KERNELS_LAUNCH_ENGINES_H

#include "opforge/kernels/Kernel.h"
#include "opforge/registry/OpDef.h"
#include "opforge/tiling/maps/GatherMap.h"

#include <memory>

namespace opforge {

/// Null for a view, and for a type of plan that is a plugin's own.
KernelFactory findKernelFactory(const Loops &loops);

/// Runs any strided map.
std::unique_ptr<Kernel> makeMoveKernel(const Plan &plan);
/// Runs a map of 4-bit elements that splits their pairs.
std::unique_ptr<Kernel> makeNibbleMoveKernel(const Plan &plan);
std::unique_ptr<Kernel> makeNibblePackingKernel(const Plan &plan);
std::unique_ptr<Kernel> makeGatherSumKernel(const Plan &plan);
std::unique_ptr<Kernel> makeConvKernel(const Plan &plan);
std::unique_ptr<Kernel> makeMatMulKernel(const Plan &plan);
std::unique_ptr<Kernel> makeIntegerMatMulKernel(const Plan &plan);
std::unique_ptr<Kernel> makeWideMatMulKernel(const Plan &plan);
std::unique_ptr<Kernel> makeRecurrentKernel(const Plan &plan);
std::unique_ptr<Kernel> makePoolKernel(const Plan &plan);
std::unique_ptr<Kernel> makeMapReduceKernel(const Plan &plan);
std::unique_ptr<Kernel> makeStridedRowsKernel(const Plan &plan);
std::unique_ptr<Kernel> makeEpilogueKernel(const Plan &plan);
std::unique_ptr<Kernel> makeAttentionKernel(const Plan &plan);
std::unique_ptr<Kernel> makeSequenceKernel(const Plan &plan);
std::unique_ptr<Kernel> makeTopKKernel(const Plan &plan);
std::unique_ptr<Kernel> makeCumsumKernel(const Plan &plan);
std::unique_ptr<Kernel> makeReduceKernel(const Plan &plan);
std::unique_ptr<Kernel> makeGatherKernel(const Plan &plan);
/// For an epilogue of an `IndexLoops` plan, without rows.
std::unique_ptr<Kernel> makeGatherEpilogueKernel(const Plan &plan);
std::unique_ptr<Kernel> makePickKernel(const Plan &plan);
std::unique_ptr<Kernel> makeScatterKernel(const Plan &plan);
std::unique_ptr<Kernel> makeResizeKernel(const Plan &plan);
std::unique_ptr<Kernel> makeNonZeroKernel(const Plan &plan);
std::unique_ptr<Kernel> makeShapeKernel(const Plan &plan);
std::unique_ptr<Kernel> makeRangeKernel(const Plan &plan);
std::unique_ptr<Kernel> makeBitcastKernel(const Plan &plan);
std::unique_ptr<Kernel> makeCumprodKernel(const Plan &plan);
std::unique_ptr<Kernel> makeLogCumsumKernel(const Plan &plan);
std::unique_ptr<Kernel> makeDeterminantKernel(const Plan &plan);
std::unique_ptr<Kernel> makeFourierKernel(const Plan &plan);
std::unique_ptr<Kernel> makeRegionKernel(const Plan &plan);
std::unique_ptr<Kernel> makeSuppressionKernel(const Plan &plan);
std::unique_ptr<Kernel> makeUniqueKernel(const Plan &plan);

} // namespace opforge

#endif // OPFORGE_KERNELS_LAUNCH_ENGINES_H

// The kernels behind the built-in operators.

#ifndef OPFORGE_KERNELS_LAUNCH_ENGINES_H
#define OPFORGE_KERNELS_LAUNCH_ENGINES_H

#include "opforge/kernels/Kernel.h"
#include "opforge/tiling/common/Accumulator.h"
#include "opforge/tiling/maps/GatherMap.h"

#include <memory>

namespace opforge {

/// Runs any strided map.
std::unique_ptr<Kernel> makeMoveKernel(const Plan &plan);
/// Runs a map of 4-bit elements that splits their pairs.
std::unique_ptr<Kernel> makeNibbleMoveKernel(const Plan &plan);
std::unique_ptr<Kernel> makeGatherSumKernel(const Plan &plan);
std::unique_ptr<Kernel> makeConvKernel(const Plan &plan);
std::unique_ptr<Kernel> makeMatMulKernel(const Plan &plan);
std::unique_ptr<Kernel> makePoolKernel(const Plan &plan);
std::unique_ptr<Kernel> makeElementwiseKernel(const Plan &plan);
std::unique_ptr<Kernel> makeChainKernel(const Plan &plan);
std::unique_ptr<Kernel> makeSoftmaxKernel(const Plan &plan);
std::unique_ptr<Kernel> makeNormKernel(const Plan &plan);
std::unique_ptr<Kernel> makeRankKernel(const Plan &plan);
std::unique_ptr<Kernel> makeCumsumKernel(const Plan &plan);
std::unique_ptr<Kernel> makeReduceKernel(const Plan &plan);
std::unique_ptr<Kernel> makeGatherKernel(const Plan &plan);
std::unique_ptr<Kernel> makePickKernel(const Plan &plan);
std::unique_ptr<Kernel> makeScatterKernel(const Plan &plan);
std::unique_ptr<Kernel> makeResizeKernel(const Plan &plan);
std::unique_ptr<Kernel> makeSearchKernel(const Plan &plan);
std::unique_ptr<Kernel> makeShapeKernel(const Plan &plan);
std::unique_ptr<Kernel> makeRangeKernel(const Plan &plan);

} // namespace opforge

#endif // OPFORGE_KERNELS_LAUNCH_ENGINES_H

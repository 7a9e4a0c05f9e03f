#include "opforge/kernels/Builtins.h"

#include "opforge/infershape/Rules.h"
#include "opforge/infershape/ops/math/Elementwise.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/tiling/Rules.h"

namespace opforge {

void registerBuiltinOps(Registry &registry) {
  registerShapeRules(registry);
  registerTilingRules(registry);
  // The other operators are strided maps, which need no kernel of their own.
  for (std::string_view op : elementwiseOps())
    registry.define(std::string(op)).kernel(makeElementwiseKernel);
  for (const char *name : {"SoftmaxV2", "LogSoftmaxV2"})
    registry.define(name).kernel(makeSoftmaxKernel);
  for (const char *name :
       {"LayerNormV3", "RmsNorm", "InstanceNorm", "GroupNorm", "BNInfer"})
    registry.define(name).kernel(makeNormKernel);
  for (const char *name : {"ArgMaxV2", "ArgMin", "TopKV2"})
    registry.define(name).kernel(makeRankKernel);
  registry.define("Cumsum").kernel(makeCumsumKernel);
  registry.define("PadV3Grad").kernel(makeGatherSumKernel);
  for (const char *name :
       {"Conv2D", "Conv3D", "Conv2DTranspose", "Conv3DTranspose"})
    registry.define(name).kernel(makeConvKernel);
  for (const char *name : {"MatMul", "BatchMatMul"})
    registry.define(name).kernel(makeMatMulKernel);
  for (const char *name : {"AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D",
                           "MaxPoolWithArgmax", "MaxPool3DWithArgmax"})
    registry.define(name).kernel(makePoolKernel);
  for (const char *name :
       {"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMax", "ReduceMin"})
    registry.define(name).kernel(makeReduceKernel);
  registry.define("GatherV2").kernel(makeGatherKernel);
  for (const char *name : {"GatherElements", "GatherNd"})
    registry.define(name).kernel(makePickKernel);
  for (const char *name : {"ScatterElements", "TensorScatterUpdate"})
    registry.define(name).kernel(makeScatterKernel);
  registry.define("Resize").kernel(makeResizeKernel);
  registry.define("NonZero").kernel(makeSearchKernel);
  registry.define("Shape").kernel(makeShapeKernel);
  registry.define("Range").kernel(makeRangeKernel);
}

} // namespace opforge

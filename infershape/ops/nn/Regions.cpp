// Pools over regions of interest.

#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/ops/Families.h"

namespace opforge {
namespace {

constexpr size_t kRois = 1;

/// Each region is given by `numbers` numbers.
Result<Shape> pooledRegionsShape(const InferContext &ctx, int64_t numbers) {
  OPFORGE_ASSIGN(Shape features, shapeOfRank(ctx, kX, 4));
  OPFORGE_ASSIGN(Shape rois, shapeOfRank(ctx, kRois, 2));
  OPFORGE_TRY(requireSameType(ctx, kRois));
  OPFORGE_TRY(ctx.require({{kRois, 1}}, rois[1] == numbers,
                          "axis 1 of 'rois' has size {}, expected {}", rois[1],
                          numbers));
  Shape y{rois[0], features[1]};
  for (const char *name : {"pooled_height", "pooled_width"}) {
    if (ctx.getInt(name) < 1)
      return makeError("'{}' is {}, expected at least 1", name,
                       ctx.getInt(name));
    y.append(ctx.getInt(name));
  }
  return y;
}

Result<Shape> roiAlignShape(const InferContext &ctx) {
  constexpr size_t kImageNumbers = 2;
  constexpr int64_t kMostSamples = 4096;
  if (int64_t ratio = ctx.getInt("sampling_ratio");
      ratio < 0 || ratio > kMostSamples)
    return makeError("'sampling_ratio' is {}, expected 0 to {}", ratio,
                     kMostSamples);
  OPFORGE_ASSIGN(Shape y, pooledRegionsShape(ctx, 4));
  OPFORGE_TRY(shapeOfRank(ctx, kImageNumbers, 1));
  OPFORGE_ASSIGN(y[0], matchDims(ctx, {kRois, 0}, {kImageNumbers, 0}));
  return y;
}

Result<Shape> roiPoolShape(const InferContext &ctx) {
  return pooledRegionsShape(ctx, 5);
}

OpDef &defineRegionPool(Registry &registry, const char *name) {
  constexpr DTypeSet kWide{DType::F32, DType::F64};
  return registry.define(name)
      .input("features", kWide)
      .input("rois", kWide)
      .output("y")
      .requiredAttr("pooled_height", AttrKind::Int)
      .requiredAttr("pooled_width", AttrKind::Int)
      .optionalAttr("spatial_scale", AttrKind::Number, Scalar(1.0));
}

} // namespace

void registerRegionsShapes(Registry &registry) {
  defineRegionPool(registry, "ROIAlign")
      .summary("Resamples regions of a batch of images")
      .input("rois_n", DTypeSet::indices())
      .optionalAttr("sampling_ratio", AttrKind::Int, Scalar(0))
      .optionalAttr("aligned", AttrKind::Bool, true)
      .optionalAttr("mode", AttrKind::String, std::string("avg"))
      .oneOf({"avg", "max"})
      .inferShape(inferSameType<roiAlignShape>);
  defineRegionPool(registry, "ROIPooling")
      .summary("The maximum of each cell of regions of a batch of images")
      .inferShape(inferSameType<roiPoolShape>);
}

} // namespace opforge

#include "opforge/infershape/ops/move/Space.h"

#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/common/MoveOperands.h"
#include "opforge/infershape/ops/Families.h"

namespace opforge {
namespace {

constexpr size_t kBlockShape = 1;
constexpr size_t kSides = 2;

struct ImageAxes {
  size_t channels;
  size_t height;
  size_t width;
};

bool isChannelsLast(const OpContext &op) {
  return op.getString("data_format") == "NHWC";
}

ImageAxes readImageAxes(const OpContext &op) {
  return isChannelsLast(op) ? ImageAxes{3, 1, 2} : ImageAxes{1, 2, 3};
}

Result<Shape> checkImage(const InferContext &ctx, int64_t leastBlock) {
  int64_t block = ctx.getInt("block_size");
  OPFORGE_TRY(ctx.require(
      block >= leastBlock && Dim(block) * block > 0,
      "'block_size' is {}, expected at least {}, with a square below 2^63",
      block, leastBlock));
  return shapeOfRank(ctx, kX, 4);
}

/// Axis `axis` of `x`, divided by what `name` describes.
Result<Dim> divideAxis(const InferContext &ctx, const Shape &x, size_t axis,
                       Dim divisor, std::string_view name) {
  OPFORGE_TRY(
      ctx.require({{kX, axis}}, mod(x[axis], divisor) == 0,
                  "axis {} of 'x' has size {}, expected a multiple of {} ({})",
                  axis, x[axis], divisor, name));
  return floorDiv(x[axis], divisor);
}

Status inferDepthToSpace(InferContext &ctx) {
  OPFORGE_ASSIGN(Shape shape, checkImage(ctx, 2));
  Dim block = ctx.getInt("block_size");
  ImageAxes axes = readImageAxes(ctx);
  OPFORGE_ASSIGN(shape[axes.channels],
                 divideAxis(ctx, shape, axes.channels, block * block,
                            "the square of 'block_size'"));
  for (size_t axis : {axes.height, axes.width})
    shape[axis] = shape[axis] * block;
  ctx.addOutput(ctx.dtype(kX), std::move(shape));
  return {};
}

Status inferSpaceToDepth(InferContext &ctx) {
  OPFORGE_ASSIGN(Shape shape, checkImage(ctx, 1));
  Dim block = ctx.getInt("block_size");
  ImageAxes axes = readImageAxes(ctx);
  for (size_t axis : {axes.height, axes.width}) {
    OPFORGE_ASSIGN(shape[axis],
                   divideAxis(ctx, shape, axis, block, "'block_size'"));
  }
  shape[axes.channels] = shape[axes.channels] * block * block;
  ctx.addOutput(ctx.dtype(kX), std::move(shape));
  return {};
}

/// M, the number of axes that have blocks.
Result<Dim> countBlockedAxes(const InferContext &ctx) {
  Dim count = ctx.shape(kBlockShape).numElements();
  if (const Shape &blocks = ctx.shape(kBlockShape); blocks.hasRank())
    OPFORGE_TRY(ctx.require(blocks.rank() == 1,
                            "'block_shape' has shape {}, expected rank 1",
                            blocks));
  if (const Shape &sides = ctx.shape(kSides); sides.hasRank()) {
    OPFORGE_TRY(ctx.require(
        sides.rank() == 2 ? sides[0] == count && sides[1] == 2 : false,
        "'{}' has shape {}, expected [{}, 2]",
        ctx.getDef().inputAt(kSides).name, sides, count));
    count = isBetterKnown(sides[0], count) ? sides[0] : count;
  }
  const Shape &x = ctx.shape(kX);
  auto rank = static_cast<int64_t>(x.hasRank() ? x.rank() : kMaxRank);
  OPFORGE_TRY(
      ctx.require(rank >= 2, "'x' has rank {}, expected at least 2", rank));
  OPFORGE_TRY(ctx.require(count >= 1 && count < rank,
                          "'block_shape' has {} entries, expected 1 to {} (the "
                          "axes of 'x' after the batch)",
                          count, rank - 1));
  return count;
}

Result<Shape> spaceToBatch(const InferContext &ctx, Shape shape,
                           std::span<const BlockedAxis> axes, Dim volume) {
  shape[0] = shape[0] * volume;
  for (size_t axis = 1; axis <= axes.size(); ++axis) {
    auto [block, sides] = axes[axis - 1];
    Dim padded = shape[axis] + sides.low + sides.high;
    OPFORGE_TRY(ctx.require({{kX, axis}}, mod(padded, block) == 0,
                            "axis {}: {} padded by ({}, {}) gives {}, expected "
                            "a multiple of the block, {}",
                            axis, shape[axis], sides.low, sides.high, padded,
                            block));
    shape[axis] = floorDiv(padded, block);
  }
  return shape;
}

Result<Shape> batchToSpace(const InferContext &ctx, Shape shape,
                           std::span<const BlockedAxis> axes, Dim volume) {
  OPFORGE_ASSIGN(shape[0], divideAxis(ctx, shape, 0, volume,
                                      "the product of 'block_shape'"));
  for (size_t axis = 1; axis <= axes.size(); ++axis) {
    auto [block, sides] = axes[axis - 1];
    Dim cropped = shape[axis] * block - sides.low - sides.high;
    OPFORGE_TRY(ctx.require({{kX, axis}}, cropped >= 0,
                            "axis {}: {} blocks of {} cropped by ({}, {}) "
                            "leave {}, expected 0 to 2^63-1",
                            axis, shape[axis], block, sides.low, sides.high,
                            cropped));
    shape[axis] = cropped;
  }
  return shape;
}

/// The positions in one block.
Result<Dim> checkBlockedAxes(const InferContext &ctx,
                             std::span<const BlockedAxis> axes) {
  Dim volume = 1;
  for (size_t index = 0; index < axes.size(); ++index) {
    auto [block, sides] = axes[index];
    OPFORGE_TRY(ctx.require(block >= 1,
                            "block_shape[{}] is {}, expected at least 1", index,
                            block));
    OPFORGE_TRY(ctx.require(
        sides.low >= 0 && sides.high >= 0,
        "{}[{}] is ({}, {}), expected at least 0 on both sides",
        ctx.getDef().inputAt(kSides).name, index, sides.low, sides.high));
    volume = volume * block;
  }
  return volume;
}

template <auto resize>
Status inferBatchShuffle(InferContext &ctx) {
  OPFORGE_ASSIGN(Dim count, countBlockedAxes(ctx));
  Shape shape = ctx.shape(kX);
  if (count.isConstant()) {
    std::vector<BlockedAxis> axes = readBlockedAxes(ctx, count.value());
    OPFORGE_ASSIGN(Dim volume, checkBlockedAxes(ctx, axes));
    if (shape.hasRank()) {
      OPFORGE_ASSIGN(shape, resize(ctx, shape, axes, volume));
    }
  } else if (shape.hasRank()) {
    shape = Shape::ofRank(shape.rank());
  }
  ctx.addOutput(ctx.dtype(kX), std::move(shape));
  return {};
}

} // namespace

Shuffle readDepthToSpace(const OpContext &op) {
  const Shape &x = op.shape(kX);
  Dim b = op.getInt("block_size");
  Dim c = floorDiv(x[readImageAxes(op).channels], b * b);
  bool isBlockFirst = op.getString("mode") == "DCR";
  if (isChannelsLast(op))
    return isBlockFirst
               ? Shuffle{{x[0], x[1], x[2], b, b, c}, {0, 1, 3, 2, 4, 5}}
               : Shuffle{{x[0], x[1], x[2], c, b, b}, {0, 1, 4, 2, 5, 3}};
  return isBlockFirst
             ? Shuffle{{x[0], b, b, c, x[2], x[3]}, {0, 3, 4, 1, 5, 2}}
             : Shuffle{{x[0], c, b, b, x[2], x[3]}, {0, 1, 4, 2, 5, 3}};
}

Shuffle readSpaceToDepth(const OpContext &op) {
  const Shape &x = op.shape(kX);
  ImageAxes axes = readImageAxes(op);
  Dim b = op.getInt("block_size");
  Dim h = floorDiv(x[axes.height], b);
  Dim w = floorDiv(x[axes.width], b);
  return isChannelsLast(op)
             ? Shuffle{{x[0], h, b, w, b, x[3]}, {0, 1, 3, 2, 4, 5}}
             : Shuffle{{x[0], x[1], h, b, w, b}, {0, 3, 5, 1, 2, 4}};
}

std::vector<BlockedAxis> readBlockedAxes(const OpContext &op, size_t count) {
  std::vector<Dim> blocks = entriesOf(op, kBlockShape, count);
  std::vector<Dim> sides = entriesOf(op, kSides, 2 * count);
  std::vector<BlockedAxis> axes;
  axes.reserve(count);
  for (size_t index = 0; index < count; ++index)
    axes.push_back(
        {blocks.at(index), {sides.at(2 * index), sides.at(2 * index + 1)}});
  return axes;
}

void registerSpaceShapes(Registry &registry) {
  registry.define("DepthToSpace")
      .summary("Spreads channels over square blocks of pixels")
      .input("x", DTypeSet::all())
      .output("y")
      .requiredAttr("block_size", AttrKind::Int)
      .optionalAttr("mode", AttrKind::String, "DCR")
      .oneOf({"DCR", "CRD"})
      .optionalAttr("data_format", AttrKind::String, "NHWC")
      .oneOf({"NHWC", "NCHW"})
      .inferShape(inferDepthToSpace);
  registry.define("SpaceToDepth")
      .summary("Gathers square blocks of pixels into channels")
      .input("x", DTypeSet::all())
      .output("y")
      .requiredAttr("block_size", AttrKind::Int)
      .optionalAttr("data_format", AttrKind::String, "NHWC")
      .oneOf({"NHWC", "NCHW"})
      .inferShape(inferSpaceToDepth);
  registry.define("SpaceToBatchND")
      .summary("Pads, then moves each position of a block into the batch")
      .input("x", DTypeSet::all())
      .valueInput("block_shape")
      .valueInput("paddings")
      .output("y")
      .inferShape(inferBatchShuffle<spaceToBatch>);
  registry.define("BatchToSpaceND")
      .summary("The inverse of SpaceToBatchND")
      .input("x", DTypeSet::all())
      .valueInput("block_shape")
      .valueInput("crops")
      .output("y")
      .inferShape(inferBatchShuffle<batchToSpace>);
}

} // namespace opforge

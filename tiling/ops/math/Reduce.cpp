// A reduction as kept and reduced loops. Tiles are cut from the output.

#include "opforge/tiling/ops/math/Reduce.h"

#include "opforge/infershape/ops/math/Reduce.h"
#include "opforge/registry/element/Builder.h"
#include "opforge/registry/support/Integral.h"
#include "opforge/tiling/common/MapReduce.h"
#include "opforge/tiling/ops/Families.h"

#include <limits>

namespace opforge {
namespace {

ReduceLoops mergedLoops(Reduction reduction, DType dtype, const Ints &sizes,
                        const std::vector<size_t> &reducedAxes) {
  ReduceLoops loops{reduction, dtype};
  Ints strides = denseStrides(sizes);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 1)
      continue;
    auto &list = std::ranges::binary_search(reducedAxes, axis) ? loops.reduced
                                                               : loops.kept;
    if (!list.empty() && list.back().inputStride == sizes[axis] * strides[axis])
      list.back() = {list.back().size * sizes[axis], strides[axis]};
    else
      list.push_back({sizes[axis], strides[axis]});
  }
  if (loops.kept.empty())
    loops.kept.push_back({1, 0});
  return loops;
}

int64_t countParts(const ReduceLoops &loops, int64_t inputs, int64_t outputs) {
  constexpr int64_t kEnoughOutputs = 16384;
  constexpr int64_t kMostParts = 64;
  constexpr int64_t kLeastInputsPerPart = 32768;
  // Keeps the workspace's traffic a small fraction of the input's.
  constexpr int64_t kLeastTermsPerPart = 256;
  // Where an output's terms are contiguous, even a tile of one output reads
  // long runs.
  if (outputs >=
      (loops.reduced.back().inputStride == 1 ? 4 * kMostParts : kEnoughOutputs))
    return 1;
  return std::max<int64_t>(1,
                           std::min({kMostParts, loops.reduced.front().size,
                                     inputs / kLeastInputsPerPart,
                                     inputs / outputs / kLeastTermsPerPart}));
}

uint64_t resultOfNothing(Reduction reduction, DType dtype) {
  // The shape rule refuses an integer mean of nothing.
  if (reduction != Reduction::Mean || isIntegral(dtype))
    return identityOf(reduction, dtype);
  uint64_t bits =
      *encodeScalar(std::numeric_limits<double>::quiet_NaN(), dtype);
  return dtype == DType::ComplexF32 ? bits | bits << 32 : bits;
}

/// The contiguous rows of `loops` as a map-reduce plan, which can fuse.
Result<Plan> tileRows(const TilingContext &ctx, const ReduceLoops &loops) {
  ElementBuilder builder(ctx, 1);
  Element result = builder.reduce(loops.reduction, builder.getInputs().front());
  OPFORGE_ASSIGN(ElementProgram program, builder.finish({&result, 1}));
  Shape rows{loops.kept.front().size, loops.reduced.front().size};
  return planMapReduce(ctx, MapReduce{std::move(program), rows, {rows}, 1, 2});
}

Result<Plan> tileReduce(const TilingContext &ctx, Reduction reduction) {
  DType dtype = ctx.dtype(0);
  Ints sizes = ctx.inputSizes(0);
  int64_t inputs = product(sizes);
  int64_t outputs = product(ctx.outputSizes(0));
  if (inputs == 0)
    return ctx.move(
        StridedMap::fill(dtype, outputs, resultOfNothing(reduction, dtype)));
  if (inputs == outputs)
    return ctx.move(StridedMap::copy(dtype, outputs));

  OPFORGE_ASSIGN(std::vector<size_t> reducedAxes, readReduceAxes(ctx));
  ReduceLoops loops = mergedLoops(reduction, dtype, sizes, reducedAxes);
  auto [length, stride] = loops.reduced.front();
  if (stride == 1 && length <= kLongestWholeRow)
    return tileRows(ctx, loops);
  loops.parts = countParts(loops, inputs, outputs);
  int64_t partialBytes = accumulatorBytes(reduction, dtype);
  int64_t workspaceBytes =
      loops.parts > 1 ? loops.parts * outputs * partialBytes : 0;

  GridRequest request{{loops.parts},
                      storageBytes(dtype, inputs + outputs) +
                          2 * workspaceBytes,
                      dtype};
  for (const ReduceLoops::Axis &axis : loops.kept)
    request.extents.push_back(axis.size);
  // The terms of each output stream through in slices, a block of the buffer's
  // alignment at a time where they are contiguous.
  const Target &target = ctx.getTarget();
  bool termsAreContiguous = loops.reduced.back().inputStride == 1;
  request.bufferBytes = [&](Ints tile) {
    Ints accumulators = tile;
    accumulators.back() *= partialBytes;
    int64_t bytes = alignedTileBytes(accumulators, DType::UI8, target) +
                    kDoubleBuffer * alignedTileBytes(tile, dtype, target);
    if (termsAreContiguous)
      tile.push_back(1);
    return bytes + kDoubleBuffer * alignedTileBytes(tile, dtype, target);
  };
  OPFORGE_ASSIGN(Plan plan, ctx.tile(std::move(loops), request));
  plan.workspaceBytes = workspaceBytes;
  return plan;
}

} // namespace

int64_t accumulatorBytes(Reduction reduction, DType dtype) {
  // Such a mean is summed in 128 bits, so that it never wraps.
  bool isIntegerMean = reduction == Reduction::Mean && isIntegral(dtype);
  return isIntegerMean ? 16 : storageBytes(accumulatorOf(dtype), 1);
}

std::vector<std::string> ReduceLoops::describeAxes(size_t /*grid*/) const {
  std::vector<std::string> terms;
  terms.reserve(reduced.size());
  for (const Axis &axis : reduced)
    terms.push_back(fmt::format("{} step {}", axis.size, axis.inputStride));
  std::vector<std::string> lines{
      fmt::format("reduce {}", fmt::join(terms, " by "))};
  for (const Axis &axis : kept)
    lines.push_back(
        fmt::format("keep {} step {}", axis.size, axis.inputStride));
  return lines;
}

void registerReduceTiling(Registry &registry) {
  auto define = [&](const char *name, Reduction reduction) {
    registry.define(name).tiling([reduction](const TilingContext &ctx) {
      return tileReduce(ctx, reduction);
    });
  };
  define("ReduceSum", Reduction::Sum);
  define("ReduceMean", Reduction::Mean);
  define("ReduceProd", Reduction::Product);
  define("ReduceMax", Reduction::Max);
  define("ReduceMin", Reduction::Min);
}

} // namespace opforge

#include "opforge/tiling/Tiling.h"

#include "opforge/infershape/FormatRule.h"
#include "opforge/infershape/Infer.h"
#include "opforge/infershape/common/DataDependent.h"
#include "opforge/registry/Log.h"
#include "opforge/registry/support/Guarded.h"
#include "opforge/registry/support/Text.h"
#include "opforge/tiling/common/PlanCheck.h"
#include "opforge/tiling/fusion/Fusion.h"

namespace opforge {

/// Whether every tile of a 4-bit piece starts and ends between bytes.
static bool tilesOwnTheirBytes(const MapPiece &piece, const TileGrid &grid) {
  auto isEven = [](int64_t value) { return value % 2 == 0; };
  return isEven(piece.outputOffset) && isEven(grid.extents.back()) &&
         isEven(grid.tile.back()) && piece.axes.back().outputStride == 1 &&
         std::ranges::all_of(piece.axes.begin(), piece.axes.end() - 1, isEven,
                             &MapAxis::outputStride);
}

static Ints inputStrides(const MapPiece &piece) {
  Ints strides;
  for (const MapAxis &axis : piece.axes)
    strides.push_back(std::abs(axis.mainSegment().stride));
  return strides;
}

static Error malformed(const Error &error) {
  return makeError("has a malformed plan: {}", error.message);
}

Result<Plan> planMove(StridedMap map, const Target &target) {
  if (Status status = checkMagnitudes(map); !status.ok())
    return malformed(status.error());
  // A negative fill arrives sign-extended.
  map.fillBits &= ~uint64_t{0} >> (64 - storageBits(map.dtype));
  map = simplify(std::move(map));
  if (storageBits(map.dtype) < 8)
    map = packPairs(map).value_or(map);

  Plan plan;
  bool sharesBytes = false;
  for (const MapPiece &piece : map.pieces) {
    Ints extents = piece.extents();
    int64_t bytes = storageBytes(map.dtype, product(extents)) +
                    storageBytes(map.dtype, piece.elementsRead());
    // A tile is loaded, then rearranged into a second one that is stored.
    auto bufferBytes = [&](const Ints &tile) {
      return kDoubleBuffer * 2 * alignedTileBytes(tile, map.dtype, target);
    };
    OPFORGE_ASSIGN(TileGrid grid,
                   chooseGrid({std::move(extents), bytes, map.dtype,
                               bufferBytes, inputStrides(piece)},
                              target));
    sharesBytes = sharesBytes || (storageBits(map.dtype) < 8 &&
                                  !tilesOwnTheirBytes(piece, grid));
    plan.grids.push_back(std::move(grid));
  }
  // Two cores must never write the same byte.
  plan.shareAmong(sharesBytes ? 1 : target.coresFor(plan.bytesMoved()));
  plan.loops = std::move(map);
  return plan;
}

static Status checkRequest(const GridRequest &request) {
  if (!request.bufferBytes)
    return makeError(
        "a grid's `bufferBytes` is not set, expected a function of the tile");
  if (request.bytesMoved < 0)
    return makeError("a grid moves {} bytes, expected at least 0",
                     request.bytesMoved);
  if (!request.inputStrides.empty() &&
      request.inputStrides.size() != request.extents.size())
    return makeError(
        "a grid has the input strides {}, expected one for each of {}",
        request.inputStrides, request.extents);
  return checkMagnitudes(request.extents);
}

Result<Plan> TilingContext::tile(Loops loops,
                                 const GridRequest &request) const {
  if (Status status = checkRequest(request); !status.ok())
    return malformed(status.error());
  if (product(request.extents) == 0)
    return Plan{std::move(loops)};
  if (request.extents.empty())
    return tile(std::move(loops),
                {{1}, request.bytesMoved, request.dtype, request.bufferBytes});
  OPFORGE_ASSIGN(TileGrid grid, chooseGrid(request, target));
  Plan plan{std::move(loops), {std::move(grid)}};
  plan.shareAmong(target.coresFor(plan.bytesMoved()));
  return plan;
}

static Result<Plan> tileMapReduce(const TilingContext &ctx) {
  OPFORGE_ASSIGN(MapReduce form, describeMapReduce(ctx, ctx.output(0).shape));
  return planMapReduce(ctx, std::move(form));
}

static Result<Plan> tileComposite(const TilingContext &ctx) {
  OPFORGE_ASSIGN(Fusion parts, Fusion::decompose(ctx));
  std::vector<TensorDesc> found;
  for (size_t value : parts.getOutputs())
    found.push_back(parts.typeOf(value));
  OPFORGE_TRY(checkDecomposedOutputs(ctx.getDef(), found, ctx.getOutputs()));
  return planFusion(std::make_shared<const Fusion>(std::move(parts)), ctx);
}

const TilingRule &OpDef::getTilingRule() const {
  static const TilingRule kOfProgram = tileMapReduce;
  static const TilingRule kOfDecomposition = tileComposite;
  if (!tilingRule && isMapReduce(*this))
    return kOfProgram;
  return !tilingRule && decomposition ? kOfDecomposition : tilingRule;
}

bool canPlan(const OpContext &op) {
  // An op with a format rule takes a tensor to be plain unless a type says not.
  bool needsFormats = !op.getDef().getFormatRule() || hasBlockedInput(op);
  for (size_t input = 0; op.hasInput(input); ++input) {
    const InputDef &def = op.getDef().inputAt(input);
    if (!op.shape(input).isStatic() ||
        (needsFormats && def.takesBlocked() && op.input(input).mayBeBlocked))
      return false;
    if (def.needsValue && !op.constants(input) && !op.floatConstants(input))
      return false;
  }
  return true;
}

static Result<Plan> planView(const OpDef &def, const StorageView &view,
                             std::span<const TensorDesc> outputs,
                             const Target &target, LogLevel level) {
  OpContext op(def, view.inputs, view.attributes);
  OPFORGE_ASSIGN(std::vector<TensorDesc> stored,
                 inferShapes(op, LogLevel::Trace));
  if (hasBlockedInput(op) || !canPlan(op) ||
      !std::ranges::equal(stored, outputs, {}, &TensorDesc::numBytes,
                          &TensorDesc::numBytes))
    return makeError("its format rule views it as {}, which gives {}; expected "
                     "plain inputs, and as many bytes as {}",
                     toString(op), fmt::join(stored, ", "),
                     fmt::join(outputs, ", "));
  return planOp(op, stored, target, level);
}

Result<Plan> planOp(const OpContext &op, std::span<const TensorDesc> outputs,
                    const Target &target, LogLevel level) {
  if (op.getDef().getFormatRule() && hasBlockedInput(op)) {
    OPFORGE_ASSIGN(BlockedUse use, inferBlocked(op));
    if (use.view) {
      OPFORGE_ASSIGN(Plan plan,
                     planView(op.getDef(), *use.view, outputs, target, level));
      if (Status status = checkPlan(plan, op, outputs, target); !status.ok())
        return malformed(status.error());
      return plan;
    }
  }
  const TilingRule &rule = op.getDef().getTilingRule();
  if (!rule)
    return makeError("has no tiling rule");
  OPFORGE_ASSIGN(std::vector<TensorDesc> bounded,
                 atBounds(op.getDef(), outputs));
  OPFORGE_ASSIGN(Plan plan, guarded("tiling rule", [&] {
                   return rule(TilingContext(op, bounded, target));
                 }));
  if (Status status = checkPlan(plan, op, bounded, target); !status.ok())
    return malformed(status.error());
  if (isLogging(level))
    log(level,
        fmt::format("tile {} for {}: {}, {} on {}, {} bytes moved",
                    op.getDef().getName(), target.name, plan.engine(),
                    countOf(plan.numTiles(), "tile"),
                    countOf(plan.blockDim(), "core"), plan.bytesMoved()));
  return plan;
}

} // namespace opforge

#include "opforge/tiling/common/PlanCheck.h"

#include "opforge/infershape/common/DataDependent.h"
#include "opforge/registry/support/Text.h"

#include <cmath>

namespace opforge {
namespace {

/// Beyond any tensor, and yet the offsets of all axes add up without overflow.
constexpr int kLargestLog2 = kMaxElementsLog2 + 2;

bool isTooLarge(double value) {
  return std::abs(value) > static_cast<double>(int64_t{1} << kLargestLog2);
}

bool reachesTooFar(int64_t offset, int64_t stride, int64_t length) {
  return isTooLarge(static_cast<double>(offset)) ||
         isTooLarge(static_cast<double>(stride) *
                    static_cast<double>(std::max<int64_t>(length - 1, 1)));
}

Status checkPieceMagnitudes(const MapPiece &piece) {
  if (piece.axes.size() > 2 * kMaxAxes)
    return makeError("has {} axes, expected at most {}", piece.axes.size(),
                     2 * kMaxAxes);
  bool overflows = reachesTooFar(piece.inputOffset, 0, 0) ||
                   reachesTooFar(piece.outputOffset, 0, 0);
  bool isEmpty = false;
  double elements = 1;
  for (const MapAxis &axis : piece.axes) {
    double size = 0;
    for (const Segment &segment : axis.segments) {
      if (segment.length < 0)
        return makeError("has a segment of length {}, expected at least 0",
                         segment.length);
      size += static_cast<double>(segment.length);
      overflows = overflows ||
                  reachesTooFar(segment.offset, segment.stride, segment.length);
    }
    isEmpty = isEmpty || size == 0;
    elements *= std::max(size, 1.0);
    if (isTooLarge(elements))
      return makeError("has {} elements or more, expected at most 2^{}",
                       elements, kLargestLog2);
    overflows = overflows || reachesTooFar(0, axis.outputStride, axis.size());
  }
  if (overflows && !isEmpty)
    return makeError("has an offset or a stride that reaches past 2^{}, "
                     "expected one inside its tensor",
                     kLargestLog2);
  return {};
}

Error inPiece(size_t index, const Error &error) {
  return makeError("piece {} {}", index, error.message);
}

Status checkGrid(const TileGrid &grid, const Target &target) {
  auto isPositive = [](int64_t size) { return size > 0; };
  OPFORGE_TRY(checkMagnitudes(grid.extents));
  if (grid.extents.empty() || grid.extents.size() > kMaxAxes ||
      grid.tile.size() != grid.extents.size() ||
      !std::ranges::all_of(grid.extents, isPositive) ||
      !std::ranges::all_of(grid.tile, isPositive))
    return makeError("a grid has the extents {} and the tile {}, expected 1 to "
                     "{} positive sizes, as many in each",
                     grid.extents, grid.tile, kMaxAxes);
  int64_t tiles = 1;
  for (size_t axis = 0; axis < grid.extents.size(); ++axis)
    tiles *= divideCeil(grid.extents[axis], grid.tile[axis]);
  if (grid.numTiles != tiles)
    return makeError("a grid counts {}, expected {} (tiles of {} over {})",
                     countOf(grid.numTiles, "tile"), tiles, grid.tile,
                     grid.extents);
  if (grid.bufferBytes < 0 || grid.bufferBytes > target.bufferBytes)
    return makeError(
        "a tile takes {} bytes, expected 0 to {} (the buffer of {})",
        grid.bufferBytes, target.bufferBytes, target.name);
  if (grid.bytesMoved < 0)
    return makeError("a grid moves {} bytes, expected at least 0",
                     grid.bytesMoved);
  return {};
}

/// The first and last input element that a piece reads, unless it is all fill.
std::optional<Interval> elementsRead(const MapPiece &piece) {
  Interval all{piece.inputOffset, piece.inputOffset};
  for (const MapAxis &axis : piece.axes) {
    std::optional<Interval> added;
    for (const Segment &segment : axis.segments) {
      if (segment.isFill)
        continue;
      int64_t last = segment.offset + (segment.length - 1) * segment.stride;
      Interval before = added.value_or(Interval{last, last});
      added = {std::min({before.min, segment.offset, last}),
               std::max({before.max, segment.offset, last})};
    }
    if (!added)
      return std::nullopt;
    all = {all.min + added->min, all.max + added->max};
  }
  return all;
}

Result<Interval> elementsWritten(const MapPiece &piece) {
  Interval all{piece.outputOffset, piece.outputOffset};
  for (const MapAxis &axis : piece.axes) {
    if (std::ranges::count(axis.segments, 0, &Segment::length) > 0)
      return makeError(
          "has an empty segment, expected a map that went through `move`");
    if (axis.outputStride < 1 && axis.size() > 1)
      return makeError("has the output stride {}, expected at least 1",
                       axis.outputStride);
    all.max += (axis.size() - 1) * axis.outputStride;
  }
  return all;
}

Status checkAccess(std::string_view verb, Interval touched,
                   const TensorDesc &tensor, std::string_view name,
                   const StridedMap &map) {
  int bits = storageBits(tensor.dtype);
  int mapBits = storageBits(map.dtype);
  if (mapBits != bits && mapBits != std::max(bits, 8))
    return makeError("{} '{}' as {}, expected elements as wide as its {}", verb,
                     name, map.dtype, tensor.dtype);
  int64_t count = countElements(tensor, map);
  if (touched.min < 0 || touched.max >= count)
    return makeError("{} elements {} to {} of '{}', expected them among its {}",
                     verb, touched.min, touched.max, name, count);
  return {};
}

Status checkPiece(const MapPiece &piece, const TileGrid &grid,
                  const StridedMap &map, const OpContext &op,
                  std::span<const TensorDesc> outputs) {
  if (!std::ranges::equal(piece.axes, grid.extents, {}, &MapAxis::size))
    return makeError("has the extents {}, expected its grid's {}",
                     piece.extents(), grid.extents);
  if (piece.output >= outputs.size())
    return makeError("writes output {}, expected one of the op's {}",
                     piece.output, outputs.size());
  OPFORGE_ASSIGN(Interval written, elementsWritten(piece));
  OPFORGE_TRY(checkAccess("writes", written, outputs[piece.output],
                          op.getDef().outputAt(piece.output), map));
  std::optional<Interval> read = elementsRead(piece);
  if (!op.hasInput(piece.input) && (read || piece.input != 0))
    return makeError("reads input {}, expected one of the op's {}", piece.input,
                     op.getInputs().size());
  return read ? checkAccess("reads", *read, op.input(piece.input),
                            op.getDef().inputAt(piece.input).name, map)
              : Status();
}

Status checkFill(size_t input, const StridedMap &map, const OpContext &op) {
  if (!op.hasInput(input))
    return makeError("the fill is input {}, expected one of the op's {}", input,
                     op.getInputs().size());
  return checkAccess("the fill reads", {0, 0}, op.input(input),
                     op.getDef().inputAt(input).name, map);
}

Status checkMap(const Plan &plan, const OpContext &op,
                std::span<const TensorDesc> outputs) {
  const auto &map = plan.loops.get<StridedMap>();
  OPFORGE_TRY(checkMagnitudes(map));
  if (plan.grids.size() != map.pieces.size())
    return makeError("there are {}, expected {} (one for each piece)",
                     countOf(plan.grids.size(), "grid"), map.pieces.size());
  if (map.fillInput)
    OPFORGE_TRY(checkFill(*map.fillInput, map, op));
  std::vector<Dim> written(outputs.size(), 0);
  for (size_t index = 0; index < map.pieces.size(); ++index) {
    const MapPiece &piece = map.pieces[index];
    if (Status status = checkPiece(piece, plan.grids[index], map, op, outputs);
        !status.ok())
      return inPiece(index, status.error());
    written[piece.output] =
        written[piece.output] + product(plan.grids[index].extents);
  }
  for (size_t index = 0; index < outputs.size(); ++index)
    if (int64_t count = countElements(outputs[index], map);
        !written[index].is(count))
      return makeError("the pieces write {} elements of '{}', expected its {}",
                       written[index], op.getDef().outputAt(index), count);
  return {};
}

Status checkView(View view, const OpContext &op,
                 std::span<const TensorDesc> outputs) {
  if (outputs.size() != 1)
    return makeError("a view stands for {}, expected 1",
                     countOf(outputs.size(), "output"));
  if (!op.hasInput(view.input))
    return makeError("the view is of input {}, expected one of the op's {}",
                     view.input, op.getInputs().size());
  int64_t bytes = op.input(view.input).numBytes();
  if (bytes != outputs.front().numBytes())
    return makeError("the view of '{}' has {} bytes, expected the {} of '{}'",
                     op.inputName(view.input), bytes,
                     outputs.front().numBytes(), op.getDef().outputAt(0));
  return {};
}

/// Adds 1 to the count of each output element in the tile, from `axis` inwards.
bool countWrites(const MapPiece &piece, const Box &box, size_t axis,
                 int64_t offset, std::vector<uint8_t> &writes) {
  if (axis == piece.axes.size()) {
    if (offset < 0 || offset >= std::ssize(writes))
      return false;
    writes[offset] = std::min(writes[offset] + 1, 2);
    return true;
  }
  for (int64_t index = box[axis].begin; index < box[axis].end; ++index)
    if (!countWrites(piece, box, axis + 1,
                     offset + index * piece.axes[axis].outputStride, writes))
      return false;
  return true;
}

} // namespace

Status checkMagnitudes(const StridedMap &map) {
  for (size_t index = 0; index < map.pieces.size(); ++index)
    if (Status status = checkPieceMagnitudes(map.pieces[index]); !status.ok())
      return inPiece(index, status.error());
  return {};
}

Status checkMagnitudes(const Ints &extents) {
  double elements = 1;
  for (int64_t size : extents) {
    elements *= std::max(static_cast<double>(size), 1.0);
    if (size < 0 || isTooLarge(elements))
      return makeError("a grid has the extents {}, expected 0 to 2^{} elements",
                       extents, kLargestLog2);
  }
  return {};
}

Status checkGrids(const Plan &plan, const Target &target) {
  Dim tiles = 0;
  for (const TileGrid &grid : plan.grids) {
    OPFORGE_TRY(checkGrid(grid, target));
    tiles = tiles + grid.numTiles;
  }
  const Ints &starts = plan.coreStarts;
  if (starts.empty() || starts.front() != 0 || !tiles.is(starts.back()) ||
      std::ranges::adjacent_find(starts, std::greater_equal<>()) !=
          starts.end())
    return makeError("the cores start at the tiles {}, expected a list that "
                     "rises from 0 to {}",
                     starts, tiles);
  if (plan.blockDim() > target.cores)
    return makeError("it uses {} cores, expected at most the {} of {}",
                     plan.blockDim(), target.cores, target.name);
  if (plan.workspaceBytes < 0)
    return makeError("the workspace has {} bytes, expected at least 0",
                     plan.workspaceBytes);
  return {};
}

Status checkPlan(const Plan &plan, const OpContext &op,
                 std::span<const TensorDesc> outputs, const Target &target) {
  OPFORGE_TRY(checkGrids(plan, target));
  if (dependsOnData(outputs) &&
      (plan.loops.find<View>() || plan.loops.find<StridedMap>()))
    return makeError("it is a {}, expected loops for a kernel that sets the "
                     "data-dependent dim",
                     plan.engine());
  if (const auto *view = plan.loops.find<View>())
    return checkView(*view, op, outputs);
  return plan.loops.find<StridedMap>() ? checkMap(plan, op, outputs) : Status();
}

Status checkCoverage(const Plan &plan, const Ints &outputSizes) {
  const auto &map = plan.loops.get<StridedMap>();
  for (size_t output = 0; output < outputSizes.size(); ++output) {
    std::vector<uint8_t> writes(outputSizes[output]);
    bool isInside = true;
    plan.forEachTile({0, plan.blockDim()}, [&](size_t index, const Box &box) {
      const MapPiece &piece = map.pieces[index];
      if (piece.output == output)
        isInside =
            isInside && countWrites(piece, box, 0, piece.outputOffset, writes);
    });
    if (!isInside)
      return makeError(
          "a tile lies outside output {}, expected it among the {} elements",
          output, writes.size());
    auto wrong =
        std::ranges::find_if(writes, [](uint8_t count) { return count != 1; });
    if (wrong != writes.end())
      return makeError("element {} of output {} is in {}, expected exactly one",
                       wrong - writes.begin(), output,
                       *wrong == 0 ? "no tile" : "several tiles");
  }
  return {};
}

int64_t countElements(const TensorDesc &tensor, const StridedMap &map) {
  return storageBits(map.dtype) == storageBits(tensor.dtype)
             ? tensor.numStored()
             : tensor.numBytes();
}

} // namespace opforge

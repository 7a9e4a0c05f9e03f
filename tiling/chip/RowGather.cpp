// A gather loads each row that an index names, and stores several together.

#include "opforge/tiling/chip/Schemes.h"

namespace opforge::chip {

/// Beyond this, a tile's one store is nothing beside its loads.
constexpr int64_t kMostGatheredRows = 64;

static int64_t mostTileBytes(const Target &target) {
  return target.bufferBytes / 2 / kRepeatBytes * kRepeatBytes;
}

Result<KernelClass> openKernel(const IndexLoops &loops, const Task &task) {
  if (storageBits(loops.dtype) < 8)
    return makeError("it splits the bytes that hold pairs of {}", loops.dtype);
  DType dtype = movedTypeOf(loops.dtype);
  int64_t bytes = mostTileBytes(task.target);
  Pitches pitches = listOpenPitches(widthOf(dtype), bytes);
  return KernelClass{
      Sizes::Open,
      {dtype, movedTypeOf(loops.indexType)},
      {dtype},
      RowGatherKernel{loops.allowsNegative, bytes, pitches, pitches}};
}

Result<Candidates> listCandidates(const IndexLoops &loops, const Task &task) {
  OPFORGE_ASSIGN(KernelClass open, openKernel(loops, task));
  auto [batches, outer, size, count, inner, axis] = loops.sizes;
  if (size == 0)
    return makeError("it has no rows to gather");
  const Target &target = task.target;
  int64_t width = widthOf(loops.dtype);
  TileSpace space{{batches * outer * count, inner},
                  {1},
                  {0},
                  mostTileBytes(target) / width};
  Ints tile;
  Placement rows;
  Placement store;
  double least = 0;
  searchTiles(space, [&](const Ints &own, auto) -> std::optional<double> {
    std::array reaches{Reach{inner, own[0]}, Reach{1, own[1]}};
    std::optional<Placement> held = place(reaches, 0, width, task.sizes);
    if (!held || own[0] > kMostGatheredRows ||
        held->elements() > space.mostElements)
      return std::nullopt;
    Placement stored = held->bufferPitch == inner
                           ? *place(reaches, std::nullopt, width, task.sizes)
                           : *held;
    double cycles =
        TileCycles{static_cast<double>(own[0]) * cyclesOf(target.speeds.gmToUb,
                                                          1, own[1] * width,
                                                          target.speeds),
                   0,
                   cyclesOf(target.speeds.ubToGm, stored, width, target.speeds)}
            .total(countTiles(space.sizes, own), task.countCores());
    if (tile.empty() || cycles < least)
      std::tie(tile, rows, store, least) = std::tie(own, *held, stored, cycles);
    return cycles;
  });
  if (tile.empty())
    return bufferIsTooSmall(target);

  RowGatherKernel::Job job{.store = toPatch(store, 0, 0),
                           .tile = toPatch(rows, 0, 0),
                           .outer = outer,
                           .size = size,
                           .count = count,
                           .inner = inner};
  for (size_t cutAxis = 0; cutAxis < 2; ++cutAxis) {
    Cut cut = Cut::of(space.sizes[cutAxis], tile[cutAxis]);
    cut.loop = kTileLoops - 2 + cutAxis;
    job.sweep.trips[cut.loop] = cut.trips;
    int64_t step = cutAxis == 0 ? inner : 1;
    follow(job.store, store, cutAxis, cut, step, step * cut.extent);
    follow(job.tile, rows, cutAxis, cut, step, 0);
  }
  KernelCall call{open,
                  {task.inputs[0], task.inputs[1], task.outputs[0]},
                  BlockWriter().finish(std::vector{job}, task.countCores()),
                  {{space.sizes, tile}},
                  job.sweep.numTiles()};
  auto &kernel = std::get<RowGatherKernel>(call.kernel.kind);
  if (task.sizes == Sizes::Fixed) {
    call.kernel.sizes = Sizes::Fixed;
    kernel = {loops.allowsNegative,
              alignUp(rows.elements() * width, kBlockBytes),
              {rows.bufferPitch},
              {store.bufferPitch}};
  }
  call.indices = {loops.indexType, loops.allowsNegative ? -size : 0, size - 1};
  call.bufferBytes = 2 * kernel.tileBytes;
  return Candidates{{task.tensors, {std::move(call)}}};
}

} // namespace opforge::chip

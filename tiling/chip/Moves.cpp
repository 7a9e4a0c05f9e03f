// A move loads long rows, rearranges them in the buffer, and stores long rows.

#include "opforge/tiling/chip/Schemes.h"
#include "opforge/tiling/chip/TapTiles.h"

#include <cmath>
#include <limits>

namespace opforge::chip {
namespace {

using Filler = MoveKernel::Filler;
using Job = MoveKernel::Job;
using Transposition = MoveKernel::Transposition;

int64_t lanesOf(DType dtype) { return widthOf(dtype) == 8 ? 2 : 1; }

DType tileTypeOf(DType dtype) {
  return lanesOf(dtype) == 2 ? DType::I32 : movedTypeOf(dtype);
}

/// For a tile that loads and stores this many elements, fill included.
Room roomFor(Way way, int64_t loaded, int64_t stored, int64_t width) {
  int64_t made = inRepeats(stored, width);
  Room room{way == Way::Fill ? 0 : alignUp(loaded * width, kBlockBytes),
            made * width};
  if (way == Way::Transpose)
    room.scratch = room.input;
  if (way == Way::GatherBlocks)
    room.tables = storageBytes(DType::I32, room.output / kBlockBytes);
  if (way == Way::Gather)
    room.tables = room.scratch = storageBytes(DType::I32, made);
  // The chip gathers no bytes, but an f16 holds any.
  if (way == Way::Gather && width == 1) {
    room.widened = 2 * room.input;
    room.picked = 2 * room.output;
  }
  return room;
}

/// Shares the buffer so that any way fits.
Room evenRoom(int64_t width, const Target &target) {
  auto roomOf = [&](int64_t elements) {
    return roomFor(Way::Gather, elements + kFillBytes / width, elements, width);
  };
  int64_t step = inRepeats(1, width);
  int64_t each = roomOf(step).total() - roomOf(0).total();
  return roomOf(std::max<int64_t>(target.bufferBytes - roomOf(0).total(), 0) /
                each * step);
}

/// For a tile whose axes all read forwards, with no fill.
std::optional<Transposition> findTransposition(const Ints &extents,
                                               const Placement &load,
                                               const Placement &store,
                                               int64_t width) {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < extents.size(); ++axis)
    if (extents[axis] > 1)
      axes.push_back(axis);
  if (axes.size() != 2 || load.strides[axes[0]] != 1 ||
      store.strides[axes[1]] != 1)
    return std::nullopt;
  int64_t group = transposeRows(width);
  Transposition shape{alignUp(extents[axes[1]], group), extents[axes[0]],
                      load.strides[axes[1]], store.strides[axes[0]]};
  bool isLegal = shape.sourcePitch * width % kBlockBytes == 0 &&
                 shape.sourcePitch * width <= kMostTransposedPitch &&
                 shape.resultPitch % group == 0 &&
                 shape.columns <= shape.sourcePitch &&
                 std::max(shape.rows, shape.columns) < kRowLimit;
  return isLegal ? std::optional(shape) : std::nullopt;
}

bool readsForwards(std::span<const Band> bands, int64_t extent) {
  return extent == 1 || (bands.size() == 1 && bands[0].numSources() == 1 &&
                         bands[0].sources[0].step > 0);
}

/// What limits the tiles of a candidate.
enum class Budget : uint8_t {
  /// Each tile is stored from where it was loaded.
  CopiesOnly,
  /// Each piece takes what its own way needs.
  AsNeeded,
  Even,
};

/// Writes one candidate.
class MoveWriter {
public:
  MoveWriter(const Move &move, const Task &task, Budget budget)
      : move(move), task(task), target(task.target), budget(budget),
        width(widthOf(tileTypeOf(move.dtype))), even(evenRoom(width, target)) {
    kernel.movesPairs = lanesOf(move.dtype) == 2;
    for (const Move::Piece &piece : move.pieces) {
      outputs += product(piece.taps.sizes());
      kernel.hasFill |= piece.taps.hasFill() || isOneValue(piece.taps);
    }
    kernel.hasFill |= task.sizes == Sizes::Open;
  }

  Status addPieces() {
    for (const Move::Piece &piece : move.pieces)
      OPFORGE_TRY(addPiece(piece));
    return {};
  }

  /// For pieces that lie side by side in the rows of one output, as a Concat's
  /// do: a tile has whole rows, with a load from each piece.
  bool addInterleaved();

  /// Roughly, for the pieces that were added one by one.
  double getCycles() const { return cycles; }
  Result<Schedule> finish() &&;

private:
  static bool isOneValue(const TapPiece &taps) {
    return !taps.hasFill() &&
           std::ranges::all_of(taps.axes, [](const TapAxis &axis) {
             return rangeRead(axis.bands).size() == 1;
           });
  }

  int64_t windowStart() const {
    return kernel.hasFill ? kFillBytes / width : 0;
  }

  std::array<Filler, 2> toFills(uint64_t bits) const {
    if (!kernel.movesPairs)
      return {{{.bits = static_cast<int64_t>(bits)}}};
    return {{{.bits = static_cast<uint32_t>(bits)},
             {.bits = static_cast<int64_t>(bits >> 32)}}};
  }

  std::array<Filler, 2> toFills(size_t input, int64_t offset) const {
    if (std::optional<uint64_t> bits = task.input(input).constant)
      return toFills(*bits);
    auto tensor = static_cast<int64_t>(input);
    return {{{tensor, offset},
             kernel.movesPairs ? Filler{tensor, offset + 1} : Filler()}};
  }

  bool isPlainFill(const std::array<Filler, 2> &fills) const {
    return !kernel.movesPairs ||
           (fills[0].tensor == kNone && fills[0].bits == fills[1].bits);
  }

  Room needOf(Way way, const Placement &load, const Placement &store,
              const std::optional<Transposition> &shape) const {
    if (budget == Budget::CopiesOnly)
      return {.input = inRepeats(load.elements(), width) * width};
    int64_t loaded = way == Way::Transpose ? shape->rows * shape->sourcePitch
                                           : load.elements();
    // A copy's two tiles must be of one type.
    if (way == Way::Copy)
      loaded = inRepeats(std::max(loaded, store.elements()), width);
    return roomFor(way, windowStart() + loaded, store.elements(), width);
  }

  std::optional<double> judge(const PieceTiler &tiler, const TapPiece &taps,
                              const TapTile &tile, bool onlyFills) const;
  Status addPiece(const Move::Piece &piece);
  Way addTable(const TapSweep &sweep, Job &job);
  Way chooseWay(const TapSweep &sweep, Job &job);
  void addJob(Job job, Way way, std::vector<Patch> loads, const Room &need);
  std::vector<size_t> listInputs() const;

  const Move &move;
  const Task &task;
  const Target &target;
  Budget budget;
  int64_t width;
  Room even;
  int64_t outputs = 0;
  double cycles = 0;

  MoveKernel kernel;
  BlockWriter writer;
  /// Until `finish`, their tensors are the plan's.
  std::vector<Job> jobs;
  std::vector<std::vector<Patch>> loadsByJob;
  std::vector<KernelCall::Grid> grids;
};

std::optional<double> MoveWriter::judge(const PieceTiler &tiler,
                                        const TapPiece &taps,
                                        const TapTile &tile,
                                        bool onlyFills) const {
  bool isForwards = !taps.readsNothing();
  bool keepsPlaces = true;
  for (size_t axis = 0; axis < taps.axes.size(); ++axis) {
    isForwards &= readsForwards(taps.axes[axis].bands, tile.extents[axis]);
    keepsPlaces &= tile.extents[axis] == 1 ||
                   tile.load.strides[axis] == tile.store.strides[axis];
  }
  std::optional<Transposition> shape;
  if (isForwards && task.sizes == Sizes::Fixed)
    shape = findTransposition(tile.extents, tile.load, tile.store, width);

  Way way = tiler.movesBlocks(tile) ? Way::GatherBlocks : Way::Gather;
  Instruction instruction =
      way == Way::Gather ? Instruction::Gather : Instruction::GatherBlocks;
  Work work{tileTypeOf(move.dtype), 1, tile.store.elements()};
  if (onlyFills || (isForwards && keepsPlaces)) {
    way = onlyFills ? Way::Fill : Way::Copy;
    instruction = onlyFills ? Instruction::Fill : Instruction::Move;
  } else if (shape) {
    way = Way::Transpose;
    instruction = Instruction::Transpose;
    work = {work.dtype, shape->rows, shape->columns};
  }

  Room need = needOf(way, tile.load, tile.store, shape);
  bool fits = need.total() <= target.bufferBytes;
  if (budget == Budget::CopiesOnly)
    fits &= way == Way::Copy;
  if (budget == Budget::Even)
    fits = even.holds(need | needOf(Way::Gather, tile.load, tile.store, shape));
  return fits ? std::optional(cyclesOf(instruction, work, target.speeds))
              : std::nullopt;
}

Status MoveWriter::addPiece(const Move::Piece &piece) {
  TapPiece taps = piece.taps;
  std::array<Filler, 2> fills = toFills(piece.fillsZero ? 0 : move.fillBits);
  if (move.fillInput && !piece.fillsZero && taps.hasFill())
    fills = toFills(*move.fillInput, 0);
  if (isOneValue(taps)) {
    int64_t offset = taps.inputOffset;
    for (TapAxis &axis : taps.axes) {
      offset += rangeRead(axis.bands).begin;
      axis.bands = {{axis.size()}};
    }
    fills = toFills(piece.input, offset);
  }

  PieceTiler tiler(taps, width, task.sizes, target);
  double share =
      static_cast<double>(product(taps.sizes())) / static_cast<double>(outputs);
  auto cores = std::max<int64_t>(
      std::llround(share * static_cast<double>(task.countCores())), 1);
  bool onlyFills = taps.readsNothing() && isPlainFill(fills);
  std::optional<TapTile> tile = tiler.choose(cores, [&](const TapTile &own) {
    // Both halves of an 8-byte fill belong to one row of one tile.
    bool splitsPairs = kernel.movesPairs && own.extents.back() % 2 != 0;
    return splitsPairs ? std::nullopt : judge(tiler, taps, own, onlyFills);
  });
  if (!tile)
    return bufferIsTooSmall(target);
  cycles += tile->cycles * static_cast<double>(cores);
  grids.push_back({taps.sizes(), tile->extents});

  OPFORGE_ASSIGN(std::vector<TapSweep> sweeps,
                 tiler.cut(*tile, /*keepsTails=*/true));
  for (TapSweep &sweep : sweeps) {
    Job job{.sweep = sweep.sweep, .store = sweep.store, .fills = fills};
    job.store.tensor = static_cast<int64_t>(piece.output);
    sweep.load.tensor = static_cast<int64_t>(piece.input);
    sweep.load.address = windowStart() * width;
    job.reach = windowStart() + sweep.loadPlacement.elements();
    Way way = chooseWay(sweep, job);
    addJob(job, way,
           sweep.readsNothing() ? std::vector<Patch>()
                                : std::vector{sweep.load},
           needOf(way, sweep.loadPlacement, sweep.storePlacement,
                  kernel.transposition));
  }
  return {};
}

Way MoveWriter::chooseWay(const TapSweep &sweep, Job &job) {
  if (sweep.readsNothing())
    return isPlainFill(job.fills) ? Way::Fill : addTable(sweep, job);
  if (sweep.keepsPlaces())
    return Way::Copy;
  Ints extents;
  bool isForwards = task.sizes == Sizes::Fixed;
  for (const Run &run : sweep.runs) {
    extents.push_back(run.cut.extent);
    isForwards =
        isForwards && readsForwards(run.bands, run.cut.extent) &&
        (run.cut.extent == 1 || run.bands[0].sources[0].step == run.reach.unit);
  }
  std::optional<Transposition> shape = findTransposition(
      extents, sweep.loadPlacement, sweep.storePlacement, width);
  // The shape is part of the kernel, which has one.
  if (!isForwards || !shape || kernel.transposition.value_or(*shape) != *shape)
    return addTable(sweep, job);
  kernel.transposition = shape;
  return Way::Transpose;
}

Way MoveWriter::addTable(const TapSweep &sweep, Job &job) {
  TileReads reads = TileReads::of(sweep, windowStart());
  std::vector<int32_t> places(sweep.storePlacement.elements(), kUnused);
  for (const TileReads::Output &output : reads.outputs) {
    int half = kernel.movesPairs ? output.index % 2 : 0;
    places[output.index] =
        output.count > 0 ? reads.places[output.first] : fillPlace(half, width);
    job.hasFill |= output.count == 0;
  }
  std::optional<std::vector<int32_t>> blocks =
      toBlockTable(places, width, kernel.hasFill);
  job.table =
      writer.addTable(blocks ? *blocks : toElementTable(std::move(places)));
  return blocks ? Way::GatherBlocks : Way::Gather;
}

void MoveWriter::addJob(Job job, Way way, std::vector<Patch> loads,
                        const Room &need) {
  job.way = static_cast<int64_t>(way);
  if (way != Way::Fill && !job.hasFill)
    job.fills = {};
  job.sweep.tileWork =
      std::llround(cyclesOf(target.speeds.ubToGm, job.store.rows,
                            job.store.columns * width, target.speeds));
  kernel.ways.insert(way);
  kernel.room = kernel.room | need;
  kernel.storePitches.insert(job.store.bufferPitch);
  for (const Patch &load : loads)
    kernel.loadPitches.insert(load.bufferPitch);
  jobs.push_back(job);
  loadsByJob.push_back(std::move(loads));
}

bool MoveWriter::addInterleaved() {
  constexpr size_t kMostPieces = 64;
  const TapAxis &first = move.pieces.front().taps.axes.front();
  int64_t rows = first.size();
  int64_t length = first.outputStride;
  Ints lengths;
  for (const Move::Piece &piece : move.pieces) {
    const std::vector<TapAxis> &axes = piece.taps.axes;
    lengths.push_back(axes.size() == 2 ? axes[1].size() : 1);
    auto isDense = [](const TapAxis &axis, int64_t size, int64_t step) {
      return axis.bands == std::vector<Band>{{size, {{0, step}}}};
    };
    if (axes.size() > 2 || piece.output != 0 ||
        axes[0].outputStride != length || piece.taps.outputOffset >= length ||
        !isDense(axes[0], rows, lengths.back()) ||
        (axes.size() == 2 &&
         (axes[1].outputStride != 1 || !isDense(axes[1], lengths.back(), 1))))
      return false;
  }
  int64_t padding = std::ssize(lengths) * kBlockBytes;
  int64_t mostRows = (even.output - padding) / width / length;
  if (lengths.size() > kMostPieces || outputs != rows * length || mostRows < 1)
    return false;

  // Each core gets the same number of tiles.
  int64_t cores = task.countCores();
  Cut cut = Cut::of(
      rows, divideCeil(rows, alignUp(divideCeil(rows, mostRows), cores)));
  cut.loop = kTileLoops - 1;
  auto rowsOf = [&](int64_t tensor, int64_t offset, int64_t columns) {
    Placement placement{.columns = cut.extent * columns,
                        .pitch = cut.extent * columns};
    Patch patch = toPatch(placement, tensor, offset);
    follow(patch, placement, 0, cut, columns, cut.extent * columns);
    return patch;
  };
  Job job{.store = rowsOf(0, 0, length), .reach = windowStart()};
  job.sweep.trips.back() = cut.trips;
  std::vector<Patch> loads;
  std::vector<int32_t> places(cut.extent * length);
  for (const Move::Piece &piece : move.pieces) {
    int64_t own = lengths[loads.size()];
    Patch &load = loads.emplace_back(
        rowsOf(static_cast<int64_t>(piece.input), piece.taps.inputOffset, own));
    load.address = job.reach * width;
    for (int64_t at = 0; at < load.columns; ++at)
      places[at / own * length + piece.taps.outputOffset + at % own] =
          static_cast<int32_t>(job.reach + at);
    job.reach += alignUp(load.columns, kBlockBytes / width);
  }
  job.table = writer.addTable(toElementTable(std::move(places)));
  kernel.interleaves = true;
  grids.push_back({{rows, length}, {cut.extent, length}});
  TileCycles tile{.vector = cyclesOf(Instruction::Gather,
                                     {move.dtype, 1, job.store.columns},
                                     target.speeds),
                  .store = cyclesOf(target.speeds.ubToGm, 1,
                                    job.store.columns * width, target.speeds)};
  for (const Patch &load : loads)
    tile.load +=
        cyclesOf(target.speeds.gmToUb, 1, load.columns * width, target.speeds);
  cycles = tile.total(cut.trips, cores) * static_cast<double>(cores);
  addJob(job, Way::Gather, std::move(loads),
         roomFor(Way::Gather, job.reach, job.store.columns, width));
  return true;
}

/// Those of the plan's inputs that are the kernel's.
std::vector<size_t> MoveWriter::listInputs() const {
  std::set<int64_t> used;
  for (size_t index = 0; index < jobs.size(); ++index) {
    used.insert(jobs[index].fills[0].tensor);
    for (const Patch &load : loadsByJob[index])
      used.insert(load.tensor);
  }
  std::vector<size_t> inputs;
  for (size_t index = 0; index < task.inputs.size(); ++index)
    if (used.contains(static_cast<int64_t>(index)) ||
        (task.sizes == Sizes::Open && task.input(index).isData))
      inputs.push_back(index);
  return inputs;
}

Result<Schedule> MoveWriter::finish() && {
  if (kernel.room.total() > target.bufferBytes ||
      (budget == Budget::CopiesOnly && kernel.ways != std::set{Way::Copy}))
    return bufferIsTooSmall(target);
  std::vector<size_t> inputs = listInputs();
  auto renumber = [&](int64_t &tensor) {
    if (tensor != kNone)
      tensor = std::ranges::find(inputs, tensor) - inputs.begin();
  };
  KernelCall call{.grids = std::move(grids)};
  for (size_t index = 0; index < jobs.size(); ++index) {
    for (Filler &fill : jobs[index].fills)
      renumber(fill.tensor);
    for (Patch &load : loadsByJob[index])
      renumber(load.tensor);
    jobs[index].loads = writer.add(loadsByJob[index]);
    call.tiles += jobs[index].sweep.numTiles();
  }
  call.block = std::move(writer).finish(std::move(jobs), task.countCores());
  for (size_t input : inputs)
    call.tensors.push_back(task.inputs[input]);
  std::ranges::copy(task.outputs, std::back_inserter(call.tensors));

  DType dtype = tileTypeOf(move.dtype);
  call.kernel = {Sizes::Fixed, std::vector(inputs.size(), dtype),
                 std::vector(task.outputs.size(), dtype), std::move(kernel)};
  if (task.sizes == Sizes::Open) {
    call.kernel = openMoveKernel(task);
    if (call.kernel.inputs.size() != inputs.size() ||
        call.kernel.outputs.front() != dtype)
      return makeError("it moves elements that its kernel does not take");
  }
  call.bufferBytes = std::get<MoveKernel>(call.kernel.kind).room.total();
  return Schedule{task.tensors,
                  {std::move(call)},
                  cycles / static_cast<double>(task.countCores())};
}

} // namespace

Result<Move> Move::of(const StridedMap &map) {
  if (storageBits(map.dtype) < 8)
    return makeError("it splits the bytes that hold pairs of {}", map.dtype);
  Move move{map.dtype, {}, map.fillInput, map.fillBits};
  for (const MapPiece &piece : map.pieces)
    move.pieces.push_back({toTaps(piece, lanesOf(map.dtype)), piece.input,
                           piece.output, piece.fillsZero});
  return move;
}

Result<Move> Move::of(const ResizeLoops &nearest) {
  if (storageBits(nearest.dtype) < 8)
    return makeError("it splits the bytes that hold pairs of {}",
                     nearest.dtype);
  OPFORGE_ASSIGN(TapPiece taps, toTaps(nearest, lanesOf(nearest.dtype)));
  return Move{.dtype = nearest.dtype,
              .pieces = {{std::move(taps)}},
              .fillBits = nearest.extrapolationBits};
}

KernelClass openMoveKernel(const Task &task) {
  DType dtype = tileTypeOf(task.output(0).dtype);
  int64_t width = widthOf(dtype);
  size_t numInputs = std::ranges::count_if(
      task.inputs, [&](size_t input) { return task.tensors[input].isData; });
  Room room = evenRoom(width, task.target);
  Pitches pitches = listOpenPitches(width, room.output);
  return {
      Sizes::Open, std::vector(numInputs, dtype),
      std::vector(task.outputs.size(), dtype),
      MoveKernel{.movesPairs = lanesOf(task.output(0).dtype) == 2,
                 .room = room,
                 .ways = {Way::Fill, Way::Copy, Way::Gather, Way::GatherBlocks},
                 .hasFill = true,
                 .interleaves = numInputs > 1,
                 .loadPitches = pitches,
                 .storePitches = pitches}};
}

Result<Candidates> listCandidates(const Move &move, const Task &task) {
  Candidates candidates;
  Error reason;
  double leastCycles = std::numeric_limits<double>::infinity();
  auto add = [&](Budget budget) {
    // A candidate this much slower than another is not worth estimating.
    constexpr double kClose = 1.2;
    MoveWriter writer(move, task, budget);
    Status status = writer.addPieces();
    double cycles = writer.getCycles();
    if (status.ok() && cycles > kClose * leastCycles)
      return;
    Result<Schedule> schedule =
        status.ok() ? std::move(writer).finish() : status.error();
    if (!schedule.ok()) {
      reason = schedule.error();
      return;
    }
    leastCycles = std::min(leastCycles, cycles);
    candidates.push_back(*std::move(schedule));
  };
  if (task.sizes == Sizes::Fixed)
    add(Budget::AsNeeded);
  if (candidates.empty())
    add(Budget::Even);
  bool hasFill = std::ranges::any_of(move.pieces, [](const Move::Piece &piece) {
    return piece.taps.hasFill();
  });
  if (task.sizes == Sizes::Fixed && !hasFill)
    add(Budget::CopiesOnly);

  MoveWriter writer(move, task, Budget::Even);
  if (move.pieces.front().input != move.pieces.back().input &&
      writer.addInterleaved())
    if (Result<Schedule> schedule = std::move(writer).finish(); schedule.ok())
      candidates.push_back(*std::move(schedule));
  if (candidates.empty())
    return reason;
  return candidates;
}

} // namespace opforge::chip

#include "opforge/tiling/chip/MapReduceTiles.h"

#include <utility>

namespace opforge::chip {
namespace {

using Port = MapReduceKernel::Port;
using Route = MapReduceKernel::Route;

/// A comparison reads whole repeats, even of f16.
constexpr int64_t kLaneGroup = kRepeatBytes / 2;

/// A kernel with its ports and its program, but no sizes yet.
Result<MapReduceKernel> outlineKernel(const MapReduceLoops &nest,
                                      const ProgramUse &use) {
  MapReduceKernel kernel;
  OPFORGE_ASSIGN(kernel.program, VectorProgram::of(nest.program, use));
  std::vector<size_t> inputs = listInputs(nest);
  for (size_t index = 0; index < nest.reads.size(); ++index) {
    size_t tensor =
        std::ranges::find(inputs, nest.reads[index].input) - inputs.begin();
    kernel.reads.push_back({.tensor = tensor,
                            .level = use.reads[index].level,
                            .dtype = movedTypeOf(nest.reads[index].dtype)});
  }
  for (size_t index = 0; index < nest.writes.size(); ++index)
    kernel.writes.push_back(
        {.tensor = nest.writes[index].output,
         .level = use.writes[index].level,
         .dtype = movedTypeOf(
             nest.program.steps[nest.program.results[index]].dtype)});
  return kernel;
}

/// The reads that the program uses, and then the writes.
std::vector<Port *> portsOf(MapReduceKernel &kernel) {
  std::vector<Port *> ports(kernel.reads.size());
  for (const VectorStep &step : kernel.program.steps)
    if (const auto *read = step.as<VectorStep::Read>())
      ports[read->index] = &kernel.reads[read->index];
  for (Port &write : kernel.writes)
    ports.push_back(&write);
  return ports;
}

KernelClass toClass(MapReduceKernel kernel, const MapReduceLoops &nest,
                    const Task &task) {
  KernelClass result{task.sizes};
  for (size_t input : listInputs(nest))
    result.inputs.push_back(movedTypeOf(task.input(input).dtype));
  for (size_t output = 0; output < task.outputs.size(); ++output)
    result.outputs.push_back(movedTypeOf(task.output(output).dtype));
  result.kind = std::move(kernel);
  return result;
}

/// A tile's pitch must suit its narrowest elements.
int64_t narrowestWidth(const MapReduceLoops &nest) {
  bool hasBytes =
      std::ranges::any_of(nest.reads, [](const MapReduceLoops::Read &read) {
        return widthOf(read.dtype) == 1;
      });
  for (size_t result : nest.program.results)
    hasBytes |= widthOf(nest.program.steps[result].dtype) == 1;
  return hasBytes ? 1 : 2;
}

/// How one tensor gets to or from a tile.
struct Access {
  Level level;
  Placement placement;
  bool isDirect;
  double cycles;
};

struct Tiling {
  Ints extents;
  std::optional<size_t> rowAxis;
  int64_t rows = 1;
  int64_t columns = 1;
  /// Those of the last tile, which may be fewer and yet take longer to reduce.
  int64_t lastColumns = 1;
  int64_t pitch = 0;
  /// By axis: from one column to the next, or 0.
  Ints columnStrides;
  /// By axis. Kept axes are shared among cores, and reduced ones are chunks.
  std::vector<Cut> cuts;
  int64_t tiles = 1;
  int64_t chunks = 1;
  int64_t parts = 1;
  int64_t tripsInPart = 1;
  /// By read, and then by write.
  std::vector<Access> accesses;
  double cycles = 0;

  /// Where a value of `level` has the neighbours along `axis`.
  int64_t strideAt(Level level, size_t axis) const {
    if (axis != rowAxis)
      return level == Level::Rows ? 0 : columnStrides[axis];
    if (level == Level::Columns)
      return 0;
    return level == Level::Rows ? 1 : pitch;
  }
  int64_t elementsAt(Level level) const {
    if (level == Level::Tile)
      return rowAxis ? rows * pitch : columns;
    return level == Level::Rows ? rows : columns;
  }
};

class NestTiler {
public:
  NestTiler(const MapReduceLoops &nest, const Strategy &strategy,
            const Task &task);

  Result<TiledNest> tile(int64_t numTerms) &&;

private:
  bool isRead(size_t port) const { return port < nest.reads.size(); }
  std::optional<Tiling> layOut(const Ints &extents,
                               std::optional<size_t> rowAxis) const;
  Level levelOf(const Tiling &tiling, size_t port, bool broadcasts) const;
  std::optional<Access> findAccess(const Tiling &tiling, size_t port,
                                   Level level) const;
  MapReduceKernel *findKernel(const Tiling &tiling);
  void resize(MapReduceKernel &kernel, const Tiling &tiling) const;
  std::optional<double> judge(Tiling tiling, bool broadcasts);
  double countCycles(const MapReduceKernel &kernel, const Tiling &tiling) const;
  std::vector<int32_t> makeTable(const Tiling &tiling, size_t port) const;
  Block write(const Tiling &tiling, int64_t numTerms,
              MapReduceKernel &kernel) const;

  const MapReduceLoops &nest;
  const Strategy &strategy;
  const Task &task;
  const Speeds &speeds;
  TileSpace space;
  /// By read and then by write.
  std::vector<Ints> strides;
  Ints widths;

  std::optional<MapReduceKernel> open;
  /// By the levels and the routes of their ports, and whether they stream.
  std::map<Ints, Result<MapReduceKernel>> kernels;
  std::optional<Tiling> best;
};

NestTiler::NestTiler(const MapReduceLoops &nest, const Strategy &strategy,
                     const Task &task)
    : nest(nest), strategy(strategy), task(task), speeds(task.target.speeds),
      strides(nest.reads.size()) {
  bool columnsAreReduced = nest.hasRows() && strategy.statistics == Level::Rows;
  for (const StridedAxis &axis : nest.axes) {
    space.sizes.push_back(axis.size);
    for (size_t read = 0; read < nest.reads.size(); ++read)
      strides[read].push_back(axis.strides[read]);
  }
  for (size_t axis = nest.axes.size(); axis-- > 0;) {
    bool isColumn = nest.axes[axis].isReduced == columnsAreReduced;
    if (isColumn)
      space.columnAxes.push_back(axis);
    if (!isColumn || !nest.hasRows())
      space.rowAxes.push_back(axis);
  }
  for (const MapReduceLoops::Read &read : nest.reads)
    widths.push_back(widthOf(read.dtype));
  for (const MapReduceLoops::Write &write : nest.writes) {
    Ints &own = strides.emplace_back(nest.axes.size(), 0);
    for (int64_t stride = 1, axis = std::ssize(own) - 1; axis >= 0; --axis) {
      if (write.isPerRow && nest.axes[axis].isReduced)
        continue;
      own[axis] = stride;
      stride *= nest.axes[axis].size;
    }
    widths.push_back(widthOf(task.output(write.output).dtype));
  }
  space.mostElements = task.target.bufferBytes / 2 / std::ranges::max(widths);
}

std::optional<Tiling> NestTiler::layOut(const Ints &extents,
                                        std::optional<size_t> rowAxis) const {
  Tiling tiling{.extents = extents,
                .rowAxis = rowAxis,
                .columnStrides = Ints(extents.size())};
  for (size_t axis : space.columnAxes) {
    if (axis == rowAxis)
      continue;
    tiling.columnStrides[axis] = tiling.columns;
    tiling.columns *= extents[axis];
    tiling.lastColumns *= (space.sizes[axis] - 1) % extents[axis] + 1;
  }
  if (rowAxis) {
    tiling.rows = extents[*rowAxis];
    tiling.pitch = pitchFor(tiling.columns, narrowestWidth(nest), task.sizes);
  }

  // The first tile loop is for parts, of the longest inner loop.
  std::vector<Cut *> kept;
  std::vector<Cut *> reduced;
  tiling.cuts.reserve(extents.size());
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    Cut &cut =
        tiling.cuts.emplace_back(Cut::of(space.sizes[axis], extents[axis]));
    (nest.axes[axis].isReduced ? tiling.chunks : tiling.tiles) *= cut.trips;
    if (cut.trips > 1)
      (nest.axes[axis].isReduced ? reduced : kept).push_back(&cut);
  }
  if (kept.size() >= kTileLoops || reduced.size() > kInnerLoops)
    return std::nullopt;
  std::ranges::sort(reduced, std::greater<>(), &Cut::trips);
  for (size_t loop = kTileLoops - kept.size(); Cut *cut : kept)
    cut->loop = loop++;
  for (size_t loop = kTileLoops; Cut *cut : reduced)
    cut->loop = loop++;
  if (!reduced.empty()) {
    int64_t trips = reduced.front()->trips;
    int64_t parts = strategy.splits ? task.countCores() / tiling.tiles : 1;
    tiling.tripsInPart = divideCeil(trips, std::max<int64_t>(parts, 1));
    tiling.parts = divideCeil(trips, tiling.tripsInPart);
    tiling.chunks = tiling.chunks / trips * tiling.tripsInPart;
  }
  return tiling;
}

Level NestTiler::levelOf(const Tiling &tiling, size_t port,
                         bool broadcasts) const {
  if (!isRead(port))
    return nest.writes[port - nest.reads.size()].isPerRow ? strategy.statistics
                                                          : Level::Tile;
  auto varies = [&](size_t axis) {
    return tiling.extents[axis] > 1 && strides[port][axis] != 0;
  };
  bool variesByColumn = std::ranges::any_of(space.columnAxes, [&](size_t axis) {
    return axis != tiling.rowAxis && varies(axis);
  });
  if (broadcasts && !variesByColumn && tiling.columns > 1)
    return Level::Rows;
  return broadcasts && tiling.rowAxis && !varies(*tiling.rowAxis)
             ? Level::Columns
             : Level::Tile;
}

std::optional<Access> NestTiler::findAccess(const Tiling &tiling, size_t port,
                                            Level level) const {
  const Ints &own = strides[port];
  std::vector<Reach> reaches(own.size(), {1, 1});
  for (size_t axis = 0; axis < own.size(); ++axis)
    if (own[axis] != 0)
      reaches[axis] = {own[axis], tiling.extents[axis]};
  auto liesRight = [&](const Placement &placement) {
    for (size_t axis = 0; axis < own.size(); ++axis)
      if (tiling.extents[axis] > 1 &&
          (own[axis] == 0 ? 0 : placement.strides[axis]) !=
              tiling.strideAt(level, axis))
        return false;
    return true;
  };
  // A window with gaps may be this much larger than the tile.
  constexpr int64_t kMostWaste = 4;
  int64_t most = kMostWaste * alignUp(tiling.elementsAt(level), kLaneGroup);
  if (open)
    most = open->lanesAt(level);

  std::optional<Access> chosen;
  // A gather must shorten the transfer by this much, to be worth its own time.
  auto handicap = [](const Access &access) {
    constexpr double kGatherHandicap = 1.3;
    return access.cycles * (access.isDirect ? 1 : kGatherHandicap);
  };
  auto consider = [&](std::optional<size_t> rowAxis, int64_t pitch) {
    std::optional<Placement> placement =
        place(reaches, rowAxis, widths[port], task.sizes, pitch);
    if (!placement || placement->elements() > most ||
        (!isRead(port) && hasGaps(*placement, reaches)))
      return;
    bool isDirect = liesRight(*placement);
    double cycles = cyclesOf(isRead(port) ? speeds.gmToUb : speeds.ubToGm,
                             *placement, widths[port], speeds);
    Access access{level, *std::move(placement), isDirect, cycles};
    if (!chosen || handicap(access) < handicap(*chosen))
      chosen = std::move(access);
  };
  consider(std::nullopt, 0);
  if (std::optional<size_t> axis = findRowAxis(reaches))
    consider(axis,
             axis == tiling.rowAxis && level == Level::Tile ? tiling.pitch : 0);
  return chosen;
}

/// Null if the chip cannot compute it so.
MapReduceKernel *NestTiler::findKernel(const Tiling &tiling) {
  bool streams = tiling.chunks * tiling.parts > 1;
  if (open)
    return streams && !strategy.streams ? nullptr : &*open;
  Ints key{streams};
  for (const Access &access : tiling.accesses)
    key.push_back(2 * static_cast<int64_t>(access.level) + access.isDirect);
  auto known = kernels.find(key);
  if (known == kernels.end()) {
    ProgramUse use{.statistics = strategy.statistics, .streams = streams};
    for (const Access &access : tiling.accesses)
      (isRead(use.reads.size()) ? use.reads : use.writes)
          .push_back({access.level, access.isDirect});
    known = kernels.emplace(key, outlineKernel(nest, use)).first;
  }
  if (!known->second.ok())
    return nullptr;
  resize(*known->second, tiling);
  return &*known->second;
}

void NestTiler::resize(MapReduceKernel &kernel, const Tiling &tiling) const {
  for (Level level : {Level::Rows, Level::Columns, Level::Tile})
    kernel.lanes[static_cast<size_t>(level)] =
        alignUp(tiling.elementsAt(level), kLaneGroup);
  for (size_t index = 0; Port *port : portsOf(kernel)) {
    const Access &access = tiling.accesses[index];
    const Ints &own = strides[index++];
    if (!port)
      continue;
    port->route = access.isDirect ? Route::Direct : Route::Gathered;
    port->window = access.isDirect
                       ? kernel.lanesAt(access.level)
                       : alignUp(access.placement.elements(), kLaneGroup);
    port->isShared = isRead(index - 1) && tiling.tiles * tiling.chunks > 1;
    for (size_t axis = 0; axis < own.size(); ++axis)
      port->isShared &= own[axis] == 0 || tiling.cuts[axis].trips == 1;
  }
}

/// `flat` is its work if the tile's rows do not matter to it.
double cyclesOnTile(Instruction instruction, const Work &flat,
                    const Tiling &tiling, const Speeds &speeds) {
  Form form = infoOf(instruction).form;
  if (form < Form::WithRows || form > Form::OfColumns)
    return cyclesOf(instruction, flat, speeds);
  auto withColumns = [&](int64_t columns) {
    return cyclesOf(instruction, {flat.dtype, tiling.rows, columns}, speeds);
  };
  return std::max(withColumns(tiling.columns),
                  form == Form::OfColumns ? withColumns(tiling.lastColumns)
                                          : 0);
}

double NestTiler::countCycles(const MapReduceKernel &kernel,
                              const Tiling &tiling) const {
  TileCycles tile;
  size_t index = 0;
  for (const VectorProgram::Phase &phase : kernel.program.phases) {
    double times = phase.streams ? static_cast<double>(tiling.chunks) : 1;
    for (; index < phase.end; ++index) {
      const VectorStep &step = kernel.program.steps[index];
      Work work{step.dtype == DType::I1 ? DType::F16 : step.dtype, 1,
                tiling.elementsAt(step.level)};
      if (const auto *instruction = step.as<Instruction>())
        tile.vector += times * cyclesOnTile(*instruction, work, tiling, speeds);
      const Access *access = nullptr;
      if (const auto *read = step.as<VectorStep::Read>()) {
        access = &tiling.accesses[read->index];
        tile.load +=
            kernel.reads[read->index].isShared ? 0 : times * access->cycles;
      } else if (const auto *write = step.as<VectorStep::Write>()) {
        access = &tiling.accesses[kernel.reads.size() + write->index];
        tile.store += times * access->cycles;
      }
      if (access && !access->isDirect)
        tile.vector += times * cyclesOf(Instruction::Gather, work, speeds);
    }
  }
  // The chunks of one tile overlap too.
  auto chunks = static_cast<double>(tiling.chunks);
  return TileCycles{tile.load / chunks, tile.vector / chunks,
                    tile.store / chunks}
      .total(divideCeil(tiling.tiles * tiling.parts, task.countCores()) *
                 tiling.chunks,
             1);
}

std::optional<double> NestTiler::judge(Tiling tiling, bool broadcasts) {
  for (size_t port = 0; port < strides.size(); ++port) {
    std::optional<Access> access =
        findAccess(tiling, port, levelOf(tiling, port, broadcasts));
    if (!access)
      return std::nullopt;
    tiling.accesses.push_back(*std::move(access));
  }
  bool hasRowValues =
      (nest.hasRows() && strategy.statistics == Level::Rows) ||
      std::ranges::count(tiling.accesses, Level::Rows, &Access::level) > 0;
  if (tiling.rows > (hasRowValues ? kMostExpandedRows : kRowLimit - 1))
    return std::nullopt;
  const MapReduceKernel *kernel = findKernel(tiling);
  if (!kernel || kernel->totalBytes() > task.target.bufferBytes ||
      tiling.elementsAt(Level::Tile) > kernel->lanesAt(Level::Tile) ||
      (hasRowValues && tiling.rows > kernel->lanesAt(Level::Rows)))
    return std::nullopt;
  double cycles = tiling.cycles = countCycles(*kernel, tiling);
  if (!best || cycles < best->cycles)
    best = std::move(tiling);
  return cycles;
}

/// For a read, where each element of the tile lies in the window. For a write,
/// the other way round.
std::vector<int32_t> NestTiler::makeTable(const Tiling &tiling,
                                          size_t port) const {
  const Access &access = tiling.accesses[port];
  int64_t halves = widths[port] == 8 ? 2 : 1;
  std::vector<std::pair<int64_t, int64_t>> places{{0, 0}};
  auto addAxis = [&](int64_t extent, int64_t inTile, int64_t inWindow) {
    size_t known = places.size();
    for (int64_t position = 1; position < extent; ++position)
      for (size_t index = 0; index < known; ++index)
        places.emplace_back(places[index].first + position * inTile,
                            places[index].second + position * inWindow);
  };
  addAxis(halves, 1, 1);
  for (size_t axis = 0; axis < tiling.extents.size(); ++axis)
    if (int64_t stride = tiling.strideAt(access.level, axis); stride != 0)
      addAxis(tiling.extents[axis], halves * stride,
              strides[port][axis] == 0
                  ? 0
                  : halves * access.placement.strides[axis]);
  std::vector<int32_t> table(halves * (isRead(port)
                                           ? tiling.elementsAt(access.level)
                                           : access.placement.elements()));
  for (auto [inTile, inWindow] : places)
    table[isRead(port) ? inTile : inWindow] =
        static_cast<int32_t>(isRead(port) ? inWindow : inTile);
  return table;
}

Block NestTiler::write(const Tiling &tiling, int64_t numTerms,
                       MapReduceKernel &kernel) const {
  MapReduceKernel::Job job{.tripsInPart = tiling.tripsInPart,
                           .numTerms = numTerms};
  job.sweep.trips.front() = tiling.parts;
  Placement shape{tiling.rowAxis, tiling.rows, tiling.columns, 1, tiling.pitch};
  job.tile = toPatch(shape, 0, 0);
  for (size_t axis = 0; axis < tiling.cuts.size(); ++axis) {
    const Cut &cut = tiling.cuts[axis];
    if (cut.trips > 1)
      (cut.loop < kTileLoops ? job.sweep.trips[cut.loop]
                             : job.innerTrips[cut.loop - kTileLoops]) =
          cut.trips;
    follow(job.tile, shape, axis, cut,
           axis == tiling.rowAxis ? 1 : tiling.columnStrides[axis], 0);
  }
  kernel.pitches.insert(tiling.pitch);

  BlockWriter writer;
  std::vector<MapReduceKernel::Transfer> reads;
  std::vector<MapReduceKernel::Transfer> writes;
  std::vector<Port *> ports = portsOf(kernel);
  for (size_t port = 0; port < ports.size(); ++port) {
    auto &[patch, table] = (isRead(port) ? reads : writes).emplace_back();
    if (!ports[port])
      continue;
    const Access &access = tiling.accesses[port];
    patch = toPatch(access.placement, 0,
                    isRead(port) ? nest.reads[port].offset : 0);
    for (size_t axis = 0; axis < tiling.cuts.size(); ++axis)
      follow(patch, access.placement, axis, tiling.cuts[axis],
             strides[port][axis], strides[port][axis] * tiling.extents[axis]);
    if (!isRead(port) && tiling.parts > 1)
      patch.steps.front().stride = nest.numPositions() / nest.rowLength();
    if (!access.isDirect)
      table = writer.addTable(makeTable(tiling, port));
    ports[port]->pitches.insert(patch.bufferPitch);
  }
  job.reads = writer.add(reads);
  job.writes = writer.add(writes);
  return std::move(writer).finish(std::vector{job}, task.countCores());
}

Result<TiledNest> NestTiler::tile(int64_t numTerms) && {
  if (task.sizes == Sizes::Open) {
    OPFORGE_ASSIGN(KernelClass whole, openKernel(nest, strategy, task));
    open = std::get<MapReduceKernel>(std::move(whole.kind));
    space.mostElements = open->lanesAt(Level::Tile);
  }
  bool mayBroadcast =
      !open && std::ranges::any_of(nest.axes, [](const StridedAxis &axis) {
        return std::ranges::count(axis.strides, 0) > 0;
      });
  searchTiles(space, [&](const Ints &extents, std::optional<size_t> rowAxis) {
    std::optional<Tiling> tiling = layOut(extents, rowAxis);
    if (!tiling)
      return std::optional<double>();
    std::optional<double> with =
        mayBroadcast ? judge(*tiling, /*broadcasts=*/true) : std::nullopt;
    std::optional<double> without = judge(*tiling, /*broadcasts=*/false);
    return with && without ? std::min(with, without) : std::max(with, without);
  });
  if (!best)
    return bufferIsTooSmall(task.target);

  MapReduceKernel kernel = *findKernel(*best);
  KernelCall call{.block = write(*best, numTerms, kernel),
                  .grids = {{space.sizes, best->extents}},
                  .tiles = best->tiles * best->parts * best->chunks,
                  .bufferBytes = kernel.totalBytes()};
  call.kernel = toClass(std::move(kernel), nest, task);
  return TiledNest{std::move(call), best->cycles, best->parts};
}

} // namespace

std::vector<size_t> listInputs(const MapReduceLoops &nest) {
  std::set<size_t> inputs;
  for (const ElementProgram::Step &step : nest.program.steps)
    if (const auto *input = step.as<ElementProgram::Input>())
      inputs.insert(nest.reads[input->index].input.value());
  return {inputs.begin(), inputs.end()};
}

Result<KernelClass> openKernel(const MapReduceLoops &nest,
                               const Strategy &strategy, const Task &task) {
  // Which tensors broadcast, and how, is known only at run time.
  ProgramUse use{.reads = {nest.reads.size(), {Level::Tile, false}},
                 .statistics = strategy.statistics,
                 .streams = strategy.streams};
  for (const MapReduceLoops::Write &write : nest.writes)
    use.writes.push_back(
        {write.isPerRow ? strategy.statistics : Level::Tile, false});
  OPFORGE_ASSIGN(MapReduceKernel kernel, outlineKernel(nest, use));

  std::vector<Port *> ports = portsOf(kernel);
  std::erase(ports, nullptr);
  auto fits = [&](int64_t groups) {
    int64_t lanes = groups * kLaneGroup;
    constexpr int64_t kShortestRow = 16;
    kernel.lanes = {
        alignUp(std::min(lanes / kShortestRow, kMostExpandedRows), kLaneGroup),
        lanes, lanes};
    for (Port *port : ports) {
      port->route = Route::Either;
      port->window = kernel.lanesAt(port->level);
    }
    return kernel.totalBytes() <= task.target.bufferBytes;
  };
  auto counts = std::views::iota(
      int64_t{1}, std::max<int64_t>(task.target.bufferBytes / kLaneGroup, 1));
  int64_t groups = std::ranges::partition_point(counts, fits) - counts.begin();
  if (groups == 0 || !fits(groups))
    return bufferIsTooSmall(task.target);
  for (Port *port : ports)
    port->pitches = listOpenPitches(widthOf(port->dtype),
                                    storageBytes(port->dtype, port->window));
  int64_t width = narrowestWidth(nest);
  kernel.pitches = listOpenPitches(width, width * kernel.lanesAt(Level::Tile));
  return toClass(std::move(kernel), nest, task);
}

Result<TiledNest> tileNest(const MapReduceLoops &nest, const Strategy &strategy,
                           const Task &task, int64_t numTerms) {
  return NestTiler(nest, strategy, task).tile(numTerms);
}

} // namespace opforge::chip

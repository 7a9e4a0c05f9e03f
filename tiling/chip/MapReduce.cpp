// The ways to run a map-reduce nest: with its reductions along a tile's rows or
// down its columns, and in one kernel, or in parts that a second kernel joins.

#include "opforge/tiling/chip/MapReduceTiles.h"

#include <limits>
#include <utility>

namespace opforge::chip {
namespace {

/// Makes literals of the scalars that the compiler knows, and fails if the chip
/// cannot compute the program.
Status prepare(MapReduceLoops &nest, const Task &task) {
  for (ElementProgram::Step &step : nest.program.steps) {
    const auto *input = step.as<ElementProgram::Input>();
    if (!input || step.dtype == DType::I64)
      continue;
    if (std::optional<uint64_t> bits =
            task.input(nest.reads[input->index].input.value()).constant)
      step.operation = ElementProgram::Constant{*bits};
  }
  if (!std::in_range<int32_t>(nest.rowLength()))
    return makeError("it reduces {} elements, and the chip counts in i32",
                     nest.rowLength());
  ProgramUse use{.reads = std::vector<ProgramUse::Port>(nest.reads.size())};
  for (const MapReduceLoops::Write &write : nest.writes)
    use.writes.push_back({write.isPerRow ? Level::Rows : Level::Tile});
  OPFORGE_TRY(VectorProgram::of(nest.program, use));
  return {};
}

/// The value of the one reduction, if all results follow from it alone.
std::optional<size_t> findSoleReduction(const MapReduceLoops &nest) {
  const std::vector<ElementProgram::Step> &steps = nest.program.steps;
  if (nest.program.countReductions() != 1 ||
      !std::ranges::all_of(nest.writes, &MapReduceLoops::Write::isPerRow))
    return std::nullopt;
  return std::ranges::find_if(steps, &ElementProgram::Step::as<Reduction>) -
         steps.begin();
}

/// A reduction in two kernels, with the parts in workspace between them.
struct Halves {
  MapReduceLoops first;
  Task firstTask;
  MapReduceLoops second;
  Task secondTask;

  static Halves of(const MapReduceLoops &nest, size_t reduction,
                   const Task &task);

  void setParts(int64_t parts) {
    second.axes[1].size = parts;
    secondTask.tensors.back().elements = parts * second.axes[0].size;
  }
};

Halves Halves::of(const MapReduceLoops &nest, size_t reduction,
                  const Task &task) {
  const ElementProgram::Step &whole = nest.program.steps[reduction];
  bool isMean = *whole.as<Reduction>() == Reduction::Mean;
  int64_t outputs = nest.numPositions() / nest.rowLength();
  Halves halves{nest, task, nest, task};
  for (Task *own : {&halves.firstTask, &halves.secondTask})
    own->tensors.push_back({whole.dtype, outputs});
  halves.firstTask.outputs = halves.secondTask.inputs = {task.tensors.size()};

  ElementProgram &first = halves.first.program;
  first.steps.resize(reduction + 1);
  if (isMean)
    first.steps.back().operation = Reduction::Sum;
  std::erase_if(first.routines, [&](const ElementProgram::RoutineUse &use) {
    return std::ranges::max(use.results) > reduction;
  });
  first.results = {reduction};
  halves.first.writes = {{0, true}};

  // The parts take the place of the terms. Nothing else before them is used,
  // but for constants.
  ElementProgram &second = halves.second.program;
  for (ElementProgram::Step &step : second.steps) {
    if (step.as<ElementProgram::Input>())
      step.operation = ElementProgram::Constant{0};
    for (size_t &operand : step.operands)
      ++operand;
  }
  second.steps.insert(second.steps.begin(),
                      {ElementProgram::Input{0}, whole.dtype});
  second.steps[reduction + 1].operands = {0};
  for (size_t &result : second.results)
    ++result;
  second.routines.clear();
  halves.second.reads = {{0, whole.dtype}};
  halves.second.axes = {{outputs, {1}}, {1, {outputs}, true}};
  return halves;
}

/// For a kernel of open sizes, which has one layout for all.
std::vector<Strategy> listOpenStrategies(const MapReduceLoops &nest,
                                         Level statistics) {
  if (!nest.hasRows())
    return {{}};
  // Streaming one reduction costs nothing.
  if (findSoleReduction(nest))
    return {{statistics, true}};
  return {{statistics, false}, {statistics, true}};
}

constexpr Strategy kJoinsParts{Level::Columns, /*streams=*/true};

Result<TiledNest> tileCall(const MapReduceLoops &nest, const Strategy &strategy,
                           const Task &task, int64_t numTerms) {
  OPFORGE_ASSIGN(TiledNest tiled, tileNest(nest, strategy, task, numTerms));
  for (size_t input : listInputs(nest))
    tiled.call.tensors.push_back(task.inputs[input]);
  std::ranges::copy(task.outputs, std::back_inserter(tiled.call.tensors));
  return tiled;
}

Result<Schedule> tryWhole(const MapReduceLoops &nest, const Strategy &strategy,
                          const Task &task) {
  OPFORGE_ASSIGN(TiledNest tiled,
                 tileCall(nest, strategy, task, nest.rowLength()));
  return Schedule{task.tensors, {std::move(tiled.call)}, tiled.cycles};
}

Result<Schedule> tryInParts(const MapReduceLoops &nest, size_t reduction,
                            Strategy strategy, const Task &task) {
  Halves halves = Halves::of(nest, reduction, task);
  strategy.splits = true;
  OPFORGE_ASSIGN(TiledNest first,
                 tileCall(halves.first, strategy, halves.firstTask, 1));
  if (first.parts == 1)
    return makeError("its outputs are enough for all cores");
  halves.setParts(first.parts);
  OPFORGE_ASSIGN(TiledNest second,
                 tileCall(halves.second, kJoinsParts, halves.secondTask,
                          nest.rowLength()));
  return Schedule{halves.secondTask.tensors,
                  {std::move(first.call), std::move(second.call)},
                  first.cycles + second.cycles};
}

} // namespace

Result<Candidates> listCandidates(MapReduceLoops loops, const Task &task) {
  OPFORGE_TRY(prepare(loops, task));
  std::vector<Strategy> strategies;
  for (Level statistics : {Level::Rows, Level::Columns})
    if (statistics == Level::Rows || loops.hasRows())
      std::ranges::copy(task.sizes == Sizes::Open
                            ? listOpenStrategies(loops, statistics)
                            : std::vector<Strategy>{{statistics}},
                        std::back_inserter(strategies));

  std::vector<Result<Schedule>> attempts;
  std::optional<size_t> reduction = findSoleReduction(loops);
  for (const Strategy &strategy : strategies) {
    attempts.push_back(tryWhole(loops, strategy, task));
    if (reduction && task.countCores() > 1)
      attempts.push_back(tryInParts(loops, *reduction, strategy, task));
  }

  // Of the open kernels, only some will be there.
  constexpr double kClose = 1.3;
  double least = std::numeric_limits<double>::infinity();
  for (const Result<Schedule> &attempt : attempts)
    if (attempt.ok() && task.sizes == Sizes::Fixed)
      least = std::min(least, attempt->roughCycles);
  Candidates candidates;
  for (Result<Schedule> &attempt : attempts)
    if (attempt.ok() && attempt->roughCycles <= kClose * least)
      candidates.push_back(*std::move(attempt));
  if (candidates.empty())
    return attempts.front().error();
  return candidates;
}

Result<std::vector<KernelClass>> openKernels(MapReduceLoops loops,
                                             const Task &task) {
  OPFORGE_TRY(prepare(loops, task));
  std::vector<KernelClass> kernels;
  std::optional<size_t> reduction = findSoleReduction(loops);
  for (const Strategy &strategy : listOpenStrategies(
           loops, loops.hasStridedRows() ? Level::Columns : Level::Rows)) {
    OPFORGE_ASSIGN(kernels.emplace_back(), openKernel(loops, strategy, task));
    if (!reduction)
      continue;
    Halves halves = Halves::of(loops, *reduction, task);
    OPFORGE_ASSIGN(kernels.emplace_back(),
                   openKernel(halves.first, strategy, halves.firstTask));
    OPFORGE_ASSIGN(kernels.emplace_back(),
                   openKernel(halves.second, kJoinsParts, halves.secondTask));
  }
  return kernels;
}

} // namespace opforge::chip

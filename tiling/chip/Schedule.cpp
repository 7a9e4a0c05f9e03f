#include "opforge/tiling/chip/Schedule.h"

#include "opforge/tiling/chip/Schemes.h"
#include "opforge/tiling/fusion/Fusion.h"
#include "opforge/tiling/ops/math/Reduce.h"

namespace opforge::chip {
namespace {

/// What one more kernel is taken to cost, when choosing. No estimate has it.
constexpr double kLaunchSeconds = 2e-6;

MapReduceLoops toMapReduce(const ReduceLoops &loops) {
  MapReduceLoops nest{.reads = {{0, loops.dtype}}, .writes = {{0, true}}};
  std::vector<ElementProgram::Step> &steps = nest.program.steps;
  auto append = [&](auto operation, DType dtype) {
    steps.push_back({operation, dtype, {steps.size() - 1}});
  };
  steps.push_back({ElementProgram::Input{0}, loops.dtype});
  if (isHalf(loops.dtype))
    append(Primitive::Cast, DType::F32);
  append(loops.reduction, accumulatorOf(loops.dtype));
  if (isHalf(loops.dtype))
    append(Primitive::Cast, loops.dtype);
  nest.program.results = {steps.size() - 1};
  for (const auto *axes : {&loops.kept, &loops.reduced})
    for (const ReduceLoops::Axis &axis : *axes)
      nest.axes.push_back(
          {axis.size, {axis.inputStride}, axes == &loops.reduced});
  // An axis of one position goes first.
  std::ranges::sort(nest.axes, std::greater<>(), [](const auto &axis) {
    return std::pair(axis.size == 1, axis.strides.front());
  });
  return nest;
}

/// Along an axis of one element, such a reduction is planned as a copy.
bool isPlainReduction(const MapReduceLoops &nest) {
  return !nest.steps && nest.program.countReductions() == 1 &&
         std::ranges::all_of(nest.program.steps, [](const auto &step) {
           return !step.template as<Primitive>() || step.is(Primitive::Cast);
         });
}

/// The steps of a fusion that has any.
const PlannedSteps *findSteps(const Plan &plan) {
  if (const auto *sequence = plan.loops.find<SequenceLoops>())
    return &sequence->steps;
  if (const auto *fused = plan.loops.find<EpilogueLoops>())
    return findSteps(fused->epilogue);
  const auto *nest = plan.loops.find<MapReduceLoops>();
  return nest ? nest->steps.get() : nullptr;
}

/// Calls `visit` with the plan's loops in the form that their scheme takes.
template <typename T, typename Visitor>
Result<T> withScheme(const Plan &plan, const Task &task, const Visitor &visit) {
  auto visitResult = [&](const auto &form) -> Result<T> {
    OPFORGE_TRY(form);
    return visit(*form);
  };
  const Loops &loops = plan.loops;
  if (const auto *view = loops.find<View>()) {
    StridedMap copy =
        StridedMap::copy(task.output(0).dtype, task.output(0).elements);
    copy.pieces.front().input = view->input;
    return visitResult(Move::of(copy));
  }
  if (const auto *map = loops.find<StridedMap>())
    return visitResult(Move::of(*map));
  if (const auto *map = loops.find<GatherMap>())
    return visitResult(Fold::of(*map));
  if (const auto *pool = loops.find<PoolLoops>())
    return visitResult(Fold::of(*pool));
  if (const auto *resize = loops.find<ResizeLoops>())
    return resize->interpolates() ? visitResult(Fold::of(*resize))
                                  : visitResult(Move::of(*resize));
  if (const auto *gather = loops.find<IndexLoops>())
    return visit(*gather);
  if (const auto *nest = loops.find<MapReduceLoops>())
    return visit(*nest);
  if (const auto *reduction = loops.find<ReduceLoops>())
    return visit(toMapReduce(*reduction));
  return makeError("the vector cores have no kernel for a plan of kind '{}'",
                   plan.engine());
}

bool writesNothing(const Task &task) {
  return std::ranges::all_of(task.outputs, [&](size_t output) {
    return task.tensors[output].elements == 0;
  });
}

/// Goes through a fusion's steps, whose results lie in workspace.
class StepWalker {
public:
  StepWalker(const PlannedSteps &planned, Task task)
      : planned(planned), task(std::move(task)), homes(this->task.inputs),
        outputs(this->task.outputs) {}

  /// `visit` may add workspace to the task that it is given.
  Status walk(const std::function<Status(const Plan &, Task &)> &visit) {
    const std::vector<FusedStep> &steps = planned.fusion->getSteps();
    for (size_t index = 0; index < steps.size(); ++index) {
      const FusedStep &step = steps[index];
      const auto *view = planned.plans[index].loops.find<View>();
      if (step.isConstant()) {
        addConstant(planned.resultsOf(index).front());
      } else if (view && !step.results.front().output) {
        homes.push_back(homes[step.inputs[view->input]]);
      } else {
        enter(index);
        OPFORGE_TRY(visit(planned.plans[index], task));
      }
    }
    return {};
  }

  std::vector<Operand> takeTensors() { return std::move(task.tensors); }
  bool isLiteral(size_t tensor) const { return literals.contains(tensor); }

private:
  void addConstant(const TensorDesc &tensor) {
    literals.insert(homes.emplace_back(task.tensors.size()));
    Operand &operand =
        task.tensors.emplace_back(tensor.dtype, tensor.numStored());
    if (operand.elements == 1)
      operand.constant =
          loadElement(bytesOfConstant(tensor).data(), 0, tensor.dtype);
  }

  void enter(size_t index) {
    const FusedStep &step = planned.fusion->getSteps()[index];
    task.inputs.clear();
    task.outputs.clear();
    for (size_t value : step.inputs) {
      task.tensors[homes[value]].isData =
          !planned.fusion->defOf(index).inputAt(task.inputs.size()).needsValue;
      task.inputs.push_back(homes[value]);
    }
    for (const TensorDesc &result : planned.resultsOf(index)) {
      std::optional<size_t> output = step.results[task.outputs.size()].output;
      task.outputs.push_back(output ? outputs[*output] : task.tensors.size());
      homes.push_back(task.outputs.back());
      if (!output)
        task.tensors.push_back({result.dtype, result.numStored()});
    }
  }

  const PlannedSteps &planned;
  Task task;
  /// The tensor of each value, and of each of the launch's outputs.
  std::vector<size_t> homes;
  std::vector<size_t> outputs;
  /// A composite's constants, which are in no memory.
  std::set<size_t> literals;
};

/// The one tile that a plan's notes state, if it is the whole output and one
/// store can write it.
std::optional<Schedule> scheduleStatedTile(const Plan &plan, const Task &task) {
  const AttrValue *capacity = plan.notes.find("capacity");
  const AttrValue *layout = plan.notes.find("layout");
  const AttrValue *padValue = plan.notes.find("pad_value");
  const auto *map = plan.loops.find<StridedMap>();
  if (!capacity || !layout || !padValue || !map || map->pieces.size() != 1 ||
      map->pieces[0].elementsRead() != 1 || widthOf(map->dtype) == 8 ||
      task.sizes == Sizes::Open)
    return std::nullopt;
  StatedTileKernel kernel{std::get<Ints>(*capacity), plan.grids[0].extents,
                          std::get<std::string>(*layout),
                          std::get<std::string>(*padValue)};
  if (kernel.valid[kernel.layout == "row_major" ? 0 : 1] >= kRowLimit)
    return std::nullopt;
  DType dtype = movedTypeOf(map->dtype);
  KernelCall call{
      .kernel = {Sizes::Fixed, {dtype}, {dtype}, kernel},
      .tensors = {task.inputs[map->pieces[0].input], task.outputs[0]},
      .block = BlockWriter().finish(std::vector<MoveKernel::Job>(), 1),
      .grids = {{kernel.valid, kernel.valid}},
      .tiles = 1,
      .bufferBytes = plan.bufferBytes()};
  return Schedule{task.tensors, {std::move(call)}};
}

class Scheduler {
public:
  Scheduler(const Estimator &estimate, const std::vector<KernelClass> *open)
      : estimate(estimate), open(open) {}

  Result<Schedule> schedule(const Plan &plan, const Task &task) const {
    if (writesNothing(task))
      return Schedule{task.tensors};
    if (std::optional<Schedule> stated = scheduleStatedTile(plan, task))
      return *std::move(stated);
    const PlannedSteps *steps = findSteps(plan);
    if (const auto *fused = plan.loops.find<EpilogueLoops>())
      if (Result<Schedule> two = withEpilogue(*fused, task); two.ok())
        return two;
    if (steps && !plan.loops.find<MapReduceLoops>())
      return stepByStep(*steps, task);
    Result<Candidates> candidates =
        withScheme<Candidates>(plan, task, [&](const auto &form) {
          return listCandidates(form, task);
        });
    Result<Schedule> best =
        candidates.ok() ? choose(*std::move(candidates)) : candidates.error();
    return best.ok() || !steps ? best : stepByStep(*steps, task);
  }

private:
  Result<Schedule> choose(Candidates candidates) const {
    auto lacksKernel = [&](const KernelCall &call) {
      return open && !std::ranges::count(*open, call.kernel);
    };
    std::erase_if(candidates, [&](const Schedule &candidate) {
      return std::ranges::any_of(candidate.calls, lacksKernel);
    });
    if (candidates.empty())
      return makeError("none of its kernels takes the plan of these sizes");
    std::vector<double> seconds(candidates.size());
    for (size_t index = 0; index < seconds.size() && seconds.size() > 1;
         ++index)
      for (const KernelCall &call : candidates[index].calls)
        seconds[index] += kLaunchSeconds + estimate(call, candidates[index]);
    return std::move(
        candidates[std::ranges::min_element(seconds) - seconds.begin()]);
  }

  /// The head leaves its result in workspace.
  Result<Schedule> withEpilogue(const EpilogueLoops &fused, Task task) const {
    std::vector<size_t> inputs = task.inputs;
    std::vector<size_t> outputs = task.outputs;
    Schedule both;
    const TensorDesc &head = fused.steps.resultsOf(0).front();
    task.inputs.clear();
    for (size_t value : fused.steps.fusion->getSteps().front().inputs)
      task.inputs.push_back(inputs[value]);
    task.outputs = {task.tensors.size()};
    task.tensors.push_back({head.dtype, head.numStored()});
    OPFORGE_TRY(append(both, fused.steps.plans.front(), task));

    MapReduceLoops rest = fused.epilogue.loops.get<MapReduceLoops>();
    for (MapReduceLoops::Read &read : rest.reads)
      read.input = read.input.value_or(inputs.size());
    rest.steps.reset();
    inputs.push_back(task.outputs.front());
    task.inputs = std::move(inputs);
    task.outputs = std::move(outputs);
    OPFORGE_TRY(append(both, Plan{std::move(rest)}, task));
    both.tensors = std::move(task.tensors);
    return both;
  }

  Result<Schedule> stepByStep(const PlannedSteps &steps,
                              const Task &task) const {
    Schedule all;
    StepWalker walker(steps, task);
    OPFORGE_TRY(walker.walk(
        [&](const Plan &plan, Task &own) { return append(all, plan, own); }));
    for (const KernelCall &call : all.calls)
      for (size_t tensor : call.tensors)
        if (walker.isLiteral(tensor))
          return makeError("it reads a table of constants that its "
                           "decomposition makes");
    all.tensors = walker.takeTensors();
    return all;
  }

  Status append(Schedule &all, const Plan &plan, Task &task) const {
    OPFORGE_ASSIGN(Schedule part, schedule(plan, task));
    task.tensors = std::move(part.tensors);
    std::ranges::move(part.calls, std::back_inserter(all.calls));
    return {};
  }

  const Estimator &estimate;
  const std::vector<KernelClass> *open;
};

using Kernels = std::vector<KernelClass>;

struct KernelLister {
  const Task &task;

  Result<Kernels> operator()(const Move &) const {
    return Kernels{openMoveKernel(task)};
  }
  Result<Kernels> operator()(const Fold &fold) const {
    return Kernels{openKernel(fold, task)};
  }
  Result<Kernels> operator()(const IndexLoops &gather) const {
    OPFORGE_ASSIGN(KernelClass kernel, openKernel(gather, task));
    return Kernels{std::move(kernel)};
  }
  Result<Kernels> operator()(const MapReduceLoops &nest) const {
    OPFORGE_ASSIGN(Kernels kernels, openKernels(nest, task));
    if (isPlainReduction(nest))
      kernels.push_back(openMoveKernel(task));
    return kernels;
  }
};

/// Whether steps fuse depends on their sizes, so each has its own kernels too.
Status addOpenKernels(const Plan &plan, const Task &task, Kernels &kernels) {
  const PlannedSteps *steps = findSteps(plan);
  if (!steps || plan.loops.find<MapReduceLoops>()) {
    Result<Kernels> own = withScheme<Kernels>(plan, task, KernelLister{task});
    if (!own.ok() && !steps)
      return own.error();
    for (size_t index = 0; own.ok() && index < own->size(); ++index)
      if (!std::ranges::count(kernels, (*own)[index]))
        kernels.push_back(std::move((*own)[index]));
    if (!steps)
      return {};
  }
  return StepWalker(*steps, task).walk([&](const Plan &step, const Task &own) {
    return addOpenKernels(step, own, kernels);
  });
}

Task toTask(const Launch &launch, const Target &target, Sizes sizes) {
  Task task{target, sizes};
  for (const auto *operands : {&launch.inputs, &launch.outputs}) {
    for (const Operand &operand : *operands) {
      (operands == &launch.inputs ? task.inputs : task.outputs)
          .push_back(task.tensors.size());
      task.tensors.push_back(operand);
    }
  }
  return task;
}

} // namespace

int64_t Task::countCores() const {
  int64_t bytes = 0;
  for (const auto *numbers : {&inputs, &outputs})
    for (size_t number : *numbers)
      bytes += storageBytes(tensors[number].dtype, tensors[number].elements);
  return target.coresFor(bytes);
}

Result<Schedule> scheduleLaunch(const Launch &launch, const Target &target,
                                const Estimator &estimate,
                                const std::vector<KernelClass> *open) {
  Task task = toTask(launch, target, open ? Sizes::Open : Sizes::Fixed);
  if (launch.plan.loops.find<View>())
    return Schedule{std::move(task.tensors)};
  return Scheduler(estimate, open).schedule(launch.plan, task);
}

Result<std::vector<KernelClass>> listOpenKernels(const Launch &launch,
                                                 const Target &target) {
  Kernels kernels;
  if (!launch.plan.loops.find<View>())
    OPFORGE_TRY(addOpenKernels(launch.plan, toTask(launch, target, Sizes::Open),
                               kernels));
  return kernels;
}

} // namespace opforge::chip

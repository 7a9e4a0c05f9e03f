#include "opforge/tiling/chip/Schedule.h"

#include "opforge/tiling/chip/Product.h"
#include "opforge/tiling/ops/math/Reduce.h"

namespace opforge::chip {
namespace {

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
  return makeError("the chip has no kernel for a plan of kind '{}'",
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
  /// A move that happens to be a view is either passed over, or visited as a
  /// copy.
  enum class Views : uint8_t { Skipped, Copied };

  StepWalker(const PlannedSteps &planned, Task task, Views views)
      : planned(planned), views(views), task(std::move(task)),
        homes(this->task.inputs), outputs(this->task.outputs) {}

  /// `visit` may add workspace to the task that it is given.
  Status walk(const std::function<Status(const Plan &, Task &)> &visit) {
    const std::vector<FusedStep> &steps = planned.fusion->getSteps();
    for (size_t index = 0; index < steps.size(); ++index) {
      const FusedStep &step = steps[index];
      const auto *view = planned.plans[index].loops.find<View>();
      if (step.isConstant()) {
        addConstant(planned.resultsOf(index).front());
      } else if (view && (views == Views::Skipped || view->isAtEverySize) &&
                 !step.results.front().output) {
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
  Views views;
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

/// The first step of a fusion, as a task of its own with the fusion's outputs.
Task taskOfHead(const EpilogueLoops &fused, Task task) {
  std::vector<size_t> all = std::move(task.inputs);
  task.inputs.clear();
  for (size_t value : fused.steps.fusion->getSteps().front().inputs)
    task.inputs.push_back(all[value]);
  return task;
}

/// An epilogue that reads the head's result as one more input.
MapReduceLoops afterHead(const EpilogueLoops &fused, size_t numInputs) {
  MapReduceLoops rest = fused.epilogue.loops.get<MapReduceLoops>();
  for (MapReduceLoops::Read &read : rest.reads)
    read.input = read.input.value_or(numInputs);
  rest.steps.reset();
  return rest;
}

/// A product, with an epilogue that the cube applies itself.
struct FusedProduct {
  Product product;
  Task task;

  static std::optional<FusedProduct> find(const Plan &plan, const Task &task) {
    const auto *fused = plan.loops.find<EpilogueLoops>();
    if (!fused || !Product::describes(fused->steps.plans.front()))
      return std::nullopt;
    Result<Product> head = Product::of(fused->steps.plans.front(), task.sizes);
    Task own = taskOfHead(*fused, task);
    if (!head.ok() || !head->absorb(fused->epilogue.loops.get<MapReduceLoops>(),
                                    task.inputs, own))
      return std::nullopt;
    return FusedProduct{*std::move(head), std::move(own)};
  }
};

class Scheduler {
public:
  /// The seconds of a candidate, or nothing if it cannot be used.
  using Judge =
      std::function<std::optional<double>(const Schedule &, bool hasRivals)>;

  explicit Scheduler(Judge judge) : judge(std::move(judge)) {}

  Result<Schedule> schedule(const Plan &plan, const Task &task) const {
    if (writesNothing(task))
      return Schedule{task.tensors};
    if (std::optional<Schedule> stated = scheduleStatedTile(plan, task))
      return *std::move(stated);
    if (Product::describes(plan)) {
      OPFORGE_ASSIGN(Product product, Product::of(plan, task.sizes));
      return multiply(product, task);
    }
    if (std::optional<FusedProduct> fused = FusedProduct::find(plan, task))
      if (Result<Schedule> one = multiply(fused->product, fused->task);
          one.ok())
        return one;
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
    Schedule *best = nullptr;
    double least = 0;
    for (Schedule &candidate : candidates) {
      std::optional<double> seconds = judge(candidate, candidates.size() > 1);
      if (!seconds)
        continue;
      *seconds += kLaunchSeconds * static_cast<double>(candidate.calls.size());
      if (!best || *seconds < least)
        std::tie(best, least) = std::pair(&candidate, *seconds);
    }
    if (!best)
      return makeError("none of its kernels takes the plan of these sizes");
    return std::move(*best);
  }

  Result<Schedule> multiply(const Product &product, Task task) const {
    Schedule all;
    OPFORGE_TRY(product.walk(
        task,
        [&](const Plan &move, Task &own) { return append(all, move, own); },
        [&](Task &own) -> Status {
          OPFORGE_ASSIGN(Candidates candidates, listCandidates(product, own));
          return append(all, choose(std::move(candidates)), own);
        }));
    all.tensors = std::move(task.tensors);
    return all;
  }

  /// The head leaves its result in workspace.
  Result<Schedule> withEpilogue(const EpilogueLoops &fused,
                                const Task &whole) const {
    std::vector<size_t> inputs = whole.inputs;
    Schedule both;
    const TensorDesc &head = fused.steps.resultsOf(0).front();
    Task task = taskOfHead(fused, whole);
    size_t between = task.tensors.size();
    task.outputs = {between};
    task.tensors.push_back({head.dtype, head.numStored()});
    OPFORGE_TRY(append(both, fused.steps.plans.front(), task));

    MapReduceLoops rest = afterHead(fused, inputs.size());
    inputs.push_back(between);
    task.inputs = std::move(inputs);
    task.outputs = whole.outputs;
    OPFORGE_TRY(append(both, Plan{std::move(rest)}, task));
    both.tensors = std::move(task.tensors);
    return both;
  }

  Result<Schedule> stepByStep(const PlannedSteps &steps,
                              const Task &task) const {
    Schedule all;
    StepWalker walker(steps, task, StepWalker::Views::Skipped);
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
    return append(all, schedule(plan, task), task);
  }

  static Status append(Schedule &all, Result<Schedule> part, Task &task) {
    OPFORGE_TRY(part);
    task.tensors = std::move(part->tensors);
    std::ranges::move(part->calls, std::back_inserter(all.calls));
    return {};
  }

  Judge judge;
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

void addOnce(Kernels &kernels, KernelClass kernel) {
  if (!std::ranges::count(kernels, kernel))
    kernels.push_back(std::move(kernel));
}

Status addOpenKernels(const Product &product, Task task, Kernels &kernels) {
  return product.walk(
      task,
      [&](const Plan &, const Task &own) {
        addOnce(kernels, openMoveKernel(own));
        return Status();
      },
      [&](const Task &own) -> Status {
        OPFORGE_ASSIGN(Kernels classes, openKernels(product, own));
        for (KernelClass &kernel : classes)
          addOnce(kernels, std::move(kernel));
        return {};
      });
}

/// Whether steps fuse depends on their sizes, so each has its own kernels too.
Status addOpenKernels(const Plan &plan, const Task &task, Kernels &kernels) {
  if (Product::describes(plan)) {
    OPFORGE_ASSIGN(Product product, Product::of(plan, task.sizes));
    return addOpenKernels(product, task, kernels);
  }
  if (std::optional<FusedProduct> fused = FusedProduct::find(plan, task)) {
    OPFORGE_TRY(addOpenKernels(fused->product, fused->task, kernels));
  } else if (const auto *apart = plan.loops.find<EpilogueLoops>()) {
    Task rest = task;
    rest.inputs.push_back(task.outputs.front());
    std::ignore = addOpenKernels(Plan{afterHead(*apart, task.inputs.size())},
                                 rest, kernels);
  }
  const PlannedSteps *steps = findSteps(plan);
  if (!steps || plan.loops.find<MapReduceLoops>()) {
    Result<Kernels> own = withScheme<Kernels>(plan, task, KernelLister{task});
    if (!own.ok() && !steps)
      return own.error();
    for (size_t index = 0; own.ok() && index < own->size(); ++index)
      addOnce(kernels, std::move((*own)[index]));
    if (!steps)
      return {};
  }
  // A slice that takes all at these sizes may not at others.
  return StepWalker(*steps, task, StepWalker::Views::Copied)
      .walk([&](const Plan &step, const Task &own) {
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

Launch Launch::sizedAs(std::span<const TensorDesc> given,
                       std::span<const TensorDesc> results) && {
  for (size_t index = 0; index < given.size(); ++index)
    inputs.at(index).elements = given[index].numStored();
  for (size_t index = 0; index < results.size(); ++index)
    outputs.at(index).elements = results[index].numStored();
  return std::move(*this);
}

int64_t Task::countCores() const {
  int64_t bytes = 0;
  for (const auto *numbers : {&inputs, &outputs})
    for (size_t number : *numbers)
      bytes += storageBytes(tensors[number].dtype, tensors[number].elements);
  return target.coresFor(bytes);
}

static Result<Schedule> scheduleBy(Scheduler::Judge judge, const Launch &launch,
                                   const Target &target, Sizes sizes) {
  Task task = toTask(launch, target, sizes);
  if (launch.plan.loops.find<View>())
    return Schedule{std::move(task.tensors)};
  return Scheduler(std::move(judge)).schedule(launch.plan, task);
}

Result<Schedule> scheduleFixed(const Launch &launch, const Target &target,
                               const Estimator &estimate) {
  auto judge = [&](const Schedule &candidate, bool hasRivals) {
    double seconds = 0;
    for (const KernelCall &call : candidate.calls)
      seconds += hasRivals ? estimate(call, candidate) : 0;
    return std::optional(seconds);
  };
  return scheduleBy(judge, launch, target, Sizes::Fixed);
}

Result<Schedule>
scheduleOpen(const Launch &launch, const Target &target,
             const std::function<bool(const KernelClass &)> &hasKernel) {
  auto judge = [&](const Schedule &candidate, bool) -> std::optional<double> {
    if (!std::ranges::all_of(candidate.calls, hasKernel, &KernelCall::kernel))
      return std::nullopt;
    return candidate.roughCycles / (target.speeds.gigahertz * 1e9);
  };
  return scheduleBy(judge, launch, target, Sizes::Open);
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

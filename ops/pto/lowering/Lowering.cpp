#include "opforge/ops/pto/lowering/Lowering.h"

#include "opforge/infershape/common/DataDependent.h"
#include "opforge/ops/ir/Constants.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/ops/pto/ir/ChipRules.h"
#include "opforge/ops/pto/lowering/Samples.h"
#include "opforge/ops/transforms/Weights.h"
#include "opforge/tiling/Tiling.h"
#include "opforge/tiling/chip/Fingerprint.h"
#include "opforge/tiling/ops/index/ShapeOps.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Interfaces/ControlFlowInterfaces.h>

using namespace mlir;

namespace opforge::pto {

using npu::LaunchOp;
using LaunchUnit = LoweredLaunch::Unit;

static double secondsOf(Kernel &kernel, const chip::KernelCall &call,
                        const chip::Schedule &schedule) {
  FailureOr<Estimate> found = kernel.estimate(call, schedule);
  return succeeded(found) ? found->seconds
                          : std::numeric_limits<double>::infinity();
}

static std::optional<uint64_t> findScalarBits(Value value,
                                              const TensorDesc &tensor) {
  ElementsAttr known =
      tensor.numStored() == 1 ? npu::findWeights(value) : nullptr;
  if (!known)
    return std::nullopt;
  Result<npu::ConstantData> constant = npu::ConstantData::read(known);
  return constant.ok()
             ? std::optional(loadElement(constant->data(), 0, tensor.dtype))
             : std::nullopt;
}

static bool isSmall(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  return !type ||
         (type.hasStaticShape() && type.getNumElements() <= kMaxTrackedValues);
}

class TilePrograms::Lowerer {
public:
  Lowerer(TilePrograms &programs, func::FuncOp function)
      : programs(programs), target(programs.target), function(function) {}

  void lower() {
    function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (auto launch = dyn_cast<LaunchOp>(op)) {
        addLaunch(launch);
      } else if (isa<tensor::DimOp, tensor::RankOp>(op) || worksOnSizes(op)) {
        sizes.insert_range(op->getResults());
      } else if (isForeign(op)) {
        programs.foreignOps.push_back(op);
        return WalkResult::skip();
      }
      return WalkResult::advance();
    });
  }

private:
  static bool isConstant(Operation *op) {
    return op && op->hasTrait<OpTrait::ConstantLike>();
  }

  static bool isForeign(Operation *op) {
    return !isConstant(op) && !isa<tensor::CastOp>(op) &&
           !isa<RegionBranchOpInterface>(op) &&
           llvm::any_of(op->getResultTypes(), llvm::IsaPred<ShapedType>);
  }

  bool worksOnSizes(Operation *op) const {
    auto isSize = [&](Value operand) { return sizes.contains(operand); };
    return op->getNumRegions() == 0 &&
           llvm::any_of(op->getOperands(), isSize) &&
           llvm::all_of(op->getResults(), isSmall) &&
           llvm::all_of(op->getOperands(), [&](Value operand) {
             return isSize(operand) || isConstant(operand.getDefiningOp());
           });
  }

  void addLaunch(LaunchOp op) {
    std::string name = fmt::format(
        "{}_{}_{}", function.getName().str(), programs.launches.size(),
        llvm::convertToSnakeFromCamelCase(op.getOperatorName()));
    std::ranges::replace(name, '+', '_');
    LoweredLaunch &launch = programs.launches.emplace_back(op, std::move(name));
    launch.computesShape = worksOnSizes(op);
    if (Status status = lower(launch); !status.ok()) {
      launch.unit = LaunchUnit::Host;
      launch.reason = status.error().message;
      launch.kernels.clear();
    }
    if (launch.computesShape)
      sizes.insert_range(op->getResults());
  }

  Status lower(LoweredLaunch &launch) {
    OPFORGE_ASSIGN(npu::OperatorUse use,
                   npu::OperatorUse::fromOperands(launch.op));
    OpContext op = use.getContext();
    describeTensors(launch, op);
    launch.isFixed = canPlan(op);
    if (launch.isFixed && !launch.computesShape && copyTwin(launch, op))
      return {};
    std::vector<size_t> madeUp = listRunTimeValues(launch);
    std::vector<SamplePlan> samples;
    if (launch.isFixed) {
      OPFORGE_ASSIGN(samples.emplace_back(), planAsGiven(op, target));
    } else {
      if (!defaults)
        defaults.emplace(function).assumeDefaultSizes();
      samples = planSamples(launch.op, *defaults, madeUp, target);
    }

    bool isView =
        !samples.empty() && llvm::all_of(samples, [](const SamplePlan &sample) {
          return sample.plan.loops.find<View>();
        });
    for (const SamplePlan &sample : samples) {
      launch.computesShape |= sample.plan.loops.find<ShapeLoops>() != nullptr;
      if (dependsOnData(sample.outputs))
        return makeError("the size of its result depends on its data");
    }
    if (launch.computesShape && !isView)
      return makeError("it computes a shape");
    // Most operators that take sizes or axes as values are moves, which for
    // some values happen to move nothing.
    bool mayMove = samples.empty() ||
                   (isView && !launch.computesShape &&
                    !samples.front().plan.loops.get<View>().isAtEverySize);
    OPFORGE_TRY(launch.isFixed ? lowerFixed(launch, samples.front())
                               : lowerOpen(launch, samples, mayMove));
    launch.unit =
        launch.kernels.empty() ? LaunchUnit::View : LaunchUnit::Vector;
    for (const Kernel *kernel : launch.kernels)
      if (unitOf(kernel->getFunction()) == Unit::Cube)
        launch.unit = LaunchUnit::Cube;
    return {};
  }

  /// Networks repeat their layers, so each kind of launch is scheduled once.
  bool copyTwin(LoweredLaunch &launch, const OpContext &op) {
    std::string key = toString(op);
    llvm::raw_string_ostream stream(key);
    stream << FunctionType::get(function.getContext(),
                                launch.op->getOperandTypes(),
                                launch.op->getResultTypes())
           << launch.op.getOperatorAttrs();
    for (auto [operand, tensor] :
         llvm::zip_equal(launch.inputs, op.getInputs()))
      stream << operand.constant
             << fmt::format("{}{}", tensor.values.value_or(std::vector<Dim>()),
                            tensor.floatValues.value_or(std::vector<double>()));
    if (ArrayAttr steps = launch.op.getStepsAttr())
      for (auto step : steps.getAsRange<npu::StepAttr>())
        stream << step.getOp() << step.getAttrs() << step.getInputs()
               << step.getResults() << step.getOutputs();
    auto [entry, isNew] = twins.try_emplace(key, programs.launches.size() - 1);
    if (isNew)
      return false;
    LoweredLaunch twin = programs.launches[entry->second];
    twin.op = launch.op;
    twin.name = std::move(launch.name);
    launch = std::move(twin);
    return true;
  }

  /// The inputs that hold axes or amounts which follow from no shape.
  std::vector<size_t> listRunTimeValues(LoweredLaunch &launch) const {
    std::vector<size_t> inputs;
    for (auto [index, value] : llvm::enumerate(launch.op.getInputs()))
      if (!launch.inputs[index].isData && !sizes.contains(value) &&
          !isConstant(value.getDefiningOp()))
        inputs.push_back(index);
    return inputs;
  }

  static void describeTensors(LoweredLaunch &launch, const OpContext &op) {
    for (auto [index, value] : llvm::enumerate(launch.op.getInputs())) {
      chip::Operand &operand = launch.inputs.emplace_back(op.dtype(index));
      operand.isData = !op.getDef().inputAt(index).needsValue;
      if (op.shape(index).isStatic())
        operand.constant = findScalarBits(value, op.input(index));
    }
    for (Type type : launch.op.getResultTypes())
      launch.outputs.push_back({npu::describeType(type)->dtype});
  }

  Status lowerFixed(LoweredLaunch &launch, const SamplePlan &given) {
    // The kernels of the best candidate are built already.
    std::vector<std::pair<chip::KernelCall, std::unique_ptr<Kernel>>> built;
    auto build = [&](const chip::KernelCall &call,
                     const chip::Schedule &schedule) -> auto & {
      for (auto &[known, kernel] : built)
        if (kernel && known.block == call.block &&
            known.kernel == call.kernel && known.tensors == call.tensors)
          return kernel;
      return built
          .emplace_back(
              call, Kernel::forCall(call, schedule, launch.op.getLoc(), target))
          .second;
    };
    OPFORGE_ASSIGN(
        chip::Schedule schedule,
        chip::scheduleFixed(
            launch.at(given.plan, given.inputs, given.outputs), target,
            [&](const chip::KernelCall &call, const chip::Schedule &of) {
              return secondsOf(*build(call, of), call, of);
            }));
    for (const chip::KernelCall &call : schedule.calls)
      launch.kernels.push_back(
          keep(std::move(build(call, schedule)), launch.name));
    launch.schedule = std::make_shared<chip::Schedule>(std::move(schedule));
    return {};
  }

  Status lowerOpen(LoweredLaunch &launch, ArrayRef<SamplePlan> samples,
                   bool mayMove) {
    auto addKernels = [&](const chip::Launch &sized) -> Status {
      OPFORGE_ASSIGN(std::vector<chip::KernelClass> classes,
                     chip::listOpenKernels(sized, target));
      for (chip::KernelClass &open : classes)
        if (!llvm::is_contained(launch.open, open))
          addOpenKernel(launch, std::move(open));
      return {};
    };
    if (mayMove)
      return addKernels({Plan{StridedMap{launch.outputs.front().dtype}},
                         launch.inputs, launch.outputs});
    // An empty sample may have the plan of a fill, or be refused.
    auto hasWork = [](const SamplePlan &sample) {
      return sample.plan.numTiles() > 0;
    };
    const SamplePlan *busy = llvm::find_if(samples, hasWork);
    for (const SamplePlan &sample : samples)
      if (busy == samples.end() || hasWork(sample))
        OPFORGE_TRY(
            addKernels(launch.at(sample.plan, sample.inputs, sample.outputs)));
    const SamplePlan &first = busy == samples.end() ? samples.front() : *busy;
    Result<chip::Schedule> schedule =
        chip::scheduleOpen(launch.at(first.plan, first.inputs, first.outputs),
                           target, [&](const chip::KernelClass &kernel) {
                             return llvm::is_contained(launch.open, kernel);
                           });
    if (schedule.ok())
      launch.schedule = std::make_shared<chip::Schedule>(*std::move(schedule));
    return {};
  }

  void addOpenKernel(LoweredLaunch &launch, chip::KernelClass open) {
    auto known = llvm::find_if(
        shared, [&](const auto &entry) { return entry.first == open; });
    if (known == shared.end()) {
      std::string name = launch.open.empty() ? launch.name
                                             : fmt::format("{}_{}", launch.name,
                                                           launch.open.size());
      known = shared.emplace(
          known, open,
          keep(Kernel::forClass(open, launch.op.getLoc(), target), name));
    }
    launch.open.push_back(std::move(open));
    launch.kernels.push_back(known->second);
  }

  Kernel *keep(std::unique_ptr<Kernel> kernel, const std::string &name) {
    kernel->getFunction().setName(name);
    return programs.kernels.emplace_back(std::move(kernel)).get();
  }

  TilePrograms &programs;
  const Target &target;
  func::FuncOp function;
  std::optional<npu::CostShapes> defaults;
  /// The values that follow from shapes alone.
  DenseSet<Value> sizes;
  /// The first launch of each kind, by all that its plan depends on.
  llvm::StringMap<size_t> twins;
  /// Launches of open sizes share their kernels.
  std::vector<std::pair<chip::KernelClass, Kernel *>> shared;
};

Status checkRunsTiles(const Target &target) {
  if (target.isa == Isa::None)
    return makeError(
        "the target {} runs no tile programs, expected ascend910b, "
        "ascend910_93, ascend950 or a file of such a chip",
        target.name);
  return {};
}

std::string_view toString(LaunchUnit unit) {
  constexpr std::array kNames{"vector", "cube", "view", "host"};
  return kNames[static_cast<size_t>(unit)];
}

chip::Launch LoweredLaunch::at(const Plan &plan,
                               std::span<const TensorDesc> given,
                               std::span<const TensorDesc> results) const {
  return chip::Launch{plan, inputs, outputs}.sizedAs(given, results);
}

Kernel &LoweredLaunch::kernelOf(size_t call) const {
  return *kernels[isFixed ? call
                          : llvm::find(open, schedule->calls[call].kernel) -
                                open.begin()];
}

std::string LoweredLaunch::nameOf(const Kernel &kernel) const {
  if (!isFixed)
    return kernel.getFunction().getName().str();
  return kernels.size() == 1
             ? name
             : fmt::format("{}_{}", name,
                           llvm::find(kernels, &kernel) - kernels.begin());
}

TilePrograms::TilePrograms(func::FuncOp function, const Target &target)
    : target(target) {
  function.getContext()->loadDialect<PtoDialect>();
  Lowerer(*this, function).lower();
}

ChipProgram TilePrograms::describe() const {
  DenseMap<const Kernel *, int64_t> numbers;
  for (const std::unique_ptr<Kernel> &kernel : kernels)
    numbers.try_emplace(kernel.get(), numbers.size());
  ChipProgram program;
  for (const LoweredLaunch &launch : launches) {
    ChipProgram::Launch &entry = program.launches.emplace_back();
    Ints own;
    for (const Kernel *kernel : launch.kernels)
      own.push_back(numbers.at(kernel));
    if (own.empty())
      continue;
    if (launch.isFixed) {
      entry.fixed = ChipProgram::Calls::of(
          *launch.schedule, launch.inputs.size() + launch.outputs.size(), own);
      continue;
    }
    for (auto [open, number] : llvm::zip_equal(launch.open, own))
      entry.open[fingerprintOf(open)] = number;
    entry.inputs = launch.inputs;
    entry.outputs = launch.outputs;
  }
  return program;
}

static std::string sayHowItRuns(const LoweredLaunch &launch) {
  if (launch.unit == LaunchUnit::Host)
    return "runs on the host, because " + launch.reason;
  if (launch.unit == LaunchUnit::View)
    return "nothing runs, as its result is its input or is empty";
  auto names = llvm::map_to_vector(
      launch.kernels, [&](Kernel *kernel) { return launch.nameOf(*kernel); });
  if (launch.isFixed)
    return fmt::format("calls {}", fmt::join(names, ", then "));
  return fmt::format("calls, as its sizes decide, {}",
                     fmt::join(names, " or "));
}

LogicalResult TilePrograms::checkRules() const {
  return success(
      llvm::all_of(kernels, [&](const std::unique_ptr<Kernel> &kernel) {
        return succeeded(mlir::verify(kernel->getFunction())) &&
               succeeded(checkChipRules(kernel->getFunction(), target));
      }));
}

/// A kernel of fixed sizes is its launch's own, and names that launch's
/// tensors.
static func::FuncOp copyKernel(const LoweredLaunch &launch, size_t index) {
  func::FuncOp kernel = launch.kernels[index]->getFunction().clone();
  kernel.setName(launch.nameOf(*launch.kernels[index]));
  if (!launch.isFixed)
    return kernel;
  auto values = llvm::to_vector(
      llvm::concat<Value>(launch.op->getOperands(), launch.op->getResults()));
  for (auto [argument, tensor] : llvm::zip_equal(
           kernel.getArguments(), launch.schedule->calls[index].tensors)) {
    std::string name = tensor < values.size()
                           ? npu::nameOf(values[tensor])
                           : fmt::format("workspace{}", tensor - values.size());
    if (!name.empty())
      argument.setLoc(npu::withResultNames(launch.op->getLoc(), name));
  }
  return kernel;
}

static LogicalResult verifyCalls(const LoweredLaunch &launch) {
  for (auto [index, call] : llvm::enumerate(launch.schedule->calls)) {
    Kernel &kernel = launch.kernelOf(index);
    if (failed(
            kernel.getSimulator().verify(Kernel::bind(call, *launch.schedule))))
      return failure();
  }
  return success();
}

LogicalResult TilePrograms::verify() const {
  if (failed(checkRules()))
    return failure();
  DenseSet<const Kernel *> seen;
  for (const LoweredLaunch &launch : launches) {
    if (launch.unit == LaunchUnit::Host && !launch.computesShape)
      emitWarning(launch.op->getLoc()) << LaunchOp(launch.op).getOperatorName()
                                       << " " << sayHowItRuns(launch);
    size_t before = seen.size();
    seen.insert_range(launch.kernels);
    if (seen.size() > before && launch.schedule && failed(verifyCalls(launch)))
      return failure();
  }
  for (Operation *op : foreignOps)
    emitWarning(op->getLoc())
        << "'" << op->getName()
        << "' runs on the host, because it is no npu operator";
  return success();
}

LogicalResult TilePrograms::addTo(ModuleOp module) const {
  if (failed(verify()))
    return failure();
  SmallVector<Attribute> lines;
  if (auto earlier = module->getAttrOfType<ArrayAttr>(kLaunchesAttr))
    llvm::append_range(lines, earlier);
  SymbolTable symbols(module);
  DenseSet<const Kernel *> added;
  for (const LoweredLaunch &launch : launches) {
    lines.push_back(StringAttr::get(module.getContext(),
                                    launch.name + ": " + sayHowItRuns(launch)));
    for (auto [index, kernel] : llvm::enumerate(launch.kernels))
      if (added.insert(kernel).second || launch.isFixed)
        symbols.insert(copyKernel(launch, index));
  }
  module->setAttr(kLaunchesAttr, ArrayAttr::get(module.getContext(), lines));
  return success();
}

} // namespace opforge::pto

#include "opforge/ops/driver/PlanReport.h"

#include "opforge/ops/analysis/CostShapes.h"
#include "opforge/ops/driver/DimBounds.h"
#include "opforge/ops/host/FrameLayout.h"
#include "opforge/ops/host/Outline.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/Fused.h"
#include "opforge/ops/transforms/Conversions.h"
#include "opforge/tiling/Plan.h"
#include "opforge/tiling/graph/ArenaPacking.h"

#include <llvm/ADT/StringSet.h>

using namespace mlir;

namespace opforge::driver {
namespace {

using npu::LaunchOp;
using npu::PlanAttr;
using npu::Step;

Dim bytesOf(Type type) {
  TensorDesc desc = *npu::describeType(type);
  return desc.storageShape().isStatic() ? desc.numBytes() : Dim::unknown();
}

/// The buffers that a call takes from its executor: through both branches, and
/// once round a loop.
class Lifetimes {
public:
  Lifetimes(const npu::FrameLayout &layout, ArrayRef<LaunchReport> launches)
      : layout(layout) {
    for (const LaunchReport &launch : launches)
      if (launch.chip && launch.chip->estimate)
        chipWorkspaces[launch.op] = launch.chip->workspaceBytes;
    follow(layout.getSteps());
  }

  /// Nothing if a size is unknown.
  std::optional<Packing> pack() const {
    return isKnown ? std::optional(packBuffers(buffers)) : std::nullopt;
  }

private:
  using Holders = DenseMap<int64_t, size_t>;

  size_t acquire(Dim bytes) {
    isKnown &= bytes.isConstant();
    buffers.push_back({isKnown ? bytes.value() : 0, clock++});
    shares.push_back(1);
    return buffers.size() - 1;
  }

  void release(size_t buffer) {
    if (--shares[buffer] == 0)
      buffers[buffer].end = clock++;
  }

  void free(int64_t slot) {
    if (auto held = holders.find(slot); held != holders.end()) {
      release(held->second);
      holders.erase(held);
    }
  }

  void share(ArrayRef<int64_t> from, ArrayRef<int64_t> to,
             ArrayRef<int64_t> frees) {
    Holders moving;
    for (auto [source, slot] : llvm::zip(from, to))
      if (holders.contains(source))
        ++shares[moving[slot] = holders.at(source)];
    for (int64_t slot : llvm::concat<const int64_t>(frees, to))
      free(slot);
    holders.insert_range(moving);
  }

  void follow(ArrayRef<Step> steps) {
    for (const Step &step : steps) {
      for (const std::vector<Step> &region : step.regions)
        follow(region);
      auto launch = dyn_cast<LaunchOp>(step.op);
      PlanAttr plan = launch ? launch.getPlanAttr() : nullptr;
      if (step.kind == Step::Kind::Move) {
        share(step.inputs, step.outputs, step.frees);
      } else if (plan && plan.getEngine() == StringRef(View::kEngine)) {
        share(step.inputs[findViewed(launch)], step.outputs, step.frees);
      } else if (step.kind == Step::Kind::Launch ||
                 step.kind == Step::Kind::Call) {
        for (int64_t slot : step.outputs)
          holders[slot] = acquire(bytesOf(layout.getSlots()[slot].type));
        if (auto onChip = chipWorkspaces.find(step.op);
            onChip != chipWorkspaces.end())
          release(acquire(onChip->second));
        else if (launch)
          release(acquire(plan ? plan.getWorkspaceBytes() : Dim::unknown()));
      }
      if (step.kind != Step::Kind::Move)
        llvm::for_each(step.frees, [&](int64_t slot) { free(slot); });
    }
  }

  static size_t findViewed(LaunchOp launch) {
    const OpDef *def = npu::findDef(launch);
    size_t input = 0;
    while (def && input + 1 < launch->getNumOperands() &&
           def->inputAt(input).needsValue)
      ++input;
    return input;
  }

  const npu::FrameLayout &layout;
  DenseMap<Operation *, int64_t> chipWorkspaces;
  std::vector<Lifetime> buffers;
  /// By buffer.
  Ints shares;
  /// By slot.
  Holders holders;
  int64_t clock = 0;
  bool isKnown = true;
};

LaunchReport describeLaunch(LaunchOp launch) {
  LaunchReport report{.op = launch,
                      .result = *npu::describeType(launch.getType(0))};
  if (PlanAttr plan = launch.getPlanAttr())
    report.bytesMoved = plan.getBytesMoved();
  if (auto cause = launch->getAttrOfType<StringAttr>(npu::kForcedByAttr))
    report.forcedBy = cause.str();
  Result<npu::OperatorUse> use = npu::OperatorUse::fromTypes(launch);
  for (auto [index, input] : llvm::enumerate(launch.getInputs()))
    if (!use.ok() || !use->getContext().getDef().inputAt(index).needsValue)
      report.inputFormats.push_back(formatOf(input));

  auto count = [&](StringRef op, Type from, Type to) {
    if (op != npu::TransDataOp::getOperatorName())
      return;
    ++report.conversions;
    report.conversionBytes =
        report.conversionBytes + bytesOf(from) + bytesOf(to);
  };
  SmallVector<Type> types(launch->getOperandTypes());
  if (!launch.getSteps()) {
    if (!types.empty())
      count(launch.getOperatorName(), types.front(), launch.getType(0));
    return report;
  }
  for (auto step : launch.getStepsAttr().getAsRange<npu::StepAttr>()) {
    llvm::append_range(types, step.getResults().getAsValueRange<TypeAttr>());
    if (!step.getInputs().empty())
      count(step.getOp(), types[step.getInputs()[0]], types.back());
  }
  return report;
}

FailureOr<ChipReport> describeOnChip(const pto::LoweredLaunch &launch,
                                     const Target &target) {
  ChipReport report{launch.unit, launch.reason};
  if (!launch.isOnChip() || !launch.isFixed)
    return report;
  const chip::Schedule &schedule = *launch.schedule;
  report.estimate.emplace();
  report.kernels = std::ssize(schedule.calls);
  for (auto [call, kernel] : llvm::zip_equal(schedule.calls, launch.kernels)) {
    FailureOr<pto::Estimate> estimate = kernel->estimate(call, schedule);
    if (failed(estimate))
      return failure();
    report.estimate->append(*estimate);
    bool isOnOwnUnit = (call.kernel.unit() == Unit::Cube) ==
                       (launch.unit == pto::LoweredLaunch::Unit::Cube);
    if (isOnOwnUnit)
      report.cores = std::max(report.cores, coresOf(call.block));
    report.tiles += call.tiles;
    report.bufferBytes = std::max(report.bufferBytes, call.bufferBytes);
    llvm::append_range(report.grids, call.grids);
  }
  auto bytesIn = [](ArrayRef<chip::Operand> tensors) {
    int64_t bytes = 0;
    for (const chip::Operand &tensor : tensors)
      if (tensor.isData && !tensor.constant)
        bytes += storageBytes(tensor.dtype, tensor.elements);
    return bytes;
  };
  ArrayRef<chip::Operand> tensors = schedule.tensors;
  size_t numInputs = launch.inputs.size();
  report.workspaceBytes =
      bytesIn(tensors.drop_front(numInputs + launch.outputs.size()));
  // A slice or a gather need not read all of its input.
  int64_t read = std::min(bytesIn(tensors.take_front(numInputs)),
                          report.estimate->transfers.loadBytes);
  int64_t written = bytesIn(tensors.slice(numInputs, launch.outputs.size()));
  report.floorSeconds = chip::floorSeconds(read, written, target);
  for (const chip::KernelCall &call : schedule.calls)
    if (call.kernel.unit() == Unit::Cube)
      report.floorSeconds =
          chip::cubeFloorSeconds(call.kernel.inputs.front(),
                                 call.multiplications, read, written, target);
  return report;
}

LogicalResult addEstimates(PlanReport &report, func::FuncOp function,
                           const Target &target) {
  pto::TilePrograms programs(function, target);
  report.estimatedSeconds = 0;
  for (auto [own, lowered] :
       llvm::zip_equal(report.launches, programs.getLaunches())) {
    FailureOr<ChipReport> onChip = describeOnChip(lowered, target);
    if (failed(onChip))
      return failure();
    own.chip = *std::move(onChip);
    if (!lowered.isOnChip())
      continue;
    // A product's own plan knows nothing of the cube's blocks.
    if (const std::optional<pto::Estimate> &estimate = own.chip->estimate;
        estimate && lowered.unit == pto::LoweredLaunch::Unit::Cube)
      own.bytesMoved =
          estimate->transfers.loadBytes + estimate->transfers.storeBytes;
    if (!own.chip->estimate || !npu::alwaysRuns(own.op))
      report.estimatedSeconds.reset();
    else if (report.estimatedSeconds)
      *report.estimatedSeconds += own.chip->estimate->seconds;
  }
  return success();
}

/// Fixes the dims that are still open, and returns their sizes.
Result<NamedSizes> assumeDefaultSizes(Graph &graph) {
  OPFORGE_TRY(graph.inlineCalls());
  NamedSizes sizes = npu::CostShapes(graph.getEntry()).assumeDefaultSizes();
  llvm::StringSet<> open;
  for (const std::vector<NamedDim> &dims : npu::nameAllDims(graph.getEntry()))
    for (const NamedDim &dim : dims)
      if (dim.range.min != dim.range.max)
        open.insert(dim.name);
  std::erase_if(sizes,
                [&](const auto &size) { return !open.contains(size.first); });
  OPFORGE_TRY(applyDimBounds(graph.getEntry(), toDimBounds(sizes)));
  return sizes;
}

} // namespace

std::vector<std::string> toDimBounds(const NamedSizes &sizes) {
  std::vector<std::string> bounds;
  for (const auto &[name, size] : sizes)
    bounds.push_back(fmt::format("{}={}", name, size));
  return bounds;
}

std::string formatOf(Value value) {
  npu::LayoutAttr layout = npu::getLayoutAttr(value.getType());
  return std::string(toString(layout ? layout.getFormat() : Format::ND));
}

std::string describeTensor(const TensorDesc &desc) {
  return desc.blocking ? fmt::format("{}{} {}", desc.dtype, desc.storageShape(),
                                     desc.blocking->layout.storage)
                       : toString(desc);
}

Result<PlanReport> PlanReport::of(Graph &graph, const Target &target,
                                  npu::Optimizations optimizations) {
  PlanReport report;
  OPFORGE_ASSIGN(report.assumedSizes, assumeDefaultSizes(graph));
  OPFORGE_TRY(graph.tile(target, optimizations));
  func::FuncOp function = graph.getEntry();
  SymbolTable symbols(graph.getModule());
  OPFORGE_TRY(graph.check(npu::outlineForeignOps(function, symbols)));
  FailureOr<npu::FrameLayout> layout = npu::FrameLayout::compute(function);
  OPFORGE_TRY(graph.check(layout));

  function.walk([&](LaunchOp launch) {
    report.launches.push_back(describeLaunch(launch));
  });
  if (target.isa != Isa::None)
    OPFORGE_TRY(graph.check(addEstimates(report, function, target)));
  for (const LaunchReport &own : report.launches) {
    Dim times = npu::alwaysRuns(own.op) ? 1 : Dim::unknown();
    report.bytesMoved = report.bytesMoved + times * own.bytesMoved;
    report.conversions += own.conversions;
    if (own.conversions > 0)
      report.conversionBytes =
          report.conversionBytes + times * own.conversionBytes;
  }
  std::optional<Packing> packing = Lifetimes(*layout, report.launches).pack();
  report.peakBytes = packing ? packing->bytes : Dim::unknown();
  report.liveBytes = packing ? packing->liveBytes : Dim::unknown();
  return report;
}

} // namespace opforge::driver

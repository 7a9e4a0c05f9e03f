#include "opforge/ops/pto/lowering/Lowering.h"

#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/Constants.h"
#include "opforge/ops/ir/Fused.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/ops/pto/ir/DeviceState.h"
#include "opforge/ops/pto/lowering/Schemes.h"
#include "opforge/ops/pto/lowering/Sync.h"
#include "opforge/ops/transforms/Weights.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/Dominance.h>
#include <mlir/Transforms/CSE.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

using namespace mlir;

namespace opforge::pto {
namespace {

using npu::LaunchOp;

/// A plan, and how to write it as a tile program.
struct Recipe {
  int64_t cores;
  std::function<void(KernelBuilder &)> build;
  /// For a move: the one type that all its tensors are seen in.
  Type movedType;
};

Type bitsOf(DType dtype, MLIRContext *context) {
  return IntegerType::get(context, storageBits(dtype));
}

/// A tile's integers have no sign, and it has no type for fp8.
Type elementFor(DType dtype, MLIRContext *context) {
  return DTypeSet{DType::F16, DType::BF16, DType::F32}.contains(dtype)
             ? npu::toElementType(dtype, context)
             : bitsOf(dtype, context);
}

Result<Recipe> prepareMove(LaunchOp launch, const OpContext &op, Plan plan,
                           const Target &target) {
  if (const auto *view = plan.loops.find<View>()) {
    const TensorDesc &x = op.input(view->input);
    StridedMap copy = StridedMap::copy(x.dtype, x.numStored());
    copy.pieces.front().input = view->input;
    OPFORGE_ASSIGN(plan, planMove(std::move(copy), target));
  }
  StridedMap map = plan.loops.get<StridedMap>();
  for (DType dtype : {map.dtype, npu::describeType(launch.getType(0))->dtype})
    if (int bits = storageBits(dtype); bits < 8 || bits > 32)
      return makeError("{} has the element type {}, expected one of 1, 2 or 4 "
                       "bytes in a tile program",
                       op.getDef().getName(), dtype);
  if (ElementsAttr fill =
          map.fillInput ? npu::findWeights(launch.getOperand(*map.fillInput))
                        : nullptr) {
    OPFORGE_ASSIGN(npu::ConstantData constant, npu::ConstantData::read(fill));
    map.fillBits = loadElement(constant.data(), 0, map.dtype);
    map.fillInput.reset();
  }
  // C++ has no literal for a NaN's bits, and the vendor's simulator no bf16.
  bool needsBits =
      map.fillBits != 0 &&
      (map.dtype == DType::BF16 ||
       !std::isfinite(toDouble(decodeScalar(map.fillBits, map.dtype))));
  Type moved =
      (needsBits ? bitsOf : elementFor)(map.dtype, launch.getContext());
  plan.loops = std::move(map);
  size_t inputs = op.getInputs().size();
  return Recipe{
      plan.blockDim(),
      [=](KernelBuilder &builder) { buildMove(builder, plan, inputs); }, moved};
}

Result<Recipe> prepare(LaunchOp launch, const Target &target) {
  OPFORGE_ASSIGN(npu::OperatorUse use, npu::OperatorUse::fromOperands(launch));
  OPFORGE_ASSIGN(std::vector<TensorDesc> outputs,
                 use.inferResults(LogLevel::Trace));
  OpContext op = use.getContext();
  const std::string &name = op.getDef().getName();
  size_t inputs = op.getInputs().size();
  for (size_t input = 0; input < inputs && !canPlan(op); ++input)
    if (op.getDef().inputAt(input).needsValue &&
        !npu::findWeights(launch.getOperand(input)))
      return makeError(
          "{} gets '{}' at run time, expected a constant in a tile program",
          name,
          launch.getSteps() ? npu::nameOf(launch.getOperand(input))
                            : op.inputName(input));
  if (!canPlan(op))
    return makeError("{} is planned at run time, expected static shapes",
                     toString(op));
  OPFORGE_ASSIGN(Plan plan, planOp(op, outputs, target, LogLevel::Trace));

  if (plan.loops.find<View>() || plan.loops.find<StridedMap>())
    return prepareMove(launch, op, std::move(plan), target);
  if (const auto *given = plan.loops.find<MapReduceLoops>()) {
    Result<MapReduceLoops> nest = legalizeMapReduce(*given);
    if (!nest.ok())
      return makeError("{} {}", name, nest.error().message);
    return Recipe{plan.blockDim(), [=](KernelBuilder &builder) {
                    buildMapReduce(builder, *nest, plan.grids.front(), inputs);
                  }};
  }
  if (!plan.loops.find<GatherMap>())
    return makeError("{} has no tile program, expected a move, PadV3Grad or an "
                     "elementwise op",
                     name);
  if (!isa<FloatType>(elementFor(op.dtype(0), launch.getContext())))
    return makeError(
        "{} has the element type {}, expected f16, bf16 or f32 in a "
        "tile program",
        name, op.dtype(0));
  return Recipe{plan.blockDim(), [=](KernelBuilder &builder) {
                  buildGatherSum(builder, plan, inputs);
                }};
}

class LaunchLowering {
public:
  LaunchLowering(const Target &target, MLIRContext *context) : target(target) {
    RewritePatternSet list(context);
    for (RegisteredOperationName op : context->getRegisteredOperations())
      if (op.getDialectNamespace() == "arith" ||
          op.getDialectNamespace() == "scf")
        op.getCanonicalizationPatterns(list, context);
    patterns = std::move(list);
  }

  LoweredLaunch lower(LaunchOp launch, const Recipe &recipe,
                      const std::string &name) {
    // The largest tiles with which all buffers fit. If none do, the verifier
    // lists them.
    constexpr int64_t kLeastTileBytes = 2 * kBlockBytes;
    int64_t tileBytes = std::max(target.bufferBytes / 2, kLeastTileBytes);
    BufferNeeds needs;
    for (;; tileBytes = tileBytes * 3 / 4) {
      tileBytes -= tileBytes % kLeastTileBytes;
      OwningOpRef<func::FuncOp> trial = declare(launch, recipe, name);
      KernelBuilder builder(*trial, tileBytes, {});
      recipe.build(builder);
      needs = builder.getNeeds();
      if (totalBytes(needs) <= target.bufferBytes ||
          tileBytes == kLeastTileBytes)
        break;
    }

    LoweredLaunch lowered{declare(launch, recipe, name)};
    KernelBuilder builder(lowered.kernel, tileBytes, std::move(needs));
    recipe.build(builder);
    builder.finish();
    simplify(lowered.kernel);
    insertSync(lowered.kernel, target.isa);
    simplify(lowered.kernel);
    addResets(lowered.kernel, target.isa);
    nameArguments(launch, lowered);
    return lowered;
  }

private:
  static SmallVector<Value> tensorsOf(LaunchOp launch) {
    return llvm::to_vector(
        llvm::concat<Value>(launch->getOperands(), launch->getResults()));
  }

  static func::FuncOp declare(LaunchOp launch, const Recipe &recipe,
                              const std::string &name) {
    Builder builder(launch);
    auto types =
        llvm::map_to_vector(tensorsOf(launch), [&](Value tensor) -> Type {
          TensorDesc desc = *npu::describeValue(tensor);
          return MemRefType::get(
              {desc.numStored()},
              recipe.movedType ? recipe.movedType
                               : elementFor(desc.dtype, launch.getContext()));
        });
    auto kernel = func::FuncOp::create(launch.getLoc(), name,
                                       builder.getFunctionType(types, {}));
    kernel->setAttr(kCoresAttr, builder.getI64IntegerAttr(
                                    std::max<int64_t>(recipe.cores, 1)));
    for (size_t index = launch->getNumOperands(); index < types.size(); ++index)
      kernel.setArgAttr(index, kOutputAttr, builder.getUnitAttr());
    return kernel;
  }

  void simplify(func::FuncOp kernel) const {
    std::ignore = applyPatternsGreedily(kernel, patterns);
    IRRewriter rewriter(kernel);
    DominanceInfo dominance(kernel);
    eliminateCommonSubExpressions(rewriter, dominance, kernel);
  }

  /// Also drops the inputs that hold only axes or amounts.
  static void nameArguments(LaunchOp launch, LoweredLaunch &lowered) {
    llvm::BitVector unused(lowered.kernel.getNumArguments());
    for (auto [index, argument, tensor] :
         llvm::enumerate(lowered.kernel.getArguments(), tensorsOf(launch))) {
      std::string name = npu::nameOf(tensor);
      argument.setLoc(name.empty()
                          ? UnknownLoc::get(launch.getContext())
                          : npu::withResultNames(tensor.getLoc(), name));
      if (index < launch->getNumOperands() && argument.use_empty())
        unused.set(index);
      else if (index < launch->getNumOperands())
        lowered.inputs.push_back(index);
    }
    std::ignore = lowered.kernel.eraseArguments(unused);
  }

  const Target &target;
  FrozenRewritePatternSet patterns;
};

LogicalResult checkStatic(func::FuncOp function) {
  std::vector<std::vector<NamedDim>> names = npu::nameAllDims(function);
  for (auto [argument, dims] :
       llvm::zip_equal(function.getArguments(), names)) {
    Result<TensorDesc> desc = npu::describeType(argument.getType());
    if (!desc.ok() || !desc->shape.hasRank())
      return emitError(argument.getLoc(), "argument '")
             << npu::nameOf(argument) << "' is " << argument.getType()
             << ", expected a tensor of static shape in a tile program";
    for (auto [axis, size] : llvm::enumerate(desc->shape.dims()))
      if (!size.isConstant())
        return emitError(
            argument.getLoc(),
            fmt::format("axis {} of '{}' is dynamic, expected a static "
                        "shape in a tile program: give --dim {}=SIZE",
                        axis, npu::nameOf(argument), dims.at(axis).name));
  }
  return success();
}

} // namespace

Status checkRunsTiles(const Target &target) {
  if (target.isa == Isa::None)
    return makeError(
        "the target {} runs no tile programs, expected ascend910b, "
        "ascend910_93, ascend950 or a file of such a chip",
        target.name);
  return {};
}

FailureOr<std::vector<LoweredLaunch>>
lowerLaunches(func::FuncOp function, const Target &target, ModuleOp module) {
  if (Status status = checkRunsTiles(target); !status.ok())
    return emitError(UnknownLoc::get(function.getContext()),
                     status.error().message);
  if (failed(checkStatic(function)))
    return failure();
  LaunchLowering lowering(target, function.getContext());
  SymbolTable symbols(module);
  std::vector<LoweredLaunch> lowered;
  bool allCovered = true;
  for (Operation &op : function.getOps()) {
    if (isa<tensor::CastOp, func::ReturnOp>(op) ||
        op.hasTrait<OpTrait::ConstantLike>())
      continue;
    auto launch = dyn_cast<LaunchOp>(op);
    Result<Recipe> recipe =
        launch
            ? prepare(launch, target)
            : makeError("'{}' has no tile program, expected only npu operators",
                        op.getName().getStringRef().str());
    if (!recipe.ok()) {
      emitError(op.getLoc(), recipe.error().message);
      allCovered = false;
      continue;
    }
    std::string name = fmt::format(
        "{}_{}_{}", function.getName().str(), lowered.size(),
        llvm::convertToSnakeFromCamelCase(launch.getOperatorName()));
    std::ranges::replace(name, '+', '_');
    symbols.insert(
        lowered.emplace_back(lowering.lower(launch, *recipe, name)).kernel);
  }
  if (!allCovered)
    return failure();
  return lowered;
}

} // namespace opforge::pto

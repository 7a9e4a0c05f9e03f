// Convolutions and matrix products run narrow. Any other op follows its
// operands: it is wide if one of them is, or if it is of a kind that needs the
// range or the bits. So what a square, a sum or a large constant starts stays
// in f32 up to the next heavy op, most often inside one fused launch.

#include "opforge/ops/transforms/PrecisionChoice.h"

#include "opforge/infershape/Infer.h"
#include "opforge/infershape/ops/nn/MatMul.h"
#include "opforge/ops/Ops.h"
#include "opforge/ops/ir/Constants.h"
#include "opforge/ops/transforms/Weights.h"
#include "opforge/registry/element/Program.h"

#include <mlir/IR/TypeUtilities.h>

#include <cstring>

using namespace mlir;

namespace opforge::npu {
namespace {

bool isPlainF32(Value value) {
  auto ranked = dyn_cast<RankedTensorType>(value.getType());
  if (!isa<TensorType>(value.getType()) ||
      !getElementTypeOrSelf(value).isF32() || (ranked && ranked.getEncoding()))
    return false;
  Result<TensorDesc> desc = describeValue(value);
  return desc.ok() && !desc->blocking && !desc->mayBeBlocked;
}

constexpr float kLeastNormalF16 = 0x1p-14;
constexpr float kLargestF16 = 65504;
constexpr float kLargestBF16 = 0x1.FEp127;
/// Adding more than this to an f16 leaves no fraction of it.
constexpr float kLargestSummand = 2048;

/// What is known of an f32 tensor's elements. Each is worse than the last.
enum class Contents : uint8_t {
  /// An activation or a weight, which is taken to fit.
  Ordinary,
  /// Made of sizes, positions and constants alone. Its last bits matter.
  Counted,
  /// Made with a constant that does not fit, such as a mask of -1e9.
  Huge
};

/// Of the finite elements that are not zero.
struct Magnitudes {
  float least = std::numeric_limits<float>::infinity();
  float greatest = 0;

  bool vanishes() const { return greatest > 0 && greatest < kLeastNormalF16; }
};

std::optional<Magnitudes> measureConstant(Value value) {
  ElementsAttr elements = findWeights(value);
  Result<ConstantData> constant =
      elements ? ConstantData::read(elements) : makeError("");
  if (!constant.ok())
    return std::nullopt;
  Magnitudes found;
  for (int64_t index = 0, count = elements.size(); index < count; ++index) {
    float element = 0;
    std::memcpy(&element, constant->data() + index * sizeof(float),
                sizeof(float));
    if (element == 0 || !std::isfinite(element))
      continue;
    found.least = std::min(found.least, std::abs(element));
    found.greatest = std::max(found.greatest, std::abs(element));
  }
  return found;
}

// Kinds of ops.

/// It takes even fp8, in which nothing computes.
bool onlyMoves(Operation *op) {
  const OpDef *def = findDef(op);
  return !isa<CastOp>(op) &&
         llvm::any_of(def->getInputs(), [](const InputDef &input) {
           return input.dtypes.contains(DType::F8E4M3FN);
         });
}

/// Each element of its data reaches its result.
bool keepsAllElements(Operation *op) {
  return isa<ReshapeOp, FlattenOp, SqueezeOp, SqueezeV3Op, UnsqueezeOp,
             UnsqueezeV3Op, TransposeOp, ConcatOp, PackOp, PadOp, PadV3Op,
             MirrorPadOp, ConstantPadNdOp, DepthToSpaceOp, SpaceToDepthOp,
             RollOp, TileOp, ExpandOp, BroadcastToOp>(op);
}

/// It sums in f32 whatever its type, and takes its parameters in f32.
bool normalizes(Operation *op) {
  return findDef(op)->getMapReduceRule() || isa<RmsNormOp, LpNormalizeOp>(op);
}

/// Its result is small, however large its operand.
bool isBounded(Operation *op) {
  return (normalizes(op) && !isa<LogSoftmaxV2Op, BNInferOp>(op)) ||
         isa<SinOp, CosOp, TanhOp, SigmoidOp, ErfOp, ExpOp>(op);
}

/// Its result can be far larger or smaller than its operands.
bool needsRange(Operation *op) {
  return isa<SquareOp, PowOp, ExpOp, ReciprocalOp, RsqrtOp, ReduceSumOp,
             ReduceProdOp, CumsumOp>(op) ||
         (isa<MulOp>(op) && op->getOperand(0) == op->getOperand(1));
}

/// It makes a large error of a rounded operand.
bool needsExactOperands(Operation *op) {
  if (isa<CastOp>(op))
    return getElementTypeOrSelf(op->getResult(0)).isInteger();
  return isa<SinOp, CosOp, TanOp, FloorOp, CeilOp, RoundOp, ModOp, FloorModOp,
             FloorDivOp>(op);
}

/// As in `x - mean(x)`, with which a written-out normalization starts.
bool isStatisticOfItsUser(Operation *op) {
  return isa<ReduceMeanOp, ReduceMaxOp>(op) &&
         llvm::any_of(op->getUsers(), [&](Operation *user) {
           return llvm::is_contained(user->getOperands(), op->getOperand(0));
         });
}

/// A plugin's op may have needs that we cannot know.
bool isKnownOperator(Operation *op) {
  const OpDef *def = findDef(op);
  return def && isa<NpuDialect>(op->getDialect()) &&
         !isa<CustomOp, TransDataOp>(op) &&
         op->hasTrait<OpTrait::ZeroRegions>() &&
         isa<InferShapedTypeOpInterface>(op) &&
         !isa<FusedOp>(op->getParentOp()) &&
         def->checkInputCount(op->getNumOperands()).ok();
}

/// The f32 operands whose elements it computes with.
SmallVector<OpOperand *> findDataUses(Operation *op) {
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : op->getOpOperands())
    if (const InputDef &input = findDef(op)->inputAt(use.getOperandNumber());
        getElementTypeOrSelf(use.get()).isF32() && !input.needsValue)
      uses.push_back(&use);
  return uses;
}

class PrecisionChooser {
public:
  PrecisionChooser(FunctionOpInterface function, DType narrow)
      : narrow(narrow) {
    function->walk([&](Operation *op) {
      if (isKnownOperator(op))
        ops.push_back(op);
      else if (op->getNumResults() == 1 && isPlainF32(op->getResult(0)))
        noteConstant(op->getResult(0));
    });
    known.insert_range(ops);
  }

  PrecisionChoice choose() && {
    for (Operation *op : ops)
      findContents(op);
    for (Operation *op : llvm::reverse(ops))
      findDemands(op);
    for (Operation *op : ops)
      chooseFor(op);
    // What only rearranges constants, as an embedding does, suits its users.
    for (Operation *op : llvm::reverse(ops))
      if (onlyMovesConstants(op) &&
          llvm::any_of(op->getUses(), [&](OpOperand &use) {
            return choice.narrowUses.contains(&use);
          }))
        makeNarrow(op, findDataUses(op));
    return std::move(choice);
  }

private:
  void noteConstant(Value value) {
    std::optional<Magnitudes> found = measureConstant(value);
    if (!found)
      return;
    constants[value] = *found;
    if (found->greatest > (narrow == DType::F16 ? kLargestF16 : kLargestBF16))
      contents[value] = Contents::Huge;
  }

  /// The magnitudes of its results, if it moves only constants.
  std::optional<Magnitudes> measureMoved(Operation *op) const {
    SmallVector<OpOperand *> uses = findDataUses(op);
    if (uses.empty() || !onlyMoves(op))
      return std::nullopt;
    Magnitudes all;
    for (OpOperand *use : uses) {
      auto own = constants.find(use->get());
      if (own == constants.end())
        return std::nullopt;
      all = {std::min(all.least, own->second.least),
             std::max(all.greatest, own->second.greatest)};
    }
    return all;
  }

  bool onlyMovesConstants(Operation *op) const {
    return op->getNumResults() > 0 && constants.contains(op->getResult(0));
  }

  Contents contentsOfResults(Operation *op) const {
    if (isa<RangeOp>(op))
      return Contents::Counted;
    if (isa<CastOp>(op))
      if (Type from = getElementTypeOrSelf(op->getOperand(0));
          from.isInteger() && from.getIntOrFloatBitWidth() > 8)
        return Contents::Counted;
    if (isBounded(op))
      return Contents::Ordinary;
    if (hasHugeAttribute(op))
      return Contents::Huge;
    bool hasCounted = false;
    bool hasActivation = findDef(op)->isHeavy();
    for (OpOperand *use : findDataUses(op)) {
      Contents own = contents.lookup(use->get());
      // A clip's bounds are seldom reached.
      bool isBound = isa<ClipByValueOp>(op) && use->getOperandNumber() > 0;
      if (own == Contents::Huge && !isBound)
        return own;
      hasCounted |= own == Contents::Counted;
      hasActivation |=
          own == Contents::Ordinary && !constants.contains(use->get());
    }
    return hasCounted && !hasActivation ? Contents::Counted
                                        : Contents::Ordinary;
  }

  void findContents(Operation *op) {
    Contents own = contentsOfResults(op);
    std::optional<Magnitudes> moved = measureMoved(op);
    for (Value result : op->getResults()) {
      if (!getElementTypeOrSelf(result).isF32())
        continue;
      contents[result] = own;
      if (moved)
        constants[result] = *moved;
    }
  }

  bool canRunHeavyNarrow(Operation *op) const {
    return llvm::all_of(op->getOpOperands(), [&](OpOperand &use) {
      bool vanishes = narrow == DType::F16 &&
                      use.getOperandNumber() != kBiasInput &&
                      constants.lookup(use.get()).vanishes();
      return isPlainF32(use.get()) && !vanishes &&
             contents.lookup(use.get()) == Contents::Ordinary;
    });
  }

  bool hasExactResult(Operation *op) const {
    return llvm::any_of(op->getResults(),
                        [&](Value result) { return exact.contains(result); });
  }

  /// Whether a heavy op's copy of it can serve all its users.
  bool canRound(Value value) const {
    return feedsHeavy.contains(value) && !exact.contains(value) &&
           llvm::all_of(value.getUsers(),
                        [&](Operation *user) { return known.contains(user); });
  }

  bool movesForHeavy(Operation *op) const {
    return keepsAllElements(op) && canRound(op->getResult(0));
  }

  void findDemands(Operation *op) {
    const OpDef &def = *findDef(op);
    bool passesExact =
        !def.isHeavy() && (needsExactOperands(op) || hasExactResult(op));
    bool passesHeavy =
        def.isHeavy() ? canRunHeavyNarrow(op) : movesForHeavy(op);
    for (OpOperand &use : op->getOpOperands()) {
      if (def.inputAt(use.getOperandNumber()).isShapeOnly)
        continue;
      if (passesExact || def.inputAt(use.getOperandNumber()).needsValue)
        exact.insert(use.get());
      else if (passesHeavy && isPlainF32(use.get()))
        feedsHeavy.insert(use.get());
    }
  }

  /// Whether a constant can be rounded for this use.
  static bool fits(OpOperand &use, const Magnitudes &constant) {
    Operation *op = use.getOwner();
    bool divides = isa<DivOp, RealDivOp>(op) && use.getOperandNumber() == 1;
    // A threshold would move.
    bool compares = !getElementTypeOrSelf(op->getResult(0)).isF32() &&
                    constant.greatest > 0;
    return constant.greatest <= kLargestSummand && !constant.vanishes() &&
           !compares && (!divides || constant.least >= kLeastNormalF16);
  }

  bool canReadNarrow(OpOperand &use) const {
    Value value = use.get();
    if (auto constant = constants.find(value); constant != constants.end())
      return fits(use, constant->second);
    return choice.narrowResults.contains(value) || canRound(value);
  }

  void chooseFor(Operation *op) {
    SmallVector<OpOperand *> uses = findDataUses(op);
    if (!uses.empty() && findDef(op)->inputAt(0).isShapeOnly) {
      if (choice.isStoredNarrow(op->getOperand(0)))
        choice.narrowUses.insert(uses.front());
      return;
    }
    if (normalizes(op) && !uses.empty())
      uses.truncate(uses.front()->getOperandNumber() == 0 ? 1 : 0);
    if (wantsNarrow(op, uses))
      makeNarrow(op, uses);
    for (Value result : op->getResults())
      if (canRound(result) && !choice.narrowResults.contains(result) &&
          !onlyMovesConstants(op))
        choice.roundedResults.insert(result);
  }

  bool wantsNarrow(Operation *op, ArrayRef<OpOperand *> uses) const {
    if (uses.empty() || onlyMovesConstants(op))
      return false;
    if (findDef(op)->isHeavy())
      return canRunHeavyNarrow(op);
    if (movesForHeavy(op))
      return true;
    if (needsRange(op) || needsExactOperands(op) || isStatisticOfItsUser(op) ||
        hasExactResult(op))
      return false;
    return llvm::all_of(uses,
                        [&](OpOperand *use) { return canReadNarrow(*use); });
  }

  /// Does nothing if the op's rule refuses the type, or an attribute's value in
  /// it.
  void makeNarrow(Operation *op, ArrayRef<OpOperand *> uses) {
    if (!llvm::all_of(uses,
                      [](OpOperand *use) { return isPlainF32(use->get()); }) ||
        hasHugeAttribute(op) || (!findDef(op)->isHeavy() && hasExactResult(op)))
      return;
    Result<OperatorUse> use =
        OperatorUse::fromTypes(cast<OperatorInterface>(op));
    if (!use.ok())
      return;
    for (OpOperand *operand : uses)
      use->getInput(operand->getOperandNumber()).dtype = narrow;
    Result<std::vector<TensorDesc>> results =
        inferShapes(use->getContext(), LogLevel::Trace);
    if (!results.ok() || results->size() != op->getNumResults())
      return;
    choice.narrowUses.insert_range(uses);
    for (auto [result, desc] : llvm::zip_equal(op->getResults(), *results))
      if (desc.dtype == narrow && getElementTypeOrSelf(result).isF32())
        choice.narrowResults.insert(result);
  }

  /// Such as a pad's fill.
  static bool hasHugeAttribute(Operation *op) {
    return llvm::any_of(op->getAttrDictionary(), [](NamedAttribute attr) {
      auto number = dyn_cast<FloatAttr>(attr.getValue());
      return number && number.getValue().isFinite() &&
             std::abs(number.getValueAsDouble()) > kLargestSummand;
    });
  }

  DType narrow;
  SmallVector<Operation *> ops;
  DenseSet<Operation *> known;
  /// With what only moves them.
  DenseMap<Value, Magnitudes> constants;
  DenseMap<Value, Contents> contents;
  /// Those that decide a size, an integer or a phase.
  DenseSet<Value> exact;
  /// Those that a narrow heavy op reads all of, and that so have to fit.
  DenseSet<Value> feedsHeavy;
  PrecisionChoice choice;
};

} // namespace

PrecisionChoice PrecisionChoice::of(FunctionOpInterface function,
                                    DType narrow) {
  return PrecisionChooser(function, narrow).choose();
}

} // namespace opforge::npu

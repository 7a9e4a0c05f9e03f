// --npu-import-upstream: the upstream ops that are exactly one of ours.

#include "opforge/ops/Ops.h"
#include "opforge/ops/Passes.h"
#include "opforge/ops/analysis/FunctionUsers.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/linalg/Cleanup.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/IR/IRMapping.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace opforge::npu {

#define GEN_PASS_DEF_IMPORTUPSTREAMPASS
#include "opforge/ops/Passes.h.inc"

namespace {

/// Whether an operator takes the type, and would lose nothing of it.
bool isPlainTensor(Type type) {
  auto ranked = dyn_cast<RankedTensorType>(type);
  return ranked && !ranked.getEncoding() && describeType(type).ok();
}

/// -0.0 is not.
bool isZeroBits(Value scalar) {
  return matchPattern(scalar, m_Zero()) ||
         matchPattern(scalar, m_PosZeroFloat());
}

/// The ops of a pad's body that compute its fill, unless that depends on the
/// position.
std::optional<SmallVector<Operation *>> findFillOps(tensor::PadOp op) {
  Region &body = op.getRegion();
  SmallVector<Operation *> invariant;
  DenseSet<Operation *> seen;
  auto isInvariant = [&](Value value) {
    return !body.isAncestor(value.getParentRegion()) ||
           seen.contains(value.getDefiningOp());
  };
  for (Operation &inner : body.front().without_terminator()) {
    if (!isMemoryEffectFree(&inner))
      return std::nullopt;
    // It will run even where nothing is padded.
    if (isSpeculatable(&inner) && inner.getNumRegions() == 0 &&
        llvm::all_of(inner.getOperands(), isInvariant)) {
      invariant.push_back(&inner);
      seen.insert(&inner);
    }
  }
  if (!isInvariant(body.front().getTerminator()->getOperand(0)))
    return std::nullopt;
  return invariant;
}

/// A constant if all the elements are.
Value createTensor(ImplicitLocOpBuilder &builder, ArrayRef<int64_t> shape,
                   ValueRange elements) {
  auto type = RankedTensorType::get(shape, elements.front().getType());
  return type.getElementType().isSignlessIntOrFloat()
             ? builder.createOrFold<tensor::FromElementsOp>(type, elements)
             : tensor::FromElementsOp::create(builder, type, elements);
}

Value createPaddings(ImplicitLocOpBuilder &builder, tensor::PadOp op) {
  SmallVector<Value> amounts;
  for (auto [low, high] :
       llvm::zip_equal(op.getMixedLowPad(), op.getMixedHighPad()))
    for (OpFoldResult amount : {low, high})
      amounts.push_back(builder.createOrFold<arith::IndexCastOp>(
          builder.getI64Type(),
          getValueOrCreateConstantIndexOp(builder, op.getLoc(), amount)));
  return createTensor(builder, {op.getSourceType().getRank(), 2}, amounts);
}

void replace(Operation *op, Value result) {
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}

void importPad(tensor::PadOp op) {
  auto isNegative = [](OpFoldResult amount) {
    return getConstantIntValue(amount).value_or(0) < 0;
  };
  std::optional<SmallVector<Operation *>> fillOps = findFillOps(op);
  // `nofold` asks for a copy, which our folders would not respect.
  if (!fillOps || op.getNofold() || op.getSourceType().getRank() == 0 ||
      !isPlainTensor(op.getSourceType()) || !isPlainTensor(op.getType()) ||
      llvm::any_of(op.getMixedLowPad(), isNegative) ||
      llvm::any_of(op.getMixedHighPad(), isNegative))
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  IRMapping hoisted;
  for (Operation *inner : *fillOps)
    builder.clone(*inner, hoisted);
  Value fill =
      hoisted.lookupOrDefault(op.getBody()->getTerminator()->getOperand(0));
  SmallVector<Value> operands{op.getSource(), createPaddings(builder, op)};
  if (!isZeroBits(fill))
    operands.push_back(createTensor(builder, {}, fill));
  replace(op, PadV3Op::create(builder, TypeRange(op.getType()), operands));
}

/// What linalg.pack and linalg.unpack do to a plain tensor.
struct Packing {
  SmallVector<int64_t> outerOrder;
  SmallVector<int64_t> innerAxes;
  SmallVector<int64_t> tiles;

  bool operator==(const Packing &) const = default;
};

/// Nothing unless the layout only cuts axes into blocks and reorders them.
std::optional<Packing> packingOf(const Shape &origin, const Layout &layout) {
  Result<Placement> placement = place(origin, layout);
  if (!placement.ok())
    return std::nullopt;
  Packing packing;
  // Each storage dim must be one part of one axis. The axes that a short rank
  // lacks are not seen where they are folded into another's dim.
  SmallVector<int> partsPerDim;
  for (const StorageAxis &axis : placement->axes) {
    if (!axis.factor.joinsDim)
      partsPerDim.push_back(0);
    if (!axis.originAxis || axis.factor.part == Factor::Part::Diagonal)
      continue;
    ++partsPerDim.back();
    if (axis.factor.part == Factor::Part::Lane) {
      packing.innerAxes.push_back(*axis.originAxis);
      packing.tiles.push_back(axis.block);
    } else {
      packing.outerOrder.push_back(*axis.originAxis);
    }
  }
  if (llvm::any_of(partsPerDim, [](int count) { return count != 1; }))
    return std::nullopt;
  return packing;
}

/// The layout that a pack makes, or that an unpack reads, if it is one of ours.
template <typename Op>
std::optional<Layout> matchLayout(Op op, Value plain) {
  std::optional<SmallVector<int64_t>> tiles =
      getConstantIntValues(op.getMixedTiles());
  if (!tiles || tiles->empty() || !isPlainTensor(op.getSource().getType()) ||
      !isPlainTensor(op.getDest().getType()))
    return std::nullopt;
  Shape origin = toShape(cast<TensorType>(plain.getType()));
  Packing packing{llvm::to_vector(op.getOuterDimsPerm()),
                  llvm::to_vector(op.getInnerDimsPos()), *tiles};
  if (packing.outerOrder.empty())
    llvm::append_range(packing.outerOrder, llvm::seq<int64_t>(origin.rank()));
  for (Format named : allFormats()) {
    for (Format storage : allFormats()) {
      Layout layout{named, storage, tiles->back()};
      if (isBlocked(storage) &&
          isPositional(storage) == (named == Format::ND) &&
          packingOf(origin, layout) == packing)
        return layout;
    }
  }
  return std::nullopt;
}

std::optional<Layout> matchLayout(linalg::PackOp op) {
  Value padding = op.getPaddingValue();
  return !padding || isZeroBits(padding) ? matchLayout(op, op.getSource())
                                         : std::nullopt;
}

std::optional<Layout> matchLayout(linalg::UnPackOp op) {
  std::optional<Layout> layout = matchLayout(op, op.getDest());
  // Blocks do not tell an axis's size, and `origin_shape` is static.
  auto isDynamic = [&](int64_t axis) {
    return op.getDestType().isDynamicDim(axis);
  };
  return llvm::any_of(op.getInnerDimsPos(), isDynamic) ? std::nullopt : layout;
}

/// Whether every user of a pack's result can take it as a blocked tensor. Any
/// other op reads it as a plain tensor of higher rank.
bool staysAmongOurs(linalg::PackOp pack, const Layout &layout,
                    const FunctionUsers &users) {
  return llvm::all_of(pack->getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto unpack = dyn_cast<linalg::UnPackOp>(user))
      return &use == &unpack.getSourceMutable() &&
             unpack.getDestType() == pack.getSourceType() &&
             matchLayout(unpack) == layout;
    auto function = dyn_cast<func::FuncOp>(user->getParentOp());
    return isa<func::ReturnOp>(user) && users.callsTo(function).empty() &&
           users.canChangeSignature(function);
  });
}

void replaceWithTransData(Operation *op, Format from, Format to,
                          const Layout &layout, Attributes attributes = {}) {
  attributes.set("src_format", std::string(toString(from)));
  attributes.set("dst_format", std::string(toString(to)));
  attributes.set("c0", Scalar(layout.c0));
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  replace(op, TransDataOp::create(
                  builder, op->getResultTypes(), op->getOperands().take_front(),
                  toDictionary(attributes, op->getContext()).getValue()));
}

struct ImportUpstreamPass : impl::ImportUpstreamPassBase<ImportUpstreamPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    module.walk(importPad);
    // Packs go first, while their unpacks can still be recognized.
    FunctionUsers users(module);
    module.walk([&](linalg::PackOp op) {
      std::optional<Layout> layout = matchLayout(op);
      if (layout && staysAmongOurs(op, *layout, users))
        replaceWithTransData(op, layout->origin, layout->storage, *layout);
    });
    module.walk([](linalg::UnPackOp op) {
      if (std::optional<Layout> layout = matchLayout(op))
        replaceWithTransData(
            op, layout->storage, layout->origin, *layout,
            {{"origin_shape", toShape(op.getDestType()).toSizes()}});
    });
    eraseUnusedUpstreamOps(module);
  }
};

} // namespace
} // namespace opforge::npu

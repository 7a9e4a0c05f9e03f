#include "opforge/ops/host/codegen/Decompose.h"

#include "opforge/ops/linalg/Scalars.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Conversion/MathToLibm/MathToLibm.h>
#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Dialect/Linalg/Utils/Utils.h>
#include <mlir/Dialect/Math/Transforms/Passes.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

using namespace mlir;

namespace opforge::npu {
namespace {

Value castScalar(OpBuilder &builder, Location loc, Type type, Value value) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(builder, loc, type, value)
      .getResult(0);
}

/// arith takes only signless integers.
Type withoutSign(Type type) {
  return type.isInteger()
             ? IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth())
             : type;
}

void decomposeBitcast(RewriterBase &rewriter, tensor::BitcastOp op) {
  Type element = op.getType().getElementType();
  Value empty = tensor::EmptyOp::create(
      rewriter, op.getLoc(),
      tensor::getMixedSizes(rewriter, op.getLoc(), op.getSource()), element);
  auto map = linalg::MapOp::create(
      rewriter, op.getLoc(), ValueRange(op.getSource()), empty,
      [&](OpBuilder &builder, Location loc, ValueRange values) {
        Value bits = castScalar(builder, loc, withoutSign(values[0].getType()),
                                values[0]);
        bits = builder.createOrFold<arith::BitcastOp>(loc, withoutSign(element),
                                                      bits);
        linalg::YieldOp::create(builder, loc,
                                castScalar(builder, loc, element, bits));
      });
  rewriter.replaceOpWithNewOp<tensor::CastOp>(op, op.getType(),
                                              map->getResult(0));
}

/// Upstream lowers only a shape of indices.
void makeShapeIndices(RewriterBase &rewriter, tensor::ReshapeOp op) {
  auto type = cast<RankedTensorType>(op.getShape().getType());
  if (!type.getElementType().isIndex())
    op.getShapeMutable().set(arith::IndexCastOp::create(
        rewriter, op.getLoc(), type.clone(rewriter.getIndexType()),
        op.getShape()));
}

/// Upstream would call a runtime of its own for a strided one.
void decomposeCopy(RewriterBase &rewriter, memref::CopyOp op) {
  auto isStrided = [](Type type) {
    auto ranked = dyn_cast<MemRefType>(type);
    return ranked && !ranked.getLayout().isIdentity();
  };
  if (llvm::any_of(op->getOperandTypes(), isStrided))
    rewriter.replaceOp(op, linalg::makeMemRefCopyOp(rewriter, op.getLoc(),
                                                    op.getSource(),
                                                    op.getTarget()));
}

/// Upstream's lowering crashes on two dynamic sizes in one group.
void decomposeExpansion(RewriterBase &rewriter, memref::ExpandShapeOp op) {
  Location loc = op.getLoc();
  auto source =
      memref::ExtractStridedMetadataOp::create(rewriter, loc, op.getSrc());
  auto staticOr = [&](int64_t declared, OpFoldResult computed) -> OpFoldResult {
    if (ShapedType::isStatic(declared))
      return rewriter.getIndexAttr(declared);
    return getValueOrCreateConstantIndexOp(rewriter, loc, computed);
  };
  MemRefType type = op.getResultType();
  auto [declaredStrides, declaredOffset] = type.getStridesAndOffset();
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape();
  SmallVector<OpFoldResult> strides =
      getAsIndexOpFoldResult(op.getContext(), declaredStrides);
  for (auto [group, innermost] :
       llvm::zip_equal(op.getReassociationIndices(), source.getStrides())) {
    Value stride = innermost;
    for (int64_t axis : llvm::reverse(group)) {
      strides[axis] = staticOr(declaredStrides[axis], stride);
      sizes[axis] = staticOr(type.getDimSize(axis), sizes[axis]);
      stride = arith::MulIOp::create(
          rewriter, loc, stride,
          getValueOrCreateConstantIndexOp(rewriter, loc, sizes[axis]));
    }
  }
  rewriter.replaceOpWithNewOp<memref::ReinterpretCastOp>(
      op, type, source.getBaseBuffer(),
      staticOr(declaredOffset, source.getOffset()), sizes, strides);
}

} // namespace

void decomposeTensorOps(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  module.walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](linalg::PackOp pack) {
          std::ignore = linalg::lowerPack(
              rewriter, pack, /*lowerPadLikeWithInsertSlice=*/false);
        })
        .Case([&](linalg::UnPackOp unpack) {
          std::ignore = linalg::lowerUnPack(
              rewriter, unpack, /*lowerUnpadLikeWithExtractSlice=*/false);
        })
        .Case([&](linalg::AggregatedOpInterface aggregate) {
          if (FailureOr<SmallVector<Value>> parts =
                  aggregate.decomposeOperation(rewriter);
              succeeded(parts))
            rewriter.replaceOp(op, *parts);
        })
        .Case([&](tensor::ReshapeOp reshape) {
          makeShapeIndices(rewriter, reshape);
        })
        .Case([&](tensor::BitcastOp bitcast) {
          decomposeBitcast(rewriter, bitcast);
        });
  });
}

void decomposeMemRefOps(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  module.walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    if (auto copy = dyn_cast<memref::CopyOp>(op))
      decomposeCopy(rewriter, copy);
    else if (auto expansion = dyn_cast<memref::ExpandShapeOp>(op))
      decomposeExpansion(rewriter, expansion);
  });
}

void decomposeScalarOps(ModuleOp module) {
  // LLVM's intrinsics cover fewer functions, and expm1 and log1p only roughly.
  RewritePatternSet patterns(module.getContext());
  populateMathToLibmConversionPatterns(patterns, /*benefit=*/0);
  // Debian 12's libm lacks this one.
  math::populateExpansionPatterns(patterns, {"rsqrt"});
  std::ignore = applyPatternsGreedily(module, std::move(patterns));
  module.walk([](arith::TruncFOp op) {
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    // Only the default gets this far, and upstream cannot expand a named one.
    op.removeRoundingmodeAttr();
    if (op.getType().isBF16() && !op.getIn().getType().isF32())
      op.getInMutable().set(upstream::roundToOdd(builder, op.getIn()));
  });
}

} // namespace opforge::npu

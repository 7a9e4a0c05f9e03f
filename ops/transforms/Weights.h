// Constants that passes compute, which may be large.

#ifndef OPFORGE_OPS_TRANSFORMS_WEIGHTS_H
#define OPFORGE_OPS_TRANSFORMS_WEIGHTS_H

#include "opforge/ops/transforms/Evaluate.h"

#include <mlir/IR/Builders.h>
#include <mlir/IR/DialectResourceBlobManager.h>
#include <mlir/Interfaces/FunctionInterfaces.h>

namespace opforge::npu {

/// Null unless `value` is a constant that is small enough to compute with.
mlir::ElementsAttr findWeights(mlir::Value value);

/// Whether `value` is a constant whose bits are all zero.
bool isAllZeros(mlir::Value value);

bool hasHeavyOp(mlir::FunctionOpInterface function);
/// MatMulInteger has no class of its own.
bool isIntegerProduct(mlir::Operation *op);

class Weights {
public:
  /// With `releases`, a resource is freed when its last use under `root` goes.
  Weights(mlir::Operation *root, bool releases);

  /// A large one becomes a resource, since an attribute can never be freed.
  mlir::Value create(mlir::OpBuilder &builder, mlir::Location loc,
                     ComputedTensor tensor);

  /// Does nothing unless `value` is a constant without uses.
  void eraseIfUnused(mlir::Value value);

  /// Computes the ops that only rearrange or decode constants, as exporters
  /// leave them before a convolution or a matrix product.
  void foldOps(mlir::FunctionOpInterface function);
  /// For a chip, where each launch costs: also computes the ops that make
  /// larger constants, such as masks and positions, within a budget.
  void foldAllOps(mlir::FunctionOpInterface function);
  /// Replaces an op whose operands are constants by its results. One that fails
  /// stays, for tiling or the runtime to report.
  void fold(OperatorInterface op);

private:
  bool releases;
  /// The bytes of the constants that were created, less those erased.
  int64_t growth = 0;
  llvm::DenseMap<mlir::DialectResourceBlobManager::BlobEntry *, int64_t> uses;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_WEIGHTS_H

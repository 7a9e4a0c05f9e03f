// Which f32 tensors of a function can be kept in 16 bits.

#ifndef OPFORGE_OPS_TRANSFORMS_PRECISIONCHOICE_H
#define OPFORGE_OPS_TRANSFORMS_PRECISIONCHOICE_H

#include "opforge/registry/DType.h"

#include <mlir/Interfaces/FunctionInterfaces.h>

namespace opforge::npu {

/// "Narrow" is the 16-bit type, and "wide" is f32.
struct PrecisionChoice {
  static PrecisionChoice of(mlir::FunctionOpInterface function, DType narrow);

  bool isStoredNarrow(mlir::Value value) const {
    return narrowResults.contains(value) || roundedResults.contains(value);
  }

  /// The f32 operands that their ops read narrow.
  llvm::DenseSet<mlir::OpOperand *> narrowUses;
  /// The f32 results that are then narrow.
  llvm::DenseSet<mlir::Value> narrowResults;
  /// Wide results that a heavy op needs narrow. Their other users read that
  /// copy too, so that the launch writes no other.
  llvm::DenseSet<mlir::Value> roundedResults;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_PRECISIONCHOICE_H

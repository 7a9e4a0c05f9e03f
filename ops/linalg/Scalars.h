// Constants and conversions of single elements.

#ifndef OPFORGE_OPS_LINALG_SCALARS_H
#define OPFORGE_OPS_LINALG_SCALARS_H

#include "opforge/registry/DType.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace opforge::npu::upstream {

/// `value` as an integer or a float of the type of `like`.
mlir::Value numberLike(mlir::ImplicitLocOpBuilder &builder, mlir::Value like,
                       int64_t value);

/// Converts an element as npu.cast does. Neither type is fp8.
mlir::Value convertScalar(mlir::ImplicitLocOpBuilder &builder, mlir::Value x,
                          DType from, DType to);

/// An f64 as f32, rounded to odd, which keeps a second rounding right.
mlir::Value roundToOdd(mlir::ImplicitLocOpBuilder &builder, mlir::Value wide);

} // namespace opforge::npu::upstream

#endif // OPFORGE_OPS_LINALG_SCALARS_H

#ifndef OPFORGE_OPS_IR_OPERATORS_POOL_TD
#define OPFORGE_OPS_IR_OPERATORS_POOL_TD

include "opforge/ops/ir/operators/SlidingWindow.td"

class Npu_PoolOperator<string mnemonic, string name> : Npu_Operator<mnemonic, name> {
  let assemblyFormat = !strconcat("$x `ksize` $ksize ", Npu_WindowClauses,
      " attr-dict `:` functional-type(operands, results)");
}

def Npu_MaxPoolOp : Npu_PoolOperator<"max_pool", "MaxPool"> {
  let description = [{
    `x` is `[N, C, H, W]`, of f16, bf16, f32, i8 or ui8. Windows of `ksize` lie as in `conv2d`,
    whose attributes stand for CANN's `padding`. With `ceil_mode` the number of windows is
    rounded up, but none starts past the input.

    A window with a NaN gives NaN. Padding takes no part, so a window with nothing else gives
    -inf, or the least integer.

    ```mlir
    func.func @halve(%x: tensor<?x64x112x112xf32>) -> tensor<?x64x56x56xf32> {
      %y = npu.max_pool %x ksize [3, 3] strides [2, 2] pads [1, 1, 1, 1]
          : (tensor<?x64x112x112xf32>) -> tensor<?x64x56x56xf32>
      return %y : tensor<?x64x56x56xf32>
    }
    ```
  }];
}

def Npu_MaxPool3DOp : Npu_PoolOperator<"max_pool3d", "MaxPool3D"> {
  let description = [{
    As `max_pool`, with `x` as `[N, C, D, H, W]`.
  }];
}

def Npu_MaxPoolWithArgmaxOp : Npu_PoolOperator<"max_pool_with_argmax", "MaxPoolWithArgmax"> {
  let description = [{
    `y` is that of `max_pool`. `argmax` holds the flat i64 index in `x` of each window's first
    maximum or first NaN, and -1 for a window of padding alone. With ONNX's
    `storage_order = 1`, the spatial axes count in column-major order.

    ```mlir
    func.func @where(%x: tensor<1x1x4x4xi8>) -> tensor<1x1x2x2xi64> {
      %y, %at = npu.max_pool_with_argmax %x ksize [2, 2] strides [2, 2]
          : (tensor<1x1x4x4xi8>) -> (tensor<1x1x2x2xi8>, tensor<1x1x2x2xi64>)
      return %at : tensor<1x1x2x2xi64>
    }
    ```
  }];
}

def Npu_MaxPool3DWithArgmaxOp : Npu_PoolOperator<"max_pool3d_with_argmax", "MaxPool3DWithArgmax"> {
  let description = [{
    As `max_pool_with_argmax`, with `x` as `[N, C, D, H, W]`.
  }];
}

def Npu_AvgPoolOp : Npu_PoolOperator<"avg_pool", "AvgPool"> {
  let description = [{
    Windows lie as in `max_pool`. `x` is f16, bf16 or f32, and is summed in f32. Padding counts
    as zeros with `count_include_pad`, and otherwise not at all. What `ceil_mode` adds past the
    padding never counts. The mean of nothing is NaN.

    ```mlir
    func.func @blur(%x: tensor<1x3x?x?xf16>) -> tensor<1x3x?x?xf16> {
      %y = npu.avg_pool %x ksize [3, 3] auto_pad "SAME_UPPER" : (tensor<1x3x?x?xf16>) -> tensor<1x3x?x?xf16>
      return %y : tensor<1x3x?x?xf16>
    }
    ```
  }];
}

def Npu_AvgPool3DOp : Npu_PoolOperator<"avg_pool3d", "AvgPool3D"> {
  let description = [{
    As `avg_pool`, with `x` as `[N, C, D, H, W]`.
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_POOL_TD

#ifndef OPFORGE_OPS_IR_OPERATORS_SLICE_TD
#define OPFORGE_OPS_IR_OPERATORS_SLICE_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_SliceOp : Npu_Operator<"slice", "Slice"> {
  let description = [{
    `offsets` and `size` are i32 or i64, with one entry for each axis. A size of
    -1 runs to the end. Nothing is clamped: the box must lie inside `x`.

    ```mlir
    func.func @box(%x: tensor<8x9xf32>) -> tensor<7x3xf32> {
      %at = arith.constant dense<[1, 2]> : tensor<2xi64>
      %size = arith.constant dense<[-1, 3]> : tensor<2xi64>
      %y = npu.slice %x at %at size %size
          : (tensor<8x9xf32>, tensor<2xi64>, tensor<2xi64>) -> tensor<7x3xf32>
      return %y : tensor<7x3xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `at` $offsets `size` $size attr-dict `:` functional-type(operands, results)
  }];
}

def Npu_StridedSliceOp : Npu_Operator<"strided_slice", "StridedSlice"> {
  let description = [{
    `begin`, `end` and `strides` are i32 or i64, and equally long. Entry i is the
    index `begin[i]:end[i]:strides[i]`: negative bounds count from the end, ranges
    clamp, and no stride is 0. Axes after the last entry stay whole. Bit i of a
    mask changes entry i, and the first row that applies wins:

    | Mask | The entry becomes |
    |---|---|
    | `ellipsis_mask` | `...`, at most once |
    | `new_axis_mask` | `None`, a new axis of size 1 |
    | `shrink_axis_mask` | `begin[i]` alone, which must be in range and have a positive stride |
    | `begin_mask`, `end_mask` | a range without that bound |

    ```mlir
    // x[..., ::-2]
    func.func @every_other(%x: tensor<?x4x9xf32>) -> tensor<?x4x5xf32> {
      %zero = arith.constant dense<0> : tensor<2xi64>
      %step = arith.constant dense<[1, -2]> : tensor<2xi64>
      %y = npu.strided_slice %x from %zero to %zero by %step
          {ellipsis_mask = 1, begin_mask = 2, end_mask = 2}
          : (tensor<?x4x9xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<?x4x5xf32>
      return %y : tensor<?x4x5xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `from` $begin `to` $end `by` $strides attr-dict
    `:` functional-type(operands, results)
  }];
}

def Npu_StridedSliceV3Op : Npu_Operator<"strided_slice_v3", "StridedSliceV3"> {
  let description = [{
    ONNX's Slice. The four lists are i32 or i64, and equally long. Entry i takes
    `begin[i]:end[i]:strides[i]` of the axis `axes[i]`, and no axis is listed twice.
    It differs from NumPy only in that a backward range which starts before the
    axis starts at its first element.

    ```mlir
    // x[:, 1:]
    func.func @tail(%x: tensor<?x4xf32>) -> tensor<?x3xf32> {
      %one = arith.constant dense<1> : tensor<1xi64>
      %end = arith.constant dense<1000> : tensor<1xi64>
      %y = npu.strided_slice_v3 %x from %one to %end on %one by %one
          : (tensor<?x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x3xf32>
      return %y : tensor<?x3xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `from` $begin `to` $end `on` $axes `by` $strides attr-dict
    `:` functional-type(operands, results)
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_SLICE_TD

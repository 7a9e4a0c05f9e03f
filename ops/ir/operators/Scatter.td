#ifndef OPFORGE_OPS_IR_OPERATORS_SCATTER_TD
#define OPFORGE_OPS_IR_OPERATORS_SCATTER_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_ScatterElementsOp : Npu_Operator<"scatter_elements", "ScatterElements"> {
  let description = [{
    A copy of `data`, with `updates` at the places that `gather_elements` would read.
    `updates` has the shape of `indices` and the type of `data`.

    Updates apply in row-major order, on any number of cores. With `reduction`
    `"none"` the last one for a place stays. `"add"`, `"mul"`, `"max"` and `"min"`
    combine each with what is there: integers wrap, NaN wins, i1 adds as `or`, and
    f16 and bf16 compute in f32 and round once. They refuse fp8 and complex numbers.

    A negative index counts from the end. One out of range is a run-time error,
    unless the result is empty.

    ```mlir
    func.func @histogram(%counts: tensor<16xi32>, %bins: tensor<?xi64>, %weights: tensor<?xi32>) -> tensor<16xi32> {
      %y = npu.scatter_elements %counts[%bins] with %weights reduction "add"
          : (tensor<16xi32>, tensor<?xi64>, tensor<?xi32>) -> tensor<16xi32>
      return %y : tensor<16xi32>
    }
    ```
  }];
  let assemblyFormat = [{
    $data `[` $indices `]` `with` $updates (`axis` $axis^)? (`reduction` $reduction^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

def Npu_TensorScatterUpdateOp : Npu_Operator<"tensor_scatter_update", "TensorScatterUpdate"> {
  let description = [{
    A copy of `x`, with `updates` at the places that `gather_nd` would read, and in
    the shape that it would give. The order, the indices and `reduction` are as in
    `scatter_elements`. That attribute is ONNX's; CANN's op lacks it.

    ```mlir
    func.func @set_rows(%x: tensor<?x8xf16>, %at: tensor<2x1xi64>, %rows: tensor<2x8xf16>) -> tensor<?x8xf16> {
      %y = npu.tensor_scatter_update %x[%at] with %rows
          : (tensor<?x8xf16>, tensor<2x1xi64>, tensor<2x8xf16>) -> tensor<?x8xf16>
      return %y : tensor<?x8xf16>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `[` $indices `]` `with` $updates (`reduction` $reduction^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_SCATTER_TD

#ifndef OPFORGE_OPS_IR_OPERATORS_GATHER_TD
#define OPFORGE_OPS_IR_OPERATORS_GATHER_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_GatherV2Op : Npu_Operator<"gather_v2", "GatherV2"> {
  let description = [{
    The result's shape is `x[:axis] + indices[batch_dims:] + x[axis+1:]`. The first
    `batch_dims` sizes of `x` and `indices` agree, and each batch has its own
    indices. `indices` and the scalar `axis` are i32 or i64.

    An index out of range is a run-time error, unless the result is empty. A
    negative one counts from the end only with `negative_index_support = true`.
    `is_preprocessed` is CANN's, and changes nothing.

    ```mlir
    func.func @embed(%table: tensor<1000x64xf32>, %ids: tensor<?x?xi64>) -> tensor<?x?x64xf32> {
      %axis = arith.constant dense<0> : tensor<i32>
      %y = npu.gather_v2 %table[%ids] along %axis
          : (tensor<1000x64xf32>, tensor<?x?xi64>, tensor<i32>) -> tensor<?x?x64xf32>
      return %y : tensor<?x?x64xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `[` $indices `]` `along` $axis attr-dict `:` functional-type(operands, results)
  }];
}

def Npu_GatherElementsOp : Npu_Operator<"gather_elements", "GatherElements"> {
  let description = [{
    The result has the shape of `index`: with `dim = 1`, `y[i][j][k]` is
    `x[i][index[i][j][k]][k]`. `index` is i32 or i64, has the rank of `x`, and is no
    larger than `x` on the other axes. A negative index counts from the end. One out
    of range is a run-time error.

    ```mlir
    func.func @label_scores(%scores: tensor<?x10xf32>, %labels: tensor<?x1xi64>) -> tensor<?x1xf32> {
      %y = npu.gather_elements %scores[%labels] dim 1 : (tensor<?x10xf32>, tensor<?x1xi64>) -> tensor<?x1xf32>
      return %y : tensor<?x1xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `[` $index `]` (`dim` $dim^)? attr-dict `:` functional-type(operands, results)
  }];
}

def Npu_GatherNdOp : Npu_Operator<"gather_nd", "GatherNd"> {
  let description = [{
    The last axis of `indices`, of size k, holds coordinates in the first k axes of
    `x` after the batch axes. The result's shape is `indices[:-1] + x[batch_dims+k:]`.
    The first `batch_dims` sizes of `x` and `indices` agree. That attribute is ONNX's;
    CANN's op lacks it.

    A negative index counts from the end. One out of range is a run-time error,
    unless the result is empty.

    ```mlir
    func.func @pixels(%image: tensor<?x?x3xf32>, %points: tensor<5x2xi64>) -> tensor<5x3xf32> {
      %y = npu.gather_nd %image[%points] : (tensor<?x?x3xf32>, tensor<5x2xi64>) -> tensor<5x3xf32>
      return %y : tensor<5x3xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `[` $indices `]` attr-dict `:` functional-type(operands, results)
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_GATHER_TD

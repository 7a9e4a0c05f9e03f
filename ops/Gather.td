#ifndef OPFORGE_OPS_GATHER_TD
#define OPFORGE_OPS_GATHER_TD

include "opforge/ops/Dialect.td"

def Npu_GatherV2Op : Npu_Operator<"gather_v2", "GatherV2"> {
  let summary = "Selects positions along an axis";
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
  let arguments = (ins
    AnyTensor:$x,
    AnyTensor:$indices,
    AnyTensor:$axis,
    DefaultValuedAttr<I64Attr, "0">:$batch_dims,
    DefaultValuedAttr<BoolAttr, "false">:$is_preprocessed,
    DefaultValuedAttr<BoolAttr, "false">:$negative_index_support);
  let assemblyFormat = [{
    $x `[` $indices `]` `along` $axis attr-dict `:` functional-type(operands, results)
  }];
}

#endif // OPFORGE_OPS_GATHER_TD

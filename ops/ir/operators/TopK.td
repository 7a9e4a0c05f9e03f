#ifndef OPFORGE_OPS_IR_OPERATORS_TOPK_TD
#define OPFORGE_OPS_IR_OPERATORS_TOPK_TD

include "opforge/ops/ir/operators/Operator.td"

class Npu_ArgExtremum<string mnemonic, string name> : Npu_Operator<mnemonic, name> {
  let assemblyFormat = "$x `along` $dimension attr-dict `:` functional-type(operands, results)";
}

def Npu_ArgMaxV2Op : Npu_ArgExtremum<"arg_max_v2", "ArgMaxV2"> {
  let description = [{
    The axis has at least one element. A NaN beats any number, and -0 equals +0.
    `dtype` is i64, the default, or i32. We add two attributes to CANN's: with
    `keep_dims` the axis stays, with size 1, and with `select_last_index` the last
    of equal elements wins instead of the first.

    ```mlir
    func.func @classes(%logits: tensor<?x1000xf32>) -> tensor<?xi64> {
      %axis = arith.constant dense<1> : tensor<i32>
      %y = npu.arg_max_v2 %logits along %axis : (tensor<?x1000xf32>, tensor<i32>) -> tensor<?xi64>
      return %y : tensor<?xi64>
    }
    ```
  }];
}

def Npu_ArgMinOp : Npu_ArgExtremum<"arg_min", "ArgMin"> {
  let description = "As `npu.arg_max_v2`. Here too a NaN beats any number.";
}

def Npu_TopKV2Op : Npu_Operator<"top_k_v2", "TopKV2"> {
  let description = [{
    The scalar `k` is from 0 to the size of axis `dim`. The best element comes
    first, whatever `sorted` says, and among equal ones the lower index does. A NaN
    is greater than any number. `indices_dtype` is i32, the default, or i64.

    ```mlir
    func.func @best_five(%logits: tensor<?x1000xf32>) -> (tensor<?x5xf32>, tensor<?x5xi32>) {
      %k = arith.constant dense<5> : tensor<i32>
      %values, %indices = npu.top_k_v2 %logits, %k
          : (tensor<?x1000xf32>, tensor<i32>) -> (tensor<?x5xf32>, tensor<?x5xi32>)
      return %values, %indices : tensor<?x5xf32>, tensor<?x5xi32>
    }
    ```
  }];
  let assemblyFormat = "$x `,` $k attr-dict `:` functional-type(operands, results)";
}

#endif // OPFORGE_OPS_IR_OPERATORS_TOPK_TD

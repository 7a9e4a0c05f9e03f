#ifndef OPFORGE_OPS_IR_OPERATORS_CUMSUM_TD
#define OPFORGE_OPS_IR_OPERATORS_CUMSUM_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_CumsumOp : Npu_Operator<"cumsum", "Cumsum"> {
  let description = [{
    With `exclusive` a sum leaves out its own element, and with `reverse` the sums
    run from the end. Integers wrap. f16 and bf16 sum in f32, and round each result
    once.

    ```mlir
    func.func @positions(%mask: tensor<?x?xi64>) -> tensor<?x?xi64> {
      %axis = arith.constant dense<1> : tensor<i32>
      %y = npu.cumsum %mask along %axis {exclusive = true} : (tensor<?x?xi64>, tensor<i32>) -> tensor<?x?xi64>
      return %y : tensor<?x?xi64>
    }
    ```
  }];
  let assemblyFormat = "$x `along` $axis attr-dict `:` functional-type(operands, results)";
}

def Npu_CumprodOp : Npu_Operator<"cumprod", "Cumprod"> {
  let description = [{
    `exclusive` and `reverse` are as for `npu.cumsum`. Integers wrap.

    ```mlir
    func.func @cumprod(%x: tensor<?x4xf32>, %axis: tensor<i32>) -> tensor<?x4xf32> {
      %y = npu.cumprod %x, %axis
          : (tensor<?x4xf32>, tensor<i32>) -> tensor<?x4xf32>
      return %y : tensor<?x4xf32>
    }
    ```
  }];
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

def Npu_CumulativeLogsumexpOp : Npu_Operator<"cumulative_logsumexp", "CumulativeLogsumexp"> {
  let description = [{
    `log(cumsum(exp(x)))`, which does not overflow. `exclusive` and `reverse` are as
    for `npu.cumsum`.

    ```mlir
    func.func @running(%x: tensor<?x4xf32>, %axis: tensor<i32>) -> tensor<?x4xf32> {
      %y = npu.cumulative_logsumexp %x, %axis
          : (tensor<?x4xf32>, tensor<i32>) -> tensor<?x4xf32>
      return %y : tensor<?x4xf32>
    }
    ```
  }];
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

#endif // OPFORGE_OPS_IR_OPERATORS_CUMSUM_TD

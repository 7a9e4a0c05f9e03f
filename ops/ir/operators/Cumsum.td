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

#endif // OPFORGE_OPS_IR_OPERATORS_CUMSUM_TD

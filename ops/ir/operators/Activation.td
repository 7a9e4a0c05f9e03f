#ifndef OPFORGE_OPS_IR_OPERATORS_ACTIVATION_TD
#define OPFORGE_OPS_IR_OPERATORS_ACTIVATION_TD

include "opforge/ops/ir/operators/Elementwise.td"

def Npu_GeluV2Op : Npu_UnaryOperator<"gelu_v2", "GeluV2"> {
  let description = [{
    `x * (1 + erf(x / sqrt(2))) / 2`. With `approximate = "tanh"`, the erf becomes
    `tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))`. In f32 the error is within 2 ULP
    of `x`. -infinity gives 0.

    ```mlir
    func.func @activate(%x: tensor<?x1536xf32>) -> tensor<?x1536xf32> {
      %y = npu.gelu_v2 %x {approximate = "tanh"} : tensor<?x1536xf32> -> tensor<?x1536xf32>
      return %y : tensor<?x1536xf32>
    }
    ```
  }];
}

def Npu_ClipByValueOp : Npu_Operator<"clip_by_value", "ClipByValue"> {
  let description = [{
    Where the bounds cross, the upper one wins. A NaN in `x` stays, and a bound that
    is NaN limits nothing. For integers, use `npu.maximum` and `npu.minimum`.

    ```mlir
    func.func @relu6(%x: tensor<?xf32>) -> tensor<?xf32> {
      %zero = arith.constant dense<0.0> : tensor<f32>
      %six = arith.constant dense<6.0> : tensor<f32>
      %y = npu.clip_by_value %x from %zero to %six : (tensor<?xf32>, tensor<f32>, tensor<f32>) -> tensor<?xf32>
      return %y : tensor<?xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `from` $clip_value_min `to` $clip_value_max attr-dict `:` functional-type(operands, results)
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_ACTIVATION_TD

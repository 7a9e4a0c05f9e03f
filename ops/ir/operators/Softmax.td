#ifndef OPFORGE_OPS_IR_OPERATORS_SOFTMAX_TD
#define OPFORGE_OPS_IR_OPERATORS_SOFTMAX_TD

include "opforge/ops/ir/operators/Operator.td"

class Npu_Softmax<string mnemonic, string name> : Npu_Operator<mnemonic, name> {
  let assemblyFormat = "$x (`over` $axes^)? attr-dict `:` type($x) `->` type($y)";
}

def Npu_SoftmaxV2Op : Npu_Softmax<"softmax_v2", "SoftmaxV2"> {
  let description = [{
    `exp(x - max) / sum(exp(x - max))`. The `axes` are adjacent, and default to
    the last. f16 and bf16 compute in f32 and round once. In f32 an exponential
    below 1.3e-38 counts as 0. A NaN, a +infinity, or nothing but -infinity makes
    every element that shares its sum NaN.

    ```mlir
    func.func @attention_weights(%scores: tensor<?x12x?x?xf16>) -> tensor<?x12x?x?xf16> {
      %y = npu.softmax_v2 %scores over [3] : tensor<?x12x?x?xf16> -> tensor<?x12x?x?xf16>
      return %y : tensor<?x12x?x?xf16>
    }
    ```
  }];
}

def Npu_LogSoftmaxV2Op : Npu_Softmax<"log_softmax_v2", "LogSoftmaxV2"> {
  let description = [{
    Written like `npu.softmax_v2`. It is `x - max - log(sum(exp(x - max)))`, which
    stays finite where the softmax would round to 0.
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_SOFTMAX_TD

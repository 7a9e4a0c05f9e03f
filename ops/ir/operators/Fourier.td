#ifndef OPFORGE_OPS_IR_OPERATORS_FOURIER_TD
#define OPFORGE_OPS_IR_OPERATORS_FOURIER_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_DFTOp : Npu_Operator<"dft", "DFT"> {
  let description = [{
    The last axis of `x` has size 1 for real numbers, or 2 for complex ones. `axis` is
    cut, or padded with zeros, to `length`. The inverse divides by `length`.

    With `onesided`, the forward transform keeps `length // 2 + 1` bins, and the inverse
    makes a real signal from that many.

    ```mlir
    func.func @dft(%x: tensor<?x400x1xf32>, %length: tensor<i64>, %axis: tensor<i64>) -> tensor<?x?x2xf32> {
      %y = npu.dft %x, %length, %axis {onesided = true}
          : (tensor<?x400x1xf32>, tensor<i64>, tensor<i64>) -> tensor<?x?x2xf32>
      return %y : tensor<?x?x2xf32>
    }
    ```
  }];
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

#endif // OPFORGE_OPS_IR_OPERATORS_FOURIER_TD

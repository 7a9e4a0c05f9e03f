#ifndef OPFORGE_OPS_IR_OPERATORS_REDUCE_TD
#define OPFORGE_OPS_IR_OPERATORS_REDUCE_TD

include "opforge/ops/ir/operators/Operator.td"

class Npu_Reduction<string mnemonic, string name> : Npu_Operator<mnemonic, name> {
  let assemblyFormat = [{
    $x `over` $axes attr-dict `:` functional-type(operands, results)
  }];
  let hasFolder = 1;
}

def Npu_ReduceSumOp : Npu_Reduction<"reduce_sum", "ReduceSum"> {
  let description = [{
    `axes` is i32 or i64 and is read flat. A negative axis counts from the end,
    and repeats are refused. Empty `axes` reduces nothing, or everything with
    `noop_with_empty_axes = false`. With `keep_dims = true` a reduced axis stays,
    with size 1. A scalar accepts axis 0.

    Element types are those of `npu.add`, and the result is not widened. f16 and
    bf16 sum in f32 and round once. The order of the terms depends on the shape
    and the CPU's vector width, never on the target or the number of threads.

    ```mlir
    func.func @row_sums(%x: tensor<?x64xf32>) -> tensor<?x1xf32> {
      %axes = arith.constant dense<-1> : tensor<1xi32>
      %y = npu.reduce_sum %x over %axes {keep_dims = true}
          : (tensor<?x64xf32>, tensor<1xi32>) -> tensor<?x1xf32>
      return %y : tensor<?x1xf32>
    }
    ```
  }];
}

def Npu_ReduceMeanOp : Npu_Reduction<"reduce_mean", "ReduceMean"> {
  let description = [{
    Written like `npu.reduce_sum`. Integers are summed without wrapping, and their
    mean truncates towards zero. The mean of no elements is NaN, and an error for
    integers.
  }];
}

def Npu_ReduceProdOp : Npu_Reduction<"reduce_prod", "ReduceProd"> {
  let description = [{
    Written like `npu.reduce_sum`. Integers wrap. The product of no elements is 1.
  }];
}

def Npu_ReduceMaxOp : Npu_Reduction<"reduce_max", "ReduceMax"> {
  let description = [{
    Written like `npu.reduce_sum`, but not for complex numbers. A NaN gives a NaN,
    and +0 is greater than -0. No elements give the type's lowest value, which is
    -infinity for floats.
  }];
}

def Npu_ReduceMinOp : Npu_Reduction<"reduce_min", "ReduceMin"> {
  let description = [{
    As `npu.reduce_max`. No elements give the type's highest value, which is
    infinity for floats.
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_REDUCE_TD

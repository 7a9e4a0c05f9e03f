#ifndef OPFORGE_OPS_IR_OPERATORS_TRANSPOSE_TD
#define OPFORGE_OPS_IR_OPERATORS_TRANSPOSE_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_TransposeOp : Npu_Operator<"transpose", "Transpose"> {
  let description = [{
    Axis i of the result is axis `perm[i]` of `x`. `perm` is i32 or i64 and
    names each axis once; a negative entry counts from the end. If only axes of
    size 1 change places, no data moves.

    ```mlir
    func.func @heads(%x: tensor<?x128x12x64xf16>) -> tensor<?x12x128x64xf16> {
      %perm = arith.constant dense<[0, 2, 1, 3]> : tensor<4xi32>
      %y = npu.transpose %x by %perm
          : (tensor<?x128x12x64xf16>, tensor<4xi32>) -> tensor<?x12x128x64xf16>
      return %y : tensor<?x12x128x64xf16>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `by` $perm attr-dict `:` functional-type(operands, results)
  }];
}

def Npu_RollOp : Npu_Operator<"roll", "Roll"> {
  let description = [{
    Moves each element `shifts[i]` places up axis `dims[i]`, wrapping around:
    `abcde` by 2 is `deabc`. Shifts may be negative or exceed the size, and those
    of a repeated axis add up. With no `dims`, one shift rolls the flattened
    tensor.

    ```mlir
    func.func @shift_windows(%x: tensor<?x56x56x96xf16>) -> tensor<?x56x56x96xf16> {
      %y = npu.roll %x by [-3, -3] along [1, 2]
          : tensor<?x56x56x96xf16> -> tensor<?x56x56x96xf16>
      return %y : tensor<?x56x56x96xf16>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `by` $shifts (`along` $dims^)? attr-dict `:` type($x) `->` type($y)
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_TRANSPOSE_TD

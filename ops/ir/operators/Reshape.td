#ifndef OPFORGE_OPS_IR_OPERATORS_RESHAPE_TD
#define OPFORGE_OPS_IR_OPERATORS_RESHAPE_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_ReshapeOp : Npu_Operator<"reshape", "Reshape"> {
  let description = [{
    `shape` is i32 or i64. An entry of 0 copies the size of `x` at that position,
    unless `allowzero = true`. One entry may be -1 for the size that remains, and
    the others must then not be empty. `shape` replaces `num_axes` axes from `axis`
    on; -1 means all of them. Nothing moves.

    Where an entry is an expression that could be 0 while the size it would copy
    is not, inference assumes that it is at least 1, and the compiled code checks.

    ```mlir
    func.func @heads(%x: tensor<?x?x768xf32>) -> tensor<?x?x12x64xf32> {
      %shape = arith.constant dense<[0, 0, 12, 64]> : tensor<4xi64>
      %y = npu.reshape %x to %shape
          : (tensor<?x?x768xf32>, tensor<4xi64>) -> tensor<?x?x12x64xf32>
      return %y : tensor<?x?x12x64xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `to` $shape attr-dict `:` functional-type(operands, results)
  }];
}

def Npu_SqueezeOp : Npu_Operator<"squeeze", "Squeeze"> {
  let description = [{
    Each listed axis must have size 1, and may be repeated. With none, every axis
    of size 1 goes, so the rank is unknown while a size might be 1. Nothing moves.

    ```mlir
    func.func @squeeze(%x: tensor<?x3x1x1xf32>) -> tensor<?x3xf32> {
      %y = npu.squeeze %x axis [2, -1] : tensor<?x3x1x1xf32> -> tensor<?x3xf32>
      return %y : tensor<?x3xf32>
    }
    ```
  }];
  let assemblyFormat = "$x (`axis` $axis^)? attr-dict `:` type($x) `->` type($y)";
}

def Npu_UnsqueezeOp : Npu_Operator<"unsqueeze", "Unsqueeze"> {
  let description = [{
    The axes are numbered in the result, and repeats are refused. Nothing moves.

    ```mlir
    func.func @unsqueeze(%x: tensor<?x3xf32>) -> tensor<1x?x3x1xf32> {
      %y = npu.unsqueeze %x axes [0, -1] : tensor<?x3xf32> -> tensor<1x?x3x1xf32>
      return %y : tensor<1x?x3x1xf32>
    }
    ```
  }];
  let assemblyFormat = "$x (`axes` $axes^)? attr-dict `:` type($x) `->` type($y)";
}

def Npu_SqueezeV3Op : Npu_Operator<"squeeze_v3", "SqueezeV3"> {
  let description = [{
    `axes` is i32 or i64, and repeats are refused.

    ```mlir
    func.func @squeeze(%x: tensor<1x3x1xf32>, %axes: tensor<1xi64>) -> tensor<?x?xf32> {
      %y = npu.squeeze_v3 %x axes %axes : (tensor<1x3x1xf32>, tensor<1xi64>) -> tensor<?x?xf32>
      return %y : tensor<?x?xf32>
    }
    ```
  }];
  let assemblyFormat = "$x `axes` $axes attr-dict `:` functional-type(operands, results)";
}

def Npu_UnsqueezeV3Op : Npu_Operator<"unsqueeze_v3", "UnsqueezeV3"> {
  let description = [{
    `axes` is i32 or i64. It is written like `npu.squeeze_v3`.
  }];
  let assemblyFormat = "$x `axes` $axes attr-dict `:` functional-type(operands, results)";
}

def Npu_FlattenOp : Npu_Operator<"flatten", "Flatten"> {
  let description = [{
    The rows are the axes before `axis`, and the columns the rest. `axis` lies
    from -rank to rank. Nothing moves.

    ```mlir
    func.func @flatten(%x: tensor<?x3x4x5xf32>) -> tensor<?x20xf32> {
      %y = npu.flatten %x {axis = 2} : tensor<?x3x4x5xf32> -> tensor<?x20xf32>
      return %y : tensor<?x20xf32>
    }
    ```
  }];
  let assemblyFormat = "$x attr-dict `:` type($x) `->` type($y)";
}

#endif // OPFORGE_OPS_IR_OPERATORS_RESHAPE_TD

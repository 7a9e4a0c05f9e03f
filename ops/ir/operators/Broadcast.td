#ifndef OPFORGE_OPS_IR_OPERATORS_BROADCAST_TD
#define OPFORGE_OPS_IR_OPERATORS_BROADCAST_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_FillOp : Npu_Operator<"fill", "Fill"> {
  let description = [{
    `dims` is i32 or i64, is read flat, and has no negative entry. `value` is a
    scalar, and gives the element type.

    ```mlir
    func.func @ones(%dims: tensor<2xi64>) -> tensor<?x?xf16> {
      %one = arith.constant dense<1.0> : tensor<f16>
      %y = npu.fill %dims with %one : (tensor<2xi64>, tensor<f16>) -> tensor<?x?xf16>
      return %y : tensor<?x?xf16>
    }
    ```
  }];
  let assemblyFormat = [{
    $dims `with` $value attr-dict `:` functional-type(operands, results)
  }];
}

def Npu_BroadcastToOp : Npu_Operator<"broadcast_to", "BroadcastTo"> {
  let description = [{
    `shape` is i32 or i64, and has at least one entry for each axis of `x`. The
    two are aligned at their last axes, and each size of `x` is 1 or equals its
    entry. An entry of -1 keeps the size, and means 1 on an added axis.

    ```mlir
    func.func @rows(%x: tensor<?x1xf32>) -> tensor<2x?x4xf32> {
      %shape = arith.constant dense<[2, -1, 4]> : tensor<3xi64>
      %y = npu.broadcast_to %x to %shape
          : (tensor<?x1xf32>, tensor<3xi64>) -> tensor<2x?x4xf32>
      return %y : tensor<2x?x4xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `to` $shape attr-dict `:` functional-type(operands, results)
  }];
}

def Npu_ExpandOp : Npu_Operator<"expand", "Expand"> {
  let description = [{
    The result has the shape of `x` times a tensor of `shape`, under NumPy's
    broadcasting. So an entry of 1 keeps a size, and `shape` may be the shorter.

    ```mlir
    func.func @rows(%x: tensor<?x1xf32>) -> tensor<?x4xf32> {
      %shape = arith.constant dense<[1, 4]> : tensor<2xi64>
      %y = npu.expand %x to %shape : (tensor<?x1xf32>, tensor<2xi64>) -> tensor<?x4xf32>
      return %y : tensor<?x4xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `to` $shape attr-dict `:` functional-type(operands, results)
  }];
}

def Npu_TileOp : Npu_Operator<"tile", "Tile"> {
  let description = [{
    `multiples` is i32 or i64, and has no negative entry. `abc` by 2 is
    `abcabc`. The shorter of `multiples` and the shape of `x` gains leading 1s.

    ```mlir
    func.func @repeat(%x: tensor<3xi8>) -> tensor<2x12xi8> {
      %multiples = arith.constant dense<[2, 4]> : tensor<2xi32>
      %y = npu.tile %x by %multiples : (tensor<3xi8>, tensor<2xi32>) -> tensor<2x12xi8>
      return %y : tensor<2x12xi8>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `by` $multiples attr-dict `:` functional-type(operands, results)
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_BROADCAST_TD

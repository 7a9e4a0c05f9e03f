#ifndef OPFORGE_OPS_IR_OPERATORS_SHAPEOPS_TD
#define OPFORGE_OPS_IR_OPERATORS_SHAPEOPS_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_RankOp : Npu_Operator<"rank", "Rank"> {
  let description = [{
    For a blocked tensor, the rank of its origin. It folds to a constant once that
    is known.

    ```mlir
    func.func @rank(%x: tensor<?x?xf32>) -> tensor<i32> {
      %y = npu.rank %x : tensor<?x?xf32> -> tensor<i32>
      return %y : tensor<i32>
    }
    ```
  }];
  let assemblyFormat = "$x attr-dict `:` type($x) `->` type($y)";
  let hasFolder = 1;
}

class Npu_SizeQuery<string mnemonic, string name> : Npu_Operator<mnemonic, name> {
  let assemblyFormat = "$x (`as` $dtype^)? attr-dict `:` type($x) `->` type($y)";
}

def Npu_ShapeOp : Npu_SizeQuery<"shape", "Shape"> {
  let description = [{
    For a blocked tensor, the shape of its origin. `dtype` is i32 (the default) or
    i64, and a size that does not fit is an error. Inference follows the sizes
    through the ops that use them.

    ```mlir
    func.func @shape(%x: tensor<?x8xf32>) -> tensor<2xi64> {
      %y = npu.shape %x as i64 : tensor<?x8xf32> -> tensor<2xi64>
      return %y : tensor<2xi64>
    }
    ```
  }];
}

def Npu_SizeOp : Npu_SizeQuery<"size", "Size"> {
  let description = [{
    Written like `npu.shape`. The padding of a blocked tensor does not count.
  }];
}

def Npu_RangeOp : Npu_Operator<"range", "Range"> {
  let description = [{
    Element i is `start + i * delta`, and there are
    `max(ceil((limit - start) / delta), 0)` of them. The operands are scalars of one
    type: i32, i64, f32 or f64. `delta` is not 0. Floats must be finite, and
    compute in f64.

    ```mlir
    func.func @positions(%length: tensor<i64>) -> tensor<?xi64> {
      %zero = arith.constant dense<0> : tensor<i64>
      %one = arith.constant dense<1> : tensor<i64>
      %y = npu.range %zero to %length step %one
          : (tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<?xi64>
      return %y : tensor<?xi64>
    }
    ```
  }];
  let assemblyFormat = [{
    $start `to` $limit `step` $delta attr-dict `:` functional-type(operands, results)
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_SHAPEOPS_TD

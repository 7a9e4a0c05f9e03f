#ifndef OPFORGE_OPS_IR_OPERATORS_TEXPANDS_TD
#define OPFORGE_OPS_IR_OPERATORS_TEXPANDS_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_TExpandSOp : Npu_Operator<"texpands", "TExpandS"> {
  let description = [{
    One tile instruction as an operator. The valid region is stored at the top
    left of a row-major result of `shape`, and the rest of the result is zero.
    All three shapes have rank 2. `valid_shape` defaults to `shape`, and must
    fit both it and `tile_shape`. The element type takes at least a byte.

    The tile is column-major if its rows take a multiple of 32 bytes, otherwise
    row-major if its columns do, and otherwise refused. It must fit the target's
    buffer. `pad_value` is `"null"` (default), `"zero"`, `"max"` or `"min"`; it
    is part of the tile's type and never reaches the result.

    ```mlir
    func.func @corner(%s: tensor<f32>) -> tensor<8x8xf32> {
      %y = npu.texpands %s shape [8, 8] tile [8, 8] valid [3, 5] pad_value "max"
          : tensor<f32> -> tensor<8x8xf32>
      return %y : tensor<8x8xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $scalar `shape` $shape `tile` $tile_shape (`valid` $valid_shape^)?
    (`pad_value` $pad_value^)? attr-dict `:` type($scalar) `->` type($y)
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_TEXPANDS_TD

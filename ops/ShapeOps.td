#ifndef OPFORGE_OPS_SHAPEOPS_TD
#define OPFORGE_OPS_SHAPEOPS_TD

include "opforge/ops/Dialect.td"

def Npu_RankOp : Npu_Operator<"rank", "Rank"> {
  let summary = "The number of dimensions, as an i32 scalar";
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
  let arguments = (ins AnyTensor:$x);
  let assemblyFormat = "$x attr-dict `:` type($x) `->` type($y)";
  let hasFolder = 1;
}

#endif // OPFORGE_OPS_SHAPEOPS_TD

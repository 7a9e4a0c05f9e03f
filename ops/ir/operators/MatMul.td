#ifndef OPFORGE_OPS_IR_OPERATORS_MATMUL_TD
#define OPFORGE_OPS_IR_OPERATORS_MATMUL_TD

include "opforge/ops/ir/operators/Operator.td"

class Npu_ProductOperator<string mnemonic, string name> : Npu_Operator<mnemonic, name> {
  let assemblyFormat = [{
    $x1 `,` $x2 (`bias` $bias^)? attr-dict `:` functional-type(operands, results)
  }];
}

def Npu_MatMulOp : Npu_ProductOperator<"mat_mul", "MatMul"> {
  let description = [{
    `[M, K]` times `[K, N]`, after any transposes, plus a `bias` of `[N]`. All are f16,
    bf16 or f32. Sums are in f32, in no fixed order, and are rounded once.

    ```mlir
    func.func @linear(%x: tensor<?x64xf32>, %w: tensor<10x64xf32>, %b: tensor<10xf32>) -> tensor<?x10xf32> {
      %y = npu.mat_mul %x, %w bias %b {transpose_x2 = true}
          : (tensor<?x64xf32>, tensor<10x64xf32>, tensor<10xf32>) -> tensor<?x10xf32>
      return %y : tensor<?x10xf32>
    }
    ```
  }];
}

def Npu_BatchMatMulOp : Npu_ProductOperator<"batch_mat_mul", "BatchMatMul"> {
  let description = [{
    As `mat_mul` on the last two axes, which `adj_x1` and `adj_x2` transpose. The other axes
    broadcast. `bias` is that of CANN's BatchMatMulV2.

    As in NumPy, and unlike in CANN, an operand may be a vector. It is one row of `x1` or one
    column of `x2`, is never transposed, and adds no axis to the result.

    ```mlir
    func.func @scores(%q: tensor<?x12x?x32xf16>, %k: tensor<?x12x?x32xf16>) -> tensor<?x12x?x?xf16> {
      %y = npu.batch_mat_mul %q, %k {adj_x2 = true}
          : (tensor<?x12x?x32xf16>, tensor<?x12x?x32xf16>) -> tensor<?x12x?x?xf16>
      return %y : tensor<?x12x?x?xf16>
    }
    ```
  }];
}

def Npu_MatrixDeterminantOp : Npu_Operator<"matrix_determinant", "MatrixDeterminant"> {
  let description = [{
    By Gaussian elimination with partial pivoting, in f64.

    ```mlir
    func.func @matrix_determinant(%x: tensor<?x3x3xf32>) -> tensor<?xf32> {
      %y = npu.matrix_determinant %x
          : (tensor<?x3x3xf32>) -> tensor<?xf32>
      return %y : tensor<?xf32>
    }
    ```
  }];
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

#endif // OPFORGE_OPS_IR_OPERATORS_MATMUL_TD

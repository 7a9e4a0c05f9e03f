#ifndef OPFORGE_OPS_IR_OPERATORS_CONCAT_TD
#define OPFORGE_OPS_IR_OPERATORS_CONCAT_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_ConcatOp : Npu_Operator<"concat", "Concat"> {
  let description = [{
    The operands, of which there is at least one, agree in element type, rank,
    and every size but that of `axis`. A negative axis counts from the end.

    ```mlir
    func.func @append(%cache: tensor<8x?x64xf16>, %new: tensor<8x1x64xf16>) -> tensor<8x?x64xf16> {
      %y = npu.concat %cache, %new along 1
          : (tensor<8x?x64xf16>, tensor<8x1x64xf16>) -> tensor<8x?x64xf16>
      return %y : tensor<8x?x64xf16>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `along` $axis attr-dict `:` functional-type(operands, results)
  }];
}

def Npu_PackOp : Npu_Operator<"pack", "Pack"> {
  let description = [{
    The `N` operands agree in element type and shape. `axis` is numbered in the
    result.

    ```mlir
    func.func @pairs(%a: tensor<5xf32>, %b: tensor<5xf32>) -> tensor<5x2xf32> {
      %y = npu.pack %a, %b count 2 along -1 : (tensor<5xf32>, tensor<5xf32>) -> tensor<5x2xf32>
      return %y : tensor<5x2xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $x (`count` $N^)? (`along` $axis^)? attr-dict `:` functional-type(operands, results)
  }];
}

def Npu_SplitOp : Npu_Operator<"split", "Split"> {
  let description = [{
    `split_dim`, the first operand in the generic form, is an i32 or i64 scalar.
    `num_split`, from 1 to 65,536, divides the size of that axis.

    ```mlir
    func.func @halves(%x: tensor<?x8xf32>) -> (tensor<?x4xf32>, tensor<?x4xf32>) {
      %axis = arith.constant dense<-1> : tensor<i32>
      %a, %b = npu.split %x along %axis into 2
          : (tensor<?x8xf32>, tensor<i32>) -> (tensor<?x4xf32>, tensor<?x4xf32>)
      return %a, %b : tensor<?x4xf32>, tensor<?x4xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `along` $split_dim `into` $num_split attr-dict
    `:` `(` type($x) `,` type($split_dim) `)` `->` `(` type($y) `)`
  }];
}

def Npu_SplitVOp : Npu_Operator<"split_v", "SplitV"> {
  let description = [{
    `size_splits` holds `num_split` sizes, from 1 to 64 of them, which sum to the
    size of axis `split_dim`. One may be -1, for what the others leave.

    ```mlir
    func.func @head_and_tail(%x: tensor<?xi64>) -> (tensor<1xi64>, tensor<?xi64>) {
      %sizes = arith.constant dense<[1, -1]> : tensor<2xi64>
      %axis = arith.constant dense<0> : tensor<i32>
      %head, %tail = npu.split_v %x by %sizes along %axis into 2
          : (tensor<?xi64>, tensor<2xi64>, tensor<i32>) -> (tensor<1xi64>, tensor<?xi64>)
      return %head, %tail : tensor<1xi64>, tensor<?xi64>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `by` $size_splits `along` $split_dim `into` $num_split attr-dict
    `:` functional-type(operands, results)
  }];
}

def Npu_UnpackOp : Npu_Operator<"unpack", "Unpack"> {
  let description = [{
    `num`, from 1 to 65,536, is the size of `axis`, which the results lose.

    ```mlir
    func.func @parts(%x: tensor<?x2xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
      %re, %im = npu.unpack %x along 1 into 2
          : (tensor<?x2xf32>) -> (tensor<?xf32>, tensor<?xf32>)
      return %re, %im : tensor<?xf32>, tensor<?xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $x (`along` $axis^)? `into` $num attr-dict `:` functional-type(operands, results)
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_CONCAT_TD

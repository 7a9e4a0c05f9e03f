#ifndef OPFORGE_OPS_IR_OPERATORS_NONZERO_TD
#define OPFORGE_OPS_IR_OPERATORS_NONZERO_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_NonZeroOp : Npu_Operator<"non_zero", "NonZero"> {
  let description = [{
    The result is [count, rank] in row-major order, or with `transpose = true`, ONNX's
    [rank, count]. `dtype` is i64, the default, or i32. -0 is zero, and NaN is not.

    The count depends on the data. Inference gives it a symbol of its own, of at most
    the elements of `x`, and the plan and the buffer are for that bound. A result
    type that states the count is checked when the op runs.

    ```mlir
    func.func @where(%mask: tensor<?x8xi1>) -> tensor<?x2xi64> {
      %y = npu.non_zero %mask : (tensor<?x8xi1>) -> tensor<?x2xi64>
      return %y : tensor<?x2xi64>
    }
    ```
  }];
  // Its attributes take more forms than the derived ones would.
  let arguments = (ins
    AnyTensor:$x,
    DefaultValuedAttr<BoolAttr, "false">:$transpose,
    OptionalAttr<AnyAttr>:$dtype);
  let assemblyFormat = "$x attr-dict `:` functional-type(operands, results)";
}

def Npu_UniqueIndicesOp : Npu_Operator<"unique_indices", "UniqueIndices"> {
  let description = [{
    Slices are taken along `axis`. `first` lists the distinct ones in ascending order,
    or without `sorted` as they occur, and its size depends on the data. `inverse` has a
    place in `first` for each slice. The two zeros are equal, and so are all NaNs, which
    sort last.

    ```mlir
    func.func @unique_indices(%x: tensor<8xf32>) -> (tensor<?xi64>, tensor<8xi64>) {
      %first, %inverse = npu.unique_indices %x
          : (tensor<8xf32>) -> (tensor<?xi64>, tensor<8xi64>)
      return %first, %inverse : tensor<?xi64>, tensor<8xi64>
    }
    ```
  }];
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

#endif // OPFORGE_OPS_IR_OPERATORS_NONZERO_TD

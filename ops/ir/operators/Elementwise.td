// The elementwise operators that need an example or a syntax of their own. The
// others are generated from the registry.

#ifndef OPFORGE_OPS_IR_OPERATORS_ELEMENTWISE_TD
#define OPFORGE_OPS_IR_OPERATORS_ELEMENTWISE_TD

include "opforge/ops/ir/operators/Operator.td"

class Npu_UnaryOperator<string mnemonic, string name> : Npu_Operator<mnemonic, name> {
  let assemblyFormat = "$x attr-dict `:` type($x) `->` type($y)";
}

class Npu_BinaryOperator<string mnemonic, string name> : Npu_Operator<mnemonic, name> {
  let assemblyFormat = "$x1 `,` $x2 attr-dict `:` functional-type(operands, results)";
}

def Npu_AddOp : Npu_BinaryOperator<"add", "Add"> {
  let description = [{
    The operands have one element type, which is not fp8 or 4-bit, except that
    f32 with f16 or bf16 gives f32. Integers wrap, i1 adds as a logical or, and
    f16 and bf16 compute in f32 and round once, as in all elementwise ops.

    ```mlir
    func.func @bias(%x: tensor<?x64xf16>, %b: tensor<64xf32>) -> tensor<?x64xf32> {
      %y = npu.add %x, %b : (tensor<?x64xf16>, tensor<64xf32>) -> tensor<?x64xf32>
      return %y : tensor<?x64xf32>
    }
    ```
  }];
}

def Npu_DivOp : Npu_BinaryOperator<"div", "Div"> {
  let description = [{
    Integers truncate towards zero, and the smallest divided by -1 wraps to
    itself. Dividing an integer by zero is an error, here and in the other
    divisions and remainders.

    ```mlir
    func.func @split(%n: tensor<?xi64>, %d: tensor<i64>) -> (tensor<?xi64>, tensor<?xi64>) {
      %q = npu.div %n, %d : (tensor<?xi64>, tensor<i64>) -> tensor<?xi64>
      %r = npu.mod %n, %d : (tensor<?xi64>, tensor<i64>) -> tensor<?xi64>
      return %q, %r : tensor<?xi64>, tensor<?xi64>
    }
    ```
  }];
}

def Npu_EqualOp : Npu_BinaryOperator<"equal", "Equal"> {
  let description = [{
    The operands of a comparison have one element type, and the result is i1. A
    NaN equals nothing, and -0 equals +0.

    ```mlir
    func.func @outside(%x: tensor<?xf32>, %low: tensor<f32>) -> tensor<?xi1> {
      %same = npu.equal %x, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xi1>
      %nan = npu.logical_not %same : tensor<?xi1> -> tensor<?xi1>
      %below = npu.less %x, %low : (tensor<?xf32>, tensor<f32>) -> tensor<?xi1>
      %y = npu.logical_or %nan, %below : (tensor<?xi1>, tensor<?xi1>) -> tensor<?xi1>
      return %y : tensor<?xi1>
    }
    ```
  }];
}

def Npu_ExpOp : Npu_UnaryOperator<"exp", "Exp"> {
  let description = [{
    Within 2 ULP in f32. The bounds of this and the other functions hold for
    every input, and infinities and NaN behave as in C. f64 uses the C library.

    ```mlir
    func.func @gaussian(%x: tensor<?xf16>) -> tensor<?xf16> {
      %square = npu.square %x : tensor<?xf16> -> tensor<?xf16>
      %power = npu.neg %square : tensor<?xf16> -> tensor<?xf16>
      %y = npu.exp %power : tensor<?xf16> -> tensor<?xf16>
      return %y : tensor<?xf16>
    }
    ```
  }];
}

def Npu_SelectV2Op : Npu_Operator<"select_v2", "SelectV2"> {
  let description = [{
    All three operands broadcast. `condition` is i1, and the other two have one
    element type, which is not 4-bit. Every bit is kept.

    ```mlir
    func.func @mask(%keep: tensor<?x1xi1>, %x: tensor<?x8xf16>, %fill: tensor<f16>) -> tensor<?x8xf16> {
      %y = npu.select_v2 %keep, %x, %fill : (tensor<?x1xi1>, tensor<?x8xf16>, tensor<f16>) -> tensor<?x8xf16>
      return %y : tensor<?x8xf16>
    }
    ```
  }];
  let assemblyFormat = [{
    $condition `,` $then_value `,` $else_value attr-dict `:` functional-type(operands, results)
  }];
}

def Npu_CastOp : Npu_Operator<"cast", "Cast"> {
  let description = [{
    Neither type is 4-bit. In the generic form, `dst_type` is a type or CANN's
    code for one.

    | To | Result |
    |---|---|
    | i1 | Whether the element is not zero. NaN is true |
    | An integer | An integer wraps. A float truncates towards zero and saturates, and NaN gives 0 |
    | A float | Rounded once, to nearest even. Overflow gives infinity, or NaN in f8E4M3FN |
    | `complex<f32>` | As f32, with no imaginary part |

    A complex number stands for its real part, except on its way to i1.

    ```mlir
    func.func @pixels(%x: tensor<?x3xui8>) -> tensor<?x3xf16> {
      %y = npu.cast %x to f16 : tensor<?x3xui8> -> tensor<?x3xf16>
      return %y : tensor<?x3xf16>
    }
    ```
  }];
  // Its attributes take more forms than the derived ones would.
  let arguments = (ins AnyTensor:$x, AnyAttrOf<[TypeAttr, I64Attr]>:$dst_type);
  let hasCustomAssemblyFormat = 1;
  let hasFolder = 1;
}

def Npu_BitcastOp : Npu_Operator<"bitcast", "Bitcast"> {
  let description = [{
    `type` is the element type of the result.

    ```mlir
    func.func @bitcast(%x: tensor<?xf32>) -> tensor<?xi32> {
      %y = npu.bitcast %x {type = i32}
          : (tensor<?xf32>) -> tensor<?xi32>
      return %y : tensor<?xi32>
    }
    ```
  }];
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

#endif // OPFORGE_OPS_IR_OPERATORS_ELEMENTWISE_TD

#ifndef OPFORGE_OPS_ELEMENTWISE_TD
#define OPFORGE_OPS_ELEMENTWISE_TD

include "opforge/ops/Dialect.td"

def Npu_AddOp : Npu_Operator<"add", "Add"> {
  let summary = "Adds two tensors, with NumPy broadcasting";
  let description = [{
    The operands have one element type, which is not fp8 or 4-bit, except that
    f32 with f16 or bf16 gives f32. Integers wrap, i1 adds as a logical or, and
    f16 and bf16 compute in f32 and round once.

    ```mlir
    func.func @bias(%x: tensor<?x64xf16>, %b: tensor<64xf32>) -> tensor<?x64xf32> {
      %y = npu.add %x, %b : (tensor<?x64xf16>, tensor<64xf32>) -> tensor<?x64xf32>
      return %y : tensor<?x64xf32>
    }
    ```
  }];
  let arguments = (ins AnyTensor:$x1, AnyTensor:$x2);
  let assemblyFormat = [{
    $x1 `,` $x2 attr-dict `:` functional-type(operands, results)
  }];
}

#endif // OPFORGE_OPS_ELEMENTWISE_TD

#ifndef OPFORGE_OPS_IR_OPERATORS_CONSTANT_TD
#define OPFORGE_OPS_IR_OPERATORS_CONSTANT_TD

include "opforge/ops/Dialect.td"

def Npu_ConstantOp : Npu_Op<"constant",
    [ConstantLike, Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "A constant tensor of any element type";
  let description = [{
    Operators take constants from any constant-like op. This one also holds
    unsigned integers, which `arith.constant` does not.

    ```mlir
    func.func @pixels() -> tensor<2xui8> {
      %y = npu.constant dense<[0, 255]> : tensor<2xui8>
      return %y : tensor<2xui8>
    }
    ```
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs AnyStaticShapeTensor:$result);
  let assemblyFormat = "attr-dict $value";
  let hasFolder = 1;
}

#endif // OPFORGE_OPS_IR_OPERATORS_CONSTANT_TD

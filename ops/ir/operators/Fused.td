#ifndef OPFORGE_OPS_IR_OPERATORS_FUSED_TD
#define OPFORGE_OPS_IR_OPERATORS_FUSED_TD

include "opforge/ops/Dialect.td"

def Npu_FusedOp : Npu_Op<"fused", [RecursiveMemoryEffects, SingleBlock, NoRegionArguments]> {
  let summary = "Operators that run as one launch";
  let description = [{
    [`--npu-fuse`](optimization.md#fusion) makes it, and `--npu-tile` turns it into one
    launch. It means what its ops mean, and they read values from outside it directly.
    The passes that change a graph take it apart first.

    ```mlir
    func.func @swish(%x: tensor<8xf32>) -> tensor<8xf32> {
      %y = npu.fused : tensor<8xf32> {
        %gate = npu.sigmoid %x : tensor<8xf32> -> tensor<8xf32>
        %product = npu.mul %x, %gate : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
        npu.yield %product : tensor<8xf32>
      }
      return %y : tensor<8xf32>
    }
    ```
  }];
  let results = (outs Variadic<AnyTensor>:$outputs);
  let regions = (region SizedRegion<1>:$steps);
  let assemblyFormat = "attr-dict `:` type($outputs) $steps";
  let hasRegionVerifier = 1;
}

def Npu_YieldOp : Npu_Op<"yield", [Pure, Terminator, HasParent<"FusedOp">]> {
  let summary = "The results of an `npu.fused`";
  let arguments = (ins Variadic<AnyTensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

#endif // OPFORGE_OPS_IR_OPERATORS_FUSED_TD

#ifndef OPFORGE_OPS_IR_OPERATORS_RESIZE_TD
#define OPFORGE_OPS_IR_OPERATORS_RESIZE_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_ResizeOp : Npu_Operator<"resize", "Resize"> {
  let description = [{
    ONNX's Resize, at any rank. An operand that is not used is an empty tensor. Either
    `scales` (f32) or `sizes` (i32 or i64) has an entry for each of `axes`, which
    defaults to all. Only `"tf_crop_and_resize"` reads `roi`: the starts, then the ends.
    `antialias`, `axes` and `keep_aspect_ratio_policy` are ONNX's; CANN's op lacks them.

    | Attribute | Values, the default first |
    |---|---|
    | `mode` | `"nearest"`; for f16, bf16, f32 and f64 also `"linear"` and `"cubic"` |
    | `coordinate_transformation_mode` | `"half_pixel"`, `"half_pixel_symmetric"`, `"pytorch_half_pixel"`, `"align_corners"`, `"asymmetric"`, `"tf_half_pixel_for_nn"`, `"tf_crop_and_resize"` |
    | `nearest_mode` | `"round_prefer_floor"`, `"round_prefer_ceil"`, `"floor"`, `"ceil"`, and opset 10's `"simple"`: ceil on an axis that shrinks, and floor on others |
    | `keep_aspect_ratio_policy` | `"stretch"`, `"not_larger"`, `"not_smaller"` |
    | `cubic_coeff_a`, `extrapolation_value` | -0.75 and 0 |

    As in onnxruntime, a scaled size is the floor of the f32 product, coordinates are
    f32, and corners align to the real output size. But a scale that is a power of two
    is exact at any size, and coordinates are f64 to interpolate f64 or on an axis
    longer than 2^22. For a scale such as 1.5 or 0.6, inference gives `3*n // 2` or
    `3*n // 5`, and assumes the bound on n up to which f32 agrees. An axis with a scale
    of 1 and no crop is left as it is. f16 and bf16 compute in f32 and round once.

    ```mlir
    func.func @double(%x: tensor<?x3x?x?xf32>) -> tensor<?x3x?x?xf32> {
      %no_roi = arith.constant dense<> : tensor<0xf32>
      %no_sizes = arith.constant dense<> : tensor<0xi64>
      %twice = arith.constant dense<2.0> : tensor<2xf32>
      %y = npu.resize %x roi %no_roi scales %twice sizes %no_sizes mode "linear" {axes = array<i64: 2, 3>}
          : (tensor<?x3x?x?xf32>, tensor<0xf32>, tensor<2xf32>, tensor<0xi64>) -> tensor<?x3x?x?xf32>
      return %y : tensor<?x3x?x?xf32>
    }
    ```
  }];
  // Its attributes take more forms than the derived ones would.
  let arguments = (ins
    AnyTensor:$x,
    AnyTensor:$roi,
    AnyTensor:$scales,
    AnyTensor:$sizes,
    DefaultValuedStrAttr<StrAttr, "nearest">:$mode,
    DefaultValuedStrAttr<StrAttr, "half_pixel">:$coordinate_transformation_mode,
    DefaultValuedStrAttr<StrAttr, "round_prefer_floor">:$nearest_mode,
    OptionalAttr<AnyAttr>:$cubic_coeff_a,
    DefaultValuedAttr<I64Attr, "0">:$exclude_outside,
    OptionalAttr<AnyAttr>:$extrapolation_value,
    DefaultValuedAttr<I64Attr, "0">:$antialias,
    OptionalAttr<DenseI64ArrayAttr>:$axes,
    DefaultValuedStrAttr<StrAttr, "stretch">:$keep_aspect_ratio_policy);
  let assemblyFormat = [{
    $x `roi` $roi `scales` $scales `sizes` $sizes (`mode` $mode^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_RESIZE_TD

#ifndef OPFORGE_OPS_IR_OPERATORS_CONV_TD
#define OPFORGE_OPS_IR_OPERATORS_CONV_TD

include "opforge/ops/ir/operators/SlidingWindow.td"

class Npu_ConvOperator<string mnemonic, string name, string clauses = "">
    : Npu_Operator<mnemonic, name> {
  let assemblyFormat = !strconcat("$x `,` $filter (`bias` $bias^)? ", Npu_WindowClauses,
      " (`groups` $groups^)? ", clauses, " attr-dict `:` functional-type(operands, results)");
}

class Npu_ConvTransposeOperator<string mnemonic, string name> : Npu_ConvOperator<mnemonic, name,
    "(`output_padding` $output_padding^)? (`output_shape` $output_shape^)?">;

def Npu_Conv2DOp : Npu_ConvOperator<"conv2d", "Conv2D"> {
  let description = [{
    `x` is `[N, C, H, W]`, `filter` is `[M, C / groups, kH, kW]`, `bias` is `[M]`, and the
    result is `[N, M, H', W']`. All are f16, bf16 or f32. Sums are in f32, in no
    fixed order, and are rounded once. There is no `data_format`.

    `strides` and `dilations` have an entry for each spatial axis, which may follow
    CANN's two 1s, and `pads` has a (before, after) pair. A window spans
    `(k - 1) * dilation + 1`, and a size becomes
    `(size + before + after - span) // stride + 1`, which must be at least 1.

    With `auto_pad`, which is ONNX's, it becomes `ceil(size / stride)` instead. The padding
    is then split evenly, with an odd element after for `"SAME_UPPER"` and before for
    `"SAME_LOWER"`.

    On the host, the filter and each padded image have fewer than 2^29 elements.

    ```mlir
    func.func @stem(%x: tensor<?x3x?x?xf32>, %w: tensor<64x3x7x7xf32>, %b: tensor<64xf32>) -> tensor<?x64x?x?xf32> {
      %y = npu.conv2d %x, %w bias %b strides [2, 2] pads [3, 3, 3, 3]
          : (tensor<?x3x?x?xf32>, tensor<64x3x7x7xf32>, tensor<64xf32>) -> tensor<?x64x?x?xf32>
      return %y : tensor<?x64x?x?xf32>
    }
    ```
  }];
}

def Npu_Conv3DOp : Npu_ConvOperator<"conv3d", "Conv3D"> {
  let description = [{
    As `conv2d`, with `x` as `[N, C, D, H, W]`.
  }];
}

def Npu_Conv2DTransposeOp : Npu_ConvTransposeOperator<"conv2d_transpose", "Conv2DTranspose"> {
  let description = [{
    Each element of `x` adds a window to the result. `filter` is `[C, M / groups, kH, kW]`.
    A size, which is at least 1, becomes
    `(size - 1) * stride + span + output_padding - before - after`.

    `output_shape`, which stands for CANN's operand `input_size`, sets the spatial sizes
    instead, and otherwise `auto_pad` makes them `size * stride`. What must be cropped is then
    split evenly, with an odd element after only for `"SAME_UPPER"`. What must be added goes
    after, and holds the bias.

    ```mlir
    func.func @upsample(%x: tensor<1x8x5x5xf16>, %w: tensor<8x4x3x3xf16>) -> tensor<1x4x10x10xf16> {
      %y = npu.conv2d_transpose %x, %w strides [2, 2] pads [1, 1, 1, 1] output_padding [1, 1]
          : (tensor<1x8x5x5xf16>, tensor<8x4x3x3xf16>) -> tensor<1x4x10x10xf16>
      return %y : tensor<1x4x10x10xf16>
    }
    ```
  }];
}

def Npu_Conv3DTransposeOp : Npu_ConvTransposeOperator<"conv3d_transpose", "Conv3DTranspose"> {
  let description = [{
    As `conv2d_transpose`, with `x` as `[N, C, D, H, W]`.
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_CONV_TD

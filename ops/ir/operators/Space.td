#ifndef OPFORGE_OPS_IR_OPERATORS_SPACE_TD
#define OPFORGE_OPS_IR_OPERATORS_SPACE_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_DepthToSpaceOp : Npu_Operator<"depth_to_space", "DepthToSpace"> {
  let description = [{
    `x` has rank 4, in the `data_format` `"NHWC"` (default) or `"NCHW"`.
    `block_size` is at least 2, and its square divides C. The `mode` `"DCR"`
    (default) reads C as (row, column, channel), and `"CRD"`, PyTorch's pixel
    shuffle, as (channel, row, column).

    ```mlir
    func.func @upscale(%x: tensor<1x12x?x?xf16>) -> tensor<1x3x?x?xf16> {
      %y = npu.depth_to_space %x block 2 mode "CRD" format "NCHW"
          : tensor<1x12x?x?xf16> -> tensor<1x3x?x?xf16>
      return %y : tensor<1x3x?x?xf16>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `block` $block_size (`mode` $mode^)? (`format` $data_format^)? attr-dict
    `:` type($x) `->` type($y)
  }];
}

def Npu_SpaceToDepthOp : Npu_Operator<"space_to_depth", "SpaceToDepth"> {
  let description = [{
    The inverse of `npu.depth_to_space` in `"DCR"` mode. `block_size` is at least
    1, and divides H and W.

    ```mlir
    func.func @patches(%x: tensor<?x224x224x3xui8>) -> tensor<?x56x56x48xui8> {
      %y = npu.space_to_depth %x block 4 : tensor<?x224x224x3xui8> -> tensor<?x56x56x48xui8>
      return %y : tensor<?x56x56x48xui8>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `block` $block_size (`format` $data_format^)? attr-dict `:` type($x) `->` type($y)
  }];
}

def Npu_SpaceToBatchNDOp : Npu_Operator<"space_to_batch_nd", "SpaceToBatchND"> {
  let description = [{
    `block_shape` has shape `[M]` and `paddings` `[M, 2]`, for axes 1 to M. Those
    are padded with zeros, never by a negative amount, to multiples of their
    positive blocks. Entry n of a batch of N goes to the entries `i * N + n`, where
    i is the row-major position in the block.

    Up to 8 axes may have a padding that ends inside a block; more may be refused.

    ```mlir
    func.func @dilate(%x: tensor<1x5x6x3xf32>) -> tensor<1x5x6x3xf32> {
      %block = arith.constant dense<2> : tensor<2xi32>
      %sides = arith.constant dense<[[0, 1], [1, 1]]> : tensor<2x2xi32>
      %parts = npu.space_to_batch_nd %x block %block pad %sides
          : (tensor<1x5x6x3xf32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<4x3x4x3xf32>
      %y = npu.batch_to_space_nd %parts block %block crop %sides
          : (tensor<4x3x4x3xf32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<1x5x6x3xf32>
      return %y : tensor<1x5x6x3xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `block` $block_shape `pad` $paddings attr-dict `:` functional-type(operands, results)
  }];
}

def Npu_BatchToSpaceNDOp : Npu_Operator<"batch_to_space_nd", "BatchToSpaceND"> {
  let description = [{
    The product of the blocks divides the batch. `crops` are not negative, and may
    leave an axis empty. See `npu.space_to_batch_nd` for an example.
  }];
  let assemblyFormat = [{
    $x `block` $block_shape `crop` $crops attr-dict `:` functional-type(operands, results)
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_SPACE_TD

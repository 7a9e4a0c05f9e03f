func.func @main(%x: tensor<1x3x6x6xf16>) -> tensor<1x1x8x8x16xf16> {
  %zero = arith.constant 0.0 : f16
  %padded = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %h: index, %w: index):
    tensor.yield %zero : f16
  } : tensor<1x3x6x6xf16> to tensor<1x3x8x8xf16>
  %into = tensor.empty() : tensor<1x1x8x8x16xf16>
  %y = linalg.pack %padded padding_value(%zero : f16) inner_dims_pos = [1] inner_tiles = [16] into %into
      : tensor<1x3x8x8xf16> -> tensor<1x1x8x8x16xf16>
  return %y : tensor<1x1x8x8x16xf16>
}

// Pads a feature map, adds a bias to each channel, and sums each plane.
func.func @main(%x: tensor<8x64x56x56xf16>, %bias: tensor<64x1x1xf16>) -> tensor<*xf16> {
  %planes = arith.constant dense<[2, 3]> : tensor<2xi32>
  %padded = npu.constant_pad_nd %x pad [1, 1, 1, 1] : tensor<8x64x56x56xf16> -> tensor<*xf16>
  %biased = npu.add %padded, %bias : (tensor<*xf16>, tensor<64x1x1xf16>) -> tensor<*xf16>
  %sums = npu.reduce_sum %biased over %planes : (tensor<*xf16>, tensor<2xi32>) -> tensor<*xf16>
  return %sums : tensor<*xf16>
}

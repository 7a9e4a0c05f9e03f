// A residual block on an RGB image, with a gate that makes padding lanes dirty.
func.func @main(%image: tensor<?x3x56x56xf16> {npu.dims = ["batch", "", "", ""]}) -> tensor<*xf16> {
  %w1 = arith.constant dense<0.1> : tensor<24x3x3x3xf16>
  %w2 = arith.constant dense<0.1> : tensor<24x24x1x1xf16>
  %border = arith.constant dense<[0, 0, 0, 0, 1, 1, 1, 1]> : tensor<8xi64>
  %scaled = npu.tanh %image : tensor<?x3x56x56xf16> -> tensor<*xf16>
  %padded = npu.pad_v3 %scaled by %border mode "reflect" : (tensor<*xf16>, tensor<8xi64>) -> tensor<*xf16>
  %stem = npu.conv2d %padded, %w1 : (tensor<*xf16>, tensor<24x3x3x3xf16>) -> tensor<*xf16>
  %gate = npu.sigmoid %stem : tensor<*xf16> -> tensor<*xf16>
  %mixed = npu.conv2d %gate, %w2 : (tensor<*xf16>, tensor<24x24x1x1xf16>) -> tensor<*xf16>
  %sum = npu.add %mixed, %stem : (tensor<*xf16>, tensor<*xf16>) -> tensor<*xf16>
  %active = npu.relu %sum : tensor<*xf16> -> tensor<*xf16>
  %pooled = npu.max_pool %active ksize [2, 2] strides [2, 2] : (tensor<*xf16>) -> tensor<*xf16>
  return %pooled : tensor<*xf16>
}

// Pads each image of a batch, by paddings that arrive at run time.
func.func @main(%images: tensor<?x4x4xf32>, %pads: tensor<3x2xi64>) -> tensor<*xf32> {
  %padded = npu.pad_v3 %images by %pads mode "edge"
      : (tensor<?x4x4xf32>, tensor<3x2xi64>) -> tensor<*xf32>
  return %padded : tensor<*xf32>
}

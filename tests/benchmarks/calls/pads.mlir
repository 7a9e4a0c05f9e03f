// Pads that are so small that a call's overhead is all there is to measure.

func.func @fixed(%x: tensor<4x4xf32>) -> tensor<*xf32> {
  %pads = arith.constant dense<1> : tensor<2x2xi64>
  %y = npu.pad %x by %pads : (tensor<4x4xf32>, tensor<2x2xi64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

func.func @dynamic(%x: tensor<?x?xf32>, %pads: tensor<2x2xi64>) -> tensor<*xf32> {
  %y = npu.pad %x by %pads : (tensor<?x?xf32>, tensor<2x2xi64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

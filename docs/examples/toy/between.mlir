func.func @main(%x: tensor<?x4xf32> {npu.dims = ["rows", ""]}) -> tensor<*xf32> {
  %a = npu.constant_pad_nd %x pad [1, 1, 0, 3] : tensor<?x4xf32> -> tensor<*xf32>
  %b = "toy.twice"(%a) : (tensor<*xf32>) -> tensor<*xf32>
  %c = npu.constant_pad_nd %b pad [0, 0, 1, 0] : tensor<*xf32> -> tensor<*xf32>
  return %c : tensor<*xf32>
}

func.func @main(%x: tensor<?x3x?x?xf32>) -> tensor<*xf32> {
  %y = npu.custom "Im2col"(%x) {ksizes = array<i64: 3, 3>, strides = array<i64: 2, 2>, pads = array<i64: 1, 1, 1, 1>}
      : (tensor<?x3x?x?xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

func.func @main(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %y = npu.hard_swish %x : tensor<?x3xf32> -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// Blocks any number of channels, and unblocks them in another order.
func.func @main(%x: tensor<1x?x2x2xf16>) -> (tensor<*xf16>, tensor<*xf16>) {
  %blocked = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<1x?x2x2xf16> -> tensor<*xf16>
  %pixels = npu.trans_data %blocked from "NC1HWC0" to "NHWC" : tensor<*xf16> -> tensor<*xf16>
  return %blocked, %pixels : tensor<*xf16>, tensor<*xf16>
}

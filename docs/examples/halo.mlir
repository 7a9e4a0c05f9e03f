// Reflects a border around an image, and folds the border back with the gradient.
// The result shapes are left to inference.
func.func @main() -> (tensor<*xf32>, tensor<*xf32>) {
  %image = arith.constant dense<[[1., 2., 3.], [4., 5., 6.]]> : tensor<2x3xf32>
  %pads = arith.constant dense<[[1, 0], [2, 2]]> : tensor<2x2xi32>
  %padded = npu.pad_v3 %image by %pads mode "reflect"
      : (tensor<2x3xf32>, tensor<2x2xi32>) -> tensor<*xf32>
  %folded = npu.pad_v3_grad %padded by %pads mode "reflect"
      : (tensor<*xf32>, tensor<2x2xi32>) -> tensor<*xf32>
  return %padded, %folded : tensor<*xf32>, tensor<*xf32>
}

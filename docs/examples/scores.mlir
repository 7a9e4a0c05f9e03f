// Scores of rows against each other, their softmax, and the rows mixed by it.
func.func @main(%x: tensor<32x64xf32>) -> tensor<*xf32> {
  %scale = arith.constant dense<0.125> : tensor<f32>
  %scores = npu.mat_mul %x, %x {transpose_x2 = true} : (tensor<32x64xf32>, tensor<32x64xf32>) -> tensor<*xf32>
  %scaled = npu.mul %scores, %scale : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
  %shares = npu.softmax_v2 %scaled over [-1] : tensor<*xf32> -> tensor<*xf32>
  %mixed = npu.mat_mul %shares, %x : (tensor<*xf32>, tensor<32x64xf32>) -> tensor<*xf32>
  %y = npu.tanh %mixed : tensor<*xf32> -> tensor<*xf32>
  return %y : tensor<*xf32>
}

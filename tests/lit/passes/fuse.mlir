// RUN: opforge-opt %s --split-input-file --npu-fuse | opforge-opt --split-input-file | FileCheck %s
// RUN: opforge-opt %s --split-input-file --npu-fuse --npu-tile | opforge-opt --split-input-file | FileCheck %s --check-prefix=TILE
// RUN: opforge-opt %s --split-input-file --npu-fuse --npu-infer-shapes | not grep npu.fused

// CHECK-LABEL: @moves
// CHECK-NEXT: npu.fused
// CHECK-NEXT: npu.constant_pad_nd
// CHECK-NEXT: npu.trans_data
// CHECK-NEXT: npu.yield
// TILE-LABEL: @moves
// TILE: npu.launch "ConstantPadNd+TransData"(%arg0) {} steps [#npu.step<op = "ConstantPadNd", inputs = [0],
// TILE-SAME: engine = "move"
// TILE-SAME: bytes_moved = 37120
func.func @moves(%x: tensor<1x32x16x16xf16>) -> tensor<*xf16> {
  %p = npu.constant_pad_nd %x pad [1, 1, 1, 1] : tensor<1x32x16x16xf16> -> tensor<*xf16>
  %y = npu.trans_data %p from "NCHW" to "NC1HWC0" : tensor<*xf16> -> tensor<*xf16>
  return %y : tensor<*xf16>
}

// -----

// TILE-LABEL: @two_fills
// TILE-COUNT-2: npu.launch "ConstantPadNd"
func.func @two_fills(%x: tensor<8xf32>) -> tensor<*xf32> {
  %p = "npu.constant_pad_nd"(%x) {pad = array<i64: 1, 1>, value = 1.0} : (tensor<8xf32>) -> tensor<*xf32>
  %y = "npu.constant_pad_nd"(%p) {pad = array<i64: 1, 1>, value = 2.0} : (tensor<*xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// TILE-LABEL: @a_chain_ends_at_a_tensor_that_is_needed
// TILE: npu.launch "Exp"
// TILE: npu.launch "Sigmoid+Mul"{{.*}} planned_at_run_time
func.func @a_chain_ends_at_a_tensor_that_is_needed(%x: tensor<?xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %e = "npu.exp"(%x) : (tensor<?xf32>) -> tensor<*xf32>
  %s = "npu.sigmoid"(%e) : (tensor<*xf32>) -> tensor<*xf32>
  %y = "npu.mul"(%e, %s) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %e, %y : tensor<*xf32>, tensor<*xf32>
}

// -----

// The batch norm scales by 4 / sqrt(3 + 1), and the bias is (1 - 5) * 2 + 3.
// CHECK-LABEL: @into_a_convolution
// CHECK-DAG: %[[FILTER:.*]] = arith.constant dense<2.000000e+00> : tensor<2x1x3x3xf32>
// CHECK-DAG: %[[BIAS:.*]] = arith.constant dense<-5.000000e+00> : tensor<2xf32>
// CHECK: npu.fused
// CHECK-NEXT: npu.conv2d %arg0, %[[FILTER]] bias %[[BIAS]] pads [0, 2, 1, 1]
// CHECK-NEXT: npu.relu
// TILE: npu.launch "Conv2D+Relu"{{.*}}engine = "epilogue"
func.func @into_a_convolution(%x: tensor<1x1x4x4xf32>) -> tensor<*xf32> {
  %w = arith.constant dense<1.0> : tensor<2x1x3x3xf32>
  %one = arith.constant dense<1.0> : tensor<2x1x1xf32>
  %three = arith.constant dense<3.0> : tensor<2xf32>
  %four = arith.constant dense<4.0> : tensor<2xf32>
  %five = arith.constant dense<5.0> : tensor<2xf32>
  %p = npu.constant_pad_nd %x pad [1, 1, 0, 2] : tensor<1x1x4x4xf32> -> tensor<*xf32>
  %c = "npu.conv2d"(%p, %w) : (tensor<*xf32>, tensor<2x1x3x3xf32>) -> tensor<*xf32>
  %b = "npu.add"(%c, %one) : (tensor<*xf32>, tensor<2x1x1xf32>) -> tensor<*xf32>
  %n = "npu.bn_infer"(%b, %four, %three, %five, %three) {epsilon = 1.0 : f64}
      : (tensor<*xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<*xf32>
  %y = "npu.relu"(%n) : (tensor<*xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// Neither a fill of 1, a scale that overflows f16, nor a shift along W is the convolution's to take.
// TILE-LABEL: @not_into_a_convolution
// TILE: npu.launch "ConstantPadNd"
// TILE: npu.launch "Conv2D+Mul"
// TILE: npu.launch "Conv2D+Add"
func.func @not_into_a_convolution(%x: tensor<1x1x2x2xf16>) -> (tensor<*xf16>, tensor<*xf16>) {
  %w = arith.constant dense<300.0> : tensor<2x1x3x3xf16>
  %large = arith.constant dense<300.0> : tensor<2x1x1xf16>
  %row = arith.constant dense<[1.0, 2.0]> : tensor<2xf16>
  %p = "npu.constant_pad_nd"(%x) {pad = array<i64: 1, 1, 1, 1>, value = 1.0} : (tensor<1x1x2x2xf16>) -> tensor<*xf16>
  %a = "npu.conv2d"(%p, %w) : (tensor<*xf16>, tensor<2x1x3x3xf16>) -> tensor<*xf16>
  %scaled = "npu.mul"(%a, %large) : (tensor<*xf16>, tensor<2x1x1xf16>) -> tensor<*xf16>
  %b = "npu.conv2d"(%p, %w) : (tensor<*xf16>, tensor<2x1x3x3xf16>) -> tensor<*xf16>
  %shifted = "npu.add"(%b, %row) : (tensor<*xf16>, tensor<2xf16>) -> tensor<*xf16>
  return %scaled, %shifted : tensor<*xf16>, tensor<*xf16>
}

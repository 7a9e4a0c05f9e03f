// RUN: opforge-opt %s --split-input-file --npu-assign-formats=target=ascend910b | opforge-opt --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not=npu.trans_data
// RUN: opforge-opt %s --split-input-file --npu-assign-formats="target=ascend910b layout=greedy" | FileCheck %s --check-prefix=GREEDY
// RUN: opforge-opt %s --split-input-file --npu-assign-formats="target=ascend910b layout=local" | FileCheck %s --check-prefix=LOCAL
// RUN: opforge-opt %s --split-input-file --npu-assign-formats=target=ascend910a | FileCheck %s --check-prefix=NZ

// CHECK-LABEL: @formats_spread_and_weights_are_converted
// CHECK-SAME: -> tensor<?x32x8x8xf16>
// CHECK: npu.trans_data %arg0 from "NCHW" to "NC1HWC0" {c0 = 16 : i64, npu.forced_by = "Conv2D"}
// CHECK: arith.constant dense_resource<{{.*}}> : tensor<2x2x16x16xf16, #npu.layout<FRACTAL_Z,
// CHECK: npu.conv2d
// CHECK-NEXT: npu.relu {{.*}} -> tensor<?x2x8x8x16xf16, #npu.layout<NC1HWC0
// CHECK-NEXT: npu.conv2d
// CHECK-NEXT: npu.trans_data {{.*}} from "NC1HWC0" to "NCHW" {npu.forced_by = "the return"}
// LOCAL-LABEL: @formats_spread_and_weights_are_converted
// LOCAL: npu.relu {{.*}} -> tensor<?x32x8x8xf16>
func.func @formats_spread_and_weights_are_converted(%x: tensor<?x32x8x8xf16>) -> tensor<*xf16> {
  %w = arith.constant dense<1.0> : tensor<32x32x1x1xf16>
  %a = "npu.conv2d"(%x, %w) : (tensor<?x32x8x8xf16>, tensor<32x32x1x1xf16>) -> tensor<*xf16>
  %b = "npu.relu"(%a) : (tensor<*xf16>) -> tensor<*xf16>
  %c = "npu.conv2d"(%b, %w) : (tensor<*xf16>, tensor<32x32x1x1xf16>) -> tensor<*xf16>
  return %c : tensor<*xf16>
}

// -----

// Three channels grow 5.3 times in blocks, so they are converted as late as can be, and once for both users.
// CHECK-LABEL: @padding_is_priced
// CHECK: %[[RELU:.*]] = npu.relu {{.*}} -> tensor<1x3x8x8xf16>
// CHECK: %[[BLOCKED:.*]] = npu.trans_data %[[RELU]]
// CHECK: npu.conv2d %[[BLOCKED]]
// CHECK: npu.conv2d %[[BLOCKED]]
// CHECK: npu.add
// CHECK: npu.max_pool
// CHECK: npu.trans_data {{.*}} -> tensor<1x16x4x4xf16>
// GREEDY-LABEL: @padding_is_priced
// GREEDY: npu.trans_data %arg0
// GREEDY-NEXT: npu.relu {{.*}}NC1HWC0
func.func @padding_is_priced(%x: tensor<1x3x8x8xf16>) -> tensor<*xf16> {
  %w = arith.constant dense<1.0> : tensor<16x3x1x1xf16>
  %r = "npu.relu"(%x) : (tensor<1x3x8x8xf16>) -> tensor<*xf16>
  %a = "npu.conv2d"(%r, %w) : (tensor<*xf16>, tensor<16x3x1x1xf16>) -> tensor<*xf16>
  %b = "npu.conv2d"(%r, %w) : (tensor<*xf16>, tensor<16x3x1x1xf16>) -> tensor<*xf16>
  %c = "npu.add"(%a, %b) : (tensor<*xf16>, tensor<*xf16>) -> tensor<*xf16>
  %y = "npu.max_pool"(%c) {ksize = array<i64: 2, 2>, strides = array<i64: 2, 2>} : (tensor<*xf16>) -> tensor<*xf16>
  return %y : tensor<*xf16>
}

// -----

// CHECK-LABEL: @lanes_are_cleaned_only_where_needed
// CHECK: npu.trans_data %arg0
// CHECK: npu.tanh
// CHECK-NEXT: npu.conv2d
// CHECK-NEXT: npu.sigmoid
// CHECK-NEXT: npu.trans_data {{.*}} from "NC1HWC0" to "NC1HWC0" {{.*}}"Conv2D, which needs zero lanes"
// CHECK-NEXT: npu.conv2d
// CHECK-NEXT: npu.trans_data {{.*}} to "NCHW"
func.func @lanes_are_cleaned_only_where_needed(%x: tensor<1x20x8x8xf16>) -> tensor<*xf16> {
  %w = arith.constant dense<1.0> : tensor<20x20x1x1xf16>
  %a = "npu.conv2d"(%x, %w) : (tensor<1x20x8x8xf16>, tensor<20x20x1x1xf16>) -> tensor<*xf16>
  %b = "npu.tanh"(%a) : (tensor<*xf16>) -> tensor<*xf16>
  %c = "npu.conv2d"(%b, %w) : (tensor<*xf16>, tensor<20x20x1x1xf16>) -> tensor<*xf16>
  %d = "npu.sigmoid"(%c) : (tensor<*xf16>) -> tensor<*xf16>
  %y = "npu.conv2d"(%d, %w) : (tensor<*xf16>, tensor<20x20x1x1xf16>) -> tensor<*xf16>
  return %y : tensor<*xf16>
}

// -----

// CHECK-LABEL: @conversions_cancel
// CHECK-NEXT: npu.relu %arg0
// CHECK-NEXT: return
func.func @conversions_cancel(%x: tensor<1x3x4x4xf16>) -> tensor<*xf16> {
  %a = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<1x3x4x4xf16> -> tensor<*xf16>
  %b = "npu.relu"(%a) : (tensor<*xf16>) -> tensor<*xf16>
  %y = npu.trans_data %b from "NC1HWC0" to "NCHW" : tensor<*xf16> -> tensor<*xf16>
  return %y : tensor<*xf16>
}

// -----

// CHECK-LABEL: @boundaries_keep_their_formats
// CHECK-NEXT: npu.relu %arg0 {{.*}} -> tensor<1x1x4x4x16xf16, #npu.layout<NC1HWC0
// CHECK-NEXT: return
!blocked = tensor<1x1x4x4x16xf16, #npu.layout<NC1HWC0, c0 = 16, origin = NCHW [1, 16, 4, 4]>>
func.func @boundaries_keep_their_formats(%x: !blocked) -> !blocked {
  %a = npu.trans_data %x from "NC1HWC0" to "NCHW" : !blocked -> tensor<*xf16>
  %b = "npu.relu"(%a) : (tensor<*xf16>) -> tensor<*xf16>
  %y = npu.trans_data %b from "NCHW" to "NC1HWC0" : tensor<*xf16> -> !blocked
  return %y : !blocked
}

// -----

// The 910A's products have no plain form.
// CHECK-LABEL: @plain_matrices_stay_plain
// CHECK: npu.mat_mul %arg0, %arg1
// NZ-LABEL: @plain_matrices_stay_plain
// NZ: npu.trans_data %arg0 from "ND" to "FRACTAL_NZ"
// NZ: npu.trans_data %arg1 from "ND" to "FRACTAL_NZ"
// NZ: scf.if
// NZ-NEXT: npu.mat_mul
// NZ-NEXT: npu.trans_data {{.*}} to "ND" {npu.forced_by = "scf.yield"}
func.func @plain_matrices_stay_plain(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>, %c: i1) -> tensor<4x4xf32> {
  %y = scf.if %c -> tensor<4x4xf32> {
    %p = "npu.mat_mul"(%a, %b) : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    scf.yield %p : tensor<4x4xf32>
  } else {
    scf.yield %a : tensor<4x4xf32>
  }
  return %y : tensor<4x4xf32>
}

// -----

// CHECK-LABEL: @blocked_matrices_stay_blocked
// CHECK: npu.mat_mul %arg0, {{.*}} {transpose_x2 = true} {{.*}} -> tensor<4x2x16x8xf32, #npu.layout<FRACTAL_NZ, c0 = 8
// CHECK-NEXT: return
!nz = tensor<4x2x16x8xf32, #npu.layout<FRACTAL_NZ, c0 = 8, origin = ND [32, 32]>>
func.func @blocked_matrices_stay_blocked(%x: !nz) -> !nz {
  %w = arith.constant dense<1.0> : tensor<32x32xf32>
  %a = npu.trans_data %x from "FRACTAL_NZ" to "ND" : !nz -> tensor<*xf32>
  %b = "npu.mat_mul"(%a, %w) : (tensor<*xf32>, tensor<32x32xf32>) -> tensor<*xf32>
  %y = npu.trans_data %b from "ND" to "FRACTAL_NZ" {c0 = 8} : tensor<*xf32> -> !nz
  return %y : !nz
}

// -----

// CHECK-LABEL: @weights_are_transposed_once
// CHECK-DAG: %[[W:.*]] = arith.constant dense<{{\[}}[1.{{0*}}e+00, 4.{{[^>]*}}> : tensor<3x2xf32>
// CHECK-DAG: %[[TIED:.*]] = arith.constant dense<2.{{.*}}> : tensor<2x3xf32>
// CHECK: npu.mat_mul %arg0, %[[W]] {transpose_x2 = true}
// CHECK: npu.batch_mat_mul %arg0, %[[W]] {adj_x2 = true}
// CHECK: npu.mat_mul %arg0, %[[TIED]] :
func.func @weights_are_transposed_once(%x: tensor<?x2xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<2x3xf32>) {
  %w = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %tied = arith.constant dense<2.0> : tensor<2x3xf32>
  %a = npu.mat_mul %x, %w : (tensor<?x2xf32>, tensor<2x3xf32>) -> tensor<*xf32>
  %b = npu.batch_mat_mul %x, %w : (tensor<?x2xf32>, tensor<2x3xf32>) -> tensor<*xf32>
  %c = npu.mat_mul %x, %tied : (tensor<?x2xf32>, tensor<2x3xf32>) -> tensor<*xf32>
  return %a, %b, %c, %tied : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<2x3xf32>
}

// RUN: opforge-opt %s --split-input-file --npu-infer-shapes --verify-diagnostics | FileCheck %s
// A second run changes nothing.
// RUN: opforge-opt %s --split-input-file --npu-infer-shapes -o %t.once
// RUN: opforge-opt %t.once --split-input-file --npu-infer-shapes | diff %t.once -

// CHECK-LABEL: @chain({{.*}}) -> (tensor<?x11xf16>, tensor<11xf16>)
func.func @chain(%x: tensor<?x8xf16>) -> (tensor<*xf16>, tensor<*xf16>) {
  %p = arith.constant dense<[0, 0, 1, 2]> : tensor<4xi32>
  %first = npu.constant dense<0> : tensor<i64>
  %0 = npu.pad %x by %p : (tensor<?x8xf16>, tensor<4xi32>) -> tensor<*xf16>
  %1 = npu.reduce_sum %0 over %first : (tensor<*xf16>, tensor<i64>) -> tensor<*xf16>
  return %0, %1 : tensor<*xf16>, tensor<*xf16>
}

// -----

// CHECK-LABEL: @keeps_what_the_type_said({{.*}}) -> tensor<5x11xf16, "mine">
func.func @keeps_what_the_type_said(%x: tensor<?x8xf16>) -> tensor<5x?xf16, "mine"> {
  %y = npu.constant_pad_nd %x pad [1, 2] : tensor<?x8xf16> -> tensor<5x?xf16, "mine">
  return %y : tensor<5x?xf16, "mine">
}

// -----

// CHECK-LABEL: @rank_from_paddings({{.*}}) -> tensor<?x?x?xf32>
func.func @rank_from_paddings(%x: tensor<*xf32>, %p: tensor<3x2xi64>) -> tensor<*xf32> {
  %y = npu.pad_v3_grad %x by %p : (tensor<*xf32>, tensor<3x2xi64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: @other_dialects_keep_their_types
// CHECK: %[[Y:.*]] = npu.constant_pad_nd {{.*}} -> tensor<6xf32>
// CHECK: %[[CAST:.*]] = tensor.cast %[[Y]] : tensor<6xf32> to tensor<?xf32>
// CHECK: arith.negf %[[CAST]] : tensor<?xf32>
// CHECK: npu.add %[[Y]], {{.*}} -> tensor<6xf32>
func.func @other_dialects_keep_their_types(%x: tensor<4xf32>) -> tensor<?xf32> {
  %0 = npu.constant_pad_nd %x pad [1, 1] : tensor<4xf32> -> tensor<?xf32>
  %1 = arith.negf %0 : tensor<?xf32>
  %2 = npu.add %0, %1 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %2 : tensor<?xf32>
}

// -----

// CHECK-LABEL: @through_casts({{.*}}) -> tensor<2x5xf32>
// CHECK: tensor.cast %arg0 : tensor<?x3xf32> to tensor<2x3xf32>
// CHECK-NOT: tensor.cast
func.func @through_casts(%x: tensor<?x3xf32>) -> tensor<*xf32> {
  %p = arith.constant dense<[0, 0, 1, 1]> : tensor<4xi32>
  %hidden = tensor.cast %p : tensor<4xi32> to tensor<?xi32>
  %claimed = tensor.cast %x : tensor<?x3xf32> to tensor<2x?xf32>
  %y = npu.pad %claimed by %hidden : (tensor<2x?xf32>, tensor<?xi32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: @caller({{.*}}) -> tensor<6xf32>
// CHECK: call @callee({{.*}} -> tensor<6xf32>
func.func @caller(%x: tensor<4xf32>) -> tensor<*xf32> {
  %y = call @callee(%x) : (tensor<4xf32>) -> tensor<*xf32>
  %z = npu.add %y, %y : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %z : tensor<*xf32>
}
func.func private @callee(%x: tensor<4xf32>) -> tensor<*xf32> {
  %y = npu.constant_pad_nd %x pad [1, 1] : tensor<4xf32> -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: @address_taken({{.*}}) -> tensor<?xf32>
// CHECK: tensor.cast {{.*}} : tensor<6xf32> to tensor<?xf32>
func.func @address_taken(%x: tensor<4xf32>) -> tensor<?xf32> {
  %f = func.constant @address_taken : (tensor<4xf32>) -> tensor<?xf32>
  %y = npu.constant_pad_nd %x pad [1, 1] : tensor<4xf32> -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: @two_returns({{.*}}) -> tensor<2x?xf32>
func.func @two_returns(%x: tensor<2x4xf32>, %c: i1) -> tensor<*xf32> {
  cf.cond_br %c, ^narrow, ^wide
^narrow:
  %0 = npu.constant_pad_nd %x pad [0, -1] : tensor<2x4xf32> -> tensor<*xf32>
  return %0 : tensor<*xf32>
^wide:
  %1 = npu.constant_pad_nd %x pad [0, 1] : tensor<2x4xf32> -> tensor<*xf32>
  return %1 : tensor<*xf32>
}

// -----

// CHECK-LABEL: @may_not_run
// CHECK: scf.if
// CHECK: tensor.cast {{.*}} : tensor<3xf32> to tensor<?xf32>
func.func @may_not_run(%x: tensor<1xf32>, %c: i1) {
  %0 = npu.constant_pad_nd %x pad [1, 1] : tensor<1xf32> -> tensor<?xf32>
  scf.if %c {
    // expected-warning @below {{'npu.constant_pad_nd' op fails if it runs: axis 0: 3 padded by (-2, -2) gives -1}}
    %1 = npu.constant_pad_nd %0 pad [-2, -2] : tensor<?xf32> -> tensor<?xf32>
  }
  return
}

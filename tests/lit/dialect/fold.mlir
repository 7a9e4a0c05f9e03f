// RUN: opforge-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @identities
// CHECK-NEXT: return %arg0
func.func @identities(%x: tensor<?xf32>, %none: tensor<0xi32>) -> tensor<?xf32> {
  %p = arith.constant dense<0> : tensor<2xi32>
  %0 = npu.pad_v3 %x by %p mode "edge" : (tensor<?xf32>, tensor<2xi32>) -> tensor<?xf32>
  %1 = npu.pad_v3_grad %0 by %p : (tensor<?xf32>, tensor<2xi32>) -> tensor<?xf32>
  %2 = npu.pad %1 by %p : (tensor<?xf32>, tensor<2xi32>) -> tensor<?xf32>
  %3 = npu.mirror_pad %2 by %p mode "REFLECT" : (tensor<?xf32>, tensor<2xi32>) -> tensor<?xf32>
  %4 = npu.constant_pad_nd %3 pad [0, 0] : tensor<?xf32> -> tensor<?xf32>
  %5 = npu.reduce_sum %4 over %none : (tensor<?xf32>, tensor<0xi32>) -> tensor<?xf32>
  return %5 : tensor<?xf32>
}

// A pad and a crop that cancel in size still move the data.
// CHECK-LABEL: @shift_is_no_identity
// CHECK: npu.constant_pad_nd
func.func @shift_is_no_identity(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = npu.constant_pad_nd %x pad [-1, 1] : tensor<3xf32> -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: @rank_check_stays
// CHECK: npu.pad
func.func @rank_check_stays(%x: tensor<*xf32>) -> tensor<*xf32> {
  %p = arith.constant dense<0> : tensor<2xi32>
  %y = npu.pad %x by %p : (tensor<*xf32>, tensor<2xi32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @rank
// CHECK-DAG: arith.constant dense<3> : tensor<i32>
// CHECK-DAG: npu.rank %arg1
func.func @rank(%x: tensor<?x?x2xf32>, %any: tensor<*xf32>) -> (tensor<i32>, tensor<i32>) {
  %0 = npu.rank %x : tensor<?x?x2xf32> -> tensor<i32>
  %1 = npu.rank %any : tensor<*xf32> -> tensor<i32>
  return %0, %1 : tensor<i32>, tensor<i32>
}

// CHECK-LABEL: @constants
// CHECK-NEXT: arith.constant dense<[4, 6, 6, 6]> : tensor<4xi32>
// CHECK-NEXT: return
func.func @constants() -> tensor<4xi32> {
  %x = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %p = arith.constant dense<[-1, 2]> : tensor<2xi64>
  %0 = npu.pad_v3 %x by %p mode "edge" : (tensor<3xi32>, tensor<2xi64>) -> tensor<4xi32>
  %1 = npu.add %0, %0 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  return %1 : tensor<4xi32>
}

// MLIR stores these differently from our buffers, or has no arith.constant for them.
// CHECK-LABEL: @awkward_types
// CHECK-DAG: dense<[true, false, true, false, false, false, false, false, false, true, true]>
// CHECK-DAG: dense<[1.500000e+00, 1.500000e+00, -6.000000e+00, 5.000000e-01, 1.000000e+00]> : tensor<5xf4E2M1FN>
// CHECK-DAG: npu.constant dense<[255, 7, 7]> : tensor<3xui8>
// CHECK-DAG: dense<[0, 0, 5, 0]> : tensor<4xi16>
// CHECK-NOT: npu.constant_pad_nd
func.func @awkward_types() -> (tensor<11xi1>, tensor<5xf4E2M1FN>, tensor<3xui8>, tensor<4xi16>) {
  %bits = arith.constant dense<[false, true, false, false, false, false, false, false, true]> : tensor<9xi1>
  %0 = npu.constant_pad_nd %bits pad [1, 1] value(1) : tensor<9xi1> -> tensor<11xi1>
  %nibbles = arith.constant dense<[-6.0, 0.5, 1.0]> : tensor<3xf4E2M1FN>
  %1 = npu.constant_pad_nd %nibbles pad [2, 0] value(1.5) : tensor<3xf4E2M1FN> -> tensor<5xf4E2M1FN>
  %splat = npu.constant dense<7> : tensor<2xui8>
  %2 = npu.constant_pad_nd %splat pad [1, 0] value(-1) : tensor<2xui8> -> tensor<3xui8>
  %sparse = arith.constant sparse<[[1]], [5]> : tensor<3xi16>
  %3 = npu.constant_pad_nd %sparse pad [1, 0] : tensor<3xi16> -> tensor<4xi16>
  return %0, %1, %2, %3 : tensor<11xi1>, tensor<5xf4E2M1FN>, tensor<3xui8>, tensor<4xi16>
}

// CHECK-LABEL: @large_or_invalid_stays
// CHECK: npu.constant_pad_nd
// CHECK: npu.pad
func.func @large_or_invalid_stays() -> (tensor<1000003xf32>, tensor<1xf32>) {
  %x = arith.constant dense<1.0> : tensor<3xf32>
  %0 = npu.constant_pad_nd %x pad [0, 1000000] : tensor<3xf32> -> tensor<1000003xf32>
  %p = arith.constant dense<-2> : tensor<2xi32>
  %1 = npu.pad %x by %p : (tensor<3xf32>, tensor<2xi32>) -> tensor<1xf32>
  return %0, %1 : tensor<1000003xf32>, tensor<1xf32>
}

// A caller in the module may pass a blocked tensor whose origin has rank 4.
// CHECK-LABEL: @rank_of_what_may_be_blocked
// CHECK: npu.rank %arg0
func.func @rank_of_what_may_be_blocked(%x: tensor<1x1x2x2x16xf16>) -> tensor<i32> {
  %rank = npu.rank %x : tensor<1x1x2x2x16xf16> -> tensor<i32>
  return %rank : tensor<i32>
}

// RUN: opforge-opt %s --split-input-file --resolve-ranked-shaped-type-result-dims --canonicalize | FileCheck %s
// RUN: opforge-opt %s --split-input-file --resolve-shaped-type-result-dims --canonicalize | FileCheck %s
// RUN: opforge-opt %s --split-input-file --load-pass-plugin=%libdir/test/shape-interface.so \
// RUN:   --pass-pipeline='builtin.module(test-ask-shapes)' 2>&1 | FileCheck %s --check-prefix=TYPES

// TYPES: remark: 'tensor<?x8xf32>'
// TYPES: remark: 'tensor<?x10xf32>'
// TYPES: remark: 'tensor<?xf32>'
// TYPES: remark: 'tensor<1x?x2x2x16xf16, #npu.layout<NC1HWC0
// TYPES: error: Unheard: unknown operator

// CHECK-LABEL: @through_two_ops
// CHECK-NOT: npu.
// CHECK: %[[ROWS:.*]] = tensor.dim %arg0, %c0
// CHECK: %[[SUM:.*]] = arith.addi %[[ROWS]], %c7
// CHECK: return %[[SUM]], %c10
func.func @through_two_ops(%x: tensor<?x8xf32>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = npu.constant_pad_nd %x pad [0, 0, 1, 2] : tensor<?x8xf32> -> tensor<?x8xf32>
  %b = npu.custom "ConstantPadNd"(%a) {pad = array<i64: 1, 1, 4, 0>} : (tensor<?x8xf32>) -> tensor<?x?xf32>
  %rows = tensor.dim %b, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %b, %c1 : tensor<?x?xf32>
  return %rows, %columns : index, index
}

// -----

// CHECK-LABEL: @paddings_at_run_time
// CHECK-NOT: npu.
// CHECK-COUNT-2: tensor.extract %arg1
func.func @paddings_at_run_time(%x: tensor<5xf32>, %p: tensor<2xi32>) -> index {
  %c0 = arith.constant 0 : index
  %y = npu.pad %x by %p : (tensor<5xf32>, tensor<2xi32>) -> tensor<?xf32>
  %size = tensor.dim %y, %c0 : tensor<?xf32>
  return %size : index
}

// -----

// CHECK-LABEL: @blocks
// CHECK-NOT: npu.
// CHECK: arith.addi %{{.*}}, %c15
// CHECK: arith.divui %{{.*}}, %c16
func.func @blocks(%x: tensor<1x?x2x2xf16>) -> index {
  %c1 = arith.constant 1 : index
  %y = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<1x?x2x2xf16> -> tensor<1x?x2x2x16xf16>
  %size = tensor.dim %y, %c1 : tensor<1x?x2x2x16xf16>
  return %size : index
}

// -----

// CHECK-LABEL: @no_expression
// CHECK: %[[Y:.*]] = npu.custom
// CHECK: tensor.dim %[[Y]]
func.func @no_expression(%x: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %y = npu.custom "Unheard"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %size = tensor.dim %y, %c0 : tensor<?xf32>
  return %size : index
}

// -----

// CHECK-LABEL: @only_a_run_tells
// CHECK: %[[FOUND:.*]] = npu.non_zero
// CHECK: tensor.dim %[[FOUND]], %c0
func.func @only_a_run_tells(%x: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %found = npu.non_zero %x : (tensor<?xf32>) -> tensor<?x1xi64>
  %count = tensor.dim %found, %c0 : tensor<?x1xi64>
  return %count : index
}

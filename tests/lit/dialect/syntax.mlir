// Custom syntax survives the generic form and bytecode.
// RUN: opforge-opt %s | FileCheck %s
// RUN: opforge-opt %s --mlir-print-op-generic | opforge-opt | FileCheck %s
// RUN: opforge-opt %s --emit-bytecode | opforge-opt | FileCheck %s

// CHECK-LABEL: @pads
func.func @pads(%x: tensor<?xf32>, %p: tensor<2xi32>, %c: tensor<f32>) {
  // CHECK: npu.pad_v3 %arg0 by %arg1 fill %arg2 : (
  %0 = npu.pad_v3 %x by %p fill %c mode "constant" : (tensor<?xf32>, tensor<2xi32>, tensor<f32>) -> tensor<?xf32>
  // CHECK: npu.pad_v3 %arg0 by %arg1 mode "edge" {paddings_contiguous = false} : (
  %1 = "npu.pad_v3"(%x, %p) {mode = "edge", paddings_contiguous = false} : (tensor<?xf32>, tensor<2xi32>) -> tensor<*xf32>
  // CHECK: npu.pad_v3_grad %arg0 by %arg1 {my.note = [1]} : (
  %2 = npu.pad_v3_grad %x by %p {my.note = [1]} : (tensor<?xf32>, tensor<2xi32>) -> tensor<?xf32>
  // CHECK: npu.pad %arg0 by %arg1 : (
  %3 = npu.pad %x by %p : (tensor<?xf32>, tensor<2xi32>) -> tensor<?xf32>
  // CHECK: npu.mirror_pad %arg0 by %arg1 mode "REFLECT" : (
  %4 = npu.mirror_pad %x by %p mode "REFLECT" : (tensor<?xf32>, tensor<2xi32>) -> tensor<?xf32>
  return
}

// CHECK-LABEL: @fills
func.func @fills(%i: tensor<1xi64>, %u: tensor<1xui64>, %s: tensor<f16>) {
  // CHECK: npu.constant_pad_nd %arg0 pad [0, 1] value(9007199254740993 : i64) :
  %0 = npu.constant_pad_nd %i pad [0, 1] value(9007199254740993) : tensor<1xi64> -> tensor<2xi64>
  // CHECK: value(18446744073709551615 : ui64)
  %1 = npu.constant_pad_nd %u pad [0, 1] value(18446744073709551615 : ui64) : tensor<1xui64> -> tensor<2xui64>
  // CHECK: npu.texpands %arg2 shape [4, 4] tile [16, 16] valid [2, 3] pad_value "max" :
  %2 = npu.texpands %s shape [4, 4] tile [16, 16] valid [2, 3] pad_value "max" : tensor<f16> -> tensor<4x4xf16>
  return
}

// CHECK-LABEL: @arithmetic
func.func @arithmetic(%x: tensor<2xsi8>, %axes: tensor<1xi64>) {
  // CHECK: npu.add %arg0, %arg0 : (
  %0 = npu.add %x, %x : (tensor<2xsi8>, tensor<2xsi8>) -> tensor<2xsi8>
  // CHECK: npu.reduce_sum %arg0 over %arg1 {keep_dims = true} : (
  %1 = npu.reduce_sum %x over %axes {keep_dims = true} : (tensor<2xsi8>, tensor<1xi64>) -> tensor<1xsi8>
  // CHECK: npu.rank %arg0 : tensor<2xsi8> -> tensor<i32>
  %2 = npu.rank %x : tensor<2xsi8> -> tensor<i32>
  return
}

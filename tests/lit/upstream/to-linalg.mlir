// RUN: opforge-opt %s --split-input-file --npu-to-linalg | mlir-opt --split-input-file | FileCheck %s --implicit-check-not=npu. --implicit-check-not=ui8

// CHECK-LABEL: func.func @negative_pad_is_a_slice
// CHECK: %[[PADDED:.*]] = tensor.pad %arg0 low[0] high[1]
// CHECK: tensor.extract_slice %[[PADDED]][1] [3] [1]
func.func @negative_pad_is_a_slice(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = npu.constant_pad_nd %x pad [-1, 1] : tensor<3xf32> -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @reflection_is_a_gather
// CHECK-SAME: -> tensor<?x7xf16>
// CHECK: linalg.generic
// CHECK: %[[ELEMENT:.*]] = tensor.extract %arg0
// CHECK-NEXT: linalg.yield %[[ELEMENT]]
func.func @reflection_is_a_gather(%x: tensor<?x4xf16>) -> tensor<*xf16> {
  %pads = arith.constant dense<[0, 0, 1, 2]> : tensor<4xi32>
  %y = npu.pad_v3 %x by %pads mode "reflect" : (tensor<?x4xf16>, tensor<4xi32>) -> tensor<*xf16>
  return %y : tensor<*xf16>
}

// CHECK-LABEL: func.func @blocking_is_structured
// CHECK-SAME: -> tensor<?x2x5x5x16xf16> {
// CHECK: tensor.pad %arg0 low[0, 0, 0, 0] high[0, 12, 0, 0]
// CHECK: tensor.expand_shape %{{.*}} {{\[}}[0], [1, 2], [3], [4]]
// CHECK: linalg.transpose {{.*}} permutation = [0, 1, 3, 4, 2]
func.func @blocking_is_structured(%x: tensor<?x20x5x5xf16>) -> tensor<*xf16> {
  %y = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<?x20x5x5xf16> -> tensor<*xf16>
  return %y : tensor<*xf16>
}

// CHECK-LABEL: func.func @halves_round_once
// CHECK: linalg.reduce ins(%arg0 : tensor<?x64xf16>) outs(%{{.*}} : tensor<?xf32>) dimensions = [1]
// CHECK: arith.extf
// CHECK: arith.addf {{.*}} : f32
// CHECK: linalg.generic
// CHECK: arith.truncf
func.func @halves_round_once(%x: tensor<?x64xf16>) -> tensor<?xf16> {
  %axes = arith.constant dense<-1> : tensor<1xi32>
  %y = npu.reduce_sum %x over %axes : (tensor<?x64xf16>, tensor<1xi32>) -> tensor<?xf16>
  return %y : tensor<?xf16>
}

// CHECK-LABEL: func.func @unsigned_becomes_signless(%arg0: tensor<?x2xi8>) -> tensor<?x2xi8>
// CHECK: %[[BIAS:.*]] = arith.constant dense<[1, -1]> : tensor<2xi8>
// CHECK: linalg.generic {{.*}} ins(%arg0, %[[BIAS]] :
// CHECK: arith.addi
func.func @unsigned_becomes_signless(%x: tensor<?x2xui8>) -> tensor<?x2xui8> {
  %bias = npu.constant dense<[1, 255]> : tensor<2xui8>
  %y = npu.add %x, %bias : (tensor<?x2xui8>, tensor<2xui8>) -> tensor<?x2xui8>
  return %y : tensor<?x2xui8>
}

// CHECK-LABEL: func.func @resource
// CHECK: arith.constant dense_resource<blob> : tensor<2xi8>
func.func @resource() -> tensor<2xui8> {
  %y = npu.constant dense_resource<blob> : tensor<2xui8>
  return %y : tensor<2xui8>
}

// CHECK-LABEL: func.func @other_dialects_keep_their_types(%arg0: tensor<2xi16>) -> tensor<2xi16>
// CHECK: %[[IN:.*]] = tensor.bitcast %arg0 : tensor<2xi16> to tensor<2xui16>
// CHECK: %[[OUT:.*]] = tosa.identity %[[IN]]
// CHECK: tensor.bitcast %[[OUT]] : tensor<2xui16> to tensor<2xi16>
func.func @other_dialects_keep_their_types(%x: tensor<2xui16>) -> tensor<2xui16> {
  %y = tosa.identity %x : (tensor<2xui16>) -> tensor<2xui16>
  return %y : tensor<2xui16>
}

{-# dialect_resources: { builtin: { blob: "0x0100000001FF" } } #-}

// RUN: opforge-opt %s --split-input-file --npu-infer-shapes --verify-diagnostics

func.func @crop_past_the_dim(%x: tensor<3xf32>) {
  %p = arith.constant dense<-2> : tensor<2xi32>
  // expected-error @below {{'npu.pad_v3' op axis 0: 3 padded by (-2, -2) gives -1, expected 0 to 2^63-1}}
  %y = npu.pad_v3 %x by %p : (tensor<3xf32>, tensor<2xi32>) -> tensor<?xf32>
  return
}

// -----

func.func @contradicts_the_result(%x: tensor<3xf32>) {
  %p = arith.constant dense<1> : tensor<2xi32>
  // expected-error @below {{result 'y' is declared as f32[4], expected f32[5] (inferred from the operands)}}
  %y = npu.pad %x by %p : (tensor<3xf32>, tensor<2xi32>) -> tensor<4xf32>
  return
}

// -----

func.func @contradicts_a_cast(%x: tensor<3xf32>) {
  %y = npu.constant_pad_nd %x pad [1, 1] : tensor<3xf32> -> tensor<?xf32>
  // expected-error @below {{'tensor.cast' op casts to f32[4], expected f32[5]}}
  %z = tensor.cast %y : tensor<?xf32> to tensor<4xf32>
  return
}

// -----

func.func @resource_without_data(%x: tensor<3xf32>) {
  %p = arith.constant dense_resource<gone> : tensor<2xi32>
  // expected-error @below {{the resource 'gone' has no data}}
  %y = npu.pad %x by %p : (tensor<3xf32>, tensor<2xi32>) -> tensor<?xf32>
  return
}

// -----

// expected-note @below {{n, axis 0 of operand #0, is axis 1 of the argument 'arg0'}}
func.func @both_origins(%x: tensor<1x?xf32> {npu.dims = ["", "n=2.."]}) {
  %axes = arith.constant dense<0> : tensor<1xi32>
  %0 = npu.reduce_sum %x over %axes : (tensor<1x?xf32>, tensor<1xi32>) -> tensor<*xf32>
  // expected-note @below {{n + 2, axis 0 of operand #1, is made by ConstantPadNd from axis 0 of a result of ReduceSum (n)}}
  %1 = npu.constant_pad_nd %0 pad [1, 1] : tensor<*xf32> -> tensor<*xf32>
  %2 = npu.add %1, %1 : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  // expected-error @below {{axis 0 has sizes n and n + 2}}
  %3 = npu.add %0, %2 : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return
}

// -----

// What follows from an error is not reported: here, that the layout is lost.
func.func private @joined(%x: tensor<1x3x2x2xf16>) -> tensor<*xf16> {
  %y = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<1x3x2x2xf16> -> tensor<*xf16>
  // expected-error @below {{piece 0 has C = 3, expected a multiple of 16}}
  %z = "npu.concat"(%y, %y) {axis = 1} : (tensor<*xf16>, tensor<*xf16>) -> tensor<*xf16>
  %r = npu.relu %z : tensor<*xf16> -> tensor<*xf16>
  %w = npu.trans_data %r from "NC1HWC0" to "NCHW" : tensor<*xf16> -> tensor<*xf16>
  return %z : tensor<*xf16>
}

func.func @caller(%x: tensor<1x3x2x2xf16>) -> tensor<*xf16> {
  %z = call @joined(%x) : (tensor<1x3x2x2xf16>) -> tensor<*xf16>
  %w = npu.trans_data %z from "NC1HWC0" to "NCHW" : tensor<*xf16> -> tensor<*xf16>
  return %w : tensor<*xf16>
}

// -----

func.func @largest_channel(%x: tensor<1x3x2x2xf16>) -> tensor<*xf16> {
  %y = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<1x3x2x2xf16> -> tensor<*xf16>
  %axes = arith.constant dense<[1]> : tensor<1xi64>
  // expected-error @below {{C is 3, expected a multiple of 16}}
  %z = "npu.reduce_max"(%y, %axes) {keep_dims = true} : (tensor<*xf16>, tensor<1xi64>) -> tensor<*xf16>
  %w = npu.trans_data %z from "NC1HWC0" to "NCHW" : tensor<*xf16> -> tensor<*xf16>
  return %w : tensor<*xf16>
}

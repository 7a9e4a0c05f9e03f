// RUN: opforge-opt %s --split-input-file --verify-diagnostics --npu-to-linalg

func.func @four_bits(%x: tensor<4xf4E2M1FN>) -> tensor<6xf4E2M1FN> {
  // expected-error @below {{cannot be lowered to linalg: operand #0 has element type f4E2M1FN, expected at least 8 bits}}
  %y = npu.constant_pad_nd %x pad [0, 2] : tensor<4xf4E2M1FN> -> tensor<6xf4E2M1FN>
  return %y : tensor<6xf4E2M1FN>
}

// -----

func.func @four_bit_constant() -> tensor<2xui4> {
  // expected-error @below {{result #0 has element type ui4}}
  %y = npu.constant dense<1> : tensor<2xui4>
  return %y : tensor<2xui4>
}

// -----

func.func @fp8_arithmetic(%x: tensor<4xf8E5M2>) -> tensor<4xf8E5M2> {
  // expected-error @below {{f8E5M2}}
  %y = npu.add %x, %x : (tensor<4xf8E5M2>, tensor<4xf8E5M2>) -> tensor<4xf8E5M2>
  return %y : tensor<4xf8E5M2>
}

// -----

func.func @unknown_rank(%x: tensor<*xf32>) -> tensor<*xf32> {
  // expected-error @below {{operand #0 has an unknown rank, expected a known one}}
  %y = npu.add %x, %x : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

func.func @unknown_number_of_axes(%x: tensor<2x3xf32>, %axes: tensor<?xi32>) -> tensor<?x?xf32> {
  // expected-error @below {{'axes' has a dynamic length, expected a static one}}
  %y = npu.reduce_sum %x over %axes {keep_dims = true} : (tensor<2x3xf32>, tensor<?xi32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// -----

!blocked = tensor<1x?x2x2x16xf16, #npu.layout<NC1HWC0, c0 = 16, origin = NCHW [1, ?, 2, 2]>>
func.func @origin_is_lost(%x: !blocked) -> tensor<1x?x2x2xf16> {
  // expected-error @below {{the origin shape is [1, ?, 2, 2], expected each size that NC1HWC0 does not determine to be static}}
  %y = npu.trans_data %x from "NC1HWC0" to "NCHW" : !blocked -> tensor<1x?x2x2xf16>
  return %y : tensor<1x?x2x2xf16>
}

// -----

func.func @dynamic_c0(%x: tensor<1x1x2x2x?xf16>) -> tensor<1x3x2x2xf16> {
  // expected-error @below {{'x' has a dynamic last dim, expected a static one or the attribute 'c0'}}
  %y = npu.trans_data %x from "NC1HWC0" to "NCHW" {origin_shape = array<i64: 1, 3, 2, 2>}
      : tensor<1x1x2x2x?xf16> -> tensor<1x3x2x2xf16>
  return %y : tensor<1x3x2x2xf16>
}

// -----

func.func private @layout_is_not_stated(%x: tensor<1x1x2x2x16xf16>) -> (tensor<i32>, tensor<1x3x2x2xf16>) {
  // expected-error @below {{'x' may be blocked, which its type does not say}}
  %rank = npu.rank %x : tensor<1x1x2x2x16xf16> -> tensor<i32>
  // expected-error @below {{'x' has a layout that its type does not say}}
  %y = npu.trans_data %x from "NC1HWC0" to "NCHW" : tensor<1x1x2x2x16xf16> -> tensor<1x3x2x2xf16>
  return %rank, %y : tensor<i32>, tensor<1x3x2x2xf16>
}

// -----

func.func @dynamic_depth(%x: tensor<4x5xf32>, %at: tensor<3x?xi64>) -> tensor<3xf32> {
  // expected-error @below {{the last axis of 'indices' is dynamic}}
  %y = npu.gather_nd %x[%at] : (tensor<4x5xf32>, tensor<3x?xi64>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

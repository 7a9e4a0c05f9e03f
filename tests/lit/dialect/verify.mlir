// The rules' own constraints are tested below MLIR. These are the adapter's.
// RUN: opforge-opt %s --split-input-file --verify-diagnostics

func.func @paddings_count(%x: tensor<2x3xf32>, %p: tensor<3xi32>) {
  // expected-error @below {{'npu.pad_v3' op 'paddings' has 3 entries, expected 4 (twice the rank of 'x')}}
  %y = npu.pad_v3 %x by %p : (tensor<2x3xf32>, tensor<3xi32>) -> tensor<*xf32>
  return
}

// -----

func.func @unknown_mode(%x: tensor<2xf32>, %p: tensor<2xi32>) {
  // expected-error @below {{'mode' is "mirror", expected "constant", "edge", "reflect", "symmetric" or "circular"}}
  %y = npu.pad_v3_grad %x by %p mode "mirror" : (tensor<2xf32>, tensor<2xi32>) -> tensor<*xf32>
  return
}

// -----

func.func @misspelt_attribute(%x: tensor<2xf32>, %p: tensor<2xi32>) {
  // expected-error @below {{has the unknown attribute 'mdoe', expected 'mode', 'paddings_contiguous' or 'crop_then_repeat'}}
  %y = "npu.pad_v3"(%x, %p) {mdoe = "edge"} : (tensor<2xf32>, tensor<2xi32>) -> tensor<*xf32>
  return
}

// -----

func.func @unsupported_element_type(%x: tensor<2xf32>, %p: tensor<2xindex>) {
  // expected-error @below {{operand #1 has element type index, expected i1, }}
  %y = npu.pad %x by %p : (tensor<2xf32>, tensor<2xindex>) -> tensor<*xf32>
  return
}

// -----

func.func @result_shape(%x: tensor<4xf32>) {
  // expected-error @below {{result 'y' is declared as f32[7], expected f32[6] (inferred from the operands)}}
  %y = npu.constant_pad_nd %x pad [1, 1] : tensor<4xf32> -> tensor<7xf32>
  return
}

// -----

func.func @result_element_type(%x: tensor<4xf16>, %y: tensor<4xf32>) {
  // expected-error @below {{result 'y' is declared as f16[4], expected f32[4]}}
  %z = npu.add %x, %y : (tensor<4xf16>, tensor<4xf32>) -> tensor<4xf16>
  return
}

// -----

func.func @fill_wider_than_64_bits(%x: tensor<4xi64>) {
  // expected-error @below {{'value' is 18446744073709551616 : i128, expected a bool, a 64-bit number}}
  %y = npu.constant_pad_nd %x pad [1, 1] value(18446744073709551616 : i128) : tensor<4xi64> -> tensor<6xi64>
  return
}

// -----

// Only inference looks at constants, so this verifies.
func.func @bad_constant_paddings(%x: tensor<3xf32>) {
  %p = arith.constant dense<-2> : tensor<2xi32>
  %y = npu.pad %x by %p : (tensor<3xf32>, tensor<2xi32>) -> tensor<?xf32>
  return
}

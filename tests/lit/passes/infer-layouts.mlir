// RUN: opforge-opt %s --split-input-file --npu-infer-shapes --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @there_and_back({{.*}}) -> (tensor<2x?x4x4x16xf16, #npu.layout<NC1HWC0, c0 = 16, origin = NCHW [2, ?, 4, 4]>>, tensor<2x4x4x?xf16>)
func.func @there_and_back(%x: tensor<2x?x4x4xf16>) -> (tensor<*xf16>, tensor<*xf16>) {
  %0 = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<2x?x4x4xf16> -> tensor<*xf16>
  %1 = npu.trans_data %0 from "NC1HWC0" to "NHWC" : tensor<*xf16> -> tensor<*xf16>
  return %0, %1 : tensor<*xf16>, tensor<*xf16>
}

// -----

// CHECK-LABEL: @through_a_call({{.*}}) -> tensor<20x40xi8>
func.func @through_a_call(%x: tensor<20x40xi8>) -> tensor<*xi8> {
  %0 = call @block(%x) : (tensor<20x40xi8>) -> tensor<*xi8>
  %1 = npu.trans_data %0 from "NZ" to "ND" : tensor<*xi8> -> tensor<*xi8>
  return %1 : tensor<*xi8>
}
func.func private @block(%x: tensor<20x40xi8>) -> tensor<*xi8> {
  %0 = npu.trans_data %x from "ND" to "NZ" : tensor<20x40xi8> -> tensor<*xi8>
  return %0 : tensor<*xi8>
}

// -----

// CHECK-LABEL: @through_control_flow({{.*}}) -> tensor<20x40xi8>
func.func @through_control_flow(%x: tensor<20x40xi8>, %c: i1) -> tensor<*xi8> {
  %0 = npu.trans_data %x from "ND" to "NZ" : tensor<20x40xi8> -> tensor<*xi8>
  %1 = scf.if %c -> tensor<*xi8> {
    scf.yield %0 : tensor<*xi8>
  } else {
    scf.yield %0 : tensor<*xi8>
  }
  %2 = npu.trans_data %1 from "NZ" to "ND" : tensor<*xi8> -> tensor<*xi8>
  return %2 : tensor<*xi8>
}

// -----

func.func @our_op_without_the_format(%x: tensor<*xf16>) {
  %0 = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<*xf16> -> tensor<*xf16>
  // expected-error @below {{'npu.custom' op 'x' is in the format NC1HWC0, expected a plain one}}
  %1 = npu.custom "Pack"(%0) : (tensor<*xf16>) -> tensor<*xf16>
  return
}

// -----

func.func @another_dialect(%x: tensor<1x3x4x4xf16>) {
  %0 = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<1x3x4x4xf16> -> tensor<1x1x4x4x16xf16>
  // expected-error @below {{'math.exp' op operand #0 is in the format NC1HWC0, expected a plain one}}
  %1 = math.exp %0 : tensor<1x1x4x4x16xf16>
  return
}

// -----

func.func @no_origin(%x: tensor<1x1x4x4x16xf16>) {
  // expected-error @below {{expected 'origin_shape', or a type with a layout}}
  %0 = npu.trans_data %x from "NC1HWC0" to "NCHW" : tensor<1x1x4x4x16xf16> -> tensor<*xf16>
  return
}

// -----

func.func @wrong_source_format(%x: tensor<16x16x1x1xf16>) {
  %0 = npu.trans_data %x from "NCHW" to "FZ" : tensor<16x16x1x1xf16> -> tensor<1x1x16x16xf16>
  // expected-error @below {{'x' is FRACTAL_Z (c0 = 16) of NCHW, expected NCHW}}
  %1 = npu.trans_data %0 from "NCHW" to "NHWC" : tensor<1x1x16x16xf16> -> tensor<*xf16>
  return
}

// -----

func.func @another_dialect_after_a_loop_and_a_call(%x: tensor<20x40xf16>, %raw: tensor<3x2x16x16xf16>, %n: index) {
  %0 = npu.trans_data %x from "ND" to "NZ" : tensor<20x40xf16> -> tensor<3x2x16x16xf16>
  %1:2 = scf.for %i = %n to %n step %n iter_args(%a = %raw, %b = %raw) -> (tensor<3x2x16x16xf16>, tensor<3x2x16x16xf16>) {
    scf.yield %0, %b : tensor<3x2x16x16xf16>, tensor<3x2x16x16xf16>
  }
  %plain = math.exp %1#1 : tensor<3x2x16x16xf16>
  %2 = call @same(%1#0) : (tensor<3x2x16x16xf16>) -> tensor<3x2x16x16xf16>
  // expected-error @below {{'math.exp' op operand #0 is in the format FRACTAL_NZ}}
  %3 = math.exp %2 : tensor<3x2x16x16xf16>
  return
}
func.func private @same(%x: tensor<3x2x16x16xf16>) -> tensor<3x2x16x16xf16> {
  return %x : tensor<3x2x16x16xf16>
}

// -----

func.func @takes_plain(%x: tensor<3x2x16x16xf16>) {
  return
}
func.func @public_callee(%x: tensor<20x40xf16>) {
  %0 = npu.trans_data %x from "ND" to "NZ" : tensor<20x40xf16> -> tensor<3x2x16x16xf16>
  // expected-error @below {{passes a tensor in the format FRACTAL_NZ to the public @takes_plain, expected}}
  call @takes_plain(%0) : (tensor<3x2x16x16xf16>) -> ()
  return
}

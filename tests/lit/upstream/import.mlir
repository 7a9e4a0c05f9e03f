// RUN: opforge-opt %s --npu-import-upstream --npu-infer-shapes | FileCheck %s

// CHECK-LABEL: func.func @zero_pad
// CHECK-NEXT: %[[PADS:.*]] = arith.constant dense<{{\[}}[1, 0], [2, 3]]> : tensor<2x2xi64>
// CHECK-NEXT: npu.pad_v3 %arg0 by %[[PADS]] :
func.func @zero_pad(%x: tensor<?x4xf32>) -> tensor<?x9xf32> {
  %zero = arith.constant 0.0 : f32
  %y = tensor.pad %x low[1, 2] high[0, 3] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<?x4xf32> to tensor<?x9xf32>
  return %y : tensor<?x9xf32>
}

// CHECK-LABEL: func.func @run_time_pad
// CHECK-DAG: %[[PADS:.*]] = tensor.from_elements {{.*}} : tensor<1x2xi64>
// CHECK-DAG: %[[FILL:.*]] = tensor.from_elements %arg2 : tensor<ui8>
// CHECK: npu.pad_v3 %arg0 by %[[PADS]] fill %[[FILL]]
func.func @run_time_pad(%x: tensor<4xui8>, %n: index, %fill: ui8) -> tensor<?xui8> {
  %y = tensor.pad %x low[%n] high[1] {
  ^bb0(%i: index):
    tensor.yield %fill : ui8
  } : tensor<4xui8> to tensor<?xui8>
  return %y : tensor<?xui8>
}

// CHECK-LABEL: func.func @other_pads_stay
// CHECK-NOT: npu.
// CHECK: return
func.func @other_pads_stay(%x: tensor<4xi32>, %indices: tensor<4xindex>, %fill: i32, %index: index)
    -> (tensor<5xi32>, tensor<5xi32>, tensor<5xindex>) {
  %by_position = tensor.pad %x low[1] high[0] {
  ^bb0(%i: index):
    %value = arith.index_cast %i : index to i32
    tensor.yield %value : i32
  } : tensor<4xi32> to tensor<5xi32>
  %copy = tensor.pad %x nofold low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %fill : i32
  } : tensor<4xi32> to tensor<5xi32>
  %other_type = tensor.pad %indices low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %index : index
  } : tensor<4xindex> to tensor<5xindex>
  return %by_position, %copy, %other_type : tensor<5xi32>, tensor<5xi32>, tensor<5xindex>
}

!plain = tensor<?x3x2x2xf16>
!packed = tensor<?x1x2x2x16xf16>

// CHECK-LABEL: func.func @pack_and_unpack
// CHECK-NEXT: %[[BLOCKED:.*]] = npu.trans_data %arg0 from "NCHW" to "NC1HWC0" {c0 = 16 : i64}
// CHECK-NEXT: npu.trans_data %[[BLOCKED]] from "NC1HWC0" to "NCHW" {c0 = 16 : i64, origin_shape = array<i64: -1, 3, 2, 2>}
func.func @pack_and_unpack(%x: !plain, %into: !packed) -> (!packed, !plain) {
  %zero = arith.constant 0.0 : f16
  %packed = linalg.pack %x padding_value(%zero : f16) inner_dims_pos = [1] inner_tiles = [16] into %into : !plain -> !packed
  %y = linalg.unpack %packed inner_dims_pos = [1] inner_tiles = [16] into %x : !packed -> !plain
  return %packed, %y : !packed, !plain
}

// CHECK-LABEL: func.func @fractal
// CHECK-NEXT: npu.trans_data %arg0 from "ND" to "FRACTAL_NZ" {c0 = 8 : i64}
func.func @fractal(%x: tensor<32x24xf32>) -> tensor<3x2x16x8xf32> {
  %into = tensor.empty() : tensor<3x2x16x8xf32>
  %y = linalg.pack %x outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [16, 8] into %into
      : tensor<32x24xf32> -> tensor<3x2x16x8xf32>
  return %y : tensor<3x2x16x8xf32>
}

// CHECK-LABEL: func.func @pack_read_by_another_dialect_stays
// CHECK: linalg.pack
// CHECK: %[[NEGATED:.*]] = arith.negf
// CHECK: npu.trans_data %[[NEGATED]] from "NC1HWC0" to "NCHW"
func.func @pack_read_by_another_dialect_stays(%x: !plain, %into: !packed) -> !plain {
  %zero = arith.constant 0.0 : f16
  %packed = linalg.pack %x padding_value(%zero : f16) inner_dims_pos = [1] inner_tiles = [16] into %into : !plain -> !packed
  %negated = arith.negf %packed : !packed
  %y = linalg.unpack %negated inner_dims_pos = [1] inner_tiles = [16] into %x : !packed -> !plain
  return %y : !plain
}

// CHECK-LABEL: func.func @pack_returned_to_a_caller_stays
// CHECK: linalg.pack
func.func @pack_returned_to_a_caller_stays(%x: !plain, %into: !packed) -> !packed {
  %zero = arith.constant 0.0 : f16
  %y = linalg.pack %x padding_value(%zero : f16) inner_dims_pos = [1] inner_tiles = [16] into %into : !plain -> !packed
  return %y : !packed
}

// CHECK-LABEL: func.func @other_packs_stay
// CHECK-NOT: npu.
// CHECK: return
func.func @other_packs_stay(%x: !plain, %into: !packed, %matrix: tensor<32x32xf16>, %any: tensor<?x?x2x2xf16>)
    -> (!packed, !packed, tensor<4x2x8x16xf16>, tensor<?x?x2x2xf16>) {
  %called = call @pack_returned_to_a_caller_stays(%x, %into) : (!plain, !packed) -> !packed
  %minus_zero = arith.constant -0.0 : f16
  %dirty = linalg.pack %x padding_value(%minus_zero : f16) inner_dims_pos = [1] inner_tiles = [16] into %into
      : !plain -> !packed
  %tiles = tensor.empty() : tensor<4x2x8x16xf16>
  %no_format = linalg.pack %matrix inner_dims_pos = [0, 1] inner_tiles = [8, 16] into %tiles
      : tensor<32x32xf16> -> tensor<4x2x8x16xf16>
  %dynamic_channels = linalg.unpack %into inner_dims_pos = [1] inner_tiles = [16] into %any
      : !packed -> tensor<?x?x2x2xf16>
  return %called, %dirty, %no_format, %dynamic_channels : !packed, !packed, tensor<4x2x8x16xf16>, tensor<?x?x2x2xf16>
}

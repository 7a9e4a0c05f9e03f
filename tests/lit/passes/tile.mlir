// RUN: opforge-opt %s --split-input-file --npu-tile=target=ascend910b --verify-diagnostics | opforge-opt --split-input-file | FileCheck %s
// RUN: not opforge-opt %s --npu-tile=target=ascend9 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: error: unknown target 'ascend9', expected host,

// CHECK-LABEL: @static
// CHECK: npu.launch "PadV3"(%arg0, %{{.*}}) {crop_then_repeat = false, mode = "reflect"
// CHECK-SAME: engine = "move", block_dim = 48,
// CHECK-SAME: bytes_moved = 13778944,
// CHECK-SAME: extents = [512, 58, 58]
// CHECK-SAME: "copy 1 from 1, copy 56 from 0, copy 1 from 54"
func.func @static(%x: tensor<8x64x56x56xf32>) -> tensor<8x64x58x58xf32> {
  %p = arith.constant dense<[0, 0, 0, 0, 1, 1, 1, 1]> : tensor<8xi32>
  %y = npu.pad_v3 %x by %p mode "reflect" : (tensor<8x64x56x56xf32>, tensor<8xi32>) -> tensor<8x64x58x58xf32>
  return %y : tensor<8x64x58x58xf32>
}

// -----

// CHECK-LABEL: @dynamic
// CHECK-COUNT-2: planned_at_run_time
func.func @dynamic(%x: tensor<?xf32>, %y: tensor<4xf32>, %p: tensor<2xi32>) {
  %0 = npu.constant_pad_nd %x pad [1, 1] : tensor<?xf32> -> tensor<?xf32>
  %1 = npu.pad %y by %p : (tensor<4xf32>, tensor<2xi32>) -> tensor<6xf32>
  return
}

// -----

// CHECK-LABEL: @one_tile
// CHECK: block_dim = 1, tiles = 1, buffer_bytes = 16384,
// CHECK-SAME: notes = {capacity = array<i64: 2, 4096>, layout = "row_major", pad_value = "max"}
func.func @one_tile(%s: tensor<f16>) {
  %0 = npu.texpands %s shape [1, 3600] tile [2, 4096] pad_value "max" : tensor<f16> -> tensor<1x3600xf16>
  return
}

// -----

func.func @tile_too_large(%s: tensor<f32>) {
  // expected-error @below {{'npu.texpands' op 'tile_shape' [256, 256] of f32 takes 262144 bytes, expected at most 188416}}
  %0 = npu.texpands %s shape [1, 1] tile [256, 256] : tensor<f32> -> tensor<1x1xf32>
  return
}

// -----

// CHECK-LABEL: @missing_type_warns_once
// CHECK-COUNT-2: npu.launch
func.func @missing_type_warns_once(%x: tensor<4xf8E5M2>) {
  // expected-warning @below {{uses f8E5M2, which ascend910b lacks}}
  %0 = npu.constant_pad_nd %x pad [1, 1] : tensor<4xf8E5M2> -> tensor<6xf8E5M2>
  %1 = npu.constant_pad_nd %0 pad [1, 1] : tensor<6xf8E5M2> -> tensor<8xf8E5M2>
  return
}

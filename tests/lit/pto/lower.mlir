// RUN: opforge-opt %s --split-input-file --npu-tile=target=ascend910b --npu-lower-to-pto --pto-verify \
// RUN:   | opforge-opt --split-input-file | FileCheck %s --check-prefixes=CHECK,A2
// RUN: opforge-opt %s --split-input-file --npu-tile=target=ascend950 --npu-lower-to-pto=target=ascend950 \
// RUN:   | FileCheck %s --implicit-check-not=pto.barrier

// A copy is double-buffered: the flag's id is the number of the buffer.
// CHECK-LABEL: func.func @slice_0_constant_pad_nd
// CHECK-SAME: (%[[X:.*]]: memref<2097152xf32>, %[[Y:.*]]: memref<2095104xf32> {pto.output})
// CHECK: pto.set_flag MTE3 -> MTE2, %c0
// CHECK-NEXT: pto.set_flag MTE3 -> MTE2, %c1
// CHECK-NEXT: %[[CORE:.*]] = pto.get_block_idx
// CHECK-NEXT: %[[CORES:.*]] = pto.get_block_num
// CHECK-NEXT: scf.for %{{.*}} = %[[CORE]] to %{{.*}} step %[[CORES]]
// CHECK: %[[SLOT:.*]] = memref.load
// CHECK-NEXT: pto.wait_flag MTE3 -> MTE2, %[[SLOT]]
// CHECK: %[[TILE:.*]] = pto.tassign "copy"
// CHECK: pto.view %[[X]]
// CHECK-NEXT: pto.tload %[[TILE]]
// CHECK: pto.view %[[Y]]
// CHECK-NEXT: pto.set_flag MTE2 -> MTE3
// CHECK-NEXT: pto.wait_flag MTE2 -> MTE3
// CHECK-NEXT: pto.tstore %{{.*}}, %[[TILE]]
// CHECK-NEXT: pto.set_flag MTE3 -> MTE2, %[[SLOT]]
// CHECK: pto.wait_flag MTE3 -> MTE2, %c0
// CHECK-NEXT: pto.wait_flag MTE3 -> MTE2, %c1
// CHECK-NEXT: return
func.func @slice(%x: tensor<2048x1024xf32>) -> tensor<2048x1023xf32> {
  %y = npu.constant_pad_nd %x pad [-1, 0] : tensor<2048x1024xf32> -> tensor<2048x1023xf32>
  return %y : tensor<2048x1023xf32>
}

// -----

// The fill is made and waited for once, outside the loops.
// CHECK-LABEL: @border_0
// CHECK: pto.texpands
// CHECK: pto.set_flag V -> MTE3
// CHECK-NEXT: pto.wait_flag V -> MTE3
// CHECK-NEXT: scf.for
// CHECK-NOT: V -> MTE3
// CHECK: return
func.func @border(%x: tensor<64x64xf16>) -> tensor<66x66xf16> {
  %y = npu.constant_pad_nd %x pad [1, 1, 1, 1] : tensor<64x64xf16> -> tensor<66x66xf16>
  return %y : tensor<66x66xf16>
}

// -----

// The 13 missing channels are zeroed before the transposition.
// CHECK-LABEL: @blocks_0_trans_data
// CHECK: pto.tload {{.*}} : !pto.tile<3x
// CHECK: pto.texpands {{.*}} : !pto.tile<13x
// A2: pto.barrier V
// CHECK: pto.ttrans
// CHECK: pto.tstore {{.*}}x16xf16>
// CHECK-NOT: pto.tstore
func.func @blocks(%x: tensor<1x3x32x32xf16>) -> tensor<*xf16> {
  %y = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<1x3x32x32xf16> -> tensor<*xf16>
  return %y : tensor<*xf16>
}

// -----

// A gradient of f16 is summed in f32.
// CHECK-LABEL: @gradient_0_pad_v3_grad
// CHECK: pto.set_value
// CHECK: pto.tcvt {{.*}}xf32>, !pto.tile<{{.*}}xf16>
// A2: pto.barrier V
// CHECK: pto.tgather
// A2: pto.barrier V
// CHECK: pto.tadd {{.*}}xf32>
// A2: pto.barrier V
// CHECK: pto.tcvt {{.*}}xf16>, !pto.tile<{{.*}}xf32>
func.func @gradient(%dy: tensor<4x40xf16>) -> tensor<4x37xf16> {
  %p = arith.constant dense<[0, 0, 3, 0]> : tensor<4xi32>
  %dx = npu.pad_v3_grad %dy by %p mode "reflect" : (tensor<4x40xf16>, tensor<4xi32>) -> tensor<4x37xf16>
  return %dx : tensor<4x37xf16>
}

// -----

// CHECK-LABEL: @one_tile_0
// CHECK: %[[TILE:.*]] = pto.tassign "tile" at %c0 valid(%c60, %c60) : !pto.tile<64x64xf32, column_major, pad = max>
// CHECK: pto.texpands %[[TILE]]
// CHECK-NEXT: strides(%c1, %c60) : memref<3600xf32> -> !pto.view<f32, column_major>
// CHECK-NOT: pto.tassign
// CHECK-LABEL: @one_tile_1
// CHECK: valid(%c1, %c3600) : !pto.tile<2x4096xf16, pad = max>
// CHECK-NOT: pto.tassign
// Zeros around the valid region need rows.
// CHECK-LABEL: @one_tile_2
// CHECK: pto.tassign "tile" {{.*}} valid(%c3, %c5) : !pto.tile<3x8xf32>
func.func @one_tile(%x: tensor<f32>, %h: tensor<f16>) -> (tensor<60x60xf32>, tensor<1x3600xf16>, tensor<8x8xf32>) {
  %a = "npu.texpands"(%x) {shape = array<i64: 60, 60>, tile_shape = array<i64: 64, 64>, pad_value = "max"}
      : (tensor<f32>) -> tensor<60x60xf32>
  %b = "npu.texpands"(%h) {shape = array<i64: 1, 3600>, tile_shape = array<i64: 2, 4096>, pad_value = "max"}
      : (tensor<f16>) -> tensor<1x3600xf16>
  %c = "npu.texpands"(%x) {shape = array<i64: 8, 8>, tile_shape = array<i64: 8, 8>, valid_shape = array<i64: 3, 5>}
      : (tensor<f32>) -> tensor<8x8xf32>
  return %a, %b, %c : tensor<60x60xf32>, tensor<1x3600xf16>, tensor<8x8xf32>
}

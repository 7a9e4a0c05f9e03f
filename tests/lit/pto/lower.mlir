// RUN: opforge-opt %s --split-input-file --npu-tile=target=ascend910b --npu-lower-to-pto --pto-verify \
// RUN:   | opforge-opt --split-input-file | FileCheck %s --check-prefixes=CHECK,A2
// RUN: opforge-opt %s --split-input-file --npu-tile=target=ascend950 --npu-lower-to-pto=target=ascend950 \
// RUN:   | FileCheck %s --implicit-check-not=pto.barrier

// A copy is double-buffered: the flag's id is the number of the buffer.
// CHECK-LABEL: func.func @slice_0_constant_pad_nd
// CHECK-SAME: (%[[X:.*]]: memref<2097152xf32>, %[[Y:.*]]: memref<2095104xf32> {pto.output})
// CHECK: pto.set_flag MTE3 -> MTE2, %c0
// CHECK: pto.set_flag MTE3 -> MTE2, %c1
// CHECK: pto.get_block_idx
// CHECK: scf.for
// CHECK: %[[SLOT:.*]] = memref.load
// CHECK-NEXT: pto.wait_flag MTE3 -> MTE2, %[[SLOT]]
// CHECK: pto.view %[[X]]
// CHECK: %[[TILE:.*]] = pto.tassign "in"
// CHECK-NEXT: pto.tload %[[TILE]]
// CHECK: pto.view %[[Y]]
// CHECK: pto.set_flag MTE2 -> MTE3
// CHECK-NEXT: pto.wait_flag MTE2 -> MTE3
// CHECK-NEXT: pto.tstore %{{.*}}, %[[TILE]]
// CHECK-NEXT: pto.set_flag MTE3 -> MTE2, %[[SLOT]]
// CHECK: } {pto.uniform}
// CHECK: pto.wait_flag MTE3 -> MTE2, %c0
// CHECK-NEXT: pto.wait_flag MTE3 -> MTE2, %c1
// CHECK-NEXT: return
func.func @slice(%x: tensor<2048x1024xf32>) -> tensor<2048x1023xf32> {
  %y = npu.constant_pad_nd %x pad [-1, 0] : tensor<2048x1024xf32> -> tensor<2048x1023xf32>
  return %y : tensor<2048x1023xf32>
}

// -----

// Whole planes move as one row. The table and the fill are put in place once.
// CHECK-LABEL: @border_0
// CHECK: pto.table
// CHECK: pto.tload
// CHECK-COUNT-2: pto.texpands
// CHECK: scf.for
// CHECK: pto.tload {{.*}} : !pto.tile<1x
// A2: pto.barrier V
// CHECK: pto.tgather
// CHECK: pto.tstore {{.*}}, !pto.tile<1x
// CHECK-NOT: pto.t{{load|store|expands}}
// CHECK: return
func.func @border(%x: tensor<4096x30x30xf16>) -> tensor<4096x32x32xf16> {
  %y = npu.constant_pad_nd %x pad [1, 1, 1, 1] : tensor<4096x30x30xf16> -> tensor<4096x32x32xf16>
  return %y : tensor<4096x32x32xf16>
}

// -----

// Planes of channels are transposed, and channels that are last move in blocks.
// CHECK-LABEL: @blocks_0_trans_data
// CHECK: pto.tload {{.*}} : !pto.tile<16x
// CHECK: pto.ttrans
// CHECK: pto.tstore {{.*}}, !pto.tile<1x
// CHECK-LABEL: @blocks_1_trans_data
// CHECK: pto.tgatherb
func.func @blocks(%x: tensor<64x64x64x64xf16>) -> (tensor<*xf16>, tensor<*xf16>) {
  %y = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<64x64x64x64xf16> -> tensor<*xf16>
  %z = npu.trans_data %x from "NHWC" to "NC1HWC0" : tensor<64x64x64x64xf16> -> tensor<*xf16>
  return %y, %z : tensor<*xf16>, tensor<*xf16>
}

// -----

// Only the 3 outputs of each row that have two sources are summed, in f32.
// CHECK-LABEL: @gradient_0_pad_v3_grad
// CHECK: %[[SUMS:.*]] = pto.tassign "sums" {{.*}} valid(%c1, %c12) : {{.*}}xf32>
// CHECK: pto.tgather
// A2: pto.barrier V
// CHECK: pto.tcvt {{.*}}xf32>, !pto.tile<{{.*}}xf16>
// CHECK: pto.tadd %[[SUMS]], %[[SUMS]]
// CHECK: pto.tadd %[[SUMS]], %[[SUMS]]
// CHECK: pto.tcvt %{{.*}}, %[[SUMS]]
// CHECK: pto.tgather
// CHECK: pto.tstore
func.func @gradient(%dy: tensor<4x40xf16>) -> tensor<4x37xf16> {
  %p = arith.constant dense<[0, 0, 3, 0]> : tensor<4xi32>
  %dx = npu.pad_v3_grad %dy by %p mode "reflect" : (tensor<4x40xf16>, tensor<4xi32>) -> tensor<4x37xf16>
  return %dx : tensor<4x37xf16>
}

// -----

// A row's or a column's value is never spread over a tile, and nor is a constant.
// CHECK-LABEL: @broadcasts_0_mul
// CHECK: pto.trowexpandmul
// CHECK-LABEL: @broadcasts_1_sub
// CHECK: pto.tcolexpandsub
// CHECK-LABEL: @broadcasts_2_add
// CHECK-SAME: (%{{[^,]*}}, %{{[^,]*}})
// CHECK: pto.tadds {{.*}}, f16
func.func @broadcasts(%x: tensor<4096x1024xf16>, %rows: tensor<4096x1xf16>, %columns: tensor<1024xf16>)
    -> (tensor<*xf16>, tensor<*xf16>, tensor<*xf16>) {
  %two = arith.constant dense<2.0> : tensor<f16>
  %a = npu.mul %x, %rows : (tensor<4096x1024xf16>, tensor<4096x1xf16>) -> tensor<*xf16>
  %b = npu.sub %x, %columns : (tensor<4096x1024xf16>, tensor<1024xf16>) -> tensor<*xf16>
  %c = npu.add %x, %two : (tensor<4096x1024xf16>, tensor<f16>) -> tensor<*xf16>
  return %a, %b, %c : tensor<*xf16>, tensor<*xf16>, tensor<*xf16>
}

// -----

// Open sizes come in an argument block, and launches of one kind share a kernel.
// CHECK: pto.launches = ["open_0_pad: calls, as its sizes decide, open_0_pad", "open_1_mirror_pad: {{.*}}, open_0_pad"]
// CHECK-LABEL: func.func @open_0_pad
// CHECK-SAME: memref<?xf32>, %{{.*}}: memref<?xf32> {pto.output}, %{{.*}}: memref<?xi64>, %{{.*}}: memref<?xi32>)
// CHECK-NOT: func.func @open
func.func @open(%x: tensor<?x?xf32>, %p: tensor<2x2xi32>) -> tensor<*xf32> {
  %a = "npu.pad"(%x, %p) : (tensor<?x?xf32>, tensor<2x2xi32>) -> tensor<*xf32>
  %b = "npu.mirror_pad"(%a, %p) {mode = "REFLECT"} : (tensor<*xf32>, tensor<2x2xi32>) -> tensor<*xf32>
  return %b : tensor<*xf32>
}

// -----

// CHECK-LABEL: @one_tile_0
// CHECK: %[[TILE:.*]] = pto.tassign "tile" at %c0 valid(%c60, %c60) : !pto.tile<64x64xf32, column_major, pad = max>
// CHECK: pto.texpands %[[TILE]]
// CHECK: strides(%c1, %c60) : memref<3600xf32> -> !pto.view<f32, column_major>
// CHECK-NOT: pto.tassign
// CHECK-LABEL: @one_tile_1
// CHECK: valid(%c1, %c3600) : !pto.tile<2x4096xf16, pad = max>
// CHECK-NOT: pto.tassign
// With zeros around the valid region, it is three fills.
// CHECK-LABEL: @one_tile_2
// CHECK-COUNT-3: pto.texpands
func.func @one_tile(%x: tensor<f32>, %h: tensor<f16>) -> (tensor<60x60xf32>, tensor<1x3600xf16>, tensor<8x8xf32>) {
  %a = "npu.texpands"(%x) {shape = array<i64: 60, 60>, tile_shape = array<i64: 64, 64>, pad_value = "max"}
      : (tensor<f32>) -> tensor<60x60xf32>
  %b = "npu.texpands"(%h) {shape = array<i64: 1, 3600>, tile_shape = array<i64: 2, 4096>, pad_value = "max"}
      : (tensor<f16>) -> tensor<1x3600xf16>
  %c = "npu.texpands"(%x) {shape = array<i64: 8, 8>, tile_shape = array<i64: 8, 8>, valid_shape = array<i64: 3, 5>}
      : (tensor<f32>) -> tensor<8x8xf32>
  return %a, %b, %c : tensor<60x60xf32>, tensor<1x3600xf16>, tensor<8x8xf32>
}

// RUN: opforge compile %s --target=ascend910b --emit=pto -o %t.cpp
// RUN: FileCheck %s < %t.cpp
// RUN: opforge-opt %s --npu-tile=target=ascend910b --npu-lower-to-pto --pto-to-emitc | FileCheck %s --check-prefix=EMITC

// CHECK: //   2 int main()__0_sub: calls 2 int main()__0_sub
// CHECK: #include <cstdint>
// CHECK-NEXT: #include <pto/pto-inst.hpp>
// CHECK: using [[TILE:Tile1x128F16]] = Tile<TileType::Vec, half, 1, 128, BLayout::RowMajor, -1, -1, SLayout::NoneBox, 512, PadValue::Null>;

// Each of y's four elements is repeated ten times, and the first of them is entry 0.
// CHECK: static __gm__ constexpr auto kTable0 = makeTable<40>({
// CHECK-NEXT: {10, 1, {10, 1, 0}, {3, 10, 1}},
// CHECK-NEXT: });

// CHECK: // For 1 core.
// CHECK-NEXT: //   v1: input a_system_x, 40 elements
// CHECK: __global__ AICORE void kernel_2_int_main_0_sub(__gm__ half* v1, __gm__ half* v2, __gm__ half* v3) {
// CHECK-NEXT: set_mask_norm();
// CHECK-NEXT: set_vector_mask(-1, -1);
// CHECK-NEXT: #if !defined(__CPU_SIM) && !defined(__COSTMODEL)
// CHECK-NEXT: set_atomic_none();
// CHECK: set_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);
// CHECK: auto [[VIEW:v[0-9]+]] = rowsAt(v1 + 0, 1, 40, 40);
// CHECK-NEXT: [[TILE]] [[A:v[0-9]+]] = [[TILE]](1, 40);
// CHECK-NEXT: TASSIGN([[A]],
// CHECK-NEXT: TLOAD([[A]], [[VIEW]]);
// CHECK: TGATHER(
// CHECK: pipe_barrier(PIPE_V);
// CHECK-NEXT: TSUB({{v[0-9]+}}, [[A]],
// CHECK: TSTORE(

// CHECK: #if !defined(__CPU_SIM) && !defined(__COSTMODEL)
// CHECK: void launch_2_int_main_0_sub(half *v1, half *v2, half *v3, void *stream) {
// CHECK-NEXT: kernel_2_int_main_0_sub<<<1, nullptr, stream>>>(v1, v2, v3);

// EMITC: emitc.func @kernel_2_int_main_0_sub
func.func @"2 int main(){"(%x: tensor<4x10xf16> loc("a\nsystem(\"x\"); \\"), %y: tensor<4x1xf16>) -> tensor<4x10xf16> {
  %z = npu.sub %x, %y : (tensor<4x10xf16>, tensor<4x1xf16>) -> tensor<4x10xf16>
  return %z : tensor<4x10xf16>
}

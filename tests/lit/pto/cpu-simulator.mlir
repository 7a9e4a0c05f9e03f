// What pto-isa's CPU simulator lacks is overloaded there, in the files that need it.
// RUN: split-file %s %t
// RUN: opforge compile %t/sum.mlir --target=ascend910b --emit=pto -o - | FileCheck %s --check-prefix=SUM
// RUN: opforge compile %t/floor.mlir --target=ascend910b --emit=pto -o - | FileCheck %s --check-prefix=FLOOR
// RUN: opforge compile %t/cast.mlir --target=ascend910b --emit=pto -o - | FileCheck %s --check-prefix=CAST

// SUM: #ifdef __CPU_SIM
// SUM: void TROWSUM(
// SUM: void TCOLSUM(
// SUM: void TCOLMAX(
// SUM-NEXT: #endif
// SUM: __global__
// SUM: TROWSUM(v

// FLOOR: #ifdef __CPU_SIM
// FLOOR-NOT: TROWSUM
// FLOOR: void TCVT(
// FLOOR: #endif
// FLOOR: __global__
// FLOOR: TCVT({{.*}}, RoundMode::CAST_FLOOR);

// CAST-NOT: #ifdef __CPU_SIM
// CAST: TCVT({{.*}}, RoundMode::CAST_RINT);

//--- sum.mlir
func.func @main(%x: tensor<3x100xf32>) -> tensor<*xf32> {
  %axes = arith.constant dense<1> : tensor<1xi32>
  %y = "npu.reduce_sum"(%x, %axes) : (tensor<3x100xf32>, tensor<1xi32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

//--- floor.mlir
func.func @main(%x: tensor<100xf32>) -> tensor<*xf32> {
  %y = "npu.floor"(%x) : (tensor<100xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

//--- cast.mlir
func.func @main(%x: tensor<100xf32>) -> tensor<*xf16> {
  %y = "npu.cast"(%x) {dst_type = 1} : (tensor<100xf32>) -> tensor<*xf16>
  return %y : tensor<*xf16>
}

// RUN: opforge-opt %s --canonicalize | FileCheck %s --check-prefixes=CHECK,ALONE
// RUN: opforge-opt %s --npu-infer-shapes --canonicalize | FileCheck %s --check-prefixes=CHECK,INFERRED
// The patterns make tensor.cast ops, also in a file that had none.
// RUN: opforge-opt %S/../../../docs/examples/blocked.mlir --canonicalize | FileCheck %s --check-prefix=CAST
// CAST: tensor.cast

// CHECK-LABEL: @inverse_pair
// CHECK-NEXT: return %arg0
func.func @inverse_pair(%x: tensor<2x?x4x4xf16>) -> tensor<2x?x4x4xf16> {
  %0 = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<2x?x4x4xf16> -> tensor<*xf16>
  %1 = npu.trans_data %0 from "NC1HWC0" to "NCHW" : tensor<*xf16> -> tensor<2x?x4x4xf16>
  return %1 : tensor<2x?x4x4xf16>
}

// CHECK-LABEL: @chain
// CHECK-NEXT: npu.trans_data %arg0 from "NHWC" to "HWCN" :
// CHECK-NEXT: return
func.func @chain(%x: tensor<2x4x4x3xf16>) -> tensor<4x4x3x2xf16> {
  %0 = npu.trans_data %x from "NHWC" to "NCHW" : tensor<2x4x4x3xf16> -> tensor<2x3x4x4xf16>
  %1 = npu.trans_data %0 from "NCHW" to "5HD" : tensor<2x3x4x4xf16> -> tensor<2x1x4x4x16xf16>
  %2 = npu.trans_data %1 from "5HD" to "FZ" : tensor<2x1x4x4x16xf16> -> tensor<*xf16>
  %3 = npu.trans_data %2 from "FZ" to "HWCN" : tensor<*xf16> -> tensor<4x4x3x2xf16>
  return %3 : tensor<4x4x3x2xf16>
}

// CHECK-LABEL: @result_keeps_its_origin_format
// CHECK-NEXT: npu.trans_data %arg0 from "NHWC" to "5HD" {c0 = 16 : i64, origin_format = "NCHW"} {{.*}} origin = NCHW [2, 3, 4, 4]
func.func @result_keeps_its_origin_format(%x: tensor<2x4x4x3xf16>) -> tensor<*xf16> {
  %0 = npu.trans_data %x from "NHWC" to "NCHW" : tensor<2x4x4x3xf16> -> tensor<2x3x4x4xf16>
  %1 = npu.trans_data %0 from "NCHW" to "5HD" : tensor<2x3x4x4xf16> -> tensor<*xf16>
  return %1 : tensor<*xf16>
}

// The argument's padding may be dirty, and the result's is zero.
!blocked = tensor<1x1x4x4x16xf16, #npu.layout<NC1HWC0, c0 = 16, origin = NCHW [1, 3, 4, 4]>>
// CHECK-LABEL: @clearing_padding_is_no_identity
// CHECK-NEXT: npu.trans_data %arg0 from "NC1HWC0" to "NC1HWC0"
// CHECK-NEXT: return
func.func @clearing_padding_is_no_identity(%x: !blocked) -> !blocked {
  %0 = npu.trans_data %x from "NC1HWC0" to "NCHW" : !blocked -> tensor<1x3x4x4xf16>
  %1 = npu.trans_data %0 from "NCHW" to "NC1HWC0" : tensor<1x3x4x4xf16> -> !blocked
  return %1 : !blocked
}

// CHECK-LABEL: @relabelling_moves_nothing
// CHECK-NEXT: return %arg0
func.func @relabelling_moves_nothing(%x: tensor<1x2x3x4xf16>) -> tensor<1x2x3x4xf16> {
  %0 = npu.trans_data %x from "NCHW" to "ND" : tensor<1x2x3x4xf16> -> tensor<1x2x3x4xf16>
  %1 = npu.trans_data %0 from "ND" to "NHWC" : tensor<1x2x3x4xf16> -> tensor<1x2x3x4xf16>
  return %1 : tensor<1x2x3x4xf16>
}

// CHECK-LABEL: @read_as_another_format
// CHECK-COUNT-2: npu.trans_data
func.func @read_as_another_format(%x: tensor<2x2x2x2xf16>) -> tensor<2x2x2x2xf16> {
  %0 = npu.trans_data %x from "NCHW" to "NHWC" : tensor<2x2x2x2xf16> -> tensor<2x2x2x2xf16>
  %1 = npu.trans_data %0 from "HWCN" to "NCHW" : tensor<2x2x2x2xf16> -> tensor<2x2x2x2xf16>
  return %1 : tensor<2x2x2x2xf16>
}

// The first op has still to check that D is 1.
// CHECK-LABEL: @open_check_stays
// CHECK-COUNT-2: npu.trans_data
func.func @open_check_stays(%x: tensor<1x3x?x4x4xf16>) -> tensor<*xf16> {
  %0 = npu.trans_data %x from "NCDHW" to "NC1HWC0" : tensor<1x3x?x4x4xf16> -> tensor<*xf16>
  %1 = npu.trans_data %0 from "NC1HWC0" to "NCDHW" : tensor<*xf16> -> tensor<*xf16>
  return %1 : tensor<*xf16>
}

// CHECK-LABEL: @constant
// CHECK-DAG: dense<{{\[+}}1, 2{{\]+}}, {{\[+}}3, 0{{\]+}}> : tensor<1x2x1x1x2xi8, #npu.layout<NC1HWC0, c0 = 2, origin = NCHW [3]>>
// CHECK-DAG: dense<1> : tensor<i32>
// CHECK-NOT: npu.trans_data
func.func @constant() -> (tensor<1x2x1x1x2xi8>, tensor<i32>) {
  %c = arith.constant dense<[1, 2, 3]> : tensor<3xi8>
  %0 = npu.trans_data %c from "NCHW" to "NC1HWC0" {c0 = 2} : tensor<3xi8> -> tensor<1x2x1x1x2xi8>
  %rank = npu.rank %0 : tensor<1x2x1x1x2xi8> -> tensor<i32>
  return %0, %rank : tensor<1x2x1x1x2xi8>, tensor<i32>
}

// CHECK-LABEL: @rank_of_the_origin
// CHECK-NEXT: arith.constant dense<2> : tensor<i32>
func.func @rank_of_the_origin(%x: tensor<?x?xf16>) -> tensor<i32> {
  %0 = npu.trans_data %x from "ND" to "NZ" : tensor<?x?xf16> -> tensor<?x?x16x16xf16>
  %1 = tensor.cast %0 : tensor<?x?x16x16xf16> to tensor<?x?x?x?xf16>
  %rank = npu.rank %1 : tensor<?x?x?x?xf16> -> tensor<i32>
  return %rank : tensor<i32>
}

// The origin has rank 2, which only inference can tell.
// CHECK-LABEL: @rank_after_an_op_that_keeps_the_layout
// ALONE: npu.rank
// INFERRED: arith.constant dense<2>
func.func @rank_after_an_op_that_keeps_the_layout(%x: tensor<?x?xf16>) -> tensor<i32> {
  %0 = npu.trans_data %x from "ND" to "NZ" : tensor<?x?xf16> -> tensor<?x?x16x16xf16>
  %1 = npu.neg %0 : tensor<?x?x16x16xf16> -> tensor<?x?x16x16xf16>
  %2 = npu.abs %1 : tensor<?x?x16x16xf16> -> tensor<?x?x16x16xf16>
  %rank = npu.rank %2 : tensor<?x?x16x16xf16> -> tensor<i32>
  return %rank : tensor<i32>
}

// A caller may pass a blocked tensor.
// CHECK-LABEL: @rank_is_not_yet_known
// CHECK-NEXT: npu.rank
func.func private @rank_is_not_yet_known(%x: tensor<?x?x16x16xf16>) -> tensor<i32> {
  %rank = npu.rank %x : tensor<?x?x16x16xf16> -> tensor<i32>
  return %rank : tensor<i32>
}

// RUN: opforge-opt %s --split-input-file --verify-diagnostics | opforge-opt --split-input-file --canonicalize | FileCheck %s

// CHECK-LABEL: @cast_prints_a_code_as_its_type
// CHECK-NEXT: npu.cast %arg0 to bf16 : tensor<?xi32> -> tensor<?xbf16>
func.func @cast_prints_a_code_as_its_type(%x: tensor<?xi32>) -> tensor<?xbf16> {
  %y = "npu.cast"(%x) {dst_type = 27} : (tensor<?xi32>) -> tensor<?xbf16>
  return %y : tensor<?xbf16>
}

// CHECK-LABEL: @cast_to_the_same_type_folds
// CHECK-NEXT: return %arg0
func.func @cast_to_the_same_type_folds(%x: tensor<?xf16>) -> tensor<?xf16> {
  %y = npu.cast %x to f16 : tensor<?xf16> -> tensor<?xf16>
  return %y : tensor<?xf16>
}

// CHECK-LABEL: @constants_fold
// CHECK: dense<[-3, 3]>
// CHECK-NEXT: return
func.func @constants_fold() -> tensor<2xi32> {
  %x = arith.constant dense<[-7.5, 7.5]> : tensor<2xf32>
  %two = arith.constant dense<2> : tensor<i32>
  %whole = npu.cast %x to i32 : tensor<2xf32> -> tensor<2xi32>
  %y = npu.div %whole, %two : (tensor<2xi32>, tensor<i32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}

// CHECK-LABEL: @division_by_zero_stays
// CHECK: npu.mod
func.func @division_by_zero_stays() -> tensor<i32> {
  %zero = arith.constant dense<0> : tensor<i32>
  %y = npu.mod %zero, %zero : (tensor<i32>, tensor<i32>) -> tensor<i32>
  return %y : tensor<i32>
}

// -----

func.func @cast_declares_another_type(%x: tensor<2xi32>) {
  // expected-error @below {{f16}}
  %y = npu.cast %x to f16 : tensor<2xi32> -> tensor<2xf32>
  return
}

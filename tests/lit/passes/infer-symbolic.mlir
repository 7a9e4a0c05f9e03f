// RUN: opforge-opt %s --split-input-file --npu-infer-shapes --verify-diagnostics | FileCheck %s
// A second run changes nothing.
// RUN: opforge-opt %s --split-input-file --npu-infer-shapes --verify-diagnostics -o %t.once
// RUN: opforge-opt %t.once --split-input-file --npu-infer-shapes | diff %t.once -
// The condition outlives the op that implied it.
// RUN: opforge-opt %t.once --split-input-file --canonicalize | FileCheck %s --check-prefix=GONE

// CHECK-LABEL: @learned_both_ways(%arg0: tensor<?x3xf32> {npu.dims = ["arg0_0", ""]}, {{.*}}) -> tensor<5x4xf32>
// CHECK-SAME: npu.conditions = [{condition = "arg0_0 == 5", message = "{{.*}}: Concat:
// GONE-LABEL: @learned_both_ways({{.*}}npu.conditions = [{condition = "arg0_0 == 5"
// GONE-NOT: npu.concat
func.func @learned_both_ways(%a: tensor<?x3xf32>, %b: tensor<5x4xf32>) -> tensor<*xf32> {
  %before = npu.constant_pad_nd %a pad [0, 1] : tensor<?x3xf32> -> tensor<*xf32>
  %unused = "npu.concat"(%a, %b) {axis = 1} : (tensor<?x3xf32>, tensor<5x4xf32>) -> tensor<*xf32>
  return %before : tensor<*xf32>
}

// -----

// CHECK-LABEL: @broadcasting_is_not_equality({{.*}}) -> (tensor<3xf32>, tensor<?xf32>) {
func.func @broadcasting_is_not_equality(%a: tensor<?xf32>, %b: tensor<3xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %sum = npu.add %a, %b : (tensor<?xf32>, tensor<3xf32>) -> tensor<*xf32>
  %twice = npu.add %a, %a : (tensor<?xf32>, tensor<?xf32>) -> tensor<*xf32>
  return %sum, %twice : tensor<*xf32>, tensor<*xf32>
}

// -----

// CHECK-LABEL: @shape_computations_fold({{.*}}) -> tensor<2xi64> {
// CHECK-NEXT: %[[SIZES:.*]] = arith.constant dense<[0, 2]> : tensor<2xi64>
// CHECK-NEXT: return %[[SIZES]]
func.func @shape_computations_fold(%a: tensor<?x5xf32> {npu.dims = ["n", ""]}, %b: tensor<?x3xf32> {npu.dims = ["n", ""]}) -> tensor<*xi64> {
  %0 = "npu.shape"(%a) {dtype = i64} : (tensor<?x5xf32>) -> tensor<*xi64>
  %1 = "npu.shape"(%b) {dtype = i64} : (tensor<?x3xf32>) -> tensor<*xi64>
  %2 = "npu.sub"(%0, %1) : (tensor<*xi64>, tensor<*xi64>) -> tensor<*xi64>
  return %2 : tensor<*xi64>
}

// -----

// CHECK-LABEL: @a_cancelled_divisor({{.*}}) -> tensor<1xi64> attributes {npu.conditions = [{condition = "n >= 1"
// CHECK-NEXT: arith.constant dense<1>
func.func @a_cancelled_divisor(%a: tensor<?xf32> {npu.dims = ["n"]}) -> tensor<*xi64> {
  %0 = "npu.shape"(%a) {dtype = i64} : (tensor<?xf32>) -> tensor<*xi64>
  %1 = "npu.floor_div"(%0, %0) : (tensor<*xi64>, tensor<*xi64>) -> tensor<*xi64>
  return %1 : tensor<*xi64>
}

// -----

// Nothing on entry could stand in for an op that may not run, so it stays.
// CHECK-LABEL: @a_fact_in_a_region({{.*}}) -> tensor<?xf32> {
// CHECK: npu.floor_div
func.func @a_fact_in_a_region(%a: tensor<?xf32>, %flag: i1) -> tensor<*xf32> {
  scf.if %flag {
    %0 = "npu.shape"(%a) {dtype = i64} : (tensor<?xf32>) -> tensor<*xi64>
    %1 = "npu.floor_div"(%0, %0) : (tensor<*xi64>, tensor<*xi64>) -> tensor<*xi64>
    %2 = tensor.cast %a : tensor<?xf32> to tensor<5xf32>
  }
  %y = npu.add %a, %a : (tensor<?xf32>, tensor<?xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: @two_callers({{.*}}) -> (tensor<5xf32>, tensor<?x9xf32>) {
// CHECK: @widen(%arg0: tensor<*xf32>) -> tensor<*xf32> {
func.func @two_callers(%a: tensor<3xf32>, %b: tensor<?x7xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %0 = tensor.cast %a : tensor<3xf32> to tensor<*xf32>
  %1 = tensor.cast %b : tensor<?x7xf32> to tensor<*xf32>
  %2 = call @widen(%0) : (tensor<*xf32>) -> tensor<*xf32>
  %3 = call @widen(%1) : (tensor<*xf32>) -> tensor<*xf32>
  return %2, %3 : tensor<*xf32>, tensor<*xf32>
}
func.func private @widen(%x: tensor<*xf32>) -> tensor<*xf32> {
  %y = npu.constant_pad_nd %x pad [1, 1] : tensor<*xf32> -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: @recursion({{.*}}) -> tensor<?xf32>
func.func @recursion(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = npu.constant_pad_nd %x pad [1, 1] : tensor<?xf32> -> tensor<?xf32>
  %1 = call @recursion(%0) : (tensor<?xf32>) -> tensor<?xf32>
  %2 = call @recursion(%1) : (tensor<?xf32>) -> tensor<?xf32>
  %3 = call @recursion(%2) : (tensor<?xf32>) -> tensor<?xf32>
  return %3 : tensor<?xf32>
}

// -----

// CHECK-LABEL: @unregistered({{.*}}) -> tensor<?x6xf32>
func.func @unregistered(%x: tensor<?xf32>) -> tensor<*xf32> {
  // expected-warning @below {{unknown operator 'Padv3', expected a built-in or one from a loaded plugin; the nearest name is 'PadV3'}}
  %0 = npu.custom "Padv3"(%x) : (tensor<?xf32>) -> tensor<?x4xf32>
  %1 = npu.custom "Padv3"(%x) : (tensor<?xf32>) -> tensor<?x4xf32>
  %2 = npu.constant_pad_nd %1 pad [1, 1] : tensor<?x4xf32> -> tensor<*xf32>
  return %2 : tensor<*xf32>
}

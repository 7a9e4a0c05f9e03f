// RUN: opforge-opt %s --split-input-file --npu-compile="target=ascend950" --verify-diagnostics | opforge-opt --split-input-file | FileCheck %s
// RUN: not opforge-opt %s --split-input-file --npu-lower-to-calls 2>&1 | FileCheck %s --check-prefix=UNTILED
// UNTILED: 'npu.pad' op is not tiled, expected --npu-tile to run first

// CHECK-LABEL: npu.launch_table for @main arguments [0] results [4, 0]
// CHECK: npu.table.slot 1 : tensor<2xi32> = dense<1>
// CHECK: npu.table.launch 0 "Pad" {} [0, 1] -> [2] frees []
// CHECK: npu.table.check 0 slot 2 : tensor<5xf32>
// CHECK: npu.table.launch 1 "Rank" {} [2] -> [3] frees [3]
// CHECK: npu.table.launch 2 "Add" {} [2, 2] -> [4] frees [2]
// CHECK: func.func @main(%[[FRAME:.*]]: !llvm.ptr) {
// CHECK: call @opforge_kernel_pad(%[[FRAME]], %c0_i64)
// CHECK: call @opforge_check(%[[FRAME]], %c0_i64
// CHECK: call @opforge_kernel_rank(%[[FRAME]], %c1_i64)
// CHECK: call @opforge_kernel_add(%[[FRAME]], %c2_i64)
// CHECK: func.func private @opforge_kernel_pad(
// CHECK-NEXT: call @opforge_launch(
func.func @main(%x: tensor<?xf32>) -> (tensor<5xf32>, tensor<?xf32>) {
  %p = arith.constant dense<1> : tensor<2xi32>
  %0 = npu.pad %x by %p : (tensor<?xf32>, tensor<2xi32>) -> tensor<?xf32>
  %1 = tensor.cast %0 : tensor<?xf32> to tensor<5xf32>
  %unused = npu.rank %0 : tensor<?xf32> -> tensor<i32>
  %2 = call @twice(%1) : (tensor<5xf32>) -> tensor<5xf32>
  return %2, %x : tensor<5xf32>, tensor<?xf32>
}
func.func private @twice(%x: tensor<5xf32>) -> tensor<5xf32> {
  %y = npu.add %x, %x : (tensor<5xf32>, tensor<5xf32>) -> tensor<5xf32>
  return %y : tensor<5xf32>
}

// -----

func.func @other_dialect(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{'arith.negf' op cannot be lowered to kernel calls}}
  %y = arith.negf %x : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func private @outside()
func.func @call_without_a_body() {
  // expected-error @below {{expected a call that can be inlined}}
  call @outside() : () -> ()
  return
}

// -----

// expected-error @below {{argument #0 has type f32, expected a tensor}}
func.func @scalar_argument(%x: f32) {
  return
}

// -----

// expected-error @below {{argument #0 has the encoding "mine", expected}}
func.func @foreign_encoding(%x: tensor<4xf32, "mine">) {
  return
}

// -----

// expected-error @below {{is named @opforge_launch, expected a name that the runtime does not use}}
func.func @opforge_launch() {
  return
}

// RUN: opforge-opt %s --split-input-file --npu-compile="target=ascend950" --verify-diagnostics | opforge-opt --split-input-file | FileCheck %s
// RUN: not opforge-opt %s --split-input-file --npu-lower-to-calls 2>&1 | FileCheck %s --check-prefix=UNTILED
// UNTILED: 'npu.pad' op is not tiled, expected --npu-tile to run first

// CHECK-LABEL: npu.launch_table for @main arguments [0] results [4, 0]
// CHECK: npu.table.slot 1 : tensor<2xi32> = dense<1>
// CHECK: npu.table.dim "arg0_0" argument 0 axis 0
// CHECK: npu.table.require "arg0_0 == 3" else "{{.*}}: tensor.cast: the result is f32[arg0_0 + 2], expected f32[5]
// CHECK: npu.table.check 0 slot 0 : tensor<3xf32>
// CHECK: npu.table.launch 0 "Pad" {} [0, 1] -> [2] frees []
// CHECK: npu.table.launch 1 "Add" {} [2, 2] -> [3] frees [3]
// CHECK: npu.table.launch 2 "Add" {} [2, 2] -> [4] frees [2]
// CHECK: func.func @main(%[[FRAME:.*]]: !llvm.ptr) {
// CHECK: call @opforge_check(%[[FRAME]], %c0_i64)
// CHECK: call @opforge_kernel_pad(%[[FRAME]], %c0_i64
// CHECK: call @opforge_kernel_add(%[[FRAME]], %c1_i64)
// CHECK: call @opforge_kernel_add(%[[FRAME]], %c2_i64)
// CHECK: func.func private @opforge_kernel_pad(
// CHECK-NEXT: call @opforge_launch(
func.func @main(%x: tensor<?xf32>) -> (tensor<5xf32>, tensor<?xf32>) {
  %p = arith.constant dense<1> : tensor<2xi32>
  %0 = npu.pad %x by %p : (tensor<?xf32>, tensor<2xi32>) -> tensor<?xf32>
  %1 = tensor.cast %0 : tensor<?xf32> to tensor<5xf32>
  %unused = npu.add %0, %0 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %2 = call @twice(%1) : (tensor<5xf32>) -> tensor<5xf32>
  return %2, %x : tensor<5xf32>, tensor<?xf32>
}
func.func private @twice(%x: tensor<5xf32>) -> tensor<5xf32> {
  %y = npu.add %x, %x : (tensor<5xf32>, tensor<5xf32>) -> tensor<5xf32>
  return %y : tensor<5xf32>
}

// -----

// CHECK-LABEL: npu.launch_table for @runs arguments [0, 1] results [4]
// CHECK: npu.table.slot 1 : tensor<i64>
// CHECK: npu.table.call 0 @runs_outlined0 [0] -> [2] frees []
// CHECK: npu.table.launch 0 "Add" {} [2, 0] -> [3] frees [2]
// CHECK: npu.table.call 1 @runs_outlined1 [3, 1] -> [4] frees [3]
// CHECK: func.func private @runs_outlined0(%{{.*}}: tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT: arith.negf
// CHECK-NEXT: math.exp
func.func @runs(%x: tensor<4xf32>, %at: index) -> f32 {
  %0 = arith.negf %x : tensor<4xf32>
  %1 = math.exp %0 : tensor<4xf32>
  %2 = npu.add %1, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %3 = tensor.extract %2[%at] : tensor<4xf32>
  return %3 : f32
}

// -----

// What a region reads from outside dies after the region's op.
// CHECK-LABEL: npu.launch_table for @branch arguments [0, 1] results [3]
// CHECK: npu.table.launch 1 "Add" {} [2, 2] -> [4] frees [] conditional
// CHECK: npu.table.move 0 [4] -> [3] frees [4]
// CHECK: npu.table.move 1 [2] -> [3] frees []
// CHECK: npu.table.move 2 [] -> [] frees [2]
// CHECK: call @opforge_test(
// CHECK: scf.if
// CHECK-NEXT: call @branch_part0(
func.func @branch(%x: tensor<4xf32>, %flag: i1) -> tensor<4xf32> {
  %0 = npu.add %x, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %y = scf.if %flag -> tensor<4xf32> {
    %1 = npu.add %0, %0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    scf.yield %1 : tensor<4xf32>
  } else {
    scf.yield %0 : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

// -----

func.func @other_dialect(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{'tosa.abs' op cannot be lowered, expected cf.assert or an op of npu, affine}}
  %y = tosa.abs %x : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @other_region(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{'scf.execute_region' op cannot be lowered with npu ops inside}}
  %y = scf.execute_region -> tensor<4xf32> {
    %0 = npu.add %x, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    scf.yield %0 : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

// -----

func.func @packed_elements(%x: tensor<4xi4>) -> tensor<4xi8> {
  // expected-error @below {{'arith.extsi' op cannot be lowered: it shares a value of type 'tensor<4xi4>'}}
  %y = arith.extsi %x : tensor<4xi4> to tensor<4xi8>
  return %y : tensor<4xi8>
}

// -----

func.func @fp8_arithmetic(%x: tensor<4xf8E5M2>) -> tensor<4xf8E5M2> {
  // expected-error @below {{expected floats of at least 16 bits in arithmetic}}
  %y = arith.negf %x : tensor<4xf8E5M2>
  return %y : tensor<4xf8E5M2>
}

// -----

func.func @unknown_rank(%x: tensor<*xf32>) -> tensor<*xf32> {
  // expected-error @below {{expected a known rank}}
  %y = arith.negf %x : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

func.func private @outside()
func.func @call_without_a_body() {
  // expected-error @below {{expected a call that can be inlined}}
  call @outside() : () -> ()
  return
}

// -----

// expected-error @below {{argument #0 has type memref<f32>, expected a tensor or a number}}
func.func @buffer_argument(%x: memref<f32>) {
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

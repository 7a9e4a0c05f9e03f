// RUN: opforge shapes %S/../Inputs/control.mlir --entry branches | FileCheck %s --check-prefix=IF
// IF: chosen scf.if f32[max(n, 9), n] [9.., 0..]
// IF: ranks scf.if f32[*]
// IF: inside Add f32[7, 4]
// IF: outside Add f32[n, 4]
// IF-NOT: must meet

// RUN: opforge shapes %S/../Inputs/control.mlir --entry loops | FileCheck %s --check-prefix=LOOP
// LOOP: grown scf.for f32[n, m + max(count_at0, 0)]
// LOOP: follower scf.for f32[n, follower_1]
// LOOP: left scf.while f32[n + 2, m]

// RUN: opforge shapes %S/../Inputs/control.mlir --entry upstream | FileCheck %s --check-prefix=UP
// UP: padded tensor.pad f32[n + 3, n + m] [3.., 1..]
// UP: product linalg.matmul f32[n, 8]
// UP: ours ConstantPadNd f32[8 * n + 1]

// RUN: opforge shapes %S/../Inputs/control.mlir --entry upstream --dim n=2 --dim m=8..100 --json | FileCheck %s --check-prefix=JSON
// JSON: "padded":{"dtype":"f32","ranges":{{\[\[}}5,5],[10,66]],"shape":[5,"m + 2"]}

// RUN: opforge shapes %S/../Inputs/control.mlir --entry loops --why follower | FileCheck %s --check-prefix=LOST
// LOST: axis 0 n axis 0 of the argument 'x', at {{.*}}control.mlir:28
// LOST: axis 1 follower_1 made by scf.for 'follower'
// LOST: follower_1 was lost at {{.*}}control.mlir:31:{{.*}}: scf.for changes it from one iteration to the next
// RUN: opforge shapes %S/../Inputs/control.mlir --entry branches --why ranks | FileCheck %s --check-prefix=RANK
// RANK: the rank was lost at {{.*}}control.mlir:13:{{.*}} scf.if

// RUN: opforge shapes %s | FileCheck %s
// CHECK: a.y ConstantPadNd f32[x_0, 6]
// CHECK: a call @widen f32[x_0, 6]
// CHECK: b.y ConstantPadNd f32[rows + 2]
// CHECK: cropped ConstantPadNd f32[x_0 - 3, 6]
// CHECK: The inputs must meet:
// CHECK-NEXT: rows % 2 == 0 required by the function
// CHECK-NEXT: x_0 >= 3 required by ConstantPadNd at {{.*}}shapes.mlir:
// CHECK-NOT: >=

// RUN: opforge shapes %s --why %%cropped | FileCheck %s --check-prefix=WHY
// WHY: axis 0 x_0 - 3 made by ConstantPadNd 'cropped' from axis 0 of 'shorter' (x_0 - 1)
// WHY: axis 1 6 made by ConstantPadNd 'a.y' from axis 1 of '0' (4)

// RUN: opforge run %s --random-inputs --dim x_0=5 --dim rows=2 | FileCheck %s --check-prefix=RUNS
// RUNS: cropped: f32[2, 6]
// RUN: not opforge run %s --random-inputs --dim rows=1..3 2>&1 | FileCheck %s --check-prefix=ODD
// ODD: error: {{.*}}; the inputs have rows = 3, expected rows % 2 == 0

// RUN: not opforge shapes %s --dim batch=1 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: error: --dim names 'batch', expected rows or x_0
// RUN: not opforge shapes %s --dim rows=99 2>&1 | FileCheck %s --check-prefix=BOUND
// BOUND: error: --dim rows=99 allows no size, expected one within rows=0..32
// RUN: not opforge shapes %s --dim rows 2>&1 | FileCheck %s --check-prefix=SIZE
// SIZE: error: --dim "rows" has no size
// RUN: not opforge shapes %s --why nothing 2>&1 | FileCheck %s --check-prefix=TENSOR
// TENSOR: error: --why names 'nothing'

func.func @main(%x: tensor<?x4xf32>, %v: tensor<?xf32> {npu.dims = ["rows=..32"]}) -> tensor<*xf32>
    attributes {npu.conditions = ["rows % 2 == 0"]} {
  %0 = tensor.cast %x : tensor<?x4xf32> to tensor<*xf32>
  %1 = tensor.cast %v : tensor<?xf32> to tensor<*xf32>
  %a = call @widen(%0) : (tensor<*xf32>) -> tensor<*xf32>
  %b = call @widen(%1) : (tensor<*xf32>) -> tensor<*xf32>
  %shorter = npu.constant_pad_nd %a pad [0, 0, -1, 0] : tensor<*xf32> -> tensor<*xf32>
  %cropped = npu.constant_pad_nd %shorter pad [0, 0, -2, 0] : tensor<*xf32> -> tensor<*xf32>
  return %cropped : tensor<*xf32>
}

func.func private @widen(%x: tensor<*xf32>) -> tensor<*xf32> {
  %y = npu.constant_pad_nd %x pad [1, 1] : tensor<*xf32> -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// RUN: opforge-opt %s --npu-infer-shapes --log-level=debug -o %t 2>&1 | FileCheck %s
// RUN: opforge-opt %s --npu-infer-shapes -o %t 2>&1 | count 0
// RUN: not opforge-opt %s --log-level=loud 2>&1 | FileCheck %s --check-prefix=BAD

// CHECK: [debug] infer PadV3(x: f32[arg0_0, 3], paddings: i32[4] = {0, 0, 1, 2}) {crop_then_repeat = false, mode = "edge", {{.*}}} -> f32[arg0_0, 6]
// CHECK-NOT: infer
// BAD: error: the log level is 'loud', expected trace, debug,
func.func @main(%x: tensor<?x3xf32>) -> tensor<*xf32> {
  %p = arith.constant dense<[0, 0, 1, 2]> : tensor<4xi32>
  %y = npu.pad_v3 %x by %p mode "edge" : (tensor<?x3xf32>, tensor<4xi32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

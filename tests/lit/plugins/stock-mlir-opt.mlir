// The whole pipeline runs in an mlir-opt that knows nothing of us, with an operator plugin.
// DEFINE: %{stock} = mlir-opt %s --load-dialect-plugin=%libdir/OpforgePlugin.so --load-pass-plugin=%libdir/OpforgePlugin.so
// DEFINE: %{plugins} = plugins=%libdir/test/im2col.so,%libdir/test/sound.so

// RUN: %{stock} --pass-pipeline='builtin.module(npu-compile{target=ascend910b %{plugins}})' > %t.stock
// RUN: opforge-opt %s --plugin=%libdir/test/im2col.so --plugin=%libdir/test/sound.so --npu-compile=target=ascend910b > %t.ours
// RUN: diff %t.stock %t.ours
// RUN: FileCheck %s --check-prefix=CALLS < %t.stock
// CALLS-COUNT-3: call @

// RUN: %{stock} --pass-pipeline='builtin.module(npu-infer-shapes{%{plugins}},npu-tile)' | FileCheck %s
// CHECK: func.func @main({{.*}}) -> tensor<1x8x3x3xf32>
// CHECK: npu.launch "ConstantPadNd"
// CHECK: npu.launch "Im2col"{{.*}} <engine = "move"
// CHECK: npu.launch "Scale"{{.*}} <engine = "scale"

// RUN: not %{stock} --pass-pipeline='builtin.module(npu-compile{plugins=absent.so})' 2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: error: cannot load the plugin 'absent.so': No such file or directory

func.func @main(%x: tensor<1x2x4x2xf32>) -> tensor<*xf32> {
  %padded = npu.custom "ConstantPadNd"(%x) {pad = array<i64: 1, 1>} : (tensor<1x2x4x2xf32>) -> tensor<*xf32>
  %columns = npu.custom "Im2col"(%padded) {ksizes = array<i64: 2, 2>} : (tensor<*xf32>) -> tensor<*xf32>
  %y = npu.custom "Scale"(%columns) {factor = 2.0} : (tensor<*xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

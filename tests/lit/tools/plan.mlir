// RUN: opforge plan %s --target ascend910b | FileCheck %s
// RUN: opforge plan %s --target ascend910b --json | FileCheck %s --check-prefix=JSON
// RUN: opforge plan %s --entry dynamic | FileCheck %s --check-prefix=DYNAMIC
// RUN: opforge plan %s --entry dynamic --dim x_0=5 | FileCheck %s --check-prefix=GIVEN
// RUN: opforge plan %s --entry constrained | FileCheck %s --check-prefix=NEAREST
// RUN: opforge plan %s --entry unranked | FileCheck %s --check-prefix=OPEN
// RUN: opforge plan %s --entry unranked --json | FileCheck %s --check-prefix=NULL
// RUN: opforge plan %s --entry named --dot | FileCheck %s --check-prefix=DOT
// RUN: echo '{"cores": 3, "buffer_bytes": 8192, "alignment_bytes": 32}' > %t.json
// RUN: opforge plan %s --target %t.json | FileCheck %s --check-prefix=OWN
// RUN: echo '{"cores": -3}' > %t.json
// RUN: not opforge plan %s --target %t.json 2>&1 | FileCheck %s --check-prefix=BAD

// CHECK: target ascend910b: 48 cores, 184.0 KiB of buffer each
// CHECK: wide ConstantPadNd f32[512, 1024] move 48
// CHECK: twice Add f32[512, 1024] map-reduce 48
// CHECK: cut ConstantPadNd f32[512, 512] move 48
// CHECK: moved: 11.0 MiB
// CHECK: peak memory: 4.0 MiB

// JSON: "launches":[{"block_dim":48,"buffer_bytes":{{[0-9]+}},"bytes_moved":3145728,
// JSON-SAME: "op":"ConstantPadNd"
// JSON-SAME: "peak_bytes":4194304

// OWN: 3 cores, 8.0 KiB of buffer each
// OWN: wide {{.*}} move 3 {{[0-9]+}} {{[0-7]\.[0-9]|8\.0}} KiB
// BAD: error: target file '{{.*}}.json': 'cores' is -3, expected an integer from 1 to 1024
func.func @main(%x: tensor<512x512xf32>) -> tensor<*xf32> {
  %wide = npu.constant_pad_nd %x pad [0, 512] : tensor<512x512xf32> -> tensor<*xf32>
  %twice = npu.add %wide, %wide : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  %cut = npu.constant_pad_nd %twice pad [-512, 0] : tensor<*xf32> -> tensor<*xf32>
  return %cut : tensor<*xf32>
}

// OPEN: y Add i8[*] planned at run time
// OPEN: peak memory: known at run time
// NULL: "block_dim":null
// NULL-SAME: "peak_bytes":null
func.func @unranked(%x: tensor<*xi8>) -> tensor<*xi8> {
  %y = npu.add %x, %x : (tensor<*xi8>, tensor<*xi8>) -> tensor<*xi8>
  return %y : tensor<*xi8>
}

// NEAREST: costed at x_0=63;
func.func @constrained(%x: tensor<?xi8>) -> tensor<*xi8> {
  %rows = arith.constant dense<[-1, 7]> : tensor<2xi64>
  %y = "npu.reshape"(%x, %rows) : (tensor<?xi8>, tensor<2xi64>) -> tensor<*xi8>
  return %y : tensor<*xi8>
}

// DOT: n1 [label="TransData\na\"]; \\N &amp;lt;\nf16[1, 1, 2, 2, 16] NC1HWC0\nfor the return\n", fillcolor="#cfe3f5"
// DOT-NEXT: n0 -> n1
func.func @named(%x: tensor<1x3x2x2xf16>) -> tensor<*xf16> {
  %y = npu.trans_data %x from "NCHW" to "5HD" : tensor<1x3x2x2xf16> -> tensor<*xf16> loc("a\"]; \\N &lt;")
  return %y : tensor<*xf16>
}

// DYNAMIC: costed at x_0=64;
// DYNAMIC: y Add i8[64] map-reduce
// GIVEN-NOT: costed
// GIVEN: y Add i8[5] map-reduce
func.func @dynamic(%x: tensor<?xi8>) -> tensor<*xi8> {
  %y = npu.add %x, %x : (tensor<?xi8>, tensor<?xi8>) -> tensor<*xi8>
  return %y : tensor<*xi8>
}

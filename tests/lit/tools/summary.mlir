// RUN: opforge run %s --random-inputs 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=NOTE < %t

// NOTE: note: the random 'x' has shape [8, 100]
// CHECK: x: f32[8, 100], min -0.9{{[0-9]+}}, max {{(0.9|1)}}
// CHECK-NEXT: ...
// CHECK-NEXT: big: i64[2], min -1, max 9007199254740993
// CHECK-NEXT: -1 9007199254740993
// CHECK-NEXT: odd: bf16[3], min 1.5, max inf, mean inf, 1 NaN
// CHECK-NEXT: 1.5 nan inf
// CHECK-NEXT: blob: ui8[2], min 1, max 254
// CHECK-NEXT: 1 254
// CHECK-NEXT: pair: complex<f32>[]
// CHECK-NEXT: 1-2j
// CHECK-NEXT: none: i1[0]
func.func @main(%x: tensor<?x100xf32>) -> (tensor<?x100xf32>, tensor<2xi64>, tensor<3xbf16>, tensor<2xui8>, tensor<complex<f32>>, tensor<0xi1>) {
  %big = arith.constant dense<[-1, 9007199254740993]> : tensor<2xi64>
  %odd = arith.constant dense<[1.5, 0x7FC0, 0x7F80]> : tensor<3xbf16>
  %blob = npu.constant dense_resource<bytes> : tensor<2xui8>
  %pair = arith.constant dense<(1.0, -2.0)> : tensor<complex<f32>>
  %none = arith.constant dense<> : tensor<0xi1>
  return %x, %big, %odd, %blob, %pair, %none : tensor<?x100xf32>, tensor<2xi64>, tensor<3xbf16>, tensor<2xui8>, tensor<complex<f32>>, tensor<0xi1>
}

{-# dialect_resources: { builtin: { bytes: "0x0100000001FE" } } #-}

// Shapes that other tools get wrong, or give up on.
// RUN: opforge shapes %s --entry reshapes | FileCheck %s --check-prefix=RESHAPE
// RUN: opforge shapes %s --entry slices | FileCheck %s --check-prefix=SLICE
// RUN: opforge shapes %s --entry broadcasts | FileCheck %s --check-prefix=BROADCAST
// RUN: opforge shapes %s --entry broadcasts --dim N=1.. --dim M=1.. | FileCheck %s --check-prefix=POSITIVE
// RUN: opforge run %S/../../../docs/examples/heads.mlir --random-inputs --dim past=0 | FileCheck %s --check-prefix=EMPTY-CACHE
// EMPTY-CACHE: keys: f32[8, 8, 4, 16]

// RESHAPE: zeros Reshape f32[0, 0, 4]
// RESHAPE: copied Reshape f32[2, 3, 1, 4]
// RESHAPE: rows Reshape f32[A * B, 6]
// RESHAPE: back Reshape f32[A, B, 6]
// RESHAPE: squeezed Squeeze f32[*]
// RESHAPE: The inputs must meet:
// RESHAPE-NEXT: A >= 1
// RESHAPE-NOT: B
func.func @reshapes(%empty: tensor<4x2x0xf32>, %small: tensor<2x3x4xf32>, %n: tensor<?x3x1x1xf32>,
                    %x: tensor<?x?x2x3xf32> {npu.dims = ["A", "B", "", ""]}) {
  %to_zeros = arith.constant dense<[0, 0, 4]> : tensor<3xi64>
  %zeros = "npu.reshape"(%empty, %to_zeros) {allowzero = true} : (tensor<4x2x0xf32>, tensor<3xi64>) -> tensor<*xf32>
  %to_copied = arith.constant dense<[2, 0, 1, -1]> : tensor<4xi64>
  %copied = "npu.reshape"(%small, %to_copied) : (tensor<2x3x4xf32>, tensor<4xi64>) -> tensor<*xf32>

  %to_rows = arith.constant dense<[-1, 6]> : tensor<2xi64>
  %rows = "npu.reshape"(%x, %to_rows) : (tensor<?x?x2x3xf32>, tensor<2xi64>) -> tensor<*xf32>
  %first = arith.constant dense<0> : tensor<1xi64>
  %sizes = "npu.shape"(%x) {dtype = i64} : (tensor<?x?x2x3xf32>) -> tensor<*xi64>
  %a = "npu.gather_v2"(%sizes, %first, %first) : (tensor<*xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<*xi64>
  %to_back = "npu.concat"(%a, %to_rows) {axis = 0} : (tensor<*xi64>, tensor<2xi64>) -> tensor<*xi64>
  %back = "npu.reshape"(%rows, %to_back) : (tensor<*xf32>, tensor<*xi64>) -> tensor<*xf32>

  %squeezed = "npu.squeeze"(%n) : (tensor<?x3x1x1xf32>) -> tensor<*xf32>
  return
}

// SLICE: tail StridedSlice f32[min(N, 5)] [0..5]
// SLICE-NOT: must meet
func.func @slices(%x: tensor<?xf32> {npu.dims = ["N"]}) {
  %begin = arith.constant dense<-5> : tensor<1xi64>
  %end = arith.constant dense<9223372036854775807> : tensor<1xi64>
  %step = arith.constant dense<1> : tensor<1xi64>
  %tail = "npu.strided_slice"(%x, %begin, %end, %step)
      : (tensor<?xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<*xf32>
  return
}

// BROADCAST: n argument f32[N] [0..]
// BROADCAST: with_one Add f32[N]
// BROADCAST: with_three Add f32[3]
// BROADCAST: with_m Add f32[max(N, M) * min(N, M, 1)]
// BROADCAST: N == 3 or N == 1
// POSITIVE: with_m Add f32[max(N, M)]
func.func @broadcasts(%n: tensor<?xf32> {npu.dims = ["N"]}, %m: tensor<?xf32> {npu.dims = ["M"]},
                      %one: tensor<1xf32>, %three: tensor<3xf32>) {
  %with_one = npu.add %n, %one : (tensor<?xf32>, tensor<1xf32>) -> tensor<*xf32>
  %with_three = npu.add %n, %three : (tensor<?xf32>, tensor<3xf32>) -> tensor<*xf32>
  %with_m = npu.add %n, %m : (tensor<?xf32>, tensor<?xf32>) -> tensor<*xf32>
  return
}

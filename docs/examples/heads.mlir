// Splits tokens into attention heads, and appends them to a cache that may be empty.
func.func @main(%tokens: tensor<?x?x64xf32> {npu.dims = ["batch=1..32", "seq=1..", ""]},
                %cache: tensor<?x?x4x16xf32> {npu.dims = ["", "past", "", ""]}) -> tensor<*xf32> {
  %zero = arith.constant dense<0> : tensor<i64>
  %first_two = arith.constant dense<[0, 1]> : tensor<2xi64>
  %split = arith.constant dense<[-1, 16]> : tensor<2xi64>
  %sizes = "npu.shape"(%tokens) {dtype = i64} : (tensor<?x?x64xf32>) -> tensor<*xi64>
  %leading = "npu.gather_v2"(%sizes, %first_two, %zero) : (tensor<*xi64>, tensor<2xi64>, tensor<i64>) -> tensor<*xi64>
  %target = "npu.concat"(%leading, %split) {axis = 0} : (tensor<*xi64>, tensor<2xi64>) -> tensor<*xi64>
  %heads = "npu.reshape"(%tokens, %target) : (tensor<?x?x64xf32>, tensor<*xi64>) -> tensor<*xf32>
  %keys = "npu.concat"(%cache, %heads) {axis = 1} : (tensor<?x?x4x16xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %keys : tensor<*xf32>
}

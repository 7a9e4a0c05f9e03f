// y = x * transpose(x) on one cube core, for x of 20 x 24.
!chunk = !pto.tile<32x32xf16, mat>
!transposed = !pto.tile<32x32xf16, column_major, mat>
!left = !pto.tile<32x32xf16, left>
!right = !pto.tile<32x32xf16, right>
!sums = !pto.tile<32x32xf32, acc>

func.func @gram(%x: memref<20x24xf16>, %y: memref<20x20xf32> {pto.output}) attributes {pto.cores = 1} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = arith.constant 20 : index
  %k = arith.constant 24 : index
  %in = pto.view %x[%c0] shape(%m, %k) strides(%k, %c1) : memref<20x24xf16> -> !pto.view<f16>
  %chunk = pto.tassign "x" at %c0 valid(%m, %k) : !chunk
  pto.tload %chunk, %in : !chunk, !pto.view<f16>
  pto.set_flag MTE2 -> MTE1, %c0
  pto.wait_flag MTE2 -> MTE1, %c0

  // The same bytes of L1, read as the transpose.
  %transposed = pto.tassign "x" at %c0 valid(%k, %m) : !transposed
  %left = pto.tassign "left" at %c0 valid(%m, %k) : !left
  %right = pto.tassign "right" at %c0 valid(%k, %m) : !right
  pto.textract %left, %chunk, %c0, %c0 : !left, !chunk, index, index
  pto.textract %right, %transposed, %c0, %c0 : !right, !transposed, index, index
  pto.set_flag MTE1 -> M, %c0
  pto.wait_flag MTE1 -> M, %c0

  %sums = pto.tassign "sums" at %c0 valid(%m, %m) : !sums
  pto.tmatmul %sums, %left, %right : !sums, !left, !right
  pto.set_flag M -> FIX, %c0
  pto.wait_flag M -> FIX, %c0

  %out = pto.view %y[%c0] shape(%m, %m) strides(%m, %c1) : memref<20x20xf32> -> !pto.view<f32>
  pto.tstore %out, %sums : !pto.view<f32>, !sums
  return
}

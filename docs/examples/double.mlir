// y = x + x, by hand. Each of four cores takes two rows.
!tile = !pto.tile<2x32xf32>
!view = !pto.view<f32>

func.func @double(%x: memref<8x20xf32>, %y: memref<8x20xf32> {pto.output}) attributes {pto.cores = 4} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c20 = arith.constant 20 : index
  %c40 = arith.constant 40 : index
  %core = pto.get_block_idx
  %offset = arith.muli %core, %c40 : index
  %from = pto.view %x[%offset] shape(%c2, %c20) strides(%c20, %c1) : memref<8x20xf32> -> !view
  %to = pto.view %y[%offset] shape(%c2, %c20) strides(%c20, %c1) : memref<8x20xf32> -> !view
  %t = pto.tassign "rows" at %c0 valid(%c2, %c20) : !tile
  pto.tload %t, %from : !tile, !view
  pto.set_flag MTE2 -> V, %c0
  pto.wait_flag MTE2 -> V, %c0
  pto.tadd %t, %t, %t : !tile, !tile, !tile
  pto.set_flag V -> MTE3, %c0
  pto.wait_flag V -> MTE3, %c0
  pto.tstore %to, %t : !view, !tile
  return
}

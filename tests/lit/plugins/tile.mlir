// RUN: opforge-opt %s --plugin=%libdir/test/sound.so --plugin=%libdir/test/im2col.so \
// RUN:   --split-input-file --verify-diagnostics --npu-tile

func.func @unregistered(%x: tensor<?xf32>) -> tensor<?xf32> {
  // expected-error @below {{unknown operator 'Im2Col', expected a built-in or one from a loaded plugin; the nearest name is 'Im2col'}}
  %y = npu.custom "Im2Col"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

func.func @unregistered_in_a_branch(%c: i1, %x: tensor<2xindex>) {
  scf.if %c {
    // expected-error @below {{unknown operator 'Nothing'}}
    %y = npu.custom "Nothing"(%x) : (tensor<2xindex>) -> tensor<2xindex>
  }
  return
}

// -----

func.func @no_tiling_rule(%x: tensor<?xf32>) -> tensor<?xf32> {
  // expected-error @below {{is the operator 'ShapeOnly', which has no tiling rule}}
  %y = npu.custom "ShapeOnly"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

func.func @verified_like_a_builtin(%x: tensor<1x1x2x?xf32>) -> tensor<*xf32> {
  // expected-error @below {{axis 2 is 2 with its pads, expected at least 3}}
  %y = npu.custom "Im2col"(%x) {ksizes = array<i64: 3, 3>} : (tensor<1x1x2x?xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

#nz = #npu.layout<FRACTAL_NZ, c0 = 16, origin = ND [16, 16]>
func.func @format_not_declared(%x: tensor<1x1x16x16xf32, #nz>) -> tensor<*xf32> {
  // expected-error @below {{'x' is in the format FRACTAL_NZ, expected a plain one or NC1HWC0}}
  %y = npu.custom "Scale"(%x) {factor = 2.0} : (tensor<1x1x16x16xf32, #nz>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

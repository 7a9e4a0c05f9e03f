// RUN: opforge-opt %s --split-input-file --verify-diagnostics | opforge-opt --split-input-file | FileCheck %s

// CHECK-LABEL: @syntax
// CHECK-SAME: tensor<?x1x8x8x16xf16, #npu.layout<NC1HWC0, c0 = 16, origin = NHWC [?, 8, 8, 3]>>
// CHECK-SAME: #npu.layout<FRACTAL_NZ, c0 = 8, origin = ND [3, 9]>
// CHECK-SAME: #npu.layout<FRACTAL_Z, c0 = 16, groups = 6, origin = NCHW [24, 4, 1, 2]>
// CHECK: npu.trans_data %arg0 from "5HD" to "NCHW" :
func.func @syntax(%x: tensor<?x1x8x8x16xf16, #npu.layout<"5HD", c0 = 16, origin = nhwc [?, 8, 8, 3]>>,
                  %m: tensor<2x1x16x8xf32, #npu.layout<FRACTAL_NZ_C0_8, origin = ND [3, 9]>>,
                  %w: tensor<4x1x16x16xf16, #npu.layout<FZ, c0 = 16, groups = 6, origin = NCHW [24, 4, 1, 2]>>) {
  %y = npu.trans_data %x from "5HD" to "NCHW" : tensor<?x1x8x8x16xf16, #npu.layout<NC1HWC0, c0 = 16, origin = NHWC [?, 8, 8, 3]>> -> tensor<?x3x8x8xf16>
  return
}

// -----

// expected-error @below {{the tensor does not fit its layout: the shape is [1, 1, 8, 8, 16], expected [1, 2, 8, 8, 16]}}
func.func private @wrong_storage(tensor<1x1x8x8x16xf16, #npu.layout<NC1HWC0, c0 = 16, origin = NCHW [1, 17, 8, 8]>>)

// -----

// expected-error @below {{invalid layout: c0 is 0, expected 1 to 256}}
#bad = #npu.layout<NC1HWC0, c0 = 0, origin = NCHW [1, 3, 8, 8]>

// -----

// expected-error @below {{the layout's format is NHWC, expected a blocked one}}
#bad = #npu.layout<NHWC, c0 = 16, origin = NCHW [1, 3, 8, 8]>

// -----

// expected-error @below {{unknown format "NC1HW"}}
#bad = #npu.layout<NC1HW, c0 = 16, origin = NCHW [1, 3, 8, 8]>

// -----

!blocked = tensor<1x1x8x8x16xf16, #npu.layout<NC1HWC0, c0 = 16, origin = NCHW [1, 3, 8, 8]>>
func.func @op_without_the_format(%x: !blocked) {
  // expected-error @below {{'x' is in the format NC1HWC0, expected a plain one}}
  %y = npu.custom "Pack"(%x) : (!blocked) -> tensor<*xf16>
  return
}

// -----

!blocked = tensor<1x1x8x8x16xf16, #npu.layout<NC1HWC0, c0 = 16, origin = NCHW [1, 4, 8, 8]>>
func.func @wrong_origin(%x: tensor<1x3x8x8xf16>) {
  // expected-error @below {{of NCHW [1, 4, 8, 8], expected f16[1, 1, 8, 8, 16] NC1HWC0 (c0 = 16) of NCHW [1, 3, 8, 8]}}
  %y = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<1x3x8x8xf16> -> !blocked
  return
}

// -----

// expected-error @+1 {{expected non-function type}}
func.func private @typo(tensor<2x1x16x32xint8, #npu.layout<FRACTAL_NZ, c0 = 32, origin = ND [5, 40]>>)

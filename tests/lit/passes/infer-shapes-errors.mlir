// RUN: opforge-opt %s --split-input-file --npu-infer-shapes --verify-diagnostics

func.func @crop_past_the_dim(%x: tensor<3xf32>) {
  %p = arith.constant dense<-2> : tensor<2xi32>
  // expected-error @below {{'npu.pad_v3' op axis 0: 3 padded by (-2, -2) gives -1, expected 0 to 2^63-1}}
  %y = npu.pad_v3 %x by %p : (tensor<3xf32>, tensor<2xi32>) -> tensor<?xf32>
  return
}

// -----

func.func @contradicts_the_result(%x: tensor<3xf32>) {
  %p = arith.constant dense<1> : tensor<2xi32>
  // expected-error @below {{result 'y' is declared as f32[4], expected f32[5] (inferred from the operands)}}
  %y = npu.pad %x by %p : (tensor<3xf32>, tensor<2xi32>) -> tensor<4xf32>
  return
}

// -----

func.func @contradicts_a_cast(%x: tensor<3xf32>) {
  %y = npu.constant_pad_nd %x pad [1, 1] : tensor<3xf32> -> tensor<?xf32>
  // expected-error @below {{'tensor.cast' op casts to f32[4], expected f32[5]}}
  %z = tensor.cast %y : tensor<?xf32> to tensor<4xf32>
  return
}

// -----

func.func @resource_without_data(%x: tensor<3xf32>) {
  %p = arith.constant dense_resource<gone> : tensor<2xi32>
  // expected-error @below {{the resource 'gone' has no data}}
  %y = npu.pad %x by %p : (tensor<3xf32>, tensor<2xi32>) -> tensor<?xf32>
  return
}

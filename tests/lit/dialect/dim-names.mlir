// RUN: opforge-opt %s --split-input-file --npu-infer-shapes --verify-diagnostics

// expected-error @below {{npu.dims is ["n"], expected a list with a string for each axis of [?, 3]}}
func.func private @too_few(tensor<?x3xf32> {npu.dims = ["n"]})

// -----

// expected-error @below {{names dims of tensor<*xf32>, expected a tensor of known rank}}
func.func private @unranked(tensor<*xf32> {npu.dims = []})

// -----

// expected-error @below {{"batch size" has "size" at column 7, expected '='}}
func.func private @not_a_name(tensor<?xf32> {npu.dims = ["batch size"]})

// -----

// expected-error @below {{bounds axis 0 by "n=1..2", expected its size in the type, 3, to be allowed}}
func.func private @against_the_type(tensor<3xf32> {npu.dims = ["n=1..2"]})

// -----

// expected-error @below {{argument #0 has the attribute "npu.dim", expected npu.dims}}
func.func private @misspelt(tensor<?xf32> {npu.dim = ["n"]})

// -----

// expected-error @below {{npu.conditions: "m >= 1" has "m" at column 1}}
func.func private @unknown_name(tensor<?xf32> {npu.dims = ["n"]}) attributes {npu.conditions = ["m >= 1"]}

// -----

// expected-error @below {{leaves no size for the dim 'n'}}
func.func @bounds_disagree(%x: tensor<?xf32> {npu.dims = ["n=..2"]}, %y: tensor<?xf32> {npu.dims = ["n=3.."]}) {
  return
}

// -----

// expected-error @below {{has the condition n > 5, expected one that its bounds and other conditions allow}}
func.func @impossible(%x: tensor<?xf32> {npu.dims = ["n=..2"]}) attributes {npu.conditions = ["n > 5"]} {
  return
}

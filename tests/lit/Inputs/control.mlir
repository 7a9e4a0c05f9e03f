func.func @branches(%x: tensor<?x4xf32> {npu.dims = ["n", ""]}, %flag: i1, %s: tensor<f32>) {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  %n = tensor.dim %x, %c0 : tensor<?x4xf32>
  %short = arith.cmpi slt, %n, %c9 : index
  %chosen = scf.if %short -> tensor<?x?xf32> {
    %fixed = tensor.empty(%c9, %n) : tensor<?x?xf32>
    scf.yield %fixed : tensor<?x?xf32>
  } else {
    %square = tensor.empty(%n, %n) : tensor<?x?xf32>
    scf.yield %square : tensor<?x?xf32>
  }
  %ranks = scf.if %flag -> tensor<*xf32> {
    %matrix = tensor.cast %x : tensor<?x4xf32> to tensor<*xf32>
    scf.yield %matrix : tensor<*xf32>
  } else {
    %scalar = tensor.cast %s : tensor<f32> to tensor<*xf32>
    scf.yield %scalar : tensor<*xf32>
  }
  scf.if %flag {
    %claimed = tensor.cast %x : tensor<?x4xf32> to tensor<7x4xf32>
    %inside = npu.add %x, %x : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<*xf32>
  }
  %outside = npu.add %x, %x : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<*xf32>
  return
}

func.func @loops(%x: tensor<?x?xf32> {npu.dims = ["n", "m"]}, %count: index, %flag: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %grown, %follower = scf.for %i = %c0 to %count step %c1 iter_args(%a = %x, %b = %x) -> (tensor<?x?xf32>, tensor<?x?xf32>) {
    %wider = npu.constant_pad_nd %a pad [1, 0] : tensor<?x?xf32> -> tensor<?x?xf32>
    scf.yield %wider, %a : tensor<?x?xf32>, tensor<?x?xf32>
  }
  %left = scf.while (%c = %x) : (tensor<?x?xf32>) -> tensor<?x?xf32> {
    %padded = npu.constant_pad_nd %c pad [0, 0, 1, 1] : tensor<?x?xf32> -> tensor<?x?xf32>
    scf.condition(%flag) %padded : tensor<?x?xf32>
  } do {
  ^bb0(%d: tensor<?x?xf32>):
    %cropped = npu.constant_pad_nd %d pad [0, 0, -1, -1] : tensor<?x?xf32> -> tensor<?x?xf32>
    scf.yield %cropped : tensor<?x?xf32>
  }
  return
}

func.func @upstream(%x: tensor<?x?xf32> {npu.dims = ["n", "m=1..64"]}, %w: tensor<?x8xf32> {npu.dims = ["m", ""]}) -> (tensor<?x?xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : tensor<?x?xf32>
  %negated = arith.negf %x : tensor<?x?xf32>
  %padded = tensor.pad %negated low[1, %n] high[2, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  %empty = tensor.empty(%n) : tensor<?x8xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x8xf32>) -> tensor<?x8xf32>
  %product = linalg.matmul ins(%x, %w : tensor<?x?xf32>, tensor<?x8xf32>) outs(%init : tensor<?x8xf32>) -> tensor<?x8xf32>
  %flat = tensor.collapse_shape %product [[0, 1]] : tensor<?x8xf32> into tensor<?xf32>
  %ours = npu.constant_pad_nd %flat pad [1, 0] : tensor<?xf32> -> tensor<?xf32>
  return %padded, %ours : tensor<?x?xf32>, tensor<?xf32>
}

// Graphs that mix npu ops with other dialects' ops and control flow.

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// Every kind of value crosses between the launches and the other ops.
func.func @between(%x: !vector, %scale: f32, %n: index) -> (!vector, tensor<?xi1>, f32, index) {
  %zero = arith.constant 0 : index
  %count = arith.index_cast %n : index to i64
  %pads = tensor.from_elements %count, %count : tensor<2xi64>
  %padded = npu.pad %x by %pads : (!vector, tensor<2xi64>) -> !vector
  %size = tensor.dim %padded, %zero : !vector
  %scales = tensor.splat %scale[%size] : !vector
  %scaled = arith.mulf %padded, %scales : !vector
  %y = npu.add %scaled, %padded : (!vector, !vector) -> !vector
  %above = arith.cmpf ogt, %y, %scales : !vector
  %first = tensor.extract %y[%n] : !vector
  return %y, %above, %first, %size : !vector, tensor<?xi1>, f32, index
}

func.func @matmul(%a: !matrix, %b: tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %twice = npu.add %a, %a : (!matrix, !matrix) -> !matrix
  %rows = tensor.dim %a, %c0 : !matrix
  %empty = tensor.empty(%rows) : tensor<?x2xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x2xf32>) -> tensor<?x2xf32>
  %y = linalg.matmul ins(%twice, %b : !matrix, tensor<?x2xf32>) outs(%zeros : tensor<?x2xf32>) -> tensor<?x2xf32>
  %soft = linalg.softmax dimension(1) ins(%y : tensor<?x2xf32>) outs(%empty : tensor<?x2xf32>) -> tensor<?x2xf32>
  return %y, %soft : tensor<?x2xf32>, tensor<?x2xf32>
}

func.func @rearrange(%x: !matrix) -> (tensor<?x?x2x4xf32>, !matrix, !matrix, !vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %fill = arith.constant 9.0 : f32
  %rows = tensor.dim %x, %c0 : !matrix
  %columns = tensor.dim %x, %c1 : !matrix
  %down = affine.apply affine_map<(n) -> (n ceildiv 2)>(%rows)
  %across = affine.apply affine_map<(n) -> (n ceildiv 4)>(%columns)
  %blocks = tensor.empty(%down, %across) : tensor<?x?x2x4xf32>
  %packed = linalg.pack %x padding_value(%fill : f32) inner_dims_pos = [0, 1] inner_tiles = [2, 4]
      into %blocks : !matrix -> tensor<?x?x2x4xf32>
  %plain = tensor.empty(%rows, %columns) : !matrix
  %back = linalg.unpack %packed inner_dims_pos = [0, 1] inner_tiles = [2, 4] into %plain : tensor<?x?x2x4xf32> -> !matrix
  %padded = tensor.pad %x low[1, 0] high[0, %rows] {
  ^bb0(%i: index, %j: index):
    tensor.yield %fill : f32
  } : !matrix to !matrix
  %even = tensor.extract_slice %x[0, 0][%down, %columns][2, 1] : !matrix to !matrix
  %flat = tensor.collapse_shape %even [[0, 1]] : !matrix into !vector
  return %packed, %back, %padded, %flat : tensor<?x?x2x4xf32>, !matrix, !matrix, !vector
}

// Updates that could be made in place, were %x and the constant not shared.
func.func @update(%x: tensor<3xi32>) -> (tensor<3xi32>, tensor<3xi32>, tensor<3xi32>) {
  %c1 = arith.constant 1 : index
  %table = arith.constant dense<[10, 20, 30]> : tensor<3xi32>
  %old = tensor.extract %table[%c1] : tensor<3xi32>
  %new = arith.addi %old, %old : i32
  %y = tensor.insert %new into %x[%c1] : tensor<3xi32>
  %z = tensor.insert %new into %table[%c1] : tensor<3xi32>
  %sum = npu.add %x, %table : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
  return %y, %z, %sum : tensor<3xi32>, tensor<3xi32>, tensor<3xi32>
}

func.func @functions(%x: tensor<?xf64>, %z: tensor<?xcomplex<f32>>) -> (tensor<?xf64>, tensor<?xf64>, tensor<?xf16>, !vector) {
  %tanh = math.tanh %x : tensor<?xf64>
  %expm1 = math.expm1 %x : tensor<?xf64>
  %half = arith.truncf %x : tensor<?xf64> to tensor<?xf16>
  %exp = math.exp %half : tensor<?xf16>
  %single = arith.truncf %x : tensor<?xf64> to !vector
  %abs = linalg.map { complex.abs } ins(%z : tensor<?xcomplex<f32>>) outs(%single : !vector)
  return %tanh, %expm1, %exp, %abs : tensor<?xf64>, tensor<?xf64>, tensor<?xf16>, !vector
}

func.func @brain_floats(%x: tensor<?xf64>) -> (tensor<?xbf16>, tensor<?xbf16>) {
  %y = arith.truncf %x : tensor<?xf64> to tensor<?xbf16>
  %sum = arith.addf %y, %y : tensor<?xbf16>
  %most = arith.maximumf %sum, %y : tensor<?xbf16>
  return %y, %most : tensor<?xbf16>, tensor<?xbf16>
}

// The sum is carried from one iteration to the next as a bf16.
func.func @brain_sum(%x: tensor<?xbf16>) -> bf16 {
  %zero = arith.constant dense<0.0> : tensor<bf16>
  %roots = math.rsqrt %x : tensor<?xbf16>
  %sum = linalg.reduce { arith.addf } ins(%roots : tensor<?xbf16>) outs(%zero : tensor<bf16>) dimensions = [0]
  %y = tensor.extract %sum[] : tensor<bf16>
  return %y : bf16
}

func.func @power(%a: i32, %b: i32) -> i32 {
  %y = math.ipowi %a, %b : i32
  return %y : i32
}

func.func @unsigned(%x: tensor<?xui8>) -> tensor<?xui8> {
  %bits = tensor.bitcast %x : tensor<?xui8> to tensor<?xi8>
  %square = arith.muli %bits, %bits : tensor<?xi8>
  %y = tensor.bitcast %square : tensor<?xi8> to tensor<?xui8>
  return %y : tensor<?xui8>
}

func.func @unranked(%x: !vector, %any: tensor<*xf32>, %axis: index) -> (tensor<*xf32>, index, index) {
  %sum = npu.add %x, %x : (!vector, !vector) -> tensor<*xf32>
  %y = arith.negf %sum : tensor<*xf32>
  %rank = tensor.rank %any : tensor<*xf32>
  %size = tensor.dim %any, %axis : tensor<*xf32>
  return %y, %rank, %size : tensor<*xf32>, index, index
}

func.func @gather(%x: !vector, %indices: tensor<?xindex>, %out: !vector) -> !vector {
  %y = linalg.map ins(%indices : tensor<?xindex>) outs(%out : !vector) (%i: index, %old: f32) {
    %value = tensor.extract %x[%i] : !vector
    linalg.yield %value : f32
  }
  return %y : !vector
}

func.func @divide(%a: i32, %b: i32) -> i32 {
  %y = arith.divsi %a, %b : i32
  return %y : i32
}

func.func @slice(%x: !vector, %offset: index, %size: index, %stride: index) -> !vector {
  %y = tensor.extract_slice %x[%offset][%size][%stride] : !vector to !vector
  return %y : !vector
}

func.func @expand(%x: !vector, %n: index) -> !matrix {
  %y = tensor.expand_shape %x [[0, 1]] output_shape [%n, %n] : !vector into !matrix
  return %y : !matrix
}

func.func @reshape(%x: !vector, %shape: tensor<2xi32>) -> !matrix {
  %y = tensor.reshape %x(%shape) : (!vector, tensor<2xi32>) -> !matrix
  return %y : !matrix
}

func.func @allocate(%n: index, %allowed: i1) -> !matrix {
  cf.assert %allowed, "100% {not} allowed"
  %one = arith.constant 1.0 : f32
  %y = tensor.splat %one[%n, %n] : !matrix
  return %y : !matrix
}

// Grows or shrinks by %pads in each iteration.
func.func @grow(%x: !vector, %pads: tensor<2xi64>, %n: index, %step: index) -> (!vector, index) {
  %c0 = arith.constant 0 : index
  %y, %total = scf.for %i = %c0 to %n step %step iter_args(%t = %x, %sum = %c0) -> (!vector, index) {
    %wider = npu.pad_v3 %t by %pads mode "edge" : (!vector, tensor<2xi64>) -> !vector
    %next = arith.addi %sum, %i : index
    scf.yield %wider, %next : !vector, index
  }
  return %y, %total : !vector, index
}

// The carried tensors change places, and the inner loop stays in outlined code.
func.func @fibonacci(%x: tensor<?xi64>, %limit: i64) -> (tensor<?xi64>, tensor<?xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %a, %b = scf.while (%p = %x, %q = %x) : (tensor<?xi64>, tensor<?xi64>) -> (tensor<?xi64>, tensor<?xi64>) {
    %size = tensor.dim %q, %c0 : tensor<?xi64>
    %total = scf.for %i = %c0 to %size step %c1 iter_args(%sum = %zero) -> i64 {
      %value = tensor.extract %q[%i] : tensor<?xi64>
      %next = arith.addi %sum, %value : i64
      scf.yield %next : i64
    }
    %more = arith.cmpi slt, %total, %limit : i64
    scf.condition(%more) %q, %p : tensor<?xi64>, tensor<?xi64>
  } do {
  ^bb0(%newer: tensor<?xi64>, %older: tensor<?xi64>):
    %sum = npu.add %newer, %older : (tensor<?xi64>, tensor<?xi64>) -> tensor<?xi64>
    scf.yield %newer, %sum : tensor<?xi64>, tensor<?xi64>
  }
  return %a, %b : tensor<?xi64>, tensor<?xi64>
}

// A blocked tensor passes through a branch that has no npu op, and a loop.
func.func @blocked(%x: tensor<1x?x2x2xf32>, %first: i1) -> tensor<*xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %twice = npu.add %x, %x : (tensor<1x?x2x2xf32>, tensor<1x?x2x2xf32>) -> tensor<1x?x2x2xf32>
  %a = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<1x?x2x2xf32> -> tensor<*xf32>
  %b = npu.trans_data %twice from "NCHW" to "NC1HWC0" : tensor<1x?x2x2xf32> -> tensor<*xf32>
  %chosen = scf.if %first -> tensor<*xf32> {
    scf.yield %a : tensor<*xf32>
  } else {
    scf.yield %b : tensor<*xf32>
  }
  %carried = scf.for %i = %c0 to %c2 step %c1 iter_args(%t = %chosen) -> tensor<*xf32> {
    %plain = npu.trans_data %t from "NC1HWC0" to "NCHW" : tensor<*xf32> -> tensor<*xf32>
    %sum = npu.add %plain, %x : (tensor<*xf32>, tensor<1x?x2x2xf32>) -> tensor<*xf32>
    %again = npu.trans_data %sum from "NCHW" to "NC1HWC0" : tensor<*xf32> -> tensor<*xf32>
    scf.yield %again : tensor<*xf32>
  }
  %y = npu.trans_data %carried from "NC1HWC0" to "NCHW" : tensor<*xf32> -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// Each iteration makes tensors on both sides, and in a branch.
func.func @churn(%x: !vector, %n: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> !vector {
    %minus = arith.negf %t : !vector
    %unused = npu.add %t, %t : (!vector, !vector) -> !vector
    %odd = arith.index_cast %i : index to i1
    %next = scf.if %odd -> !vector {
      %sum = npu.add %minus, %x : (!vector, !vector) -> !vector
      scf.yield %sum : !vector
    } else {
      scf.yield %t : !vector
    }
    scf.yield %next : !vector
  }
  return %y : !vector
}

// An in-place loop with no npu op, whose tensor changes shape.
func.func @squares(%n: index) -> tensor<?xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %none = tensor.empty(%c0) : tensor<?xindex>
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%t = %none) -> tensor<?xindex> {
    %square = index.mul %i, %i
    %last = tensor.from_elements %square : tensor<1xindex>
    %longer = tensor.concat dim(0) %t, %last : (tensor<?xindex>, tensor<1xindex>) -> tensor<?xindex>
    scf.yield %longer : tensor<?xindex>
  }
  return %y : tensor<?xindex>
}

func.func @corner(%x: !matrix, %n: index) -> (!matrix, !matrix) {
  %negated = arith.negf %x : !matrix
  %0 = tensor.extract_slice %x[0, 0][%n, %n][1, 1] : !matrix to !matrix
  %1 = tensor.extract_slice %negated[0, 0][%n, %n][1, 1] : !matrix to !matrix
  return %0, %1 : !matrix, !matrix
}

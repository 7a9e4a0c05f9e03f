"""Writes patches.onnx: the start of a vision transformer, as an exporter would leave it."""

import numpy as np
import onnx
import onnx.numpy_helper
import onnx.parser

model = onnx.parser.parse_model("""
<ir_version: 8, opset_import: ["" : 17]>
patches (float[batch, 3, height, width] image) => (float[?, ?, ?] scores) {
    grid = Conv <strides = [16, 16]> (image, filter)
    leading = Shape <end = 2> (grid)
    rest = Constant <value_ints = [-1]> ()
    target = Concat <axis = 0> (leading, rest)
    columns = Reshape (grid, target)
    tokens = Transpose <perm = [0, 2, 1]> (columns)
    scores = MatMul (tokens, columns)
}
""")
model.graph.initializer.append(onnx.numpy_helper.from_array(np.full((64, 3, 16, 16), 0.01, np.float32), "filter"))
onnx.save(model, "patches.onnx")

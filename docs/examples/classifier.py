"""Writes classifier.onnx, a small residual network, and faulty.onnx, which stands for a chip that runs it wrongly."""

import numpy as np
import onnx
import onnx.numpy_helper
import onnx.parser

TEXT = """
<ir_version: 8, opset_import: ["" : 17]>
classifier (float[batch, 3, 32, 32] image) => (float[?, ?] logits) {
    stem = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (image, stem_filter)
    active = Relu (stem)
    branch = Conv <pads = [1, 1, 1, 1]> (active, branch_filter)
    sum = Add (branch, active)
    pooled = ReduceMean <axes = [2, 3], keepdims = 0> (sum)
    logits = MatMul (pooled, head)
}
"""
SHAPES = {"stem_filter": (40, 3, 3, 3), "branch_filter": (40, 40, 3, 3), "head": (40, 10)}
weights = {name: np.random.default_rng(0).standard_normal(shape, np.float32) / 10 for name, shape in SHAPES.items()}


def save(path: str) -> None:
    model = onnx.parser.parse_model(TEXT)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in weights.items())
    onnx.save(model, path)


save("classifier.onnx")
# As a kernel would that mishandles the last, partial block of 16 channels.
weights["branch_filter"][32:] = weights["branch_filter"][:8]
save("faulty.onnx")

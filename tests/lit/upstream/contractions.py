# Matrix products, convolutions and pools give the same bits through --npu-to-linalg.
# RUN: %python %s
import unittest
from pathlib import Path

from routes import Graph, RoutesTest

PRODUCTS = [
    ("mat_mul", "f32", [[3, 4], [5, 4], [5]], {"transpose_x2": True}),
    ("mat_mul", "f32", [[2, 0], [0, 3], [3]], {}),
    ("batch_mat_mul", "f16", [[2, 1, 4, 3], [3, 4, 2]], {"adj_x1": True}),
    ("batch_mat_mul", "f32", [[4], [2, 4, 3], [3]], {}),
    ("batch_mat_mul", "f32", [[2, 3, 4], [4], [1]], {}),
    ("conv2d", "f32", [[2, 3, 6, 5], [4, 3, 3, 2], [4]], {"strides": [2, 1], "pads": [1, 0, 2, 1]}),
    ("conv2d", "f16", [[1, 4, 5, 5], [6, 2, 2, 2]], {"groups": 2, "dilations": [1, 3], "auto_pad": "SAME_LOWER"}),
    ("conv3d", "f32", [[1, 2, 3, 4, 4], [2, 2, 2, 2, 2]], {"strides": [2, 2, 3], "auto_pad": "SAME_UPPER"}),
]
OVERHANG = {"ksize": [3, 2], "strides": [2, 2], "pads": [1, 1, 0, 0], "ceil_mode": True}
POOLS = [
    ("max_pool", "f16", [1, 2, 6, 5], OVERHANG),
    ("max_pool", "ui8", [2, 1, 4, 4], {"ksize": [2, 2], "dilations": [2, 1], "auto_pad": "SAME_UPPER"}),
    ("max_pool3d", "i8", [1, 1, 3, 3, 3], {"ksize": [2, 1, 2], "pads": [1, 0, 1, 0, 0, 0]}),
    ("avg_pool", "f32", [1, 2, 6, 5], OVERHANG),
    ("avg_pool", "bf16", [1, 2, 6, 5], OVERHANG | {"count_include_pad": True}),
]


def cases(g):
    for mnemonic, dtype, shapes, attributes in PRODUCTS:
        # Small enough for sums of products to be exact in any order.
        arrays = [g.rng.integers(1, 60, shape).astype(f"float{dtype[1:]}") for shape in shapes]
        g.check(g.op(mnemonic, *(g.argument(dtype, array) for array in arrays), **attributes))
    for mnemonic, dtype, shape, attributes in POOLS:
        g.check(g.op(mnemonic, g.numbers(dtype, shape), **attributes))


class Contractions(RoutesTest):
    def test_routes_agree(self):
        self.assert_routes_agree(cases)

    def test_transposed_convolution_is_refused(self):
        g = Graph(dynamic=False)
        x = g.numbers("f32", [1, 1, 2, 2])
        g.check(g.op("conv2d_transpose", x, x))
        Path("graph.mlir").write_text(g.source())
        self.refuses("npu.conv2d_transpose", "opforge-opt", "graph.mlir", "--npu-to-linalg")


unittest.main()

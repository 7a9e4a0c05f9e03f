# Reshapes, shape queries, ranges, gathers and reductions give the same bits through --npu-to-linalg.
# RUN: %python %s
import unittest

import numpy as np
from routes import ARITHMETIC, NUMPY_TYPES, RoutesTest

# A shape, the target, and the attributes.
RESHAPES = [
    ([2, 3, 4], [2, 0, 1, -1], {}),
    ([2, 3, 4], [-1], {}),
    ([4, 6], [3, 8], {}),
    ([1, 1], [], {}),
    ([2, 12, 5], [3, -1], {"axis": 1, "num_axes": 1}),
    ([4, 2, 0], [0, 0, 4], {"allowzero": True}),
]
# A shape, the indices, the axis, and the attributes.
GATHERS = [
    ([5, 3], [[4, 0], [1, 1]], 0, {}),
    ([2, 3, 4], 2, -2, {}),
    ([2, 3, 4], [[-1, 0, 2], [3, -4, 1]], 2, {"batch_dims": 1, "negative_index_support": True}),
    ([3, 2], [], 0, {}),
]
RANGES = [("i32", 7, -2, -3), ("i64", 5, 0, 1), ("f32", 0.1, 1, 0.2), ("f64", 2, -1, -0.5)]


def reshapes(g):
    for shape, target, attributes in RESHAPES:
        g.check(g.op("reshape", g.bits("f16", shape), g.indices(target), **attributes))
    x = g.bits("ui8", [2, 1, 3])
    g.check(g.op("squeeze", x, axis=[1]), g.op("unsqueeze", x, axes=[0, -1]), g.op("flatten", x, axis=2))
    g.check(g.op("shape", x, dtype="i32"), g.op("size", x, dtype="i32"), g.op("shape", g.bits("i8", []), dtype="i32"))
    for dtype, *numbers in RANGES:
        g.check(g.op("range", *(g.argument(dtype, np.array(number, NUMPY_TYPES[dtype])) for number in numbers)))


def gathers(g):
    for shape, indices, axis, attributes in GATHERS:
        g.check(g.op("gather_v2", g.bits("f32", shape), g.indices(indices), g.indices(axis), **attributes))


def picks(g):
    for axis in (0, -1):
        g.check(g.op("gather_elements", g.bits("f16", [3, 4]), g.indices([[2, -3], [0, -1]]), dim=axis))
    for batch_dims in (0, 1):
        g.check(g.op("gather_nd", g.bits("i8", [2, 3, 4, 2]), g.indices([[1, -1], [-2, 2]]), batch_dims=batch_dims))


def reductions(g):
    for dtype in ARITHMETIC:
        x, axes = g.numbers(dtype, [3, 7]), g.indices([g.pick([0, 1])])
        g.check(g.op("reduce_mean", x, axes), g.op("reduce_prod", g.numbers(dtype, [2, 3]), g.indices([0])))
        if "complex" not in dtype:
            g.check(g.op("reduce_max", x, axes), g.op("reduce_min", x, axes))
    for op in ("reduce_prod", "reduce_max", "reduce_min"):
        g.check(g.op(op, g.numbers("f16", [0, 3]), g.indices([0])))


class Routes(RoutesTest):
    def test_reshapes(self):
        self.assert_routes_agree(reshapes)

    def test_gathers(self):
        self.assert_routes_agree(gathers)

    def test_picks(self):
        self.assert_routes_agree(picks)

    def test_reductions(self):
        self.assert_routes_agree(reductions)


unittest.main()

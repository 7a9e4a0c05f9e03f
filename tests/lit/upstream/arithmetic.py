# Elementwise ops and reductions give the same bits through --npu-to-linalg.
# RUN: %python %s
import unittest

from routes import ARITHMETIC, RoutesTest

BROADCASTS = [([2, 3], [2, 3]), ([2, 1, 3], [4, 1]), ([], [5]), ([1], [1, 1]), ([0, 1], [3]), ([], [])]
# A shape, the axes, and the attributes.
REDUCTIONS = [
    ([3, 40], [-1], {}),
    ([4, 2, 5], [2, 0], {}),
    ([4, 2, 5], [1], {"keep_dims": True}),
    ([2, 1, 3], [1], {}),
    ([2, 3], [], {}),
    ([6, 7], [], {"noop_with_empty_axes": False}),
    ([6, 7], [0, 1], {"keep_dims": True}),
    ([0, 3], [0], {}),
    ([0, 3], [1], {}),
    ([], [0], {}),
]


def elementwise(g):
    for index, dtype in enumerate(ARITHMETIC):
        for left, right in ([[7], [7]], BROADCASTS[index % len(BROADCASTS)]):
            g.check(g.op("add", g.numbers(dtype, left), g.numbers(dtype, right)))
    g.check(g.op("add", g.numbers("f16", [2, 3]), g.numbers("f32", [3]), dtype="f32"))
    g.check(g.op("add", g.numbers("f32", [2, 1]), g.numbers("bf16", [3])))


def reductions(g):
    for dtype in ARITHMETIC:
        g.check(g.op("reduce_sum", g.numbers(dtype, [2, 30]), g.indices([1])))
    for shape, axes, attributes in REDUCTIONS:
        g.check(g.op("reduce_sum", g.numbers("f16", shape), g.indices(axes), **attributes))


class Arithmetic(RoutesTest):
    def test_elementwise(self):
        self.assert_routes_agree(elementwise)

    def test_reductions(self):
        self.assert_routes_agree(reductions)


unittest.main()

# After a Squeeze without axes on a dynamic dim, only a run tells the rank.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, node


def softmax_from(x, axis):
    powers = np.exp(x)
    return powers / powers.sum(tuple(range(axis % x.ndim, x.ndim)), keepdims=True)


class UnknownRank(ModelTest):
    def check_after_squeeze(self, nodes, expected, constants=None, opset=21, dtype="f4"):
        """`nodes` read z, which has rank 3 or 4."""
        for batch in [1, 2]:
            x = (np.arange(batch * 36) % 5).astype(dtype).reshape(batch, 3, 1, 3, 4)
            wanted = {name: function(x.squeeze()) for name, function in expected.items()}
            with self.subTest(batch=batch):
                squeeze = node("Squeeze", "x", "z")
                self.check([squeeze, *nodes], {"x": x}, wanted, constants, opset, dims={"x": ["n", 3, 1, 3, 4]})

    def test_softmax_before_opset_13(self):
        nodes = [node("Softmax", "z", "a"), node("LogSoftmax", "z", "b", axis=-2)]
        expected = {"a": lambda z: softmax_from(z, 1), "b": lambda z: np.log(softmax_from(z, -2))}
        self.check_after_squeeze(nodes, expected, opset=11)

    def test_moves_and_pools(self):
        nodes = [
            node("Transpose", "z", "a"),
            node("Pad", "z, pads, , axes", "b"),
            node("GlobalMaxPool", "z", "c"),
        ]
        expected = {
            "a": np.transpose,
            "b": lambda z: np.pad(z, [(0, 0)] * (z.ndim - 1) + [(1, 2)]),
            "c": lambda z: z.max(tuple(range(2, z.ndim)), keepdims=True),
        }
        self.check_after_squeeze(nodes, expected, {"pads": [1, 2], "axes": [-1]})

    def test_einsum(self):
        weights = np.arange(8, dtype="f4").reshape(4, 2)
        nodes = [node("Einsum", "z, w", "a", equation="...ij,jk->k...i"), node("Einsum", "z", "b", equation="i...j")]
        expected = {"a": lambda z: np.einsum("...ij,jk->k...i", z, weights), "b": lambda z: np.einsum("i...j", z)}
        self.check_after_squeeze(nodes, expected, {"w": weights})

        x = np.arange(6, dtype="f4").reshape(2, 1, 3)
        nodes = [node("Squeeze", "x", "z"), node("Einsum", "z", "y", equation="ij->ji")]
        self.check(nodes, {"x": x}, {"y": x.squeeze().T}, dims={"x": ["n", 1, 3]})

    def test_operands_that_lie_along_an_axis(self):
        scales = np.array([1, 2, 3], "f4")
        nodes = [
            node("DequantizeLinear", "z, scales", "a", axis=1),
            node("OneHot", "z, depth, values", "b", axis=1),
        ]
        expected = {
            "a": lambda z: z * scales.reshape(3, *[1] * (z.ndim - 2)),
            "b": lambda z: np.moveaxis(np.eye(5, dtype="i8")[z], -1, 1),
        }
        self.check_after_squeeze(nodes, expected, {"scales": scales, "depth": 5, "values": [0, 1]}, dtype="i1")


unittest.main()

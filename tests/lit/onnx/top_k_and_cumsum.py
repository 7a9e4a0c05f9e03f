# Rankings and running sums, against NumPy.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, model, node

X = np.random.default_rng(0).integers(-2, 3, (3, 7, 2)).astype("f2")


def best(keys, k, axis):
    indices = np.argsort(keys, axis, kind="stable").take(range(k), axis)
    return np.take_along_axis(X, indices, axis), indices


class Scan(ModelTest):
    def test_operands_that_arrive_at_run_time(self):
        nodes = [
            node("ArgMax", "x", "first"),
            node("ArgMin", "x", "last", axis=-2, keepdims=0, select_last_index=1),
            node("TopK", "x, k", "values, indices", axis=1, largest=0),
            node("CumSum", "x, axis", "sums"),
            node("CumSum", "x, axis", "later", exclusive=1, reverse=1),
        ]
        values, indices = best(X, 4, 1)
        expected = {"first": X.argmax(0)[None], "last": 6 - X[:, ::-1].argmin(1), "values": values, "indices": indices}
        expected |= {"sums": X.cumsum(1), "later": X.sum(1, keepdims=True) - X.cumsum(1)}
        feeds = {"x": X, "k": np.array([4]), "axis": np.array(-2, "i4")}
        self.check(nodes, feeds, expected, dims={"x": ["a", "b", "c"]})

    def test_k_was_an_attribute(self):
        values, indices = best(-X, 1, 2)
        self.check([node("TopK", "x", "v, i", k=1)], {"x": X}, {"v": values, "i": indices}, opset=9)

    def test_k_may_follow_from_a_size(self):
        nodes = [node("Shape", "x", "n", start=1), node("Div", "n, two", "k"), node("TopK", "x, k", "v, i")]
        shapes = self.shapes(model(nodes, {"x": ["batch", "boxes"]}, ["v", "i"], {"two": [2]}))
        self.assertEqual(shapes["i"], ["batch", "boxes // 2"])


unittest.main()

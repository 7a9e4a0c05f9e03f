# Norms of windows, local normalizations, products and losses, against NumPy.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, model, node, save

X = np.random.default_rng(0).standard_normal((2, 5, 4, 4)).astype("f4")
DIMS = {"x": ["n", "c", "h", "w"]}


class Statistics(ModelTest):
    def test_norms_and_products(self):
        nodes = [
            node("LRN", "x", "local", size=4, alpha=2.0, bias=0.5),
            node("MeanVarianceNormalization", "x", "standard"),
            node("LpPool", "x", "pooled", p=3, kernel_shape=[3, 1], strides=[2, 1], ceil_mode=1),
            node("GlobalLpPool", "x", "planes"),
            node("Det", "x", "det"),
            node("CumProd", "x, one", "products"),
            node("CumProd", "i, one", "later", exclusive=1, reverse=1),
        ]
        squares = np.stack([(X[:, max(c - 1, 0) : c + 3] ** 2).sum(1) for c in range(5)], 1)
        cubes = abs(X) ** 3
        expected = {
            "local": X / (0.5 + squares / 2) ** 0.75,
            "standard": (X - X.mean((0, 2, 3), keepdims=True)) / X.std((0, 2, 3), keepdims=True),
            "pooled": np.cbrt(np.stack([cubes[:, :, :3].sum(2), cubes[:, :, 2:].sum(2)], 2)),
            "planes": np.linalg.norm(X, axis=(2, 3), keepdims=True),
            "det": np.linalg.det(X),
            "products": X.cumprod(1),
            "later": np.int32([[-12, 4, 1]]),
        }
        self.check(nodes, {"x": X, "i": np.int32([[2, -3, 4]])}, expected, {"one": 1}, opset=26, dims=DIMS)

    def test_determinants_that_need_pivots(self):
        x = np.float64([[[0, 2], [3, 0]], [[0, 1], [0, 2]], [[1e-20, 1], [1, 1]]])
        self.check([node("Det", "x", "y")], {"x": x}, {"y": np.float64([-6, 0, -1])}, tolerance=1e-15)

    def test_losses(self):
        target = np.random.default_rng(1).integers(-1, 5, (2, 4, 4))
        weights = np.float32([1, 2, 3, 4, 5])
        nodes = [
            node("SoftmaxCrossEntropyLoss", "x, target, weights", "mean, logs", ignore_index=-1),
            node("NegativeLogLikelihoodLoss", "x, target", "each", ignore_index=-1, reduction="none"),
            node("NegativeLogLikelihoodLoss", "x, target", "sum", ignore_index=-1, reduction="sum"),
        ]

        def losses(logs):
            return -np.take_along_axis(logs, target[:, None], 1)[:, 0] * (target >= 0)

        logs = X - np.log(np.exp(X).sum(1, keepdims=True))
        mean = np.average(losses(logs), weights=weights[target] * (target >= 0))
        expected = {"mean": mean, "logs": logs, "each": losses(X), "sum": losses(X).sum()}
        self.check(nodes, {"x": X, "target": target}, expected, {"weights": weights}, dims=DIMS)

    def test_refusals(self):
        for bad, message in [
            (node("Det", "x", "y"), "axis 2 of 'x' has size 4, expected 3"),
            (node("LRN", "x", "y", size=0), "'size' is 0, expected 1 to"),
            (node("GlobalLpPool", "x", "y", p=0), "'p' is 0, expected at least 1"),
            (node("NegativeLogLikelihoodLoss", "x, t", "y"), "the target has shape [2], expected [2, 3, 4] without"),
            (node("NegativeLogLikelihoodLoss", "x, t", "y", reduction="max"), "'reduction' is \"max\", expected"),
        ]:
            self.refuses(message, "opforge", "shapes", save(model([bad], {"x": [2, 3, 4]}, ["y"], {"t": [0, 1]})))


unittest.main()

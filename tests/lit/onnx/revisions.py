# What opsets 27 to 29 add to older operators, and their small new ones.
# RUN: %python %s
import math
import unittest

import numpy as np
from heads import normal
from models import ModelTest, model, node, save


class Revisions(ModelTest):
    def test_functions_that_are_precise_near_zero(self):
        x = np.float32([-1, -1e-3, 1e-20, 0, 3e-7, 0.5, 80, np.inf])
        nodes = [node("Log1p", "x", "log"), node("Expm1", "x", "exp")]
        results = self.run_model(model(nodes, {"x": x}, ["log", "exp"], opset=29), {"x": x})
        with np.errstate(divide="ignore"):
            np.testing.assert_allclose(results["log"], np.log1p(x), 1e-6)
        np.testing.assert_allclose(results["exp"], np.expm1(x), 1e-6)

    def test_running_log_sum_exp_does_not_overflow(self):
        x = np.float32([[-np.inf, -np.inf, 1000, 1000, -5], [1, np.inf, np.inf, np.nan, 0]])
        with np.errstate(invalid="ignore"):
            expected = {"y": np.logaddexp.accumulate(x, 1)}
        self.check([node("LogCumSumExp", "x", "y", axis=-1)], {"x": x}, expected, opset=29)

    def test_gated_activations(self):
        a, b = normal(2, 5), normal(2, 5)
        gelu = a * (1 + np.vectorize(math.erf)(a / math.sqrt(2))).astype("f4") / 2
        nodes = [node("SwiGLU", "a, b", "swi", alpha=2.0), node("GeGLU", "a, b", "ge")]
        self.check(nodes, {"a": a, "b": b}, {"swi": a / (1 + np.exp(-2 * a)) * b, "ge": gelu * b}, opset=29)
        path = save(model(nodes, {"a": [2, 5], "b": [1, 5]}, ["ge"], opset=29))
        self.refuses("expected one shape", "opforge", "shapes", path)

    def test_signed_shifts(self):
        nodes = [node("BitShift", "x, n", name.lower(), direction=name) for name in ("LEFT", "RIGHT")]
        feeds = {"x": np.int8([-7, 65, -7, 7, -128]), "n": np.int8([1, 1, 8, -1, 7])}
        expected = {"left": np.int8([-14, -126, 0, 0, 0]), "right": np.int8([-4, 32, -1, 0, -1])}
        self.check(nodes, feeds, expected, opset=28)

    def test_scattered_means_count_the_element_itself(self):
        nodes = [
            node("ScatterElements", "x, at, new", "y", reduction="mean"),
            node("ScatterND", "real, rows, real", "z", reduction="mean"),
        ]
        feeds = {"x": np.int8([100, -2, 5]), "new": np.int8([100, 101, -3]), "real": np.float32([1, 4])}
        expected = {"y": np.int8([100, -3, 5]), "z": np.float32([2, 4])}
        self.check(nodes, feeds, expected, {"at": [0, 0, 1], "rows": [[0], [0]]}, 29)

    def test_gemm_of_any_rank(self):
        a, b, c = normal(2, 4, 3), normal(5, 4), normal(5)
        nodes = [node("Gemm", "a, b, c", "y", transA=1, transB=1, alpha=2.0), node("Gemm", "c, b", "z", transA=1)]
        self.check(nodes, {"a": a, "b": b, "c": c}, {"y": 2 * a.swapaxes(1, 2) @ b.T + c, "z": c @ b}, opset=29)

    def test_new_attributes(self):
        x = normal(1, 2, 4, 6)
        nodes = [
            node("SpaceToDepth", "x", "deep", blocksize=2, mode="CRD"),
            node("MeanVarianceNormalization", "x", "normal", epsilon=0.5),
            node("HammingWindow", "six", "window", periodic=0),
        ]
        expected = {
            "deep": x.reshape(1, 2, 2, 2, 3, 2).transpose(0, 1, 3, 5, 2, 4).reshape(1, 8, 2, 3),
            "normal": (x - x.mean((0, 2, 3), keepdims=True)) / (x.std((0, 2, 3), keepdims=True) + 0.5),
            "window": np.hamming(6).astype("f4"),
        }
        self.check(nodes, {"x": x}, expected, {"six": 6}, 29)


unittest.main()

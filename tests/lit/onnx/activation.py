# The activations, against NumPy in f64.
# RUN: %python %s
import math
import unittest

import numpy as np
from models import ModelTest, node

X = np.array([-200, -20, -3.5, -1, -0.25, -1e-4, 0, 1e-4, 0.5, 1.25, 4, 20, 200])


def elu(x, alpha):
    return np.where(x < 0, alpha * np.expm1(x), x)


CASES = [
    ("Gelu", {}, lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2),
    ("Gelu", {"approximate": "tanh"}, lambda x: x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2),
    ("LeakyRelu", {}, lambda x: np.where(x < 0, x / 100, x)),
    ("HardSigmoid", {}, lambda x: np.clip(x / 5 + 0.5, 0, 1)),
    ("HardSigmoid", {"alpha": 0.5, "beta": 0.25}, lambda x: np.clip(x / 2 + 0.25, 0, 1)),
    ("HardSwish", {}, lambda x: x * np.clip(x / 6 + 0.5, 0, 1)),
    ("Elu", {"alpha": 2.0}, lambda x: elu(x, 2)),
    ("Celu", {"alpha": 2.0}, lambda x: 2 * elu(x / 2, 1)),
    ("Selu", {}, lambda x: 1.050701 * elu(x, 1.673263)),
    ("Softplus", {}, lambda x: np.logaddexp(x, 0)),
    ("Softsign", {}, lambda x: x / (1 + abs(x))),
    ("Mish", {}, lambda x: x * np.tanh(np.logaddexp(x, 0))),
    ("Swish", {"alpha": 0.5}, lambda x: x / (1 + np.exp(-x / 2))),
    ("ThresholdedRelu", {}, lambda x: np.where(x > 1, x, 0)),
]


class Activation(ModelTest):
    def test_functions(self):
        nodes = [node(op, "x", f"{op}{index}", **attributes) for index, (op, attributes, _) in enumerate(CASES)]
        for dtype, tolerance in (("f4", 1e-6), ("f2", 1e-3)):
            x = X.astype(dtype)
            expected = {
                n.output[0]: exact(x.astype("f8")).astype(dtype) for n, (*_, exact) in zip(nodes, CASES, strict=True)
            }
            self.check(nodes, {"x": x}, expected, opset=24, tolerance=tolerance, dims={"x": ["n"]})

    def test_small_results_keep_their_precision(self):
        x = np.array([-40, -17, -1e-9], "f4")
        nodes = [node("Elu", "x", "e"), node("Softplus", "x", "s"), node("Log", "s", "b")]
        nodes += [node("Div", "e, x", "a")]
        wide = x.astype("f8")
        expected = {"a": np.expm1(wide) / wide, "b": np.log(np.logaddexp(wide, 0))}
        self.check(nodes, {"x": x}, {name: y.astype("f4") for name, y in expected.items()})

    def test_clip_and_prelu(self):
        nodes = [
            node("Clip", "x, low, high", "both"),
            node("Clip", "x, high, low", "crossed"),
            node("Clip", "x, , high", "upper"),
            node("Clip", "x, low", "lower"),
            node("Clip", "x", "neither"),
            node("PRelu", "x, slope", "scaled"),
        ]
        for dtype in ("f2", "i4"):
            x, slope = np.arange(-6, 6).reshape(3, 4).astype(dtype), np.array([[2], [3], [4]], dtype)
            feeds = {"x": x, "low": np.array(-2, dtype), "high": np.array(3, dtype)}
            expected = {"both": x.clip(-2, 3), "crossed": np.full_like(x, -2), "upper": x.clip(max=3)}
            expected |= {"lower": x.clip(-2), "neither": x, "scaled": np.where(x < 0, x * slope, x)}
            self.check(nodes, feeds, expected, {"slope": slope}, dims={"x": [3, "n"]})

    def test_clip_had_attributes(self):
        x = X.astype("f2")
        nodes = [node("Clip", "x", "a", min=0.0, max=6.0), node("Clip", "x", "b", max=1.0)]
        self.check(nodes, {"x": x}, {"a": x.clip(0, 6), "b": x.clip(max=1)}, opset=7)


unittest.main()

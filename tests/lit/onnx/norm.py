# Softmax and the normalizations, against NumPy.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, model, node, save

RNG = np.random.default_rng(0)
DYNAMIC = {"x": ["n", "c", "h", "w"]}


def positive(*shape, dtype="f4"):
    return RNG.uniform(0.5, 3, shape).astype(dtype)


def softmax(x, axes):
    return np.exp(x) / np.exp(x).sum(axes, keepdims=True)


def standardize(x, axes, epsilon=1e-5):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + np.float32(epsilon))


def per_channel(values):
    return values.reshape(-1, 1, 1)


class Norm(ModelTest):
    def test_softmax_flattened_before_opset_13(self):
        x = positive(2, 3, 4, 5)
        nodes = [node("Softmax", "x", "a"), node("LogSoftmax", "x", "b", axis=-2)]
        for opset, first, second in ((11, (1, 2, 3), (2, 3)), (13, 3, 2)):
            expected = {"a": softmax(x, first), "b": np.log(softmax(x, second))}
            self.check(nodes, {"x": x}, expected, opset=opset, dims=DYNAMIC)

    def test_normalizations(self):
        for dtype, tolerance in (("f4", 1e-5), ("f2", 1e-3)):
            feeds = {"x": positive(2, 6, 3, 5, dtype=dtype)}
            constants = {"row": positive(5, dtype=dtype), "c": positive(6, dtype=dtype), "v": positive(6)}
            x, row, c, v = (array.astype("f4") for array in (feeds | constants).values())
            c, v = per_channel(c), per_channel(v)
            nodes = [
                node("LayerNormalization", "x, row", "layer, mean, rstd", axis=2, epsilon=0.5),
                node("LayerNormalization", "x, row, row", "biased"),
                node("RMSNormalization", "x, row", "rms", axis=-2),
                node("InstanceNormalization", "x, c, c", "instance"),
                node("GroupNormalization", "x, c, c", "group", num_groups=2),
                node("BatchNormalization", "x, c, c, v, v", "batch", momentum=0.5),
                node("LpNormalization", "x", "l1", p=1, axis=1),
                node("LpNormalization", "x", "l2"),
            ]
            expected = {
                "layer": standardize(x, (2, 3), 0.5) * row,
                "biased": standardize(x, 3) * row + row,
                "rms": x / np.sqrt((x * x).mean((2, 3), keepdims=True) + 1e-5) * row,
                "instance": standardize(x, (2, 3)) * c + c,
                "group": standardize(x.reshape(2, 2, -1), 2).reshape(x.shape) * c + c,
                "batch": (x - v) / np.sqrt(v + 1e-5) * c + c,
                "l1": x / x.sum(1, keepdims=True),
                "l2": x / np.linalg.norm(x, axis=3, keepdims=True),
            }
            expected = {name: y.astype(dtype) for name, y in expected.items()}
            expected["mean"] = x.mean((2, 3), keepdims=True)
            expected["rstd"] = 1 / np.sqrt(x.var((2, 3), keepdims=True) + 0.5)
            self.check(nodes, feeds, expected, constants, opset=23, tolerance=tolerance, dims=DYNAMIC)

    def test_old_forms(self):
        x, each, groups = positive(2, 6, 3, 5), positive(6, 3, 5), positive(2)
        batch = node("BatchNormalization", "x, p, p, p, p", "y", spatial=0)
        self.check([batch], {"x": x}, {"y": (x - each) / np.sqrt(each + 1e-5) * each + each}, {"p": each}, opset=7)
        spread = per_channel(groups.repeat(3))
        y = standardize(x.reshape(2, 2, -1), 2).reshape(x.shape) * spread + spread
        group = node("GroupNormalization", "x, p, p", "y", num_groups=2)
        self.check([group], {"x": x}, {"y": y}, {"p": groups}, opset=18, dims=DYNAMIC)

    def test_a_zero_norm_gives_zero(self):
        self.check([node("LpNormalization", "x", "y")], {"x": np.zeros(3, "f4")}, {"y": np.zeros(3, "f4")})

    def test_training_is_refused(self):
        for outputs, attributes, opset in (("y", {"training_mode": 1}, 15), ("y, a, b, c, d", {}, 9)):
            batch = node("BatchNormalization", "x, p, p, p, p", outputs, **attributes)
            path = save(model([batch], {"x": [2, 3]}, ["y"], {"p": positive(3)}, opset))
            self.refuses("training mode", "opforge", "compile", path, "-o", "model.so")


unittest.main()

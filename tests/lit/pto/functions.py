# What a tile program computes in another order than the host, or builds from other functions.
# RUN: %python %s
import math
import unittest

import numpy as np
from chip import ChipTest, random_shape
from routes import Graph

SPECIAL = [0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan]


def normal(g, dtype, shape):
    return g.argument(dtype, g.rng.standard_normal(shape).astype({"f32": "f4", "f16": "f2"}[dtype]))


def add_rows(g):
    for length in [g.pick([1, 3, 9]), g.pick([64, 100, 1000]), g.pick([9000, 40000])]:
        dtype = g.pick(["f32", "f16"])
        shape = [g.pick([1, 2]), 3 if length > 1000 else g.pick([3, 300]), length]
        x, gamma, beta = normal(g, dtype, shape), normal(g, dtype, [length]), normal(g, dtype, [length])
        g.check(g.op(g.pick(["softmax_v2", "log_softmax_v2"]), g.op("add", x, gamma), axes=[2]))
        g.check(g.op("softmax_v2", x, axes=g.pick([[0], [1], [1, 2]])))
        g.check(*g.op("rms_norm", x, gamma, dtypes=[dtype, "f32"]))
        g.check(g.op("layer_norm_v3", x, gamma, beta, dtypes=[dtype, "f32", "f32"], begin_norm_axis=2)[0])


def add_activations(g):
    for mnemonic in ["sigmoid", "gelu_v2", "swish", "softplus", "elu", "hard_swish", "leaky_relu", "atan", "exp"]:
        g.check(g.op(mnemonic, normal(g, g.pick(["f32", "f16"]), random_shape(g, 2))))


def add_windows(g):
    for dtype in ["f32", "f16"]:
        shape = [g.pick([1, 2]), g.pick([3, 16]), g.pick([7, 30]), g.pick([8, 75])]
        x = normal(g, dtype, shape)
        window = {"ksize": [g.pick([2, 3, 7]), 3], "strides": [g.pick([1, 2])] * 2, "pads": [1, 1, 1, 0]}
        g.check(g.op("avg_pool", x, **window, count_include_pad=g.pick([False, True]), ceil_mode=g.pick([False, True])))
        g.check(g.op("avg_pool", x, ksize=shape[2:]))
        for mode in ["nearest", "linear", "cubic"]:
            sizes = g.indices([*shape[:2], g.pick([4, 2 * shape[2], 45]), g.pick([5, 2 * shape[3], 101])])
            nothing = g.define("f32", "tensor<0xf32>", "arith.constant dense<> : tensor<0xf32>")
            g.check(g.op("resize", x, nothing, nothing, sizes, mode=mode))


class Agreement(ChipTest):
    def test_softmax_and_normalization(self):
        self.assert_chip_agrees(add_rows, tolerance=2e-5)

    def test_activations(self):
        self.assert_chip_agrees(add_activations, tolerance=2e-6)

    def test_means_of_windows_and_resizing(self):
        self.assert_chip_agrees(add_windows, tolerance=2e-6)


class Bounds(ChipTest):
    """Those that docs/ascend.md states."""

    def apply(self, mnemonic, *arrays):
        g = Graph(dynamic=False)
        g.check(g.op(mnemonic, *[g.argument("f32", np.asarray(array, "f4")) for array in arrays]))
        [result], report = self.simulate(g)
        self.assertEqual(report["host_launches"], [])
        return result

    def assert_within_ulps(self, actual, exact, ulps):
        finite = np.isfinite(exact.astype("f4"))
        np.testing.assert_array_equal(actual[~finite], exact[~finite].astype("f4"))
        errors = np.abs(actual[finite] - exact[finite]) / np.spacing(np.abs(exact[finite]).astype("f4"))
        np.testing.assert_array_less(errors, np.broadcast_to(ulps, exact.shape)[finite])

    def test_tanh_and_erf(self):
        tiny_to_huge = np.geomspace(1e-30, 1e30, 20000)
        x = np.concatenate([np.linspace(-10, 10, 400001), tiny_to_huge, -tiny_to_huge, SPECIAL]).astype("f4")
        for mnemonic, function in [("tanh", np.tanh), ("erf", np.vectorize(math.erf))]:
            with self.subTest(mnemonic):
                actual = self.apply(mnemonic, x)
                self.assert_within_ulps(actual, function(x.astype("f8")), 8)
                np.testing.assert_array_equal(actual[np.abs(x) > 10], np.sign(x[np.abs(x) > 10]))

    def test_sin_and_cos(self):
        x = np.concatenate([np.linspace(-10, 10, 100001), np.linspace(-(2**20), 2**20, 400001)]).astype("f4")
        for mnemonic, function in [("sin", np.sin), ("cos", np.cos)]:
            with self.subTest(mnemonic):
                np.testing.assert_allclose(self.apply(mnemonic, x), function(x.astype("f8")), 0, 3e-7)
                self.assertTrue(np.isnan(self.apply(mnemonic, [2**20 + 1, -3e38, np.inf, np.nan])).all())

    def test_pow(self):
        bases = np.concatenate([np.geomspace(1e-6, 1e6, 500), -np.geomspace(1e-3, 1e3, 100), SPECIAL]).astype("f4")
        exponents = np.concatenate([np.linspace(-5, 5, 81), SPECIAL]).astype("f4")
        x, y = (array.astype("f8") for array in np.meshgrid(bases, exponents))
        with np.errstate(all="ignore"):
            ulps = np.nan_to_num(2 + 3 * np.abs(y * np.log(np.abs(x))), nan=2, posinf=2)
            self.assert_within_ulps(self.apply("pow", x, y), x**y, ulps)


if __name__ == "__main__":
    unittest.main()

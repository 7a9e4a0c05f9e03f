# Softmax, the normalizations and GELU give the same values through --npu-to-linalg, within rounding.
# RUN: %python %s
import unittest

import numpy as np
from routes import NUMPY_TYPES, Graph, RoutesTest


def positive(g, dtype, shape):
    return g.argument(dtype, g.rng.uniform(0.5, 4, shape).astype(NUMPY_TYPES[dtype]))


def add_cases(g):
    x, half = positive(g, "f32", [2, 6, 3, 5]), positive(g, "f16", [3, 6])
    row, plane, channels = (positive(g, "f32", shape) for shape in ([5], [3, 1], [6]))
    for op in ("softmax_v2", "log_softmax_v2"):
        g.check(g.op(op, x, axes=[1, 2]), g.op(op, half))
    g.check(*g.op("layer_norm_v3", x, row, plane, count=3, begin_norm_axis=2, epsilon=0.5))
    g.check(*g.op("rms_norm", x, row, count=2))
    g.check(*g.op("instance_norm", x, channels, channels, count=3))
    g.check(*g.op("group_norm", x, channels, channels, count=3, num_groups=2))
    for source in (x, half):
        g.check(g.op("bn_infer", source, *(positive(g, "f32", [6]) for _ in range(4)), epsilon=0.1))
    wide = g.argument("f32", np.array([-np.inf, -20, -3, -0.5, 0, 1, 9, np.inf, np.nan], "f4"))
    g.check(g.op("gelu_v2", wide), g.op("gelu_v2", wide, approximate="tanh"))


class Norm(RoutesTest):
    def test_routes_agree(self):
        for dynamic in (False, True):
            g = Graph(dynamic)
            add_cases(g)
            expected = self.run_ours(g.source(), g.arrays, len(g.results))
            lowered = self.transform(g.source(), "--npu-to-linalg")
            lowered = self.transform(lowered, "--convert-math-to-libm", tool="mlir-opt")
            for y, ours, theirs in zip(g.results, expected, self.run_upstream(lowered, g.arrays), strict=True):
                with self.subTest(g.lines[y.name.split("#")[0]]):
                    self.assertEqual((ours.shape, ours.dtype), (theirs.shape, theirs.dtype))
                    np.testing.assert_allclose(ours, theirs, 1e-3 if y.dtype == "f16" else 1e-5, 1e-5)


unittest.main()

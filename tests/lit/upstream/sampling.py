# The composites that sample an image give the same values through --npu-to-linalg.
# RUN: %python %s
import unittest

import numpy as np
from routes import RoutesTest


class Sampling(RoutesTest):
    def test_routes_agree(self):
        def cases(g):
            def eighths(*shape):
                """Few bits, so that every sum is exact."""
                return g.argument("f32", g.rng.integers(-12, 13, shape).astype(np.float32) / 8)

            x, grid = eighths(2, 2, 3, 4), eighths(2, 2, 3, 2)
            if g.dynamic:
                grid = g.argument("f32", g.arrays[-1], ["?", "?", "?", 2])
            g.check(g.op("grid_sample", x, grid, padding_mode="reflection"))
            g.check(g.op("grid_sample", x, grid, mode="nearest", align_corners=True))
            g.check(g.op("deformable_conv", x, eighths(3, 2, 2, 1), eighths(2, 4, 2, 4)))

        self.assert_routes_agree(cases)


unittest.main()

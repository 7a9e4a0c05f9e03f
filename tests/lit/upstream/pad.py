# The pad family gives the same bits through --npu-to-linalg.
# RUN: %python %s
import unittest

import numpy as np
from routes import ARITHMETIC, MOVABLE, RoutesTest

MODES = ["constant", "edge", "reflect", "symmetric", "circular"]


def random_pads(g, mode):
    """A shape, and valid (before, after) pairs of either sign."""
    shape = [g.pick([1, 2, 3, 5]) for _ in range(g.pick([1, 2, 2, 3]))]
    pairs = []
    for size in shape:
        most = {"reflect": size - 1, "symmetric": size, "circular": size}.get(mode, size + 2)
        low, high = (g.pick([0, most, int(g.rng.integers(-size, most + 1))]) for _ in range(2))
        pairs.append([low, max(high, -size - low)])
    return shape, pairs


def pads(g):
    for index, dtype in enumerate(MOVABLE):
        for mode in ("constant", MODES[1 + index % 4]):
            shape, pairs = random_pads(g, mode)
            in_pairs = g.pick([True, False])
            operands = [g.bits(dtype, shape), g.indices(pairs if in_pairs else np.transpose(pairs))]
            fill = g.pick([[], [g.bits(dtype, [])], [g.bits(dtype, [1])]])
            g.check(g.op("pad_v3", *operands, *fill, mode=mode, paddings_contiguous=in_pairs))
    for mode in MODES:
        g.check(g.op("pad_v3", g.bits("i8", [4]), g.indices([-1, 1]), mode=mode))
        g.check(g.op("pad_v3", g.bits("i8", [4]), g.indices([2, -4]), mode=mode))
        g.check(g.op("pad_v3", g.bits("i8", [0, 2]), g.indices([0, 0, 1, 1]), mode=mode))
    g.check(g.op("pad", g.bits("f32", [0]), g.indices([1, 1])))
    g.check(g.op("pad", g.bits("f32", [2, 3]), g.argument("i32", np.int32([[1, -1], [0, 2]]), "?2")))
    for mode in ("REFLECT", "SYMMETRIC"):
        g.check(g.op("mirror_pad", g.bits("bf16", [30, 40]), g.indices([[1, 2], [-1, 3]]), mode=mode))
    for dtype, value in [("i64", 2**53 + 1), ("ui8", -1), ("f16", -0.0), ("f8E5M2", 3), ("complex<f32>", 2.5)]:
        g.check(g.op("constant_pad_nd", g.bits(dtype, [2, 3]), pad=[1, 2], value=value))
    g.check(g.op("constant_pad_nd", g.bits("i1", [1, 2]), pad=[0, 0, 1, -1], value=1))
    g.check(g.op("custom", g.bits("i16", []), operator_name="ConstantPadNd", pad=[]))
    for valid in ([3, 5], [4, 8], [0, 8]):
        g.check(g.op("texpands", g.bits("f32", [1]), shape=[4, 8], tile_shape=[8, 8], valid_shape=valid))


def gradients(g):
    for index, dtype in enumerate([*ARITHMETIC, "f16", "bf16", "f32"]):
        mode = MODES[index % 5]
        shape, pairs = random_pads(g, mode)
        padded = [size + sum(pair) for size, pair in zip(shape, pairs, strict=True)]
        g.check(g.op("pad_v3_grad", g.numbers(dtype, padded), g.indices(pairs), mode=mode))
    for mode in MODES:
        g.check(g.op("pad_v3_grad", g.numbers("f16", [7, 5]), g.indices([2, 2, -1, 2]), mode=mode))
        g.check(g.op("pad_v3_grad", g.argument("f32", np.full(4, -0.0, "f4")), g.indices([1, 0]), mode=mode))
    g.check(g.op("pad_v3_grad", g.numbers("f32", [0]), g.indices([-1, -2]), mode="edge"))
    g.check(g.op("pad_v3_grad", g.numbers("f32", [0, 3]), g.indices([0, 0, 1, 1]), mode="edge"))


class Pad(RoutesTest):
    def test_pads(self):
        self.assert_routes_agree(pads)

    def test_gradients(self):
        self.assert_routes_agree(gradients)


unittest.main()

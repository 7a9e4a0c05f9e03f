# Tile programs give the host's bits, at fixed sizes and at open ones.
# RUN: %python %s
import unittest

import numpy as np
from chip import ChipTest, random_shape

MODES = ["constant", "edge", "reflect", "symmetric", "circular"]
INTEGERS = ["i8", "ui8", "i16", "ui16", "i32"]


def random_pads(g, shape, mode):
    widest = [n - 1 if mode == "reflect" else n for n in shape]
    pairs = zip(shape, widest, strict=True)
    return [(min(g.pick([0, 1, 3, 40]), most), min(g.pick([0, 0, 2, -(n // 2)]), most)) for n, most in pairs]


def add_moves(g, dtypes):
    for mode in MODES:
        shape, dtype = random_shape(g, g.pick([1, 2, 3, 4])), g.pick(dtypes)
        pads = g.indices(random_pads(g, shape, mode))
        g.check(g.op("pad_v3", g.bits(dtype, shape), pads, g.bits(dtype, []), mode=mode))
    x = g.bits(g.pick(dtypes), shape := random_shape(g, 4))
    g.check(g.op("transpose", x, g.indices(g.rng.permutation(4))), g.op("concat", x, x, axis=g.pick([0, 1, 3])))
    g.check(g.op("slice", x, g.indices([n // 2 for n in shape]), g.indices([-1] * 4)))
    steps = [g.pick([1, 2, -1, -3]) for _ in shape]
    begins, ends = [0 if step > 0 else -1 for step in steps], [1000 * step for step in steps]
    g.check(g.op("strided_slice", x, g.indices(begins), g.indices(ends), g.indices(steps)))
    g.check(g.op("fill", g.indices(shape), g.bits(x.dtype, []), dtype=x.dtype), g.op("reshape", x, g.indices([-1])))
    for format_ in ["NC1HWC0", "FRACTAL_Z", "FRACTAL_NZ"]:
        x = g.bits(g.pick(dtypes), [g.pick([1, 17]), g.pick([3, 16, 40]), g.pick([1, 5]), g.pick([3, 20])])
        padded = g.op("pad_v3", x, g.indices([0, 0, 0, 0, 0, 1, 2, 1]), mode=g.pick(["constant", "edge"]))
        blocked = g.op("trans_data", g.pick([x, padded]), src_format="NCHW", dst_format=format_, c0=g.pick([8, 16, 32]))
        g.check(blocked, g.op("trans_data", blocked, src_format=format_, dst_format="NHWC"))


def add_arithmetic(g, dtypes):
    for mode in MODES:
        shape = random_shape(g, g.pick([1, 2, 3, 4]))
        pads = random_pads(g, shape, mode)
        # Any floats, so that the order of the sums shows.
        padded = [n + low + high for n, (low, high) in zip(shape, pads, strict=True)]
        dtype = g.pick(dtypes)
        x = g.argument(dtype, g.rng.standard_normal(padded, "f4")) if dtype == "f32" else g.numbers(dtype, padded)
        g.check(g.op("pad_v3_grad", x, g.indices(pads), mode=mode))
    for mnemonic in ["add", "sub", "mul", "maximum", "minimum"]:
        shape, dtype = random_shape(g, g.pick([1, 2, 4])), g.pick([*dtypes, *INTEGERS])
        x, y, z = (g.numbers(dtype, [g.pick([n, n, 1]) for n in shape]) for _ in range(3))
        g.check(g.op(mnemonic, x, y), g.op("mul", g.op(mnemonic, g.numbers(dtype, shape), z), y))
    x = g.numbers(g.pick(dtypes), [7, 50])
    g.check(g.op("add", g.numbers("f32", [7, 1]), x))


def add_logic(g):
    shape = random_shape(g, g.pick([1, 2, 3]))

    def operand(dtype):
        return g.numbers(dtype, [g.pick([n, n, 1]) for n in shape])

    for mnemonic in ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]:
        dtype = g.pick(["f32", "f16", "bf16", "i1", *INTEGERS])
        x = operand(dtype)
        holds = g.op(mnemonic, x, g.pick([x, operand(dtype)]), dtype="i1")
        mixed = g.op(g.pick(["logical_and", "logical_or", "logical_xor"]), g.op("logical_not", holds), operand("i1"))
        chosen = g.pick(["f32", "f16", "bf16", "i8", "ui16", "ui32", "f8E5M2"])
        g.check(holds, g.op("select_v2", mixed, g.bits(chosen, shape), g.bits(chosen, shape[-1:]), dtype=chosen))
    for mnemonic in ["abs", "neg", "sign"]:
        g.check(g.op(mnemonic, operand(g.pick(["f32", "f16", "i8", "i16", "i32"]))))
    for mnemonic in ["floor", "ceil", "round", "relu"]:
        g.check(g.op(mnemonic, operand(g.pick(["f32", "f16", "bf16"]))))


def add_casts(g):
    codes = {"f32": 0, "f16": 1, "i8": 2, "i32": 3, "ui8": 4, "i16": 6, "ui16": 7, "i64": 9, "i1": 12, "bf16": 27}
    pairs = [(a, b) for a in codes for b in codes if a != b]
    # The chip has none of these.
    lacking = {("i64", b) for b in [*INTEGERS, "bf16"]} | {("i32", "bf16")}
    edges = np.array([np.inf, -np.inf, 3e9, -3e9, 1e19, 65520, 255.9, -128.9, -0.0, 0.5], "f4")
    for source, result in g.rng.permutation([pair for pair in pairs if pair not in lacking])[:20].tolist():
        x = g.argument("f32", edges) if source == "f32" else g.numbers(source, random_shape(g, 2))
        g.check(g.op("cast", x, dtype=result, dst_type=codes[result]))


def add_reductions(g):
    for mnemonic in ["reduce_sum", "reduce_max", "reduce_min", "reduce_mean"]:
        shape = random_shape(g, rank := g.pick([1, 2, 3, 4]))
        shape[g.rng.integers(rank)] = g.pick([2, 33, 1100 if np.prod(shape) < 300 else 7])
        dtypes = ["f32", "f16", "bf16", *([] if mnemonic == "reduce_mean" else INTEGERS)]
        axes = sorted(g.rng.permutation(rank)[: g.rng.integers(1, rank + 1)])
        g.check(g.op(mnemonic, g.numbers(g.pick(dtypes), shape), g.indices(axes)))
    g.check(g.op("reduce_prod", g.numbers("i32", [5, 40]), g.indices([g.pick([0, 1])])))
    for shape, axis in [([3000, 6], 0), ([2, 40000], 1)]:
        g.check(g.op("reduce_max", g.numbers("f16", shape), g.indices([axis])))


def add_gathers(g):
    for dtype in ["f16", "i8", "i64"]:
        shape, axis = random_shape(g, 3), g.pick([0, 1, 2])
        indices = g.rng.integers(0, shape[axis], g.pick([[], [7], [3, 30]])).astype(g.pick(["i4", "i8"]))
        picks = g.argument(f"i{indices.itemsize * 8}", indices)
        g.check(g.op("gather_v2", g.bits(dtype, shape), picks, g.indices([axis])))


def add_maxima_of_windows(g):
    for dtype in ["f32", "f16", "bf16"]:
        shape = [g.pick([1, 2]), g.pick([3, 16, 20]), g.pick([7, 30]), g.pick([8, 75])]
        taps, low = g.pick([2, 3, 7]), g.pick([0, 1])
        window = {"ksize": [taps, 3], "strides": [g.pick([1, 2])] * 2, "pads": [low, low, 1, 0]}
        g.check(g.op("max_pool", g.numbers(dtype, shape), **window, ceil_mode=g.pick([False, True])))


class Values(ChipTest):
    def test_moves(self):
        self.assert_chip_agrees(lambda g: add_moves(g, ["f32", "f16", "bf16", "i8", "ui16", "i64", "f8E5M2", "i1"]))

    def test_arithmetic(self):
        self.assert_chip_agrees(lambda g: add_arithmetic(g, ["f32", "f16", "bf16"]))

    def test_comparisons_and_selects(self):
        self.assert_chip_agrees(add_logic)

    def test_casts(self):
        self.assert_chip_agrees(add_casts)

    def test_reductions(self):
        self.assert_chip_agrees(add_reductions)

    def test_gathers(self):
        self.assert_chip_agrees(add_gathers)

    def test_maxima_of_windows(self):
        self.assert_chip_agrees(add_maxima_of_windows)


if __name__ == "__main__":
    unittest.main()

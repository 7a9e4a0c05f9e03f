# Products and convolutions on the cube give the host's bits, at fixed sizes and at open ones.
# RUN: %python %s
import json
import unittest
from pathlib import Path

import numpy as np
from chip import ChipTest
from routes import Graph

FLOATS = ["f16", "bf16", "f32"]


def small(g, dtype, shape, fixed=False):
    """Mostly zeros, so that every sum is exact in bf16 too."""
    values = g.rng.choice([-1, 0, 0, 1], shape).astype("f4")
    stored = np.asarray(values.view("u4") >> 16, "u2") if dtype == "bf16" else values.astype(f"f{int(dtype[1:]) // 8}")
    return g.argument(dtype, stored, shape if fixed else None)


def add_products(g):
    for _ in range(8):
        dtype = g.pick(FLOATS)
        m, k, n = (g.pick([1, 7, 16, 50, 130, 300]) for _ in range(3))
        batches = g.pick([([], []), ([3], []), ([2, 1], [3]), ([1], [2]), ([2, 3], [2, 3])])
        flips = [g.pick([False, True]) for _ in range(2)]
        shapes = [batches[0] + ([k, m] if flips[0] else [m, k]), batches[1] + ([n, k] if flips[1] else [k, n])]
        operands = [small(g, dtype, shape) for shape in shapes]
        bias = g.pick([None, "operand", "add"])
        for index, x in enumerate(operands):
            if bias != "add" and g.rng.random() < 0.4:
                c0 = g.pick([8, 16])
                operands[index] = g.op("trans_data", x, src_format="ND", dst_format="FRACTAL_NZ", c0=c0)
        operands += [small(g, dtype, [n])] * (bias == "operand")
        y = g.op("batch_mat_mul", *operands, adj_x1=flips[0], adj_x2=flips[1])
        y = g.op("add", y, small(g, dtype, [n])) if bias == "add" else y
        g.check(g.pick([y, y, None]) or g.op(g.pick(["relu", "relu", "abs"]), y))
    x, vector = small(g, "f16", [40, 33]), small(g, "f16", [33])
    g.check(g.op("batch_mat_mul", x, vector), g.op("batch_mat_mul", vector, x, adj_x2=True))


def add_convolutions(g):
    for _ in range(6):
        dtype, groups = g.pick(FLOATS), g.pick([1, 1, 2, 3, 20])
        inputs, outputs = (g.pick([1, 3, 8, 20] if groups < 20 else [1, 1, 2]) for _ in range(2))
        taps, dilations = [g.pick([1, 2, 3]) for _ in range(2)], [g.pick([1, 1, 2]) for _ in range(2)]
        sides = g.pick([[5, 6], [9, 40], [23, 11], [5, 150]])
        operands = [small(g, dtype, [g.pick([1, 2]), groups * inputs, *sides])]
        operands.append(small(g, dtype, [groups * outputs, inputs, *taps], fixed=True))
        operands += [small(g, dtype, [groups * outputs])] * g.pick([0, 1])
        strides, pads = [g.pick([1, 1, 2, 3]) for _ in range(2)], [g.pick([0, 0, 1, 3]) for _ in range(4)]
        y = g.op("conv2d", *operands, strides=strides, dilations=dilations, pads=pads, groups=groups)
        g.check(g.pick([y, None]) or g.op("relu", y))


class Products(ChipTest):
    def plan(self, g, target="ascend910b"):
        Path("graph.mlir").write_text(g.source())
        return json.loads(self.succeeds("opforge", "plan", "graph.mlir", f"--target={target}", "--json"))["launches"]

    def test_products(self):
        self.assert_chip_agrees(add_products)

    def test_products_in_the_formats_that_were_written(self):
        self.assert_chip_agrees(add_products, flags=["--layout=none"])

    def test_convolutions(self):
        self.assert_chip_agrees(add_convolutions)

    def test_convolutions_of_plain_tensors(self):
        self.assert_chip_agrees(add_convolutions, flags=["--layout=none"])

    def test_patches_too_large_for_a_row_of_them_to_fit(self):
        def add_cases(g):
            x, filter_ = small(g, "f16", [1, 3, 48, 700]), small(g, "f16", [20, 3, 24, 24], fixed=True)
            g.check(g.op("conv2d", x, filter_, strides=[24, 24]))

        self.assert_chip_agrees(add_cases)

    def test_a_long_signal(self):
        def add_cases(g):
            x, filter_ = small(g, "f16", [1, 1, 1, 70000]), small(g, "f16", [4, 1, 1, 10], fixed=True)
            g.check(g.op("conv2d", x, filter_, strides=[1, 50]))

        self.assert_chip_agrees(add_cases)

    def test_a_filter_of_open_sizes(self):
        def add_cases(g):
            g.check(g.op("conv2d", small(g, "f16", [2, 20, 9, 12]), small(g, "f16", [30, 20, 3, 3])))

        self.assert_chip_agrees(add_cases)

    def test_products_of_bytes(self):
        def add_cases(g):
            for m, k, n in [(1, 5, 40), (70, 700, 33), (3, 9000, 2)]:
                a, b = g.bits("i8", [2, m, k]), g.bits("i8", [k, n])
                text = f'npu.custom "MatMulInteger"({a.name}, {b.name}) : ({a.type}, {b.type}) -> tensor<*xi32>'
                g.check(g.define("i32", "tensor<*xi32>", text))
            a = g.bits("i8", [40, 50])
            text = f'npu.custom "MatMulInteger"({a.name}, {a.name}) {{adj_x2 = true}} : ({a.type}, {a.type})'
            g.check(g.define("i32", "tensor<*xi32>", f"{text} -> tensor<*xi32>"))

        self.assert_chip_agrees(add_cases)

    def test_bias_and_relu_take_no_kernel_of_their_own(self):
        for dtype in ["f16", "f32"]:
            g = Graph(dynamic=False)
            y = g.op("mat_mul", small(g, dtype, [300, 64]), small(g, dtype, [64, 200]))
            g.check(g.op("relu", g.op("add", y, small(g, dtype, [200]))))
            self.assertEqual([(launch["unit"], launch["kernels"]) for launch in self.plan(g)], [("cube", 1)])

    def test_a_long_sum_is_split_among_the_cores(self):
        g = Graph(dynamic=False)
        operands = [small(g, "f16", shape) for shape in [[20, 30000], [30000, 20], [20]]]
        g.check(g.op("relu", g.op("mat_mul", *operands)))
        [launch] = self.plan(g)
        self.assertEqual((launch["kernels"], launch["grids"][0]["tile"][-1] < 30000), (2, True))
        self.assert_all_same(self.simulate(g)[0], self.run_ours(g.source(), g.arrays, 1), ["split"])

    def test_a_pitch_beyond_16_bits_goes_through_fractals(self):
        g = Graph(dynamic=False)
        g.check(g.op("mat_mul", small(g, "f16", [3, 5]), small(g, "f16", [5, 70000])))
        results, report = self.simulate(g)
        self.assertEqual([run["unit"] for run in report["simulation"]], ["vector", "cube"])
        self.assert_all_same(results, self.run_ours(g.source(), g.arrays, 1), ["wide"])

    def test_large_products_keep_the_cube_busy(self):
        for dtype, least in [("f16", 0.75), ("f32", 0.9)]:
            g = Graph(dynamic=False)
            x = g.argument(dtype, np.zeros(0), [3072, 3072])
            g.check(g.op("mat_mul", x, x))
            [launch] = self.plan(g)
            self.assertTrue(least < launch["floor_seconds"] / launch["estimate"]["seconds"] <= 1, launch)


if __name__ == "__main__":
    unittest.main()

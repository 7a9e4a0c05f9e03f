# `opforge run` on other dialects' ops, and on control flow around ours.
# RUN: %python %s
import json
import math
import os
import subprocess
import unittest
from pathlib import Path

import numpy as np
from cli import SOURCE, CliTest

GRAPHS = SOURCE / "tests/lit/Inputs/mixed.mlir"
X = np.float32([1, -2, 3])


class Mixed(CliTest):
    def command(self, entry, *arrays):
        for index, array in enumerate(arrays):
            np.save(f"in{index}.npy", array)
        return ["opforge", "run", GRAPHS, f"--entry={entry}", *(f"--input=in{n}.npy" for n in range(len(arrays)))]

    def call(self, entry, results, *arrays, flags=()):
        self.succeeds(*self.command(entry, *arrays), *(f"--output=out{n}.npy" for n in range(results)), *flags)
        return [np.load(f"out{n}.npy") for n in range(results)]

    def check(self, entry, arrays, expected, flags=()):
        for actual, wanted in zip(self.call(entry, len(expected), *arrays, flags=flags), expected, strict=True):
            self.assert_same(actual, np.asarray(wanted))

    def fails(self, message, entry, *arrays):
        self.refuses(message, *self.command(entry, *arrays))

    def test_tensors_and_scalars_cross_both_ways(self):
        y = np.pad(X, 2) * 3
        self.check("between", [X, np.float32(2), 2], [y, y > 2, np.float32(3), 7])

    def test_a_returned_slice_is_packed(self):
        x = np.arange(9, dtype="f4").reshape(3, 3)
        self.check("corner", [x, 2], [x[:2, :2], -x[:2, :2]])

    def test_named_linalg_ops(self):
        a, b = np.float32([[1, 0, 2], [0, -1, 0]]), np.float32([[1, 2], [3, 4], [0, 1]])
        y, soft = self.call("matmul", 2, a, b)
        self.assert_same(y, 2 * a @ b)
        np.testing.assert_allclose(soft, np.exp(y) / np.exp(y).sum(1, keepdims=True), rtol=1e-6)
        self.fails("linalg.matmul: axis 0 of operand #1 has another size", "matmul", a, b[:2])

    def test_packs_pads_and_slices(self):
        for rows, columns in [(5, 7), (2, 4), (0, 3)]:
            x = np.arange(rows * columns, dtype="f4").reshape(rows, columns)
            whole = np.pad(x, [(0, -rows % 2), (0, -columns % 4)], constant_values=9)
            packed = whole.reshape(whole.shape[0] // 2, 2, whole.shape[1] // 4, 4).transpose(0, 2, 1, 3)
            self.check("rearrange", [x], [packed, x, np.pad(x, [(1, 0), (0, rows)], constant_values=9), x[::2].ravel()])

    def test_arguments_and_constants_are_never_written(self):
        expected = np.int32([[1, 40, 3], [10, 40, 30], [11, 22, 33]])
        self.check("update", [np.int32([1, 2, 3])], expected, flags=["--repeat=2"])

    def test_math_and_complex(self):
        x, z = np.array([1e-12, -0.5, 2]), np.complex64([3 + 4j, 0, -2j])
        tanh, expm1, exp, magnitude = self.call("functions", 4, x, z)
        np.testing.assert_allclose([tanh, expm1], [np.tanh(x), [math.expm1(value) for value in x]], rtol=1e-15)
        np.testing.assert_allclose(exp, np.exp(x), rtol=1e-3)
        np.testing.assert_allclose(magnitude, [5, 0, 2], rtol=1e-6)

    def test_bf16_rounds_once(self):
        x = np.array([1 + 2**-8, 1 + 2**-8 + 2**-40, -1 - 3 * 2**-8 + 2**-40, 1e300])
        self.check("brain_floats", [x], np.uint16([[0x3F80, 0x3F81, 0xBF81, 0x7F80], [0x4000, 0x4001, 0xBF81, 0x7F80]]))

    def test_functions_that_the_c_library_lacks(self):
        self.check("brain_sum", [np.uint16([0x3F80, 0x4080, 0x4180])], [np.uint16(0x3FE0)])  # 1 + 1/2 + 1/4
        self.check("power", np.int32([-3, 3]), [np.int32(-27)])
        self.fails("math.ipowi: 0 is raised to a negative power", "power", *np.int32([0, -1]))

    def test_unsigned_and_unranked_tensors(self):
        self.check("unsigned", [np.uint8([3, 200])], [np.uint8([9, 64])])
        self.check("unranked", [X, np.zeros((2, 5, 1), "f4"), 1], [-2 * X, 3, 5])
        self.fails("tensor.dim: index is out of bounds", "unranked", X, X, 1)

    def test_bad_data_is_an_error_at_its_op(self):
        self.check("gather", [X, [2, 0, 2], X], [X[[2, 0, 2]]])
        lines = GRAPHS.read_text().splitlines()
        line = next(n for n, text in enumerate(lines, 1) if "tensor.extract %x[%i]" in text)
        self.fails(f"mixed.mlir:{line}:14: tensor.extract: out-of-bounds access", "gather", X, [0, 3, 0], X)
        self.check("divide", np.int32([-7, 2]), [np.int32(-3)])
        self.fails("arith.divsi: an integer is divided by zero", "divide", *np.int32([1, 0]))
        self.fails("overflows", "divide", *np.int32([-(2**31), -1]))
        self.check("slice", [X, 2, 3, -1], [X[::-1]])
        self.fails("out-of-bounds", "slice", X, 1, 3, 1)
        self.fails("a size is negative", "slice", X, 1, -1, 1)
        self.fails("out of bounds", "slice", X, 0, 5, 2**62)
        self.check("expand", [np.arange(9, dtype="f4"), 3], [np.arange(9, dtype="f4").reshape(3, 3)])
        self.fails("do not multiply to its size", "expand", X, 2)
        self.check("reshape", [X, np.int32([3, 1])], [X.reshape(3, 1)])
        self.fails("another number of elements", "reshape", X, np.int32([3, 2]))
        self.fails("cf.assert: 100% {not} allowed", "allocate", 1, False)
        self.fails("tensor.splat: cannot allocate", "allocate", 2**25, True)
        self.fails("expected at most 2^52 elements", "allocate", 2**32, True)

    def test_a_loop_changes_its_shape_and_stops_at_a_failure(self):
        self.check("grow", [X, [1, 2], 7, 3], [np.pad(X, (3, 6), "edge"), 9])
        self.check("grow", [X, [1, 2], 0, 1], [X, 0])
        self.check("grow", [X, [1, 0], 2**63 - 1, 2**62], [np.pad(X, (2, 0), "edge"), 2**62])
        self.fails("PadV3: axis 0", "grow", X, [-2, 0], 2**62, 1)
        self.fails("the loop's step is zero or negative", "grow", X, [0, 0], 1, 0)
        self.check("squares", [5], [np.arange(5) ** 2])

    def test_carried_values_change_places(self):
        self.check("fibonacci", [[1, 2], 30], [[13, 26], [8, 16]], flags=["--repeat=2"])

    def test_layouts_travel_through_control_flow(self):
        x = np.arange(20, dtype="f4").reshape(1, 5, 2, 2)
        self.check("blocked", [x, True], [3 * x])
        self.check("blocked", [x, False], [4 * x])

    def test_a_long_loop_holds_little_memory(self):
        def peak_kib(iterations):
            with subprocess.Popen(
                self.command("churn", np.ones(2**16, "f4"), iterations), stdout=subprocess.PIPE
            ) as run:
                _, status, usage = os.wait4(run.pid, 0)
            self.assertEqual(status, 0)
            return usage.ru_maxrss

        self.assertLess(peak_kib(2000) - peak_kib(2), 20_000, "a leak of one tensor an iteration would be 250,000")
        self.check("churn", [X, 4], [X])

    def test_a_long_run_is_split(self):
        body = "".join(f"%v{n + 1} = arith.addi %v{n}, %v0 : i64\n" for n in range(600))
        source = f"""func.func @main(%v0: i64) -> (i64) {{
          %odd = arith.trunci %v0 : i64 to i3
          {body[: body.index("%v300 =")]} %wide = arith.extui %odd : i3 to i64
          {body[body.index("%v300 =") :]} %y = arith.addi %v600, %wide : i64
          return %y : i64
        }}"""
        self.assert_same(self.run_graph(source, 11), np.asarray(11 * 601 + 3))
        self.assertIn("@main_outlined2(", self.succeeds("opforge-opt", "graph.mlir", "--npu-compile"))

    def test_an_op_without_a_lowering_is_named(self):
        Path("graph.mlir").write_text("""func.func @main(%x: tensor<4xf32>, %at: tensor<1x1xindex>) -> tensor<1xf32> {
          %y = tensor.gather %x[%at] gather_dims([0]) : (tensor<4xf32>, tensor<1x1xindex>) -> tensor<1xf32>
          return %y : tensor<1xf32>
        }""")
        self.refuses("'tensor.gather' op cannot be lowered", "opforge", "run", "graph.mlir", "--random-inputs")

    def test_plans_show_launches_inside_regions(self):
        plan = json.loads(self.succeeds("opforge", "plan", GRAPHS, "--entry=churn", "--json"))
        self.assertEqual([launch["name"] for launch in plan["launches"]], ["unused", "sum"])
        plan = json.loads(self.succeeds("opforge", "plan", GRAPHS, "--entry=update", "--json"))
        self.assertEqual(plan["peak_bytes"], 3 * 64)


unittest.main()

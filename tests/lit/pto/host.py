# What the chip cannot run goes to the host, by name and with the reason.
# RUN: %python %s
import json
import subprocess
import unittest
from pathlib import Path

import numpy as np
from chip import ChipTest
from routes import Graph

CHIP = "--target=ascend910b"


def twice(mnemonic, dtype):
    return lambda g: g.op(
        mnemonic, *[g.argument(dtype, np.arange(1, 17).astype(f"{dtype[0]}{int(dtype[1:]) // 8}"))] * 2
    )


REASONS = {
    "the chip has no Add of i64": twice("add", "i64"),
    "the chip has no arithmetic of f64": twice("mul", "f64"),
    "the chip has no Mod of f32": twice("mod", "f32"),
    "it may divide an integer by zero": twice("div", "i32"),
    "no kernel for a plan of kind 'scan'": lambda g: g.op("cumsum", g.numbers("f32", [9]), g.indices([0])),
}


class Host(ChipTest):
    def test_it_is_named_in_plan_run_and_source(self):
        for reason, add in REASONS.items():
            for dynamic in (False, True):
                with self.subTest(reason, dynamic=dynamic):
                    g = Graph(dynamic)
                    g.check(add(g), g.op("exp", g.argument("f32", np.zeros(5, "f4"))))
                    name = g.results[0].name.strip("%").split("#")[0]
                    results, report = self.simulate(g)
                    self.assert_all_same(results, self.run_ours(g.source(), g.arrays, 2), ["host", "chip"])
                    self.assertEqual((report["host_launches"], len(report["simulation"])), ([name], 1))
                    self.assertIn(reason, report["host_reasons"][0])

                    host, chip = json.loads(self.succeeds("opforge", "plan", "graph.mlir", CHIP, "--json"))["launches"]
                    self.assertEqual((host["unit"], chip["unit"], "estimate" in host), ("host", "vector", False))
                    self.assertIn(reason, host["reason"])
                    self.assertIn(reason, self.succeeds("opforge", "plan", "graph.mlir", CHIP))

                    command = ["opforge", "compile", "graph.mlir", CHIP, "--emit=pto", "-o=-"]
                    emitted = subprocess.run(command, capture_output=True, text=True, check=True)
                    self.assertRegex(emitted.stderr, f"warning: .* runs on the host, because .*{reason}")
                    self.assertRegex(emitted.stdout, f"//   graph_0_.*: runs on the host, because .*{reason}")

    def test_views_and_shapes_run_nothing(self):
        g = Graph(dynamic=True)
        x = g.numbers("f32", [6, 4])
        shape = g.op("shape", g.numbers("f32", [3, 8]), dtype="i32")
        g.check(g.op("reshape", x, g.op("maximum", shape, shape)))
        [y], report = self.simulate(g)
        self.assertEqual((y.shape, report["simulation"], report["host_launches"]), ((3, 8), [], []))
        source = self.succeeds("opforge", "compile", "graph.mlir", CHIP, "--emit=pto", "-o=-")
        self.assertNotIn("__global__", source)

    def test_a_slice_that_takes_all_at_the_usual_size_has_a_kernel(self):
        for is_fused in (False, True):
            g = Graph(dynamic=False)
            x = g.numbers("f32", [64, 5])
            end = g.op("shape", g.argument("f32", np.zeros(9, "f4"), ["?"]), dtype="i32")
            y = g.op("strided_slice", x, g.indices([0]), end, g.indices([1]))
            g.check(g.op("abs", y) if is_fused else y)
            [y], report = self.simulate(g)
            self.assertEqual((y.shape, report["host_launches"]), ((9, 5), []))

    def test_an_op_that_is_idle_at_the_usual_sizes_has_kernels(self):
        g = Graph(dynamic=False)
        x = g.argument("f32", np.ones((600, 1), "f4"), ["?", "?"])
        for begin in (100, -512):
            rest = g.op("strided_slice", x, g.indices([begin]), g.indices([10**6]), g.indices([1]))
            g.check(rest, g.op("exp", rest))
        like = g.argument("f32", np.ones((600, 3), "f4"), ["?", "?"])
        g.check(g.op("expand", x, g.op("shape", like, dtype="i32")))
        self.assertEqual(self.simulate(g)[1]["host_launches"], [])

    def test_other_dialects_are_named(self):
        source = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
          %y = math.cbrt %x : tensor<4xf32>
          return %y : tensor<4xf32>
        }"""
        Path("graph.mlir").write_text(source)
        report = json.loads(
            self.succeeds("opforge", "run", "graph.mlir", "--random-inputs", CHIP, "--simulate", "--json")
        )
        self.assertEqual((report["host_launches"], report["host_reasons"]), (["y"], ["it is no npu operator"]))

    def test_a_bad_index_is_explained(self):
        g = Graph(dynamic=True)
        g.check(g.op("gather_v2", g.numbers("f32", [4, 8]), g.argument("i32", np.array([1, 4], "i4")), g.indices([0])))
        with self.assertRaisesRegex(AssertionError, r"is 4 at \[1\], expected 0 to 3"):
            self.simulate(g)

    def test_a_chip_without_tile_programs_is_refused(self):
        g = Graph(dynamic=False)
        g.check(twice("add", "f32")(g))
        Path("graph.mlir").write_text(g.source())
        flags = ["--target=ascend310p", "--emit=pto", "-o=k.cpp"]
        self.refuses("the target ascend310p runs no tile programs", "opforge", "compile", "graph.mlir", *flags)
        self.assertFalse(Path("k.cpp").exists())


if __name__ == "__main__":
    unittest.main()

# `opforge check` passes sound operators, and finds each kind of fault.
# RUN: %python %s
import subprocess
import unittest
from pathlib import Path

from cli import BUILD, SOURCE, CliTest, identity

PLUGINS = [f"--plugin={BUILD}/lib/test/{name}.so" for name in ["im2col", "sound", "faulty"]]

SOUND = """
#blocked = #npu.layout<NC1HWC0, c0 = 16, origin = NCHW [?, ?, 3, ?]>
func.func @main(%b: tensor<?x?x3x?x16xf32, #blocked>, %n: tensor<*xi4>, %h: tensor<?x?xf16>, %axes: tensor<1xi64>)
    -> (tensor<*xf32>, tensor<?xi4>, tensor<?xi4>, tensor<?xi16>, tensor<*xf16>, tensor<i32>) {
  %scaled = npu.custom "Scale"(%b) {factor = 3} : (tensor<?x?x3x?x16xf32, #blocked>) -> tensor<*xf32>
  %flat = npu.custom "Flat"(%n) : (tensor<*xi4>) -> tensor<?xi4>
  %even, %odd = npu.custom "Deinterleave"(%flat) : (tensor<?xi4>) -> (tensor<?xi4>, tensor<?xi4>)
  %ones = npu.custom "MinusOnes"() : () -> tensor<?xi16>
  %sum = npu.custom "Add"(%h, %h) : (tensor<?x?xf16>, tensor<?x?xf16>) -> tensor<?x?xf16>
  %total = npu.custom "ReduceSum"(%sum, %axes) : (tensor<?x?xf16>, tensor<1xi64>) -> tensor<*xf16>
  %rank = npu.custom "Rank"(%n) : (tensor<*xi4>) -> tensor<i32>
  return %scaled, %even, %odd, %ones, %total, %rank
      : tensor<*xf32>, tensor<?xi4>, tensor<?xi4>, tensor<?xi16>, tensor<*xf16>, tensor<i32>
}"""


def faulty(fault):
    Path("graph.mlir").write_text(f"""func.func @main(%x: tensor<?xi8>) -> tensor<?xi8> {{
      %y = npu.custom "Faulty"(%x) {{fault = "{fault}"}} : (tensor<?xi8>) -> tensor<?xi8>
      return %y : tensor<?xi8>
    }}""")
    return ["opforge", "check", "graph.mlir", *PLUGINS]


class Check(CliTest):
    def test_sound_operators_pass(self):
        Path("sound.mlir").write_text(SOUND)
        examples = [SOURCE / f"docs/examples/{name}.mlir" for name in ["blocked", "halo", "pad", "im2col/columns"]]
        for file in ["sound.mlir", *examples]:
            with self.subTest(file):
                rows = self.succeeds("opforge", "check", file, *PLUGINS).splitlines()[1:]
                self.assertTrue(rows)
                for row in rows:
                    self.assertIn("ok: ", row)

    def test_a_kernel_may_refuse_some_data(self):
        for fault in ["none", "refuses zeros"]:
            self.assertIn("ok: ", self.succeeds(*faulty(fault)))

    def test_faults_are_found(self):
        for fault, message in {
            "guesses": "from i8[?] the shape rule infers i8[7], expected what agrees with the real i8[0]",
            "forgets zero": "the shape rule infers i8[max(s0, 1)], expected what agrees with the real i8[0]",
            "rule throws when empty": "fails as Faulty(x: i8[0])",
            "tile too large": "a tile takes 200000 bytes, expected 0 to ",
            "map reads past the end": "piece 0 reads elements 1 to 1 of 'x', expected them among its 1",
            "map overlaps": "element 0 of output 0 is in several tiles",
            "tiles overlap": "element 0 of 'y' is written by several tiles",
            "skips the last": "byte 0 of 'y' depends on what memory held before",
            "reads past the end": "byte 0 of 'y' depends on what memory held before",
            "writes past the end": "the kernel writes outside 'y'",
            "writes its input": "the kernel writes to 'x'",
            "depends on tiles": "as on host",
            "kernel throws": "its kernel threw an exception: dropped it",
            "kernel fails": "'x' holds a bad byte",
            "found on no axis": "expected it to have the data-dependent axis 1",
            "found without a bound": "gave 'y' the bound ?, expected a number",
            "found by a view": "expected loops for a kernel that sets the data-dependent dim",
            "found too many": "gave axis 0 of output 0 the size 1, expected 0 to 0",
            "found but untold": "gave axis 0 of output 0 no size",
            "found by tiles": "bytes, expected 1 as on host",
        }.items():
            with self.subTest(fault):
                self.refuses(message, *faulty(fault))

    def test_says_if_every_size_was_refused(self):
        result = subprocess.run(faulty("picky"), capture_output=True, text=True, check=True)
        self.assertIn("not checked", result.stdout)
        self.assertRegex(result.stderr, "warning: .* every choice of sizes was refused.*expected 99991")

    def test_the_seed_decides_the_sizes(self):
        def failure(seed):
            command = [*faulty("tiles overlap"), f"--seed={seed}"]
            return subprocess.run(command, capture_output=True, text=True, check=False).stderr

        self.assertEqual(failure(1), failure(1))
        self.assertGreater(len({failure(seed) for seed in range(4)}), 1)

    def test_nothing_to_check(self):
        Path("graph.mlir").write_text(identity("tensor<2xf32>"))
        self.refuses("uses no operator", "opforge", "check", "graph.mlir")
        Path("graph.mlir").write_text(SOUND)
        self.refuses("unknown operator 'Scale'", "opforge", "check", "graph.mlir")


unittest.main()

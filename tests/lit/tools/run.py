# `opforge run`, from files to files.
# RUN: %python %s
import json
import os
import unittest
from pathlib import Path

import numpy as np
from cli import CliTest, identity

PAD = """func.func @main(%x: tensor<*xf32>, %pads: tensor<?x2xi64>) -> tensor<*xf32> {
  %y = npu.pad_v3 %x by %pads mode "MODE" : (tensor<*xf32>, tensor<?x2xi64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}"""
TWO_RESULTS = """func.func @main(%x: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>) {
  return %x, %x : tensor<2xi32>, tensor<2xi32>
}"""
RUN = ("opforge", "run", "graph.mlir")


class Run(CliTest):
    def test_dynamic_pads_match_numpy_on_every_target(self):
        x = np.random.default_rng(0).standard_normal((9, 70, 130)).astype("f4")
        pads = np.array([[1, 0], [2, 3], [5, 4]])
        targets = ["host", "ascend910a", "ascend910b", "ascend310p", "ascend950"]
        for mode, target in zip(["constant", "edge", "reflect", "symmetric", "circular"], targets, strict=True):
            y = self.run_graph(PAD.replace("MODE", mode), x, pads, flags=[f"--target={target}", "--threads=3"])
            self.assert_same(y, np.pad(x, pads, mode.replace("circular", "wrap")))

    def test_paddings_computed_by_the_graph(self):
        source = """func.func @main(%x: tensor<2xi8>, %half: tensor<2xi32>) -> tensor<?xi8> {
          %pads = npu.add %half, %half : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
          %y = npu.pad %x by %pads : (tensor<2xi8>, tensor<2xi32>) -> tensor<?xi8>
          return %y : tensor<?xi8>
        }"""
        self.assert_same(self.run_graph(source, np.int8([5, 6]), np.int32([1, 0])), np.int8([0, 0, 5, 6]))

    def test_a_long_graph_is_split_into_functions(self):
        t = "tensor<3xi64>"
        body = "".join(f"%v{n + 1} = npu.add %v{n}, %v0 : ({t}, {t}) -> {t}\n" for n in range(1000))
        source = f"func.func @printf(%v0: {t}) -> {t} {{\n{body}return %v1000 : {t}\n}}"
        self.assert_same(self.run_graph(source, np.arange(3)), np.arange(3) * 1001)
        self.assertIn("call @printf_part3(", self.succeeds("opforge-opt", "graph.mlir", "--npu-compile=fuse=0"))

    def test_inputs_by_name(self):
        expected = self.run_graph(PAD.replace("MODE", "edge"), np.float32([1, 2]), np.array([[1, 1]]))
        os.rename("in0.npy", "a=b é.npy")
        self.succeeds(*RUN, "--input", "pads=in1.npy", "--input", "a=b é.npy", "--output", "out.npy")
        self.assert_same(np.load("out.npy"), expected)
        self.refuses("names the argument 'pad', expected one of: x, pads", *RUN, "--input=pad=in1.npy")
        self.refuses("argument 'pads' is given twice", *RUN, "--input=pads=in1.npy", "--input=pads=in1.npy")
        self.refuses("argument 'x' (f32[*]) has no value", *RUN, "--input=pads=in1.npy")
        self.refuses("got 3 --input files, expected 2", *RUN, *["--input=in1.npy"] * 3)
        self.refuses("argument 'x', an input of PadV3: cannot read 'gone.npy'", *RUN, "--input=gone.npy")
        self.refuses("its value decides a shape", *RUN, "--input=a=b é.npy", "--random-inputs")

    def test_random_inputs_follow_the_seed(self):
        first, again, other = (
            self.run_graph(identity("tensor<99xf16>"), flags=["--random-inputs", f"--seed={n}"]) for n in (1, 1, 2)
        )
        self.assert_same(first, again)
        self.assertFalse(np.array_equal(first, other))

    def test_choosing_the_entry(self):
        unrunnable = "func.func @b(%x: f32) { return }"
        Path("graph.mlir").write_text(identity("tensor<i8>").replace("@main", "@a") + unrunnable)
        self.refuses("has no function @main, expected --entry to name a or b", *RUN)
        self.assertIn("x: i8[]", self.succeeds(*RUN, "--entry=a", "--random-inputs"))
        Path("graph.mlir").write_text("")
        self.refuses("defines no function", *RUN)

    def test_sources_as_people_save_them(self):
        source = PAD.replace("MODE", "edge")
        arrays = np.float32([1, 2]), np.array([[1, 1]])
        expected = self.run_graph(source, *arrays)
        self.assert_same(self.run_graph("\ufeff" + source.replace("\n", "\r\n"), *arrays), expected)
        self.succeeds("opforge-opt", "graph.mlir", "--emit-bytecode", "-o", "graph.mlirbc")
        self.succeeds("opforge", "run", "graph.mlirbc", "--input=in0.npy", "--input=arg1=in1.npy", "--output=bc.npy")
        self.assert_same(np.load("bc.npy"), expected)
        Path("graph.mlir").write_text(source, encoding="utf-16")
        self.refuses("is saved as UTF-16", *RUN)

    def test_timing(self):
        Path("graph.mlir").write_text(identity("tensor<2xf32>"))
        report = json.loads(self.succeeds(*RUN, "--random-inputs", "--repeat=5", "--json"))
        self.assertIsInstance(report["median_seconds"], (int, float))
        self.assertEqual(report["results"], [{"name": "x", "dtype": "f32", "shape": [2]}])
        self.refuses("--repeat is 0, expected 1 to", *RUN, "--repeat=0")
        self.refuses("--threads is -1, expected 1 to 1024", *RUN, "--threads=-1")
        self.refuses("invalid command line", *RUN, "--treads=2")

    def test_a_failure_at_run_time_names_the_op_and_keeps_the_output(self):
        self.run_graph(PAD.replace("MODE", "reflect"), np.float32([1, 2]), np.array([[1, 1]]))
        before = Path("out.npy").read_bytes()
        np.save("in1.npy", np.array([[2, 0]]))
        message = "graph.mlir:2:8: PadV3: axis 0: reflect padding 2 is too wide for size 2, expected at most 1"
        self.refuses(message, *RUN, "--input=in0.npy", "--input=in1.npy", "--output=out.npy")
        self.assertEqual(Path("out.npy").read_bytes(), before)

    def test_outputs_are_replaced_together_or_not_at_all(self):
        Path("graph.mlir").write_text(TWO_RESULTS)
        Path("a.npy").write_text("old")
        for second, message in [
            ("gone/b.npy", "cannot write 'gone/b.npy'"),
            (".", "cannot write '.'"),
            ("/dev/full", "No space left"),
            ("./a.npy", "named twice"),
        ]:
            self.refuses(message, *RUN, "--random-inputs", "--output=a.npy", f"--output={second}")
        self.refuses("got 1 --output file, expected 2", *RUN, "--random-inputs", "--output=a.npy")
        Path("bad.mlir").write_text("nonsense")
        self.refuses("bad.mlir:1:1", "opforge-opt", "bad.mlir", "-o", "a.npy")
        self.assertEqual(Path("a.npy").read_text(), "old")
        self.assertEqual(sorted(os.listdir()), ["a.npy", "bad.mlir", "graph.mlir"])

    def test_an_output_may_be_the_input_or_a_link(self):
        x = np.arange(100000, dtype="i4")
        self.run_graph(identity("tensor<?xi32>"), x)
        os.symlink("in0.npy", "link.npy")
        self.succeeds(*RUN, "--input=in0.npy", "--output=link.npy")
        self.assertTrue(os.path.islink("link.npy"))
        self.assert_same(np.load("in0.npy"), x)

    def test_half_a_byte_cannot_be_saved(self):
        Path("graph.mlir").write_text(identity("tensor<3xf4E2M1FN>"))
        self.refuses("expected an even last dim", *RUN, "--random-inputs", "--output=y.npy")


unittest.main()

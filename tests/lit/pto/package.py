# A package builds, and runs its graph with our simulator as the device.
# RUN: %python %s
import os
import shutil
import subprocess
import unittest
from pathlib import Path

import numpy as np
from cli import BUILD, CliTest, identity

CHIP = "--target=ascend910b"

# Both kinds of core, open and fixed sizes, a loop, a branch, a launch on the host and an op of another dialect.
GRAPH = """
func.func @main(%ids: tensor<?xi64>, %x: tensor<3x4xf32>, %twice: i1) -> (tensor<*xf32>, tensor<3x4xf32>) {
  %table = arith.constant dense<[[1., 2., 3., 4.], [0., -1., 0., 1.], [2., 2., -2., 0.]]> : tensor<3x4xf32>
  %axis = arith.constant dense<0> : tensor<i64>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %rows = "npu.gather_v2"(%table, %ids, %axis) : (tensor<3x4xf32>, tensor<?xi64>, tensor<i64>) -> tensor<?x4xf32>
  %scores = "npu.mat_mul"(%rows, %x) {transpose_x2 = true} : (tensor<?x4xf32>, tensor<3x4xf32>) -> tensor<?x3xf32>
  %sums = "npu.cumsum"(%scores, %axis) : (tensor<?x3xf32>, tensor<i64>) -> tensor<?x3xf32>
  %grown = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %sums) -> tensor<?x3xf32> {
    %b = npu.add %a, %scores : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
    scf.yield %b : tensor<?x3xf32>
  }
  %y = npu.relu %grown : tensor<?x3xf32> -> tensor<*xf32>
  %z = scf.if %twice -> tensor<3x4xf32> {
    %doubled = npu.add %x, %x : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
    %rounded = math.trunc %doubled : tensor<3x4xf32>
    scf.yield %rounded : tensor<3x4xf32>
  } else {
    scf.yield %x : tensor<3x4xf32>
  }
  return %y, %z : tensor<*xf32>, tensor<3x4xf32>
}"""
INPUTS = ["--input", "ids.npy", "--input=x.npy", "--input=twice.npy"]
EXPECTED = ["--expect=y.npy", "--expect=z.npy"]


class Package(CliTest):
    def compile(self, folder, source=GRAPH):
        Path("graph.mlir").write_text(source)
        return ["opforge", "compile", "graph.mlir", CHIP, "--emit=package", "-o", folder]

    def expect(self, ids, twice=True):
        np.save("ids.npy", np.array(ids, "i8"))
        np.save("x.npy", np.arange(12, dtype=">f4").reshape(4, 3).T / 4 - 1)
        np.save("twice.npy", twice)
        self.succeeds("opforge", "run", "graph.mlir", *INPUTS, "--output=y.npy", "--output=z.npy")

    def test_it_runs_after_a_move(self):
        self.succeeds(*self.compile("out/my-net"))
        self.assertIn("my_net_library(void)", Path("out/my-net/model.h").read_text())
        shutil.move("out/my-net", "a copy")
        self.succeeds("cmake", "-Sa copy", "-Bbuild", "-GNinja", "-DDEVICE=opforge", f"-DCMAKE_PREFIX_PATH={BUILD}")
        self.succeeds("cmake", "--build", "build")
        os.symlink("linked.npy", "a.npy")
        Path("linked.npy").touch()
        for ids, twice in [([2, 0, 1, 1], True), ([1] * 300, False), ([], True)]:
            self.expect(ids, twice)
            report = self.succeeds("build/run", *INPUTS, *EXPECTED, "--output=a.npy", "--output=b.npy")
            self.assertEqual(report.count("agrees"), 2)
            self.assert_same(np.load("linked.npy"), np.load("y.npy"))

        self.expect([1, 2])
        np.save("z.npy", np.load("z.npy") + 0.1)
        self.refuses("a result differs", "build/run", *INPUTS, *EXPECTED)
        self.succeeds("build/run", *INPUTS, *EXPECTED, "--tolerance=0.1")
        self.refuses("got 1 of --input, expected 3", "build/run", "--input=x.npy")
        self.refuses("'x.npy' holds f4, expected i8 for 'ids'", "build/run", *["--input=x.npy"] * 3)
        self.refuses("'graph.mlir' has no header", "build/run", *["--input=graph.mlir"] * 3)
        np.save("ids.npy", np.array([1, 3], "i8"))
        self.refuses("graph.mlir:8:11: GatherV2: 'indices' is 3 at [1], expected 0 to 2", "build/run", *INPUTS)
        os.truncate("ids.npy", 130)
        self.refuses("has 2 bytes of data, expected those of the shape (2,)", "build/run", *INPUTS)

    def test_a_device_that_is_missing_is_named(self):
        self.succeeds(*self.compile("net", identity("tensor<2xf32>")))
        for flag, message in [
            ("-DDEVICE=gpu", "expected pto-cpu, cann or opforge"),
            ("-DDEVICE=cann", "PTO_ISA is ''"),
        ]:
            result = subprocess.run(["cmake", "-Snet", "-Bbuild", flag], capture_output=True, text=True, check=False)
            self.assertIn(message, result.stderr)

    def test_a_path_that_tools_split_is_named(self):
        self.succeeds(*self.compile("net#1", identity("tensor<2xf32>")))
        result = subprocess.run(["cmake", "-Snet#1", "-Bbuild"], capture_output=True, text=True, check=False)
        self.assertIn("The path of this folder has '#'", result.stderr)

    def test_it_replaces_only_a_package(self):
        self.succeeds(*self.compile("net"))
        self.succeeds(*self.compile("net/"))
        Path("mine").mkdir()
        Path("mine/CMakeLists.txt").write_text("mine")
        self.refuses("it holds other files", *self.compile("mine"))
        self.refuses("expected a folder", *self.compile("graph.mlir"))
        self.assertEqual([path.read_text() for path in Path("mine").iterdir()], ["mine"])
        self.refuses("runs no tile programs", "opforge", "compile", "graph.mlir", "--emit=package", "-o=host")
        self.assertFalse(Path("host").exists())


if __name__ == "__main__":
    unittest.main()

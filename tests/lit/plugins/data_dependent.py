# A dim that the data decides, in each command, for a built-in op and for a plugin's.
# RUN: %python %s
import json
import sys
import unittest
from pathlib import Path

import numpy as np
from cli import BUILD, SOURCE, CliTest

sys.path.append(str(SOURCE / "docs/examples"))
from deploy import Graph

SOUND = f"{BUILD}/lib/test/sound.so"
PLUGIN = f"--plugin={SOUND}"

GRAPH = """
func.func @main(%x: tensor<?xi8> {npu.dims = ["n"]}) -> tensor<?xi8> {
  %kept = npu.custom "Positives"(%x) : (tensor<?xi8>) -> tensor<?xi8>
  %same = npu.custom "Same"(%kept) : (tensor<?xi8>) -> tensor<?xi8>
  %zero = arith.constant dense<0> : tensor<1xi64>
  %one = arith.constant dense<1> : tensor<1xi64>
  %size = npu.shape %x {dtype = i64} : tensor<?xi8> -> tensor<1xi64>
  %head = npu.strided_slice %same from %zero to %size by %one
      : (tensor<?xi8>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xi8>
  %less = npu.sub %head, %kept : (tensor<?xi8>, tensor<?xi8>) -> tensor<?xi8>
  %odd = arith.constant dense<[3, 0, 3, 3]> : tensor<4xi8>
  %places = npu.non_zero %odd : (tensor<4xi8>) -> tensor<?x1xi64>
  %y = npu.gather_nd %head[%places] : (tensor<?xi8>, tensor<?x1xi64>) -> tensor<?xi8>
  return %y : tensor<?xi8>
}"""

STATED = """
func.func @main(%x: tensor<3xf32>) -> tensor<2xi32> {
  %places = npu.non_zero %x : (tensor<3xf32>) -> tensor<2x1xi64>
  %shape = npu.shape %places : tensor<2x1xi64> -> tensor<2xi32>
  return %shape : tensor<2xi32>
}"""


COUNTDOWN = """
func.func @main(%x: tensor<?xi8>) -> tensor<?xi8> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant dense<1> : tensor<i8>
  %y = scf.for %i = %c0 to %c3 step %c1 iter_args(%left = %x) -> tensor<?xi8> {
    %less = npu.sub %left, %one : (tensor<?xi8>, tensor<i8>) -> tensor<?xi8>
    %kept = npu.custom "Positives"(%less) : (tensor<?xi8>) -> tensor<?xi8>
    scf.yield %kept : tensor<?xi8>
  }
  return %y : tensor<?xi8>
}"""


class DataDependent(CliTest):
    def setUp(self):
        super().setUp()
        Path("graph.mlir").write_text(GRAPH)

    def test_later_ops_see_the_real_size(self):
        x = np.array([-1, 5, 0, 6, 7, -2, 8, 9], np.int8)
        self.assert_same(self.run_graph(GRAPH, x, flags=[PLUGIN, "--repeat=2"]), np.array([5, 7, 8], np.int8))

    def test_a_loop_in_a_compiled_library(self):
        Path("graph.mlir").write_text(COUNTDOWN)
        self.succeeds("opforge", "compile", "graph.mlir", "-o", "libcount.so", PLUGIN)
        with Graph(str(Path("libcount.so").absolute()), "count_library", [SOUND]) as count:
            for x in np.int8([[1, 9, 3, 4], [5, 6, 7, 8], [0, 0, 0, 0]]):
                self.assert_same(*count(x), x[x > 3] - 3)

    def test_inference_gives_one_bounded_symbol(self):
        table = self.succeeds("opforge", "shapes", "graph.mlir", PLUGIN)
        for name in ["kept", "same", "head", "less"]:
            self.assertRegex(table, rf"\n{name} .* i8\[kept_0\] ")
        self.assertRegex(table, r"\ny .* i8\[places_0\] +\[0\.\.4\]")
        why = self.succeeds("opforge", "shapes", "graph.mlir", "--why=same", PLUGIN)
        self.assertIn("it depends on the data, and is at most n", why)

    def test_the_plan_is_for_the_bound(self):
        Path("graph.mlir").write_text(STATED)
        launch = json.loads(self.succeeds("opforge", "plan", "graph.mlir", "--json"))["launches"][0]
        self.assertEqual((launch["op"], launch["bytes_moved"]), ("NonZero", 2 * 3 * 4 + 3 * 8))

    def test_a_stated_size_is_checked(self):
        self.assert_same(self.run_graph(STATED, np.array([1, 0, 1], np.float32)), np.array([2, 1], np.int32))
        np.save("x.npy", np.ones(3, np.float32))
        self.refuses("result 'y' is i64[3, 1], expected i64[2, 1]", "opforge", "run", "graph.mlir", "--input=x.npy")

    def test_check_passes(self):
        for row in self.succeeds("opforge", "check", "graph.mlir", PLUGIN).splitlines()[1:]:
            self.assertIn("ok: ", row)


unittest.main()

# A plugin's formula or decomposition reaches every back end.
# RUN: %python %s
import json
import unittest
from pathlib import Path

import numpy as np
from cli import BUILD
from routes import Graph, RoutesTest

PLUGIN = BUILD / "lib/test/derived.so"
FLAG = f"--plugin={PLUGIN}"


def use(name, type_, attributes=""):
    return f"""func.func @main(%x: {type_}) -> tensor<*xf32> {{
      %y = npu.custom "{name}"(%x) {attributes} : ({type_}) -> tensor<*xf32>
      return %y : tensor<*xf32>
    }}"""


def on_chips(g):
    for dtype in ("f32", "i32", "i16"):
        operands = g.numbers(dtype, [5, 40]), g.numbers(dtype, [40])
        g.check(*g.op("custom", *operands, operator_name="Butterfly", count=3))
    for dtype in ("f16", "bf16", "f32"):
        g.check(g.op("custom", g.numbers(dtype, [3, 20]), operator_name="FramedSquare"))


def everywhere(g):
    on_chips(g)
    g.check(g.op("custom", g.numbers("f16", [3, 8]), operator_name="Centre"))


class Derived(RoutesTest):
    def test_values(self):
        x = np.linspace(-3, 3, 24, dtype="f4").reshape(4, 6)
        for name, attributes, expected in [
            ("Snake", "{alpha = 2.0}", x + np.sin(2 * x) ** 2 / 2),
            ("Centre", "", x - x.mean(-1, keepdims=True)),
            ("FramedSquare", "", np.pad((x * x * 2).ravel(), (2, 1), "reflect")),
        ]:
            for type_ in ("tensor<4x6xf32>", "tensor<?x?xf32>", "tensor<*xf32>"):
                actual = self.run_graph(use(name, type_, attributes), x, flags=[FLAG])
                np.testing.assert_allclose(actual, expected, 1e-5, 1e-6)
            Path("graph.mlir").write_text(use(name, "tensor<?x?xf32>", attributes))
            self.succeeds("opforge", "check", "graph.mlir", FLAG)

    def test_linalg(self):
        self.assert_routes_agree(everywhere, plugins=[PLUGIN])

    def test_tile_programs(self):
        g = Graph(dynamic=False)
        on_chips(g)
        arguments = g.source(), g.arrays, len(g.results)
        expected = self.run_ours(*arguments, [FLAG])
        for chip in ("ascend910b", "ascend950"):
            actual = self.run_ours(*arguments, [FLAG, f"--target={chip}", "--simulate"])
            self.assert_all_same(actual, expected, [y.name for y in g.results])

    def test_shapes_values_and_folding(self):
        source = """func.func @main(%x: tensor<?x?xf32> {npu.dims = ["h", "w"]}) -> (tensor<*xf32>, tensor<2xi64>) {
          %y = npu.custom "FramedSquare"(%x) : (tensor<?x?xf32>) -> tensor<*xf32>
          %shape = npu.shape %x {dtype = i64} : tensor<?x?xf32> -> tensor<2xi64>
          %c = arith.constant dense<[4, 5]> : tensor<2xi64>
          %sum, %p, %q = npu.custom "Butterfly"(%shape, %c)
              : (tensor<2xi64>, tensor<2xi64>) -> (tensor<2xi64>, tensor<2xi64>, tensor<2xi64>)
          %r:3 = npu.custom "Butterfly"(%c, %c)
              : (tensor<2xi64>, tensor<2xi64>) -> (tensor<2xi64>, tensor<2xi64>, tensor<2xi64>)
          return %y, %r#0 : tensor<*xf32>, tensor<2xi64>
        }"""
        self.assertIn("dense<[8, 10]>", self.transform(source, FLAG, "--canonicalize"))
        tensors = json.loads(self.succeeds("opforge", "shapes", "source.mlir", FLAG, "--json"))["tensors"]
        self.assertEqual(tensors["y"]["shape"], ["h * w + 3"])
        self.assertEqual(tensors["sum"]["values"], ["h + 4", "w + 5"])

    def test_a_composite_keeps_its_name(self):
        for name, launches in [
            ("Centre", [("y", "Centre")]),
            (
                "FramedSquare",
                [("y:FramedSquare.Mul", "Mul+Mul"), ("y:FramedSquare.Reshape", "Reshape"), ("y", "PadV3")],
            ),
        ]:
            Path("graph.mlir").write_text(use(name, "tensor<4x6xf32>"))
            plan = json.loads(self.succeeds("opforge", "plan", "graph.mlir", FLAG, "--json"))
            self.assertEqual([(launch["name"], launch["op"]) for launch in plan["launches"]], launches)
        Path("graph.mlir").write_text(use("FramedSquare", "tensor<*xf32>"))
        np.save("x.npy", np.ones(2, "f4"))
        self.refuses("FramedSquare: PadV3: ", "opforge", "run", "graph.mlir", FLAG, "--input=x.npy")


unittest.main()

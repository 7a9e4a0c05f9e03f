# A plugin's operator is lowered from its plan.
# RUN: %python %s
import unittest

from cli import BUILD
from routes import Graph, RoutesTest

PLUGINS = [BUILD / f"lib/test/{name}.so" for name in ("im2col", "sound")]


def maps(g):
    window = {"ksizes": [2, 3], "strides": [2, 1], "dilations": [1, 2], "pads": [1, 2, 3, 0]}
    g.check(g.op("custom", g.bits("f16", [2, 3, 5, 6]), operator_name="Im2col", **window))
    g.check(g.op("custom", g.bits("ui8", [1, 1, 3, 3]), operator_name="Im2col", ksizes=[3, 3]))
    g.check(*g.op("custom", g.bits("i32", [10]), operator_name="Deinterleave", count=2))
    g.check(g.op("custom", g.bits("f32", [2, 3]), operator_name="Flat"))
    g.check(g.op("custom", operator_name="MinusOnes", dtype="i16"))


class Plugins(RoutesTest):
    def assert_refused(self, message, name, dynamic=False, **attributes):
        g = Graph(dynamic)
        g.check(g.op("custom", g.bits("f32", [4]), operator_name=name, **attributes))
        with open("graph.mlir", "w") as file:
            file.write(g.source())
        self.refuses(message, "opforge-opt", "graph.mlir", f"--npu-to-linalg=plugins={PLUGINS[1]}")

    def test_strided_maps_and_views(self):
        self.assert_routes_agree(maps, dynamic=[False], plugins=PLUGINS)

    def test_refusals(self):
        self.assert_refused("Scale has a kernel of its own, expected a strided map", "Scale", factor=2)
        self.assert_refused("expected static ones: Flat can only be lowered from its plan", "Flat", dynamic=True)
        self.assert_refused("Missing", "Missing")


unittest.main()

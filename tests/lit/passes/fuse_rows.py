# What transformers do along rows is one launch each, with the values that it has apart.
# RUN: %python %s
import json
import unittest

from routes import Graph, RoutesTest


def normal(g, shape, dtype="f32"):
    return g.argument(dtype, g.rng.standard_normal(shape).astype("f4" if dtype == "f32" else "f2"))


def scalar(g, value):
    return g.define("f32", "tensor<f32>", f"arith.constant dense<{value:e}> : tensor<f32>")


def masked_softmax(g):
    scaled = g.op("div", normal(g, [2, 3, 7, 40]), scalar(g, 8))
    g.check(g.op("softmax_v2", g.op("add", scaled, normal(g, [2, 1, 1, 40]))))


def residual_layer_norm(g):
    total = g.op("add", normal(g, [2, 7, 48]), normal(g, [2, 7, 48]))
    y, mean, _ = g.op("layer_norm_v3", total, normal(g, [48]), normal(g, [48]), count=3, begin_norm_axis=-1)
    g.check(y, total, mean)


def written_out_rms_norm(g):
    x = normal(g, [2, 7, 48], "f16")
    wide = g.define("f32", "tensor<*xf32>", f"npu.cast {x.name} to f32 : {x.type} -> tensor<*xf32>")
    last = g.define("i64", "tensor<1xi64>", "arith.constant dense<-1> : tensor<1xi64>")
    variance = g.op("reduce_mean", g.op("pow", wide, scalar(g, 2)), last, keep_dims=True)
    rstd = g.op("div", scalar(g, 1), g.op("sqrt", g.op("add", variance, scalar(g, 1e-6))))
    g.check(g.op("mul", normal(g, [48]), g.op("mul", wide, rstd)))


class Rows(RoutesTest):
    def test_each_is_one_launch(self):
        for build in (masked_softmax, residual_layer_norm, written_out_rms_norm):
            with self.subTest(build.__name__):
                g = Graph(dynamic=False)
                build(g)
                arguments = g.source(), g.arrays, len(g.results)
                apart = self.run_ours(*arguments, ["--no-fuse"])
                self.assert_all_same(self.run_ours(*arguments), apart, [y.name for y in g.results])
                for target in ("host", "ascend910b"):
                    plan = json.loads(self.succeeds("opforge", "plan", "graph.mlir", f"--target={target}", "--json"))
                    self.assertEqual([launch["engine"] for launch in plan["launches"]], ["map-reduce"])

                dynamic = Graph(dynamic=True)
                build(dynamic)
                results = self.run_ours(dynamic.source(), *arguments[1:])
                self.assert_all_same(results, apart, [y.name for y in g.results])
                self.assertEqual(self.transform(dynamic.source(), "--npu-fuse", "--npu-tile").count("npu.launch"), 1)

    def test_a_sum_that_is_needed_first_stays_apart(self):
        g = Graph(dynamic=False)
        total = g.op("add", normal(g, [4, 40]), normal(g, [4, 40]))
        g.check(g.op("cumsum", total, g.indices(0)), g.op("softmax_v2", total))
        self.assertNotIn("npu.fused", self.transform(g.source(), "--npu-fuse"))


unittest.main()

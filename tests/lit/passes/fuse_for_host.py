# What exporters write out becomes one launch on the host, with the values that it has apart.
# RUN: %python %s
import json
import math
import unittest

import numpy as np
from routes import Graph, RoutesTest, literal, tensor_type


def normal(g, shape):
    return g.argument("f32", g.rng.standard_normal(shape).astype("f4"))


def constant(g, values, dtype="f32"):
    array = np.asarray(values, "f4" if dtype == "f32" else "i8")
    type_ = tensor_type(dtype, array.shape)
    return g.define(dtype, type_, f"arith.constant {literal(array)} : {type_}")


def gelu(g, half_first=False, root=2**0.5, one=1):
    x = normal(g, [5, 40])
    gate = g.op("add", g.op("erf", g.op("div", x, constant(g, root))), constant(g, one))
    if half_first:
        return g.op("mul", g.op("mul", constant(g, 0.5), x), gate)
    return g.op("mul", g.op("mul", x, gate), constant(g, 0.5))


def tanh_gelu(g, cubic=0.044715):
    x = normal(g, [5, 40])
    inner = g.op("add", x, g.op("mul", g.op("pow", x, constant(g, 3)), constant(g, cubic)))
    curve = g.op("tanh", g.op("mul", constant(g, math.sqrt(2 / math.pi)), inner))
    return g.op("mul", g.op("mul", x, constant(g, 0.5)), g.op("add", constant(g, 1), curve))


def mish(g, of_other=False):
    x = normal(g, [5, 40])
    return g.op("mul", x, g.op("tanh", g.op("softplus", normal(g, [5, 40]) if of_other else x)))


def rotary(g, cut=32):
    x = g.argument("f32", g.rng.standard_normal([2, 5, 64]).astype("f4"), ["?" if g.dynamic else 2, 5, 64])

    def part(begin, end):
        return g.op("strided_slice_v3", x, *(constant(g, [at], "i64") for at in (begin, end, -1, 1)))

    rotated = g.op("concat", g.op("neg", part(cut, 2**63 - 1)), part(0, cut), axis=-1)
    cos, sin = (constant(g, g.rng.standard_normal([5, 64])) for _ in range(2))
    return g.op("add", g.op("mul", x, cos), g.op("mul", rotated, sin))


def attention(g, returns_weights=False):
    scores = g.op("batch_mat_mul", normal(g, [2, 3, 20, 8]), normal(g, [2, 3, 8, 30]))
    weights = g.op("softmax_v2", g.op("add", g.op("mul", scores, constant(g, 0.3)), normal(g, [2, 1, 1, 30])))
    if returns_weights:
        g.check(weights)
    return g.op("batch_mat_mul", weights, normal(g, [2, 3, 30, 10]))


def embedding(g):
    ids = g.argument("i64", np.array([[3, 0, 8]]))
    return g.op("add", g.op("gather_v2", normal(g, [9, 40]), ids, constant(g, 0, "i64")), normal(g, [3, 40]))


def linear(g, transposes):
    weights = g.rng.standard_normal([21, 40] if transposes else [40, 21])
    return g.op("relu", g.op("mat_mul", normal(g, [5, 40]), constant(g, weights), transpose_x2=transposes))


class ForHost(RoutesTest):
    def launches_of(self, build, **options):
        """Also checks the results, at fixed and at open sizes."""
        for dynamic in (True, False):
            g = Graph(dynamic)
            g.check(build(g, **options))
            arguments = g.source(), g.arrays, len(g.results)
            apart = self.run_ours(*arguments, ["--no-fuse", "--layout=none"])
            for found, expected in zip(self.run_ours(*arguments), apart, strict=True):
                np.testing.assert_allclose(found, expected, rtol=2e-6, atol=2e-6)
        return json.loads(self.succeeds("opforge", "plan", "graph.mlir", "--json"))["launches"]

    def ops_of(self, build, **options):
        return [launch["op"] for launch in self.launches_of(build, **options)]

    def test_activations(self):
        self.assertEqual(self.ops_of(gelu), ["GeluV2"])
        self.assertEqual(self.ops_of(gelu, half_first=True), ["GeluV2"])
        self.assertEqual(self.ops_of(tanh_gelu), ["GeluV2"])
        self.assertEqual(self.ops_of(mish), ["Mish"])

    def test_near_misses_stay_as_written(self):
        self.assertIn("Erf", self.ops_of(gelu, root=1.414)[0])
        self.assertIn("Erf", self.ops_of(gelu, one=2)[0])
        self.assertIn("Tanh", self.ops_of(tanh_gelu, cubic=0.0447)[0])
        self.assertIn("Tanh", self.ops_of(mish, of_other=True)[0])
        self.assertIn("Concat", "+".join(self.ops_of(rotary, cut=31)))

    def test_a_rotary_embedding_is_one_pass(self):
        self.assertEqual([launch["engine"] for launch in self.launches_of(rotary)], ["map-reduce"])

    def test_attention_stores_no_scores(self):
        [launch] = self.launches_of(attention)
        self.assertEqual((launch["engine"], launch["workspace_bytes"]), ("attention", 0))
        self.assertEqual(len(self.launches_of(attention, returns_weights=True)), 3)

    def test_an_embedding_is_one_pass_that_checks_its_indices(self):
        self.assertEqual(self.ops_of(embedding), ["GatherV2+Add"])
        np.save("ids.npy", np.array([[3, 9, 0]]))
        command = ["opforge", "run", "graph.mlir", "--random-inputs", "--input=a0=ids.npy"]
        self.refuses("GatherV2: 'indices' is 9 at [0, 1]", *command)

    def test_weights_are_packed_at_compile_time(self):
        for transposes in (False, True):
            [launch] = self.launches_of(linear, transposes=transposes)
            self.assertEqual((launch["input_formats"], launch["format"]), (["ND", "K1MK0"], "ND"))


unittest.main()

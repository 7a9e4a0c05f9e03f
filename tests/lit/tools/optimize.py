# Formats and fusion change no value: on seeded random graphs, and where padding lanes are known to go wrong.
# RUN: %python %s
import json
import unittest
from pathlib import Path

import numpy as np
from routes import Graph, RoutesTest, literal, tensor_type

AS_WRITTEN = ["--layout=none", "--no-fuse"]
TARGETS = ["--target=host", "--target=ascend910b"]


def weights(graph, values):
    array = np.asarray(values, "f4")
    type_ = tensor_type("f32", array.shape)
    return graph.define("f32", type_, f"arith.constant {literal(array)} : {type_}")


def axes(graph, values):
    array = np.array(values, "i8")
    type_ = tensor_type("i64", array.shape)
    return graph.define("i64", type_, f"arith.constant {literal(array)} : {type_}")


class Network:
    """Grows at random from one image. Each tensor is a value and its shape."""

    def __init__(self, graph):
        self.g = graph
        shape = (graph.pick([1, 2]), graph.pick([3, 16, 20]), graph.pick([4, 7]), graph.pick([5, 8]))
        declared = ["?", shape[1], "?", "?"] if graph.dynamic else shape
        self.tensors = [(graph.argument("f32", graph.rng.standard_normal(shape, "f4"), declared), shape)]

    def random(self, *shape):
        return weights(self.g, self.g.rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:])))

    def conv(self, x, shape):
        n, c, h, w = shape
        groups, k = self.g.pick([1, 1, 1, c]), self.g.pick([1, 3])
        out = c if groups > 1 else self.g.pick([5, 16, 24])
        if k == 3:
            x = self.g.op("constant_pad_nd", x, pad=[1, 1, 1, 1], value=self.g.pick([0.0, 0.0, 2.0]))
        return self.g.op("conv2d", x, self.random(out, c // groups, k, k), groups=groups), (n, out, h, w)

    def matmul(self, x, shape):
        width = self.g.pick([6, 16])
        if self.g.dynamic:
            return self.unary(x, shape)
        y = self.g.op("batch_mat_mul", x, self.random(shape[3], width))
        return self.g.op("add", y, self.random(width)), (*shape[:3], width)

    def unary(self, x, shape):
        return self.g.op(self.g.pick(["relu", "sigmoid", "tanh", "cos", "neg"]), x), shape

    def poison(self, x, shape):
        """Makes NaN of zero lanes."""
        y = self.g.op("sigmoid", x)
        y = self.g.op("mul", y, self.g.op("add", self.g.op("abs", x), weights(self.g, np.ones((shape[1], 1, 1)))))
        return self.g.op("mul", x, self.g.op("div", y, y)), shape

    def binary(self, x, shape):
        same = [y for y, other in self.tensors if other == shape]
        y = self.g.pick([self.g.pick(same), self.random(shape[1], 1, 1), self.random(1)])
        return self.g.op(self.g.pick(["add", "mul", "sub", "maximum"]), x, y), shape

    def norm(self, x, shape):
        variance = weights(self.g, self.g.rng.uniform(0.5, 2, shape[1]))
        return self.g.op("bn_infer", x, *(self.random(shape[1]) for _ in range(3)), variance, epsilon=1e-3), shape

    def pool(self, x, shape):
        return self.g.op(self.g.pick(["max_pool", "avg_pool"]), x, ksize=[3, 2], pads=[1, 1, 0, 1]), shape

    def pad(self, x, shape):
        n, c, h, w = shape
        y = self.g.op("pad_v3", x, axes(self.g, [0, 0, 0, 0, 1, 0, 2, -1]), mode=self.g.pick(["constant", "edge"]))
        return y, (n, c, h + 1, w + 1)

    def concat(self, x, shape):
        y, other = self.g.pick([t for t in self.tensors if (t[1][0], *t[1][2:]) == (shape[0], *shape[2:])])
        return self.g.op("concat", x, y, axis=1), (shape[0], shape[1] + other[1], *shape[2:])

    def split(self, x, shape):
        first = 16 if shape[1] > 16 else 2
        if shape[1] <= first:
            return self.conv(x, shape)
        parts = self.g.op("split_v", x, axes(self.g, [first, -1]), axes(self.g, [1]), num_split=2, count=2)
        self.g.check(parts[0])
        return parts[1], (shape[0], shape[1] - first, *shape[2:])

    def reduce(self, x, shape):
        mnemonic, which = self.g.pick(["sum", "max", "mean"]), self.g.pick([[1], [2, 3]])
        y = self.g.op(f"reduce_{mnemonic}", x, axes(self.g, which), keep_dims=True)
        return self.g.op("add", x, self.g.op("tanh", y)), shape

    def transpose(self, x, shape):
        return self.g.op("transpose", x, axes(self.g, [0, 1, 3, 2])), (*shape[:2], shape[3], shape[2])

    def round_trip(self, x, shape):
        format_ = self.g.pick(["NC1HWC0", "FRACTAL_NZ"])
        blocked = self.g.op("trans_data", x, src_format="NCHW", dst_format=format_)
        self.g.check(blocked)
        return self.g.op("trans_data", self.g.op("cos", blocked), src_format=format_, dst_format="NCHW"), shape

    def grow(self, count):
        steps = [self.conv] * 4 + [self.unary, self.binary] * 2 + [self.matmul, self.poison, self.norm, self.pool]
        steps += [self.pad, self.concat, self.split, self.reduce, self.transpose, self.round_trip]
        for _ in range(count):
            self.tensors.append(self.g.pick(steps)(*self.g.pick(self.tensors[-2:])))
        self.g.check(self.tensors[-1][0], self.g.pick(self.tensors)[0])


class Values(RoutesTest):
    def results(self, graph, *flags):
        return self.run_ours(graph.source(), graph.arrays, len(graph.results), flags)

    def test_random_graphs_give_the_same_values_with_and_without_the_passes(self):
        for seed, dynamic in enumerate([False, True]):
            graph = Graph(dynamic)
            graph.rng = np.random.default_rng(seed)
            for _ in range(25):
                Network(graph).grow(12)
            expected = self.results(graph, *AS_WRITTEN)
            for flags in [[TARGETS[0]], [TARGETS[1]], [TARGETS[1], "--layout=greedy"], ["--layout=local", "--no-fuse"]]:
                for got, want, y in zip(self.results(graph, *flags), expected, graph.results, strict=True):
                    with self.subTest(graph.lines.get(y.name.split("#")[0]), flags=flags):
                        self.assertTrue(np.isfinite(want).all())
                        np.testing.assert_allclose(got, want, atol=2e-4 * max(1, np.abs(want).max()))

    def test_random_graphs_stay_close_in_half_precision(self):
        for seed, target in enumerate(TARGETS * 2):
            graph = Graph(dynamic=seed >= len(TARGETS))
            graph.rng = np.random.default_rng(seed)
            for _ in range(12):
                Network(graph).grow(8)
            expected = self.results(graph, *AS_WRITTEN)
            for got, want in zip(self.results(graph, target, "--precision=f16"), expected, strict=True):
                np.testing.assert_allclose(got, want, atol=2e-2 * max(1, np.abs(want).max()))

    def test_pitfalls(self):
        g = Graph(dynamic=False)
        wanted = []

        def image(values):
            return g.argument("f32", np.array(values, "f4").reshape(1, -1, 1, 1))

        def blocked(x):
            return g.op("trans_data", x, src_format="NCHW", dst_format="NC1HWC0")

        def plain(x):
            return g.op("trans_data", x, src_format="NC1HWC0", dst_format="NCHW")

        def heavy(x, channels):
            return g.op("conv2d", x, weights(g, np.eye(channels).reshape(channels, channels, 1, 1)))

        def expect(y, values):
            g.check(y)
            wanted.append(values)

        for channels in [3, 5]:
            ones, filter_ = image([1] * channels), weights(g, np.ones((1, channels, 1, 1)))
            for x in [blocked(ones), heavy(ones, channels)]:
                y = g.op("conv2d", g.op("div", x, x), filter_)
                expect(plain(y) if "trans_data" in g.lines[x.name.split("#")[0]] else y, [channels])
            for x in [blocked(image([0] * channels)), heavy(image([0] * channels), channels)]:
                expect(g.op("reduce_sum", g.op("exp", x), axes(g, [1])), [channels])
        expect(g.op("reduce_max", heavy(image([-3, -1, -2]), 3), axes(g, [1])), [-1])
        expect(g.op("reduce_min", heavy(image([1, 1, 1]), 3), axes(g, [1])), [1])
        expect(g.op("reduce_mean", heavy(image([1, 1, 1]), 3), axes(g, [1])), [1])
        joined = g.op("concat", heavy(image([1, 2, 3]), 3), heavy(image([4, 5]), 2), axis=1)
        expect(blocked(joined), [1, 2, 3, 4, 5] + [0] * 11)
        expect(blocked(plain(g.op("exp", blocked(image([0, 0, 0]))))), [1, 1, 1] + [0] * 13)
        expect(g.op("exp", blocked(image([0, 0, 0]))), [1, 1, 1] + [0] * 13)
        negative = g.argument("f32", np.array([[[[-1, -2], [-3, -4]]]], "f4"))
        padded = g.op("constant_pad_nd", heavy(negative, 1), pad=[1, 1, 1, 1])
        expect(g.op("max_pool", padded, ksize=[2, 2], strides=[2, 2]), [0] * 4)

        for target in TARGETS:
            for layout in ["best", "greedy", "none"]:
                with self.subTest(target=target, layout=layout):
                    self.assertEqual(
                        [y.ravel().tolist() for y in self.results(g, target, f"--layout={layout}")], wanted
                    )

    def test_the_dirty_lanes_of_an_argument_are_cleaned(self):
        type_ = "tensor<1x1x1x1x16xf32, #npu.layout<NC1HWC0, c0 = 16, origin = NCHW [1, 3, 1, 1]>>"
        source = f"""func.func @main(%x: {type_}) -> tensor<*xf32> {{
          %plain = npu.trans_data %x from "NC1HWC0" to "NCHW" : {type_} -> tensor<*xf32>
          %y = npu.trans_data %plain from "NCHW" to "NC1HWC0" : tensor<*xf32> -> tensor<*xf32>
          return %y : tensor<*xf32>
        }}"""
        y = self.run_graph(source, np.ones((1, 1, 1, 1, 16), "f4"))
        self.assertEqual(y.ravel().tolist(), [1] * 3 + [0] * 13)

    def test_the_arena_is_close_to_the_largest_live_set(self):
        for seed in range(4):
            graph = Graph(dynamic=False)
            graph.rng = np.random.default_rng(seed)
            Network(graph).grow(60)
            Path("graph.mlir").write_text(graph.source())
            plan = json.loads(self.succeeds("opforge", "plan", "graph.mlir", "--json", TARGETS[1]))
            self.assertLessEqual(plan["peak_bytes"], 1.2 * plan["live_bytes"])

    def test_an_error_in_a_fused_launch_names_its_step(self):
        Path("graph.mlir").write_text("""func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<*xf32> {
          %sum = npu.add %x, %y : (tensor<?xf32>, tensor<?xf32>) -> tensor<*xf32>
          %z = npu.relu %sum : tensor<*xf32> -> tensor<*xf32>
          return %z : tensor<*xf32>
        }""")
        self.assertIn("Add+Relu", self.succeeds("opforge", "plan", "graph.mlir"))
        np.save("x.npy", np.ones(2, "f4"))
        np.save("y.npy", np.ones(3, "f4"))
        self.refuses("graph.mlir:2:18: Add: cannot", "opforge", "run", "graph.mlir", "--input=x.npy", "--input=y.npy")


if __name__ == "__main__":
    unittest.main()

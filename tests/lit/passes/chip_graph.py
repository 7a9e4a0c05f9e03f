# What the passes change for a chip gives the same values in fewer launches, and none that the chip lacks.
# RUN: %python %s
import itertools
import json
import os
import unittest

import numpy as np
from models import ModelTest, model, node, save

CHIP = "--target=ascend910b"


def ints(*values):
    return np.array(values, "i8")


def transposed_conv(x, w, bias, group, strides, dilations, low, sizes):
    """Adds each tap to the position that it reaches."""
    y = np.zeros((len(x), len(bias), *sizes), "f4") + bias.reshape(-1, *[1] * len(sizes))
    for channel, at, tap in itertools.product(range(len(w)), np.ndindex(*x.shape[2:]), np.ndindex(*w.shape[2:])):
        position = np.multiply(at, strides) + np.multiply(tap, dilations) - low
        if (position >= 0).all() and (position < sizes).all():
            first = channel // (len(w) // group) * w.shape[1]
            terms = np.outer(x[(slice(None), channel, *at)], w[(channel, slice(None), *tap)])
            y[(slice(None), slice(first, first + w.shape[1]), *position)] += terms
    return y


def random_transposed_conv(rng):
    """Its operands, its attributes, and its result."""
    rank, group = rng.choice([1, 2, 2]), int(rng.choice([1, 1, 2, 3]))
    size, taps, strides, dilations = rng.integers(1, [[6], [5], [4], [3]], (4, rank))
    if rng.random() < 0.4:
        strides[:] = strides[0]
    x = rng.integers(-4, 5, (rng.integers(1, 3), group * rng.integers(1, 3), *size)).astype("f4")
    w = rng.integers(-4, 5, (x.shape[1], rng.integers(1, 4), *taps)).astype("f4")
    bias = rng.integers(-4, 5, group * w.shape[1]).astype("f4") * rng.integers(2)
    extra = rng.integers(0, strides)
    whole = (size - 1) * strides + (taps - 1) * dilations + 1 + extra
    attributes = {"strides": strides, "dilations": dilations, "output_padding": extra}
    mode = str(rng.choice(["NOTSET", "NOTSET", "NOTSET", "SAME_UPPER", "SAME_LOWER"]))
    sizes = size * strides
    if rng.random() < 0.25:
        sizes = attributes["output_shape"] = rng.integers(1, whole + 3)
    low = (np.maximum(whole - sizes, 0) + (mode != "SAME_UPPER")) // 2
    if mode == "NOTSET" and "output_shape" not in attributes:
        low = rng.integers(0, whole)
        high = rng.integers(0, whole - low + 1)
        sizes, attributes["pads"] = whole - low - high, np.concatenate([low, high])
    attributes = {name: values.tolist() for name, values in attributes.items()} | {"group": group, "auto_pad": mode}
    return x, w, bias, attributes, transposed_conv(x, w, bias, group, strides, dilations, low, sizes)


class ChipGraph(ModelTest):
    def launches(self, proto, *flags):
        plan = json.loads(self.succeeds("opforge", "plan", save(proto), CHIP, "--json", *flags))
        return [launch["op"] for launch in plan["launches"] if launch["unit"] != "view"]

    def assert_chip_runs(self, proto, feeds, launches):
        self.assertEqual(self.launches(proto), launches)
        expected = self.run_model(proto, feeds, "--layout=none", "--no-fuse")
        for name, y in self.run_model(proto, feeds, CHIP).items():
            np.testing.assert_allclose(y, expected[name], 1e-5, 1e-5)

    def test_transposed_convolutions_become_convolutions(self):
        for seed in range(int(os.environ.get("OPFORGE_SEEDS", "4"))):
            rng = np.random.default_rng(seed)
            nodes, feeds, constants, expected = [], {}, {}, {}
            for case in range(25):
                x, w, bias, attributes, y = random_transposed_conv(rng)
                feeds[f"x{case}"] = x
                (feeds if case % 5 == 0 else constants).update({f"w{case}": w, f"b{case}": bias})
                operands = f"x{case}, w{case}" + (f", b{case}" if bias.any() else "")
                nodes.append(node("ConvTranspose", operands, f"y{case}", **attributes))
                if case % 3 == 0:
                    nodes.append(node("Relu", f"y{case}", f"z{case}"))
                expected[nodes[-1].output[0]] = (np.maximum(y, 0) if case % 3 == 0 else y, attributes)
            inputs = {name: [None] * x.ndim if seed % 2 and name[0] == "x" else x for name, x in feeds.items()}
            proto = model(nodes, inputs, expected, constants)
            self.succeeds("opforge", "import", save(proto), "-o", "model.mlir")
            adapted = self.succeeds("opforge-opt", "model.mlir", "--npu-adapt-to-chip=target=ascend910b")
            self.assertNotIn("conv2d_transpose", adapted)
            for name, y in self.run_model(proto, feeds, CHIP).items():
                np.testing.assert_array_equal(y, expected[name][0], f"seed {seed}, {name}: {expected[name][1]}")

    def test_a_transposed_convolution_may_be_blocked_by_hand(self):
        source = """func.func @main(%x: tensor<1x20x3x4xf32>, %w: tensor<20x5x3x3xf32>) -> tensor<*xf32> {
          %b = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<1x20x3x4xf32> -> tensor<*xf32>
          %y = "npu.conv2d_transpose"(%b, %w) {strides = array<i64: 2, 2>}
              : (tensor<*xf32>, tensor<20x5x3x3xf32>) -> tensor<*xf32>
          return %y : tensor<*xf32>
        }"""
        rng = np.random.default_rng(0)
        x, w = (rng.integers(-4, 5, shape).astype("f4") for shape in [(1, 20, 3, 4), (20, 5, 3, 3)])
        np.testing.assert_array_equal(self.run_graph(source, x, w, flags=[CHIP]), self.run_graph(source, x, w))
        self.assertNotIn("Conv2DTranspose", self.succeeds("opforge", "plan", "graph.mlir", CHIP))

    def test_an_upsampling_block_is_one_convolution_between_two_moves(self):
        rng = np.random.default_rng(0)
        nodes = [
            node("ConvTranspose", "x, w", "up", strides=[2, 2], pads=[1, 1, 1, 1]),
            node("BatchNormalization", "up, s, s, s, s", "normal"),
            node("Relu", "normal", "y"),
        ]
        feeds = {"x": rng.random((1, 16, 32, 32), "f4")}
        proto = model(nodes, feeds, "y", {"w": rng.random((16, 16, 4, 4), "f4") - 0.5, "s": rng.random(16, "f4") + 1})
        self.assert_chip_runs(proto, feeds, ["TransData", "Conv2D+Relu", "TransData+DepthToSpace+PadV3"])
        self.assertIn("Conv2DTranspose", self.succeeds("opforge", "plan", "model.onnx"))

    def test_moves_are_not_fused_into_short_stores(self):
        nodes = [
            node("Conv", "x, w", "a"),
            node("Conv", "x, w", "b"),
            node("Concat", "a, b", "both", axis=1),
            node("Conv", "both, w", "y"),
        ]
        proto = model(nodes, {"x": (np.float16, [1, 16, 64, 64])}, "y", {"w": np.ones((8, 16, 1, 1), "f2")})
        plan = json.loads(self.succeeds("opforge", "plan", save(proto), CHIP, "--json"))
        for estimate in (launch["estimate"] for launch in plan["launches"] if launch["engine"] == "move"):
            self.assertGreater((estimate["load_bytes"] + estimate["store_bytes"]) / estimate["bursts"], 256)

    def test_masks_and_positions_are_computed_at_compile_time(self):
        nodes = [
            node("Shape", "x", "shape"),
            node("Gather", "shape, zero", "length"),
            node("Range", "zero, length, one", "positions"),
            node("Unsqueeze", "positions, last", "column"),
            node("LessOrEqual", "positions, column", "causal"),
            node("Cast", "causal", "ones", to=1),
            node("CumSum", "ones, one", "counts"),
            node("MatMul", "counts, ones", "table"),
            node("Div", "x, table", "y"),
        ]
        constants = {"zero": np.int64(0), "one": np.int64(1), "last": ints(1)}
        proto = model(nodes, {"x": ["n", "n"]}, "y", constants)
        self.assertEqual(self.launches(proto, "--dim=n=300"), ["Div"])
        x = {"x": np.ones((300, 300), "f4")}
        self.assert_same(self.run_model(proto, x, CHIP, "--dim=n=300")["y"], self.run_model(proto, x)["y"])
        # At 24 MiB and more, they are left for the run.
        self.assertIn("Cumsum", self.launches(proto, "--dim=n=5000"))

    def test_products_read_their_right_operands_transposed(self):
        rng = np.random.default_rng(0)
        nodes = [
            node("Transpose", "k", "keys", perm=[1, 2, 0]),
            node("MatMul", "q, keys", "scores"),
            node("Transpose", "v", "values", perm=[0, 2, 1]),
            node("MatMul", "scores, values", "mixed"),
            node("MatMul", "mixed, w", "y"),
        ]
        feeds = {
            name: rng.random(shape, "f4") for name, shape in {"q": (2, 3, 4), "k": (5, 2, 4), "v": (2, 6, 5)}.items()
        }
        proto = model(nodes, feeds, "y", {"w": rng.random((2, 6, 20), "f4")})
        self.assert_chip_runs(proto, feeds, ["Transpose", *["BatchMatMul"] * 3])

    def test_a_constant_gather_of_slices_is_a_view_or_a_gather_of_rows(self):
        feeds = {"x": np.arange(24, dtype="f4").reshape(2, 3, 4)}

        def gather(indices):
            return model([node("GatherND", "x, i", "y")], feeds, "y", {"i": ints(*indices)})

        self.assert_chip_runs(gather(np.ndindex(2, 3)), feeds, [])
        self.assert_chip_runs(gather([[[1, -1]], [[0, 1]]]), feeds, ["GatherV2"])
        self.refuses("3", "opforge", "run", save(gather([[0, 3]])), CHIP, "--random-inputs")

    def test_zero_points_of_zero_are_dropped(self):
        rng = np.random.default_rng(0)
        feeds = {"a": rng.integers(-128, 128, (3, 40), "i1")}
        for left, right, operands in [(0, 0, 2), (1, 0, 3), (0, 1, 4)]:
            constants = {"b": rng.integers(-128, 128, (40, 5), "i1"), "l": np.int8(left), "r": np.full(5, right, "i1")}
            proto = model([node("MatMulInteger", "a, b, l, r", "y")], feeds, "y", constants)
            self.assert_chip_runs(proto, feeds, ["MatMulInteger"])
            plan = json.loads(self.succeeds("opforge", "plan", "model.onnx", CHIP, "--json"))
            self.assertEqual(len(plan["launches"][0]["input_formats"]), operands)


unittest.main()

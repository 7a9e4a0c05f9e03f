# --precision rounds weights and activations, and nothing that needs f32's range or bits.
# RUN: %python %s
import json
import unittest
from pathlib import Path

import numpy as np
from models import ModelTest, model, node, save

TOLERANCES = {"f16": 4e-3, "bf16": 3e-2}
RNG = np.random.default_rng(0)


def normal(*shape, scale=1):
    return (RNG.standard_normal(shape) * scale).astype("f4")


WEIGHTS = {"w": normal(64, 64, scale=0.12), "v": normal(64, 64, scale=0.12), "last": np.array([-1])}
F = np.float32


class Precision(ModelTest):
    def assert_close(self, nodes, feeds, constants=None, narrow=("f16", "bf16")):
        """Compares `y` with that of f32, at fixed and open sizes. The precisions in `narrow` must round it."""
        for inputs in [feeds, {name: (x.dtype, [None] * x.ndim) for name, x in feeds.items()}]:
            proto = model(nodes, inputs, "y", WEIGHTS | (constants or {}))
            want = self.run_model(proto, feeds)["y"]
            self.assertTrue(np.isfinite(want).all())
            for precision, tolerance in TOLERANCES.items():
                with self.subTest(precision, fixed=inputs is feeds):
                    got = self.run_model(proto, feeds, f"--precision={precision}")["y"]
                    self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
                    np.testing.assert_allclose(got, want, 0, tolerance * np.abs(want).max())
                    self.assertEqual((got != want).any(), precision in narrow)

    def launches(self, nodes, feeds, constants):
        path = save(model(nodes, feeds, "y", WEIGHTS | constants))
        plan = json.loads(self.succeeds("opforge", "plan", path, "--json", "--precision=f16"))
        return [launch["op"] for launch in plan["launches"]]

    def test_a_written_out_rms_norm_squares_in_f32_in_one_launch(self):
        for square in [node("Pow", "h, two", "squares"), node("Mul", "h, h", "squares")]:
            nodes = [
                node("MatMul", "x, w", "h"),
                square,
                node("ReduceMean", "squares, last", "mean"),
                node("Add", "mean, epsilon", "sum"),
                node("Sqrt", "sum", "root"),
                node("Div", "h, root", "normal"),
                node("MatMul", "normal, v", "y"),
            ]
            feeds = {"x": normal(4, 64) * np.array([[1000], [1], [0], [1e-3]], "f4")}
            constants = {"two": F(2), "epsilon": F(1e-12)}
            self.assert_close(nodes, feeds, constants)
            self.assertEqual(len(self.launches(nodes, feeds, constants)), len(["Cast", "w", "norm", "v", "Cast"]))

    def test_masks_that_do_not_fit_give_no_nan(self):
        keep = RNG.integers(0, 2, (4, 64))
        keep[0] = 0
        ways = [
            [node("Cast", "keep", "k", to=1), node("Sub", "one, k", "drop"), node("Mul", "drop, least", "mask")],
            [node("Cast", "keep", "k", to=9), node("Where", "k, one, least", "mask")],
            [node("Identity", "given", "mask")],
        ]
        for way in ways:
            for least in [np.finfo("f4").min, F(-1e9), F(-1e4)]:
                nodes = [
                    *way,
                    node("MatMul", "x, w", "scores"),
                    node("Add", "scores, mask", "masked"),
                    node("Softmax", "masked", "p"),
                    node("MatMul", "p, v", "y"),
                ]
                feeds = {"x": normal(4, 64), "keep": keep, "given": (1 - keep).astype("f4") * least}
                self.assert_close(nodes, feeds, {"one": F(1), "least": least})

    def test_products_stay_in_f32_where_their_operands_do_not_fit(self):
        feeds = {"x": normal(4, 64)}
        for scale in [1e6, 1e-9]:
            self.assert_close([node("MatMul", "x, u", "y")], feeds, {"u": normal(64, 8, scale=scale)}, ["bf16"])
        nodes = [node("Mul", "x, million", "h"), node("MatMul", "h, w", "g"), node("MatMul", "g, v", "y")]
        self.assert_close(nodes, feeds, {"million": F(1e6)}, ["bf16"])

    def test_sums_may_pass_the_range(self):
        nodes = [node("MatMul", "x, w", "h"), node("Abs", "h", "size"), node("ReduceSum", "size", "y")]
        self.assert_close(nodes, {"x": normal(4, 64, scale=2000)})

    def test_positions_keep_their_phases(self):
        nodes = [node("Cast", "ids", "p", to=1), node("MatMul", "p, rates", "angles"), node("Cos", "angles", "y")]
        self.assert_close(nodes, {"ids": np.array([[4097], [100001]])}, {"rates": normal(1, 8)}, [])

    def test_sizes_that_are_computed_in_floats_are_exact(self):
        nodes = [
            node("Conv", "x, filter", "h"),
            node("Shape", "h", "shape"),
            node("Cast", "shape", "sizes", to=1),
            node("Mul", "sizes, scales", "scaled"),
            node("Cast", "scaled", "wanted", to=7),
            node("Resize", "h, , , wanted", "larger"),
            node("Resize", "larger, , scales", "y"),
        ]
        constants = {"filter": normal(2, 2, 1, 1), "scales": np.array([1, 1, 1, 1.0004], "f4")}
        self.assert_close(nodes, {"x": normal(1, 2, 1, 4099)}, constants)

    def test_an_embedding_is_stored_narrow_and_once(self):
        nodes = [
            node("Gather", "w, ids", "tokens"),
            node("LayerNormalization", "tokens, gamma", "h", epsilon=1e-12),
            node("Transpose", "w", "head"),
            node("MatMul", "h, head", "y"),
        ]
        feeds, constants = {"ids": np.array([3, 9])}, {"gamma": normal(64), "v": F(0)}
        self.assert_close(nodes, feeds, constants)
        self.assertEqual(self.launches(nodes, feeds, constants), ["GatherV2", "LayerNormV3", "MatMul", "Cast"])
        self.succeeds("opforge", "import", "model.onnx", "-o", "model.mlir")
        passes = ["--npu-fuse=target=ascend910b", "--npu-lower-precision", "--npu-assign-formats=target=ascend910b"]
        lines = self.succeeds("opforge-opt", "model.mlir", *passes).splitlines()
        tables = [line.split(" : ")[-1] for line in lines if "constant dense" in line and "64x64" in line]
        self.assertEqual(tables, ["tensor<64x64xf16>"])

    def test_control_flow_and_blocked_tensors_keep_f32(self):
        source = """func.func @main(%x: tensor<4x4xf32>, %c: i1) -> tensor<*xf32> {
          %a = npu.mat_mul %x, %x : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
          %b = scf.if %c -> tensor<4x4xf32> {
            %p = npu.mat_mul %a, %x : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
            scf.yield %p : tensor<4x4xf32>
          } else {
            scf.yield %a : tensor<4x4xf32>
          }
          %z = npu.trans_data %b from "ND" to "FRACTAL_NZ" : tensor<4x4xf32> -> tensor<*xf32>
          %d = npu.mat_mul %z, %a : (tensor<*xf32>, tensor<4x4xf32>) -> tensor<*xf32>
          %y = npu.trans_data %d from "FRACTAL_NZ" to "ND" : tensor<*xf32> -> tensor<*xf32>
          return %y : tensor<*xf32>
        }"""
        x = RNG.integers(-2, 3, (4, 4)).astype("f4")
        y = self.run_graph(source, x, np.True_, flags=["--precision=f16"])
        self.assert_same(y + 0, np.linalg.matrix_power(x, 5) + 0)
        self.assertIn("xbf16>", self.succeeds("opforge-opt", "graph.mlir", "--npu-compile=precision=bf16"))
        self.assertNotIn("f16", self.succeeds("opforge-opt", "graph.mlir", "--npu-compile"))

    def test_a_dump_keeps_the_names(self):
        proto = model([node("MatMul", "x, w", "h"), node("Relu", "h", "y")], {"x": [4, 64]}, "y", WEIGHTS)
        self.run_model(proto, {"x": normal(4, 64)}, "--precision=f16", "--dump=half")
        tensors = json.loads(Path("half/index.json").read_text())["tensors"]
        types = {tensor["name"]: tensor["dtype"] for tensor in tensors}
        self.assertEqual(types, {"x:f16": "f16", "h": "f16", "y": "f16", "y:f32": "f32"})
        self.refuses("f8", "opforge", "run", "model.onnx", "--precision=f8")


unittest.main()

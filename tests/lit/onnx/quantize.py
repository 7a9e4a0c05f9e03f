# Linear quantization, against NumPy.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, code, model, node, save

# With ties, and beyond each limit.
X = np.array([[-1e9, -2.5, -0.5, 0.5, 1.5], [2.5, 3, 100.25, 300, np.inf]], "f4")


def quantize(x, scale, zero):
    limits = np.iinfo(zero.dtype)
    return np.clip(np.rint(x / scale) + zero, limits.min, limits.max).astype(zero.dtype)


class Quantize(ModelTest):
    def test_each_granularity(self):
        blocks = np.array([[1, 2, 4], [0.5, 1, 8]], "f4")
        cases = {
            "tensor": (np.float32(1), np.uint8(3), {}, lambda p: p),
            "rows": (np.array([1, 0.5], "f4"), np.array([-3, 7], "i1"), {"axis": -2}, lambda p: p[:, None]),
            "columns": (np.arange(1, 6, dtype="f4"), np.arange(5, dtype="u2"), {}, lambda p: p),
            "blocks": (blocks, blocks.astype("i2"), {"block_size": 2}, lambda p: p.repeat(2, 1)[:, :5]),
        }
        nodes, feeds, expected = [], {"x": X}, {}
        for name, (scale, zero, attributes, spread) in cases.items():
            feeds |= {f"{name}_s": scale, f"{name}_z": zero}
            nodes.append(node("QuantizeLinear", f"x, {name}_s, {name}_z", name, **attributes))
            nodes.append(node("DequantizeLinear", f"{name}, {name}_s, {name}_z", f"{name}_back", **attributes))
            expected[name] = quantize(X, spread(scale), spread(zero))
            expected[f"{name}_back"] = (expected[name].astype("f4") - spread(zero)) * spread(scale)
        self.check(nodes, feeds, expected, dims={"x": ["n", "m"]})

    def test_types_without_a_zero_point(self):
        float8_e4m3 = 17
        nodes = [
            node("QuantizeLinear", "x, one", "plain"),
            node("QuantizeLinear", "x, one", "signed", output_dtype=code("i1")),
            node("DequantizeLinear", "signed, half", "narrow"),
            node("QuantizeLinear", "x, one", "fp8", output_dtype=float8_e4m3),
            node("DequantizeLinear", "fp8, one", "saturated"),
        ]
        signed = quantize(X, 1, np.int8(0))
        expected = {"plain": quantize(X, 1, np.uint8(0)), "signed": signed, "narrow": signed.astype("f2") / 2}
        expected["saturated"] = np.array([[-448, -2.5, -0.5, 0.5, 1.5], [2.5, 3, 104, 288, 448]], "f4")
        self.check(nodes, {"x": X}, expected, {"one": np.float32(1), "half": np.float16(0.5)})

    def test_four_bits(self):
        uint4, int4, float4 = 21, 22, 23
        nodes = [node("Cast", "count", "low", to=int4), node("Cast", "low", "wrapped", to=code("i4"))]
        for name, dtype in (("unsigned", uint4), ("signed", int4), ("real", float4)):
            nodes.append(node("QuantizeLinear", "x, one", f"{name}4", output_dtype=dtype))
            nodes.append(node("DequantizeLinear", f"{name}4, one", name))
        x = np.array([-99, -2.5, -0.75, 0.25, 1.25, 1.5, 3.5, 5, 5.1, 12, 99], "f4")
        expected = {
            "wrapped": np.array([7, -8, -1], "i4"),
            "unsigned": np.clip(np.rint(x), 0, 15),
            "signed": np.clip(np.rint(x), -8, 7),
            "real": np.array([-6, -2, -1, 0, 1, 1.5, 4, 4, 6, 6, 6], "f4"),
        }
        feeds = {"x": x, "count": np.array([7, 8, -17], "i4")}
        self.check(nodes, feeds, expected, {"one": np.float32(1)}, dims={"x": ["n"]})

    def test_whole_blocks_of_4_bit_weights(self):
        scales, codes = np.arange(1, 21, dtype="f4").reshape(2, 10), np.arange(80, dtype="u1") % 13
        dequantize = node("DequantizeLinear", "w, scales", "real", axis=0, block_size=4)
        proto = model([dequantize, node("MatMul", "x, real", "y")], {"x": ["n", 8]}, ["y"], {"scales": scales})
        packed = codes[::2] | codes[1::2] << 4
        proto.graph.initializer.add(name="w", data_type=22, dims=[8, 10], raw_data=packed.tobytes())
        self.assertEqual(self.shapes(proto)["y"], ["n", 10])
        weights = ((codes ^ 8).astype("f4") - 8).reshape(8, 10) * scales.repeat(4, 0)
        np.testing.assert_array_equal(self.run_model(proto, {"x": np.eye(8, dtype="f4")})["y"], weights)

    def test_dynamic(self):
        dynamic = node("DynamicQuantizeLinear", "x", "y, scale, zero")
        for values, scale, zero in (([-10, 0.9, 500], 2, 5), ([0, 0], 1, 0)):
            x, scale, zero = np.array(values, "f4"), np.float32(scale), np.uint8(zero)
            expected = {"y": quantize(x, scale, zero), "scale": scale, "zero": zero}
            self.check([dynamic], {"x": x}, expected, dims={"x": ["n"]})

    def test_refusals(self):
        for message, attributes in (
            ("'block_size' is -1, expected at least 0", {"block_size": -1}),
            ("input 1 has rank 1, expected 0 or 2", {"block_size": 2}),
        ):
            path = save(model([node("QuantizeLinear", "x, s", "y", **attributes)], {"x": [2, 4], "s": [2]}, ["y"]))
            self.refuses(message, "opforge", "compile", path, "-o", "model.so")


unittest.main()

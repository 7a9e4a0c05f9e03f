# Convolutions and matrix products of 8-bit operands, and onnxruntime's other quantized operators, against NumPy.
# RUN: %python %s
import unittest

import numpy as np
from heads import RANDOM, attend, merge, normal, split
from models import ModelTest, contrib, model, node, save


def integers(dtype, *shape):
    return RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)


def convolve(x, w):
    return np.einsum("ncik,ock->noi", np.lib.stride_tricks.sliding_window_view(x, w.shape[2], 2), w)


def fields(packed, bits):
    return (packed[..., None] >> np.arange(0, 8, bits) & 2**bits - 1).reshape(*packed.shape[:-1], -1).astype("f4")


def quantized(real):
    return np.clip(np.rint(real * 8) + 90, 0, 255).astype("u1")


# Scales are powers of two, so that every way to round agrees.
X, W, SCALES = integers("u1", 2, 4, 6), integers("i1", 6, 3), np.array([1, 2, 4], "f4") / 256
REAL, WEIGHTS = (X.astype("f4") - 100) / 32, (W.astype("f4") - 1) * SCALES
CONSTANTS = {"xs": np.float32(1 / 32), "xz": np.uint8(100), "ys": np.float32(1 / 8), "yz": np.uint8(90)}
CONSTANTS |= {"w": W, "ws": SCALES, "wz": np.ones(3, "i1"), "bias": np.array([-900, 0, 5000], "i4"), "b": normal(3)}
DIMS = {"x": ["n", 4, 6]}


class QuantizedProducts(ModelTest):
    def test_integer_convolutions_are_exact_past_24_bits(self):
        nodes, feeds, expected = [], {"zero": np.array([1, 2], "u1")}, {}
        for channels in (3, 600, 3000):
            x, w = integers("u1", 1, channels, 4) | 192, integers("u1", 2, channels, 3) | 192
            feeds |= {f"x{channels}": x, f"w{channels}": w}
            nodes.append(node("ConvInteger", f"x{channels}, w{channels}, , zero", f"y{channels}"))
            expected[f"y{channels}"] = convolve(x.astype("i4"), w.astype("i4") - feeds["zero"][:, None, None])
        self.check(nodes, feeds, expected)

    def test_products_and_convolutions(self):
        taps = integers("i1", 3, 4, 2)
        bias = CONSTANTS["bias"] * SCALES / 32
        sums = convolve(REAL, (taps.astype("f4") - 1) * SCALES[:, None, None]) + bias[:, None]
        nodes = [
            node("QLinearMatMul", "x, xs, xz, w, ws, wz, ys, yz", "product"),
            node("QLinearConv", "x, xs, xz, taps, ws, wz, ys, yz, bias", "conv"),
            contrib("QLinearConv", "last, xs, xz, taps, ws, wz, ys, yz, bias", "conv_last", channels_last=1),
            contrib("QGemm", "turned, xs, xz, w, ws, wz, bias, ys, yz", "gemm", transA=1, alpha=0.5),
            contrib("QGemm", "turned, xs, xz, w, ws, wz", "real_gemm", transA=1),
            contrib("MatMulIntegerToFloat", "x, w, xs, ws, xz, wz, b", "real"),
            contrib("DynamicQuantizeMatMul", "spanning, w, ws, wz, b", "dynamic"),
        ]
        spanning = REAL.copy()
        spanning[0, 0, :2] = -100 / 32, 155 / 32
        expected = {
            "product": quantized(REAL @ WEIGHTS),
            "conv": quantized(sums),
            "conv_last": quantized(sums).transpose(0, 2, 1),
            "gemm": quantized((REAL[0] @ WEIGHTS + bias) / 2),
            "real_gemm": REAL[0] @ WEIGHTS,
            "real": REAL @ WEIGHTS + CONSTANTS["b"],
            "dynamic": spanning @ WEIGHTS + CONSTANTS["b"],
        }
        feeds = {"x": X, "last": X.transpose(0, 2, 1).copy(), "turned": X[0].T.copy(), "spanning": spanning}
        self.check(nodes, feeds, expected, CONSTANTS | {"taps": taps}, dims=DIMS)

    def test_operators_between_dequantizing_and_quantizing(self):
        x, y = "x, xs, xz", "ys, yz"
        powers = np.exp(REAL)
        cases = {
            "Add": (f"{x}, x, xs, , {y}", {}, REAL + X / 32),
            "Mul": (f"{x}, {x}, {y}", {}, REAL * REAL),
            "Sigmoid": (f"{x}, {y}", {}, powers / (1 + powers)),
            "LeakyRelu": (f"{x}, {y}", {"alpha": 0.5}, np.maximum(REAL, REAL / 2)),
            "AveragePool": (f"{x}, {y}", {"kernel_shape": [2]}, (REAL[..., 1:] + REAL[..., :-1]) / 2),
            "GlobalAveragePool": (f"{x}, {y}", {"channels_last": 1}, REAL.mean(1, keepdims=True)),
            "Concat": (f"{y}, {x}, x, {y}", {"axis": 1}, np.concatenate([REAL, (X - 90.0) / 8], 1)),
            "Where": (f"flags, {x}, x, {y}, {y}", {}, np.where(X > 128, REAL, (X - 90.0) / 8)),
            "Softmax": (f"{x}, {y}", {"axis": 1, "opset": 11}, powers / powers.sum((1, 2), keepdims=True)),
        }
        nodes = [contrib(f"QLinear{name}", inputs, name, **more) for name, (inputs, more, _) in cases.items()]
        nodes += [contrib("DequantizeLinear", x, "real"), contrib("QuantizeLinear", f"real, {y}", "again")]
        expected = {name: quantized(case[2]) for name, case in cases.items()} | {"again": quantized(REAL)}
        self.check(nodes, {"x": X, "flags": X > 128}, expected, CONSTANTS, dims=DIMS)

    def test_attention_and_lstm_with_quantized_weights(self):
        w, bias, r = integers("i1", 6, 12), normal(12), integers("i1", 1, 3, 12)
        constants = CONSTANTS | {"w": w, "s": np.array([1 / 256], "f4"), "b": bias, "z": np.zeros(1, "i1")}
        constants |= {"w3": w[None], "r": r, "real_w": w.T[None] / np.float32(256)}
        constants["real_r"] = r.transpose(0, 2, 1) / np.float32(256)
        nodes = [
            contrib("QAttention", "x, w, b, xs, s, , xz", "y", num_heads=2),
            contrib("DynamicQuantizeLSTM", "real, w3, r, , , , , , s, z, s, z", "steps", hidden_size=3),
            node("LSTM", "real, real_w, real_r", "real_steps"),
            node("Sub", "steps, real_steps", "error"),
        ]
        y = merge(attend(*(split(part, 2) for part in np.split(REAL @ w / 256 + bias, 3, 2))))
        expected = {"y": y, "error": np.zeros((2, 1, 4, 3), "f4")}
        self.check(nodes, {"x": X, "real": REAL}, expected, constants, tolerance=1e-4)

    def test_weights_of_a_few_bits(self):
        x, scales, blocks = normal(2, 40), normal(3, 3), RANDOM.integers(0, 3, 40, "i4")
        nodes, constants, expected = [], CONSTANTS | {"s": scales.ravel(), "blocks": blocks}, {}
        for bits in (2, 4, 8):
            packed, zeros = integers("u1", 3, 3, 2 * bits), integers("u1", 3, -(-3 * bits // 8))
            constants |= {f"w{bits}": packed, f"z{bits}": zeros.ravel()}
            w = fields(packed, bits).reshape(3, -1)[:, :40]
            for name, inputs, zero, block, bias in [
                (f"middle{bits}", "", np.full((3, 3), 2 ** (bits - 1), "f4"), np.arange(40) // 16, 0),
                (f"packed{bits}", f", z{bits}, , b", fields(zeros, bits), np.arange(40) // 16, CONSTANTS["b"]),
                (f"scattered{bits}", ", s, blocks", scales, blocks, 0),
            ]:
                nodes.append(
                    contrib("MatMulNBits", f"x, w{bits}, s{inputs}", name, K=40, N=3, bits=bits, block_size=16)
                )
                expected[name] = x @ ((w - zero[:, block]) * scales[:, block]).T + bias
        self.check(nodes, {"x": x}, expected, constants, tolerance=1e-3, dims={"x": ["n", 40]})

    def test_bitsandbytes_weights(self):
        x, packed, scales = normal(2, 7), integers("u1", 11), normal(2)
        codes = np.stack([packed >> 4, packed & 15], 1).ravel()[:21]
        levels = np.float32([0, 0.0625, 8, 12, 4, 6, 2, 3]) / 12
        w = (levels[codes % 8] * np.where(codes < 8, 1, -1) * scales.repeat(16)[:21]).reshape(3, 7)
        nodes = [contrib("MatMulBnb4", "x, w, scales", "y", K=7, N=3, block_size=16, quant_type=0)]
        self.check(nodes, {"x": x}, {"y": (x @ w.T).astype("f4")}, {"w": packed, "scales": scales})

    def test_gathering_blocks(self):
        table, zeros, scales, at = integers("u1", 20, 24), integers("u1", 20, 2), normal(20, 3), np.array([[3, -1, 20]])
        rows = (fields(table, 4) - fields(zeros, 4)[:, :3].repeat(16, 1)) * scales.repeat(16, 1)
        tall = normal(2, 24)
        whole = (table.astype("f4") - 128) * tall.repeat(16, 0)[:20]
        nodes = [
            contrib("GatherBlockQuantized", "table, at, scales, zeros", "rows", block_size=16),
            contrib("GatherBlockQuantized", "table, at, tall", "whole", block_size=16, bits=8, quantize_axis=0),
        ]
        inside = (at < 20)[..., None]
        expected = {"rows": rows[at % 20] * inside, "whole": whole[at % 20] * inside}
        constants = {"table": table, "zeros": zeros, "scales": scales, "tall": tall}
        self.check(nodes, {"at": at}, expected, constants, dims={"at": ["b", "n"]})

    def test_refusals(self):
        sizes = {"K": 16, "N": 3, "block_size": 16}
        for message, bad in [
            ("input 0 has element type f32, expected i8 or ui8", node("ConvInteger", "real, x", "y")),
            ("'bits' is 3, expected 2, 4 or 8", contrib("MatMulNBits", "real, x, ws", "y", bits=3, **sizes)),
            ("'B' has element type i8, expected ui8", contrib("MatMulNBits", "real, w, ws", "y", **sizes)),
            ("that holds 24 elements, expected 48", contrib("MatMulNBits", "real, x, ws", "y", **sizes)),
            ("'gather_axis' is 2", contrib("GatherBlockQuantized", "x, bias, ws", "y", gather_axis=2)),
        ]:
            self.refuses(message, "opforge", "shapes", save(model([bad], {"x": X, "real": REAL}, ["y"], CONSTANTS)))


unittest.main()

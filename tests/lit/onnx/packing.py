# Pack, Unpack and DequantizePacked, against arithmetic on one element at a time.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, code, model, node, save

RANDOM = np.random.default_rng(0)
UNEVEN = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113]
FLOAT4 = [0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6]


def pack(row, radix, size, word):
    width, bits = (radix**size - 1).bit_length(), 8 * np.dtype(word).itemsize
    stream = sum(int(digit) * radix ** (i % size) << i // size * width for i, digit in enumerate(row))
    words = -(-(-(-len(row) // size) * width) // bits)
    return np.array([stream >> bits * i & (1 << bits) - 1 for i in range(words)], word)


class Block:
    def __init__(self, data):
        self.data = data

    def number(self, at, dtype="f2"):
        return float(np.frombuffer(self.data.tobytes(), dtype, 1, at)[0])

    def field(self, at, bits, run, i):
        """Element `i`, where each run of bytes holds its lowest bits first."""
        group, within = divmod(i, run * 8 // bits)
        return int(self.data[at + group * run + within % run]) >> within // run * bits & (1 << bits) - 1

    def with_minimum(self, value, i):
        j, table = i // 32, [int(byte) for byte in self.data[4:16]]
        if j < 4:
            scale, least = table[j] & 63, table[j + 4] & 63
        else:
            scale, least = table[j + 4] & 15 | table[j - 4] >> 6 << 4, table[j + 4] >> 4 | table[j] >> 6 << 4
        return self.number(0) * scale * value - self.number(2) * least


def q2_k(b, i):
    return b.number(80) * (b.data[i // 16] & 15) * b.field(16, 2, 32, i) - b.number(82) * (b.data[i // 16] >> 4)


def q3_k(b, i):
    scale = b.field(96, 4, 8, i // 16) + 16 * b.field(104, 2, 4, i // 16) - 32
    return b.number(108) * scale * (b.field(32, 2, 32, i) - (0 if b.field(0, 1, 32, i) else 4))


def q6_k(b, i):
    return b.number(208) * b.number(192 + i // 16, "i1") * (b.field(0, 4, 64, i) + 16 * b.field(128, 2, 32, i) - 32)


def iq4_xs(b, i):
    scale = b.field(4, 4, 1, i // 32) + 16 * b.field(2, 2, 1, i // 32) - 32
    return b.number(0) * scale * UNEVEN[b.field(8, 4, 16, i)]


# Elements, bytes, and element `i` of a block.
FORMATS = {
    "q4_0": (32, 18, lambda b, i: b.number(0) * (b.field(2, 4, 16, i) - 8)),
    "q4_1": (32, 20, lambda b, i: b.number(0) * b.field(4, 4, 16, i) + b.number(2)),
    "q5_0": (32, 22, lambda b, i: b.number(0) * (b.field(6, 4, 16, i) + 16 * b.field(2, 1, 1, i) - 16)),
    "q5_1": (32, 24, lambda b, i: b.number(0) * (b.field(8, 4, 16, i) + 16 * b.field(4, 1, 1, i)) + b.number(2)),
    "q8_0": (32, 34, lambda b, i: b.number(0) * b.number(2 + i, "i1")),
    "q8_1": (32, 36, lambda b, i: b.number(0) * b.number(4 + i, "i1")),
    "q2_k": (256, 84, q2_k),
    "q3_k": (256, 110, q3_k),
    "q4_k": (256, 144, lambda b, i: b.with_minimum(b.field(16, 4, 32, i), i)),
    "q5_k": (256, 176, lambda b, i: b.with_minimum(b.field(48, 4, 32, i) + 16 * b.field(16, 1, 32, i), i)),
    "q6_k": (256, 210, q6_k),
    "q8_k": (256, 292, lambda b, i: b.number(0, "f4") * b.number(4 + i, "i1")),
    "iq4_nl": (32, 18, lambda b, i: b.number(0) * UNEVEN[b.field(2, 4, 16, i)]),
    "iq4_xs": (256, 136, iq4_xs),
    "tq2_0": (256, 66, lambda b, i: b.number(64) * (b.field(0, 2, 32, i) - 1)),
    "mxfp4": (32, 17, lambda b, i: 2.0 ** (int(b.data[0]) - 127) * FLOAT4[b.field(1, 4, 16, i)]),
    "q1_0": (128, 18, lambda b, i: b.number(0) * (1 if b.field(2, 1, 1, i) else -1)),
    "q2_0": (64, 18, lambda b, i: b.number(0) * (b.field(2, 2, 1, i) - 1)),
}


class Packing(ModelTest):
    def test_pack_and_unpack(self):
        for radix, size, word in (8, 1, "u1"), (32, 1, "u4"), (3, 5, "u1"), (200, 8, "u4"):
            spelling = {"radix": radix, "group_size": size} if size > 1 else {"bits": radix.bit_length() - 1}
            x = RANDOM.integers(0, radix, (19, 2), np.uint8)
            nodes = [
                node("Pack", "x", "words", axis=0, output_type=code(word), **spelling),
                node("Unpack", "words, count", "y", axis=-2, **spelling),
            ]
            words = np.stack([pack(row, radix, size, word) for row in x.T], 1)
            self.check(nodes, {"x": x}, {"words": words, "y": x}, {"count": 19}, 29, dims={"x": ["n", 2]})

    def test_gguf_blocks(self):
        nodes, feeds, expected = [], {}, {}
        for name, (elements, size, decode) in FORMATS.items():
            # No byte is the high one of an infinity or a NaN.
            blocks = RANDOM.integers(0, 256, (2, size), np.uint8)
            blocks[(blocks & 0x7C) == 0x7C] = 0x31
            nodes.append(node("DequantizePacked", f"{name}_in", name, format=f"gguf:{name}", shape=[2, elements]))
            feeds[f"{name}_in"] = blocks.ravel()
            expected[name] = np.float32([[decode(Block(block), i) for i in range(elements)] for block in blocks])
        self.check(nodes, feeds, expected, opset=29)

    def test_a_format_with_a_codebook_has_its_shape(self):
        nodes = [node("DequantizePacked", "x", "y", format="gguf:iq1_s", shape=[1, 256])]
        self.assertEqual(self.shapes(model(nodes, {"x": ("u1", [50])}, ["y"], opset=29))["y"], [1, 256])
        self.refuses('"gguf:iq1_s" is not supported', "opforge", "run", "model.onnx", "--random-inputs")

    def test_refusals(self):
        for message, bad in [
            ("'bits' is 9", node("Pack", "x", "y", bits=9)),
            ("expected one spelling", node("Pack", "x", "y", bits=2, radix=3)),
            ("expected a power below 2^63", node("Pack", "x", "y", radix=256, group_size=8)),
            ("'format' is \"q4\"", node("DequantizePacked", "x", "y", format="q4", shape=[32])),
            ("a multiple of 32", node("DequantizePacked", "x", "y", format="gguf:q4_0", shape=[33])),
            ("expected ui8[36]", node("DequantizePacked", "x", "y", format="gguf:q4_0", shape=[64])),
        ]:
            self.refuses(message, "opforge", "shapes", save(model([bad], {"x": ("u1", [18])}, ["y"], opset=29)))


unittest.main()

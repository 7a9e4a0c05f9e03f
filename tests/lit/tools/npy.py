# .npy files as NumPy and its users write them.
# RUN: %python %s
import unittest
from pathlib import Path

import numpy as np
from cli import CliTest, identity

TYPES = {"i1": "?", "i8": "i1", "ui16": "u2", "i32": "i4", "i64": "i8", "f16": "f2", "f64": "f8", "complex<f32>": "c8"}


class Npy(CliTest):
    def read_back(self, type_):
        Path("graph.mlir").write_text(identity(type_))
        return "opforge", "run", "graph.mlir", "--input=x.npy", "--output=y.npy"

    def test_byte_order_and_element_order(self):
        for name, code in TYPES.items():
            plain = (np.arange(105).reshape(3, 5, 7) * (1 + 2j if code == "c8" else 3) + 1).astype(code)
            swapped = plain.astype(plain.dtype.newbyteorder(">"))
            for saved in (plain, swapped, np.asfortranarray(plain), np.asfortranarray(swapped)):
                with self.subTest(dtype=saved.dtype.str, fortran=saved.flags.f_contiguous):
                    self.assert_same(self.run_graph(identity(f"tensor<*x{name}>"), saved), plain)

    def test_scalar_vector_and_empty(self):
        for shape in [(), (1,), (0,), (2, 0, 3)]:
            self.assert_same(self.run_graph(identity("tensor<*xf32>"), np.ones(shape, ">f4")), np.ones(shape, "f4"))

    def test_every_version(self):
        for version in [(1, 0), (2, 0), (3, 0)]:
            with open("x.npy", "wb") as file:
                np.lib.format.write_array(file, np.arange(3, dtype="i4"), version)
            self.succeeds(*self.read_back("tensor<3xi32>"))
            self.assert_same(np.load("y.npy"), np.arange(3, dtype="i4"))

    def test_types_that_numpy_lacks(self):
        for name, code in [("bf16", "u2"), ("f8E4M3FN", "u1"), ("f8E5M2", "u1")]:
            bits = np.arange(6, dtype=code)
            for saved in (bits, bits.view(f"V{bits.itemsize}")):
                self.assert_same(self.run_graph(identity(f"tensor<6x{name}>"), saved), bits)
        pairs = np.arange(6, dtype="u1").reshape(2, 3)
        self.assert_same(self.run_graph(identity("tensor<2x6xf4E2M1FN>"), np.asfortranarray(pairs)), pairs)

    def test_wrong_type_or_shape(self):
        np.save("x.npy", np.zeros((2, 3)))
        self.refuses(
            "argument 'x': cannot read 'x.npy': it holds float64, expected float32", *self.read_back("tensor<2x3xf32>")
        )
        self.refuses("'x.npy' has shape [2, 3], expected [?, 4]", *self.read_back("tensor<?x4xf64>"))
        np.save("x.npy", np.zeros(2, "f2"))
        self.refuses("it holds float16, expected uint16 for bf16", *self.read_back("tensor<2xbf16>"))
        np.save("x.npy", np.zeros(2, "V1"))
        self.refuses("it holds void8, expected uint8", *self.read_back("tensor<?xf4E2M1FN>"))
        np.save("x.npy", np.zeros(2, [("a", "f4")]))
        self.refuses("structured array", *self.read_back("tensor<2xf32>"))

    def test_damaged_files(self):
        np.save("x.npy", np.zeros(4, "f4"))
        whole = Path("x.npy").read_bytes()
        damaged = {
            b"": "expected the .npy signature",
            b"1,2,3,4\n": 'it starts with "1,2,3,4\\n"',
            b"PK\3\4": "zip archive",
            whole[:9]: "ends inside its header",
            whole[:40]: "ends inside its header",
            whole[:-1]: "it has 15 bytes of data, expected 16",
            whole + b"\0": "it has 17 bytes of data",
            whole.replace(b"NUMPY\1", b"NUMPY\7"): "format version 7",
            whole.replace(b"(4,)", b"(-4)"): "expected a size",
            whole.replace(b"'shape'", b"'shope'"): 'has the key "shope"',
            whole.replace(b"(4,), }" + b" " * 20, b"(99999999999,99999999999),}"): "at most 2^52 elements",
        }
        for content, message in damaged.items():
            Path("x.npy").write_bytes(content)
            self.refuses(message, *self.read_back("tensor<*xf32>"))


unittest.main()

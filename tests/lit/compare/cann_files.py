# `format` and `compare` on one of CANN's dump files.
# RUN: %python %s
import json
import unittest
from pathlib import Path

import numpy as np
from cann import Tensor, blocked, serialize
from cli import CliTest

IMAGE = np.random.default_rng(0).standard_normal((2, 20, 3, 5)).astype("f2")
BLOCKED = Tensor(blocked(IMAGE), "NC1HWC0", IMAGE.shape)


class CannFiles(CliTest):
    def write(self, *outputs, **header):
        Path("dump").write_bytes(serialize("op", outputs, **header))

    def read(self, *flags, path="dump"):
        self.succeeds("opforge", "format", path, *flags, "-o", "out.npy")
        return np.load("out.npy")

    def test_the_header_gives_type_format_and_origin(self):
        for version in ["2.0", ""]:
            self.write(BLOCKED._replace(padding=32), version=version)
            self.assert_same(self.read("--to=NCHW"), IMAGE)
        self.assert_same(self.read("--to=ND"), IMAGE)
        self.assert_same(self.read("--to=NHWC"), IMAGE.transpose(0, 2, 3, 1))
        report = json.loads(self.succeeds("opforge", "format", "dump", "--json"))
        self.assertEqual((report["dtype"], report["origin_shape"]), ("f16", [2, 20, 3, 5]))

    def test_the_origins_format_is_stated_or_follows_from_the_shapes(self):
        self.write(Tensor(blocked(IMAGE), "NC1HWC0", (2, 3, 5, 20)))
        self.assert_same(self.read("--to=ND"), IMAGE.transpose(0, 2, 3, 1))
        cube = np.arange(64, dtype="f4").reshape(1, 4, 4, 4)
        self.write(Tensor(blocked(cube, 8), "NC1HWC0", cube.shape, ("op", 0, "NHWC")))
        self.assert_same(self.read("--to=ND"), cube.transpose(0, 2, 3, 1))

    def test_other_formats_and_types(self):
        filters = np.arange(8 * 2 * 9, dtype="f2").reshape(8, 2, 3, 3)
        for origin, format_, groups in [(filters, "FRACTAL_Z", 4), (IMAGE[0, :, 0].astype("i1"), "FRACTAL_NZ", 0)]:
            np.save("in.npy", origin)
            stored = self.read(f"--to={format_}", f"--groups={groups or 1}", path="in.npy")
            self.write(Tensor(stored, format_, origin.shape, groups=groups))
            self.assert_same(self.read("--to=ND"), origin)
        for array in [
            np.array(3, "i8"),
            np.array([True, False]),
            np.ones((2, 3, 4, 5, 6), "f8"),
            np.ones((0, 3), "f4"),
        ]:
            self.write(Tensor(array, "NCHW"))
            self.assert_same(self.read(), array)
        self.write(Tensor(np.array([0x3F80], "u2"), type_code=27))
        np.save("one.npy", np.ones(1, "f4"))
        self.succeeds("opforge", "compare", "dump", "one.npy")

    def test_choosing_a_tensor(self):
        first, second, given = (Tensor(np.arange(size, dtype="i4")) for size in (1, 2, 3))
        self.write(first, inputs=[given])
        self.assert_same(self.read(), first.array)
        self.write(first, second, inputs=[given])
        self.assert_same(self.read(path="dump:output:1"), second.array)
        self.assert_same(self.read(path="dump:input:0"), given.array)
        for path in ["dump", "dump:input:1"]:
            self.refuses("it has 1 input and 2 outputs, expected the path to end with", "opforge", "format", path)

    def test_comparing_needs_no_flag(self):
        self.write(BLOCKED)
        np.save("image.npy", IMAGE.astype("f4"))
        np.save("pixels.npy", IMAGE.transpose(0, 2, 3, 1))
        self.succeeds("opforge", "compare", "dump", "image.npy")
        self.succeeds("opforge", "compare", "image.npy", "dump")
        self.succeeds("opforge", "compare", "dump", "pixels.npy", "--format=NHWC")
        self.write(BLOCKED._replace(origin_shape=()))
        self.succeeds("opforge", "compare", "dump", "image.npy")
        self.refuses("is blocked, expected --shape", "opforge", "format", "dump", "--to=NCHW")

    def test_a_raw_dump_of_small_integers_is_not_taken_for_one(self):
        tokens = np.array([2, 26, 0, 0], "i8")
        tokens.tofile("dump")
        self.assert_same(self.read("--dtype=i64", "--shape=4"), tokens)

    def test_refusals(self):
        for tensor, message in [
            (BLOCKED._replace(type_code=13), "it has CANN's element type 13"),
            (BLOCKED._replace(format=38), "it has CANN's format 38"),
            (BLOCKED._replace(type_code=1), "it has 1920 bytes, expected 3840 for f32[2, 2, 3, 5, 16]"),
            (BLOCKED._replace(origin_shape=(2, 40, 3, 5)), "it has the origin shape [2, 40, 3, 5], expected one that"),
        ]:
            self.write(tensor)
            self.refuses(message, "opforge", "format", "dump")
        whole = serialize("op", [BLOCKED])
        for contents, message in [
            (whole[:-1], "it is truncated: output 0 has 1919 bytes, expected 1920"),
            (whole[:20], "it is truncated: it has 20 bytes, expected a header that ends at"),
            (whole[:13] + b"\xff" * 100, "its header is damaged"),
        ]:
            Path("dump").write_bytes(contents)
            self.refuses(message, "opforge", "format", "dump")
        self.write(BLOCKED)
        self.refuses("it holds f16, expected f32", "opforge", "format", "dump", "--dtype=f32")


unittest.main()

# Blocked tensors on the command line: `format`, `compare`, and `run` with `--expect` and `--dump`.
# RUN: %python %s
import json
import os
import subprocess
import unittest
from pathlib import Path

import numpy as np
from cli import CliTest, identity

IMAGE = np.arange(1, 121, dtype="f2").reshape(2, 3, 4, 5)
THERE_AND_BACK = """func.func @main(%x: tensor<?x?x?x?xf16>) -> tensor<*xf16> {
  %blocked = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<?x?x?x?xf16> -> tensor<*xf16>
  %size = "npu.size"(%blocked) : (tensor<*xf16>) -> tensor<i32> loc("../size")
  %filter = npu.trans_data %blocked from "NC1HWC0" to "FZ" : tensor<*xf16> -> tensor<*xf16>
  %y = npu.trans_data %filter from "FZ" to "NHWC" : tensor<*xf16> -> tensor<*xf16> loc("blocked")
  return %y : tensor<*xf16>
}"""
RUN = ("opforge", "run", "graph.mlir")


def to_5hd(x, c0=16):
    padded = np.pad(x, [(0, 0), (0, -x.shape[1] % c0), (0, 0), (0, 0)])
    return padded.reshape(len(x), -1, c0, *x.shape[2:]).transpose(0, 1, 3, 4, 2).copy()


class Format(CliTest):
    def describe(self, *words):
        return json.loads(self.succeeds("opforge", "format", "--json", *words))

    def test_a_shape(self):
        report = self.describe("1x3x224x224", "--from=NCHW", "--to=NC1HWC0", "--dtype=f16")
        self.assertEqual(report["shape"], [1, 1, 224, 224, 16])
        self.assertEqual(report["axes"], {"N": 1, "C": 3, "H": 224, "W": 224, "C1": 1, "C0": 16, "Co": 16})
        self.assertEqual(report["padding_bytes"], 13 * 224 * 224 * 2)

    def test_shapes_as_people_type_them(self):
        for text in ["?x3x8x8", "[-1, 3, 8, 8]", "(?, 3, 8, 8,)", "?X3X8X8"]:
            self.assertEqual(
                self.describe(text, "--from=nchw", "--to=5hd", "--dtype=int8")["shape"], [None, 1, 8, 8, 32]
            )
        self.assertIsNone(self.describe("*", "--to=NZ")["shape"])
        for text in ["1x-3", "1xx3", "3x", "99999999999999999999"]:
            self.refuses("expected sizes such as", "opforge", "format", text)

    def test_c0_and_groups(self):
        matrix = ("20x20", "--to=NZ", "--dtype=fp32")
        self.assertEqual(self.describe(*matrix, "--target=ascend910b")["shape"], [2, 2, 16, 16])
        self.assertEqual(self.describe(*matrix, "--target=ascend910b", "--cube")["shape"], [3, 2, 16, 8])
        self.assertEqual(self.describe(*matrix, "--c0=4")["shape"], [5, 2, 16, 4])
        self.assertEqual(self.describe("24x4x1x2", "--from=NCHW", "--to=FZ", "--groups=6")["shape"], [4, 1, 16, 16])
        self.refuses("--c0 is 0", "opforge", "format", *matrix, "--c0=0")
        self.refuses("neither ND nor FRACTAL_NZ has groups", "opforge", "format", *matrix, "--groups=2")

    def test_a_blocked_shape_does_not_give_c_away(self):
        self.assertEqual(self.describe("2x1x4x5x8", "--from=5HD", "--to=NHWC")["shape"], [2, 4, 5, None])

    def test_files_there_and_back(self):
        np.save("x.npy", IMAGE)
        self.describe("x.npy", "--from=NCHW", "--to=5HD", "--c0=8", "-o", "y.npy")
        self.assert_same(np.load("y.npy"), to_5hd(IMAGE, 8))
        self.describe("y.npy", "--from=5HD", "--to=FZ", "--shape=2x3x4x5", "-o", "z.bin")
        self.describe("z.bin", "--from=FZ", "--to=NHWC", "--shape=2x4x5x3", "--dtype=f16", "-o", "x.npy")
        self.assert_same(np.load("x.npy"), IMAGE.transpose(0, 2, 3, 1).copy())

    def test_four_bit_files(self):
        np.save("x.npy", np.uint8([[0x21], [0x43]]))
        self.describe("x.npy", "--dtype=i4", "--from=HWCN", "--to=5HD", "--c0=2", "-o", "y.npy")
        self.assert_same(np.load("y.npy"), np.uint8([0x31, 0x42]).reshape(2, 1, 1, 1, 1))

    def test_a_dump_that_does_not_fit(self):
        to_5hd(IMAGE).tofile("dump.bin")
        np.save("dump.npy", to_5hd(IMAGE))
        Path("out.npy").write_text("old")
        command = ("opforge", "format", "--from=5HD", "--to=NCHW", "-o", "out.npy")
        self.refuses("expected --dtype and --shape", *command, "dump.bin")
        self.refuses("is a raw dump, expected --shape", *command, "dump.bin", "--dtype=f16")
        self.refuses("has 1280 bytes of data, expected 2560", *command, "dump.bin", "--dtype=f32", "--shape=2x3x4x5")
        self.refuses("is blocked, expected --shape", *command, "dump.npy")
        self.refuses("expected [2, 2, 4, 5, 16]", *command, "dump.npy", "--shape=2x17x4x5")
        self.refuses("expected [2, 1, 4, 5, 8]", *command, "dump.npy", "--shape=2x3x4x5", "--c0=8")
        self.refuses("expected --shape to give every size", *command, "dump.npy", "--shape=2x?x4x5")
        self.refuses("it holds float16, expected int8", *command, "dump.npy", "--dtype=i8")
        self.assertEqual(Path("out.npy").read_text(), "old")


class Compare(CliTest):
    def compare(self, *words, status):
        result = subprocess.run(["opforge", "compare", "--json", *words], capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, status, result.stderr)
        return json.loads(result.stdout)

    def test_a_dump_against_its_reference(self):
        dump = to_5hd(IMAGE)
        dump[0, 0, 0, 1, 7] = np.nan
        dump.tofile("dump.bin")
        np.save("golden.npy", IMAGE.transpose(0, 2, 3, 1).astype("f4"))
        words = ("dump.bin", "golden.npy", "--format=5HD,NHWC", "--dtype=f16")
        report = self.compare(*words, status=0)
        self.assertEqual((report["largest_error"], report["cosine"], report["first_bad"]), (0, 1, None))
        self.assertEqual(report["padding"][0], {"lanes": 520, "not_zero": 1, "first_byte": 46})

        dump[1, 0, 2, 3, 1] += 2
        dump[1, 0, 3, 0, 0] -= 8
        dump.tofile("dump.bin")
        report = self.compare(*words, status=1)
        self.assertEqual((report["bad"], report["largest_error"], report["axes"]), (2, 8, "NHWC"))
        offsets = [2 * (16 * (20 + 2 * 5 + 3) + 1), 4 * (3 * (20 + 2 * 5 + 3) + 1)]
        self.assertEqual(
            report["first_bad"], {"position": [1, 2, 3, 1], "values": ["96", "94"], "byte_offsets": offsets}
        )
        a, b = dump[:, 0, :, :, :3].astype("f8").ravel(), np.load("golden.npy").astype("f8").ravel()
        self.assertAlmostEqual(report["cosine"], a @ b / np.linalg.norm(a) / np.linalg.norm(b), places=12)
        self.assertEqual(self.compare(*words, "--atol=2", status=1)["bad"], 1)
        self.compare(*words, "--rtol=0.2", status=0)

    def test_two_blocked_tensors(self):
        np.save("a.npy", to_5hd(IMAGE, 8))
        np.save("b.npy", to_5hd(IMAGE, 32))
        self.compare("a.npy", "b.npy", "--format=5HD", "--shape=2x3x4x5", status=0)
        both = ("opforge", "compare", "a.npy", "b.npy", "--format=5HD")
        self.refuses("expected --shape", *both)
        self.refuses("--c0 is 16, expected the C0 of a blocked tensor", *both, "--shape=2x3x4x5", "--c0=16")
        self.refuses("'b.npy' has shape 2x1x4x5x32, expected 2x1x4x5x8", "opforge", "compare", "a.npy", "b.npy")

    def test_special_values(self):
        for a, b, bad in [
            ([np.nan, np.inf, 0.0], [np.nan, np.inf, -0.0], 0),
            ([np.nan, np.inf, 1.0], [1.0, -np.inf, np.inf], 3),
            ([2**62 + 1], [2**62], 1),
            (np.complex64([1 + 1j]), np.complex64([1 - 1j]), 1),
            ([], [], 0),
        ]:
            np.save("a.npy", a)
            np.save("b.npy", b)
            self.assertEqual(self.compare("a.npy", "b.npy", status=min(bad, 1))["bad"], bad)
        for special, other, cosine in [(np.nan, 2, None), (np.inf, 2, None), (np.nan, np.nan, 1)]:
            np.save("a.npy", [1.0, special, 3])
            np.save("b.npy", [1.0, other, 3])
            self.assertEqual(self.compare("a.npy", "b.npy", status=int(cosine is None))["cosine"], cosine)
        self.refuses("--rtol is -1", "opforge", "compare", "a.npy", "b.npy", "--rtol=-1")


class Run(CliTest):
    def test_a_dynamic_c_survives_blocking(self):
        for channels in (1, 16, 17):
            x = np.arange(8 * channels, dtype="f2").reshape(2, channels, 2, 2)
            self.assert_same(self.run_graph(THERE_AND_BACK, x), x.transpose(0, 2, 3, 1).copy())

    def test_a_blocked_argument(self):
        source = """!in = tensor<?x1x?x?x16xf16, #npu.layout<NC1HWC0, c0 = 16, origin = NCHW [?, C, ?, ?]>>
        func.func @main(%x: !in) -> tensor<*xf16> {
          %y = npu.trans_data %x from "NC1HWC0" to "NCHW" : !in -> tensor<*xf16>
          return %y : tensor<*xf16>
        }"""
        self.assert_same(self.run_graph(source.replace(" C,", " 3,"), to_5hd(IMAGE)), IMAGE)
        self.assertIn("y: f16[8, 3, 8, 8]", self.succeeds(*RUN, "--random-inputs"))
        Path("graph.mlir").write_text(source.replace(" C,", " ?,"))
        self.refuses("does not determine the origin shape", *RUN, "--input=in0.npy")

    def test_dump(self):
        y = self.run_graph(THERE_AND_BACK, IMAGE, flags=["--dump=new/folder", "--repeat=2"])
        files = ["_._size.npy", "blocked.npy", "blocked~2.npy", "filter.npy", "index.json", "input~x.npy"]
        self.assertEqual(sorted(os.listdir("new/folder")), files)
        self.assert_same(np.load("new/folder/blocked.npy"), to_5hd(IMAGE))
        self.assert_same(np.load("new/folder/blocked~2.npy"), y)
        self.assert_same(np.load("new/folder/_._size.npy"), np.array(IMAGE.size, "i4"))
        first = json.loads(Path("new/folder/index.json").read_text())["tensors"][0]
        self.assertEqual((first["layout"]["format"], first["origin_shape"]), ("NC1HWC0", [2, 3, 4, 5]))
        self.refuses("cannot create the folder", *RUN, "--input=in0.npy", "--dump=in0.npy/x")

    def test_a_layout_passes_through_calls_which_name_its_dump(self):
        source = """func.func @main(%x: tensor<2x3x4x5xf16>) -> tensor<*xf16> {
          %blocked = npu.trans_data %x from "NCHW" to "5HD" : tensor<2x3x4x5xf16> -> tensor<*xf16>
          %back = call @unblock(%blocked) : (tensor<*xf16>) -> tensor<*xf16>
          return %back : tensor<*xf16>
        }
        func.func @unblock(%x: tensor<*xf16>) -> tensor<*xf16> {
          %y = npu.trans_data %x from "5HD" to "NCHW" : tensor<*xf16> -> tensor<*xf16>
          return %y : tensor<*xf16>
        }"""
        self.assert_same(self.run_graph(source, IMAGE, flags=["--dump=."]), IMAGE)
        self.assert_same(np.load("back.y.npy"), IMAGE)

    def test_expect_where_storage_and_origin_have_one_shape(self):
        source = """func.func @main(%x: tensor<1x1x16x16xf16>) -> tensor<*xf16> {
          %y = npu.trans_data %x from "HWCN" to "FZ" : tensor<1x1x16x16xf16> -> tensor<*xf16>
          return %y : tensor<*xf16>
        }"""
        self.run_graph(source, np.arange(256, dtype="f2").reshape(1, 1, 16, 16))
        for expected in ("in0.npy", "out.npy"):
            self.assertIn("0 of 256", self.succeeds(*RUN, "--input=in0.npy", f"--expect={expected}"))

    def test_expect(self):
        self.run_graph(identity("tensor<3xf32>"), np.float32([1, 2, 3]))
        np.save("near.npy", [1, 2, 3.001])
        command = (*RUN, "--input=in0.npy")
        self.assertIn("0 of 3", self.succeeds(*command, "--expect=in0.npy"))
        self.refuses("result 'x' differs from 'near.npy' in 1 element", *command, "--expect=near.npy")
        report = json.loads(self.succeeds(*command, "--expect=near.npy", "--atol=0.01", "--json"))
        self.assertAlmostEqual(report["results"][0]["comparison"]["largest_error"], 0.001)
        np.save("long.npy", np.zeros(4))
        self.refuses("'long.npy' has shape [4], expected that of the result, f32[3]", *command, "--expect=long.npy")
        self.refuses("expected --expect with it", *command, "--atol=1")

    def test_expect_a_blocked_result_in_either_form(self):
        source = THERE_AND_BACK.replace("return %y", "return %blocked")
        self.assert_same(self.run_graph(source, IMAGE), to_5hd(IMAGE))
        for expected in ("in0.npy", "out.npy"):
            self.assertIn("all 520 lanes are zero", self.succeeds(*RUN, "--input=in0.npy", f"--expect={expected}"))


unittest.main()

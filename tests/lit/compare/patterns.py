# `compare` names what the bad elements have in common, and names nothing where they have nothing.
# RUN: %python %s
import json
import subprocess
import unittest

import numpy as np
from cann import blocked
from cli import CliTest

RNG = np.random.default_rng(0)


def noise(*shape):
    return RNG.standard_normal(shape).astype("f4")


def spoil(reference, where):
    """Those elements are made wrong, but for the zeros, as after a Relu."""
    actual = reference.copy()
    actual[where] *= 2 + RNG.random(actual[where].shape)
    return actual


class Patterns(CliTest):
    def assert_pattern(self, actual, reference, kind, text="", *flags):
        np.save("a.npy", actual)
        np.save("b.npy", reference)
        result = subprocess.run(["opforge", "compare", "a.npy", "b.npy", "--json", *flags], capture_output=True)
        self.assertEqual(result.returncode, 1)
        pattern = json.loads(result.stdout)["pattern"]
        self.assertEqual(pattern and pattern["kind"], kind, pattern)
        self.assertIn(text, pattern["text"] if kind else "")

    def test_regions(self):
        for reference in [noise(2, 40, 14, 14), np.maximum(noise(2, 40, 14, 14), 0)]:
            flat = np.arange(reference.size).reshape(reference.shape)
            border = np.ones(reference.shape, bool)
            border[..., 2:-2, 2:-2] = False
            for where, kind, text in [
                (np.s_[:, 32:], "last_channel_block", "C from 32 to 39, with C0 = 16"),
                (border, "border", "of H and W, 2 wide"),
                (np.s_[..., [0, -1], :], "border", "1 wide"),
                (np.s_[..., 2:4, :], "core_share", "H from 2 to 3 of 14, which is part 2 of 7"),
                (flat >= flat.size - 300, "tail_tile", "of 15680"),
                (np.s_[..., 12:], "tail_tile", "W from 12 to 13 of 14"),
                (flat // 1960 == 2, "core_share", "part 3 of 8"),
                (np.s_[:, 10:20], "core_share", "C from 10 to 19 of 40, which is part 2 of 4"),
                (flat // 256 % 5 == 1, "core_share", "one tile in 5"),
                (RNG.random(flat.shape) < 0.01, None, ""),
                (flat >= 0, None, ""),
            ]:
                with self.subTest(text):
                    self.assert_pattern(spoil(reference, where), reference, kind, text)

    def test_regions_of_other_layouts(self):
        image = noise(1, 24, 9, 9)
        flags = ["--format=NC1HWC0,NCHW"]
        self.assert_pattern(blocked(spoil(image, np.s_[:, 16:]), 8), image, "last_channel_block", "C0 = 8", *flags)
        stored = blocked(image, 8)
        self.assert_pattern(spoil(stored, np.s_[0, 2, 7:]), image, "tail_tile", "stored elements", *flags)
        pixels = noise(1, 9, 9, 20)
        self.assert_pattern(spoil(pixels, np.s_[..., 16:]), pixels, "last_channel_block", "C from 16", "--format=NHWC")
        matrix = noise(100, 70)
        self.assert_pattern(spoil(matrix, np.s_[96:]), matrix, "tail_tile")

    def test_misreadings(self):
        for image in [noise(2, 32, 6, 6), np.maximum(noise(2, 32, 6, 6), 0)]:
            shape = image.shape
            self.assert_pattern(image.swapaxes(2, 3), image, "axes_swapped", "H and W")
            self.assert_pattern(image.swapaxes(0, 1).reshape(shape), image, "axes_swapped", "N and C")
            pixels = image.transpose(0, 2, 3, 1).reshape(shape)
            self.assert_pattern(pixels, image, "wrong_format", "written as NHWC, and read as NCHW")
            self.assert_pattern(blocked(image).reshape(shape), image, "wrong_format", "written as NC1HWC0 with C0 = 16")
            text = "written as NC1HWC0 with C0 = 8, and read as NC1HWC0 with C0 = 16"
            stored = blocked(image, 8).reshape(2, 2, 6, 6, 16)
            self.assert_pattern(stored, image, "wrong_c0", text, "--format=NC1HWC0,NCHW")
            self.assert_pattern(stored.transpose(0, 1, 4, 2, 3).reshape(shape), image, "wrong_c0", text)
        matrix = noise(24, 40)
        self.assert_pattern(matrix.T.reshape(24, 40), matrix, "axes_swapped", "axis 0 and axis 1")

    def test_values(self):
        reference = noise(50, 50) * 4e4
        with np.errstate(over="ignore"):
            self.assert_pattern(reference.astype("f2"), reference, "f16_overflow", "beyond 65504")
        self.assert_pattern(reference.clip(-65504, 65504).astype("f2"), reference, "f16_overflow")
        small = noise(50, 50).astype("f2")
        self.assert_pattern(np.where(small > 2, np.float16("inf"), small), small, "f16_overflow", "on the way")
        self.assert_pattern(reference / 8, reference, "scaled", "0.125 times")
        self.assert_pattern(reference * 0, reference, "zeros")
        self.assert_pattern(np.where(np.arange(50) >= 49, 0, reference), reference, "tail_tile", "elements are 0")


unittest.main()

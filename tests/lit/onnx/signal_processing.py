# Fourier transforms, their windows and the mel scale, against NumPy.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, model, node, save

X = np.random.default_rng(0).standard_normal((2, 11, 3, 2))
Z = X[..., 0] + 1j * X[..., 1]


def parts(z):
    return np.stack([z.real, z.imag], -1)


class Signal(ModelTest):
    def test_transforms_of_any_length(self):
        nodes, expected = [node("DFT", "x", "default")], {"default": parts(np.fft.fft(Z))}
        lengths = {f"n{n}": n for n in (1, 6, 16, 37)}
        for name, n in lengths.items():
            nodes += [
                node("DFT", f"x, {name}, axis", f"forward{n}"),
                node("DFT", f"x, {name}, axis", f"back{n}", inverse=1),
                node("DFT", f"real, {name}, axis", f"half{n}", onesided=1),
                node("DFT", f"x, {name}, axis", f"real{n}", inverse=1, onesided=1),
            ]
            expected[f"forward{n}"] = parts(np.fft.fft(Z, n, 1))
            expected[f"back{n}"] = parts(np.fft.ifft(Z, n, 1))
            expected[f"half{n}"] = parts(np.fft.rfft(Z.real, n, 1))
            expected[f"real{n}"] = np.fft.irfft(Z, n, 1)[..., None]
        feeds = {"x": X, "real": X[..., :1].copy(), "axis": np.array(-3)}
        self.check(nodes, feeds, expected, lengths, tolerance=1e-12, dims={"x": ["a", "b", "c", 2]})

    def test_frames(self):
        x = X.reshape(2, -1).astype("f4")
        nodes = [
            node("HannWindow", "length", "window"),
            node("STFT", "x, step, window", "windowed"),
            node("STFT", "x, step, , length", "plain", onesided=0),
        ]
        frames = np.stack([x[:, start : start + 10] for start in range(0, 57, 4)], 1)
        expected = {"windowed": np.fft.rfft(frames * np.hanning(11)[:10]), "plain": np.fft.fft(frames)}
        expected = {name: parts(value).astype("f4") for name, value in expected.items()}
        constants, dims = {"step": 4, "length": 10}, {"x": ["batch", "n"]}
        self.check(nodes, {"x": x}, expected, constants, dims=dims)
        batch, count, *rest = self.shapes(model(nodes, dims, expected, constants))["windowed"]
        self.assertEqual([batch, eval(count, {"n": 66}), *rest], ["batch", 15, 6, 2])

    def test_windows_and_mel_bands(self):
        nodes = [
            node("BlackmanWindow", "n", "blackman", periodic=0, output_datatype=11),
            node("HammingWindow", "n", "hamming", output_datatype=11),
            node("MelWeightMatrix", "bands, n, rate, low, high", "mel"),
        ]
        hamming = (25 - 21 * np.cos(np.arange(16) * np.pi / 8)) / 46
        constants = {"bands": 2, "rate": 8000, "low": np.float32(0), "high": np.float32(4000)}
        mel = self.triangles(np.floor(700 * ((47 / 7) ** (np.arange(4) / 4) - 1) * 17 / 8000), 9)
        self.check(nodes, {"n": np.array(16)}, {"blackman": np.blackman(16), "hamming": hamming, "mel": mel}, constants)

    @staticmethod
    def triangles(peaks, bins):
        columns = [np.interp(np.arange(bins), peaks[at : at + 3], [0, 1, 0]) for at in range(len(peaks) - 2)]
        return np.stack(columns, 1).astype("f4")

    def test_refusals(self):
        for bad, shape, message in [
            (node("DFT", "x", "y"), [1, 4, 3], "the last axis of 'x' has size 3, expected 1"),
            (node("DFT", "x, zero", "y"), [1, 4, 2], "'length' is 0, expected at least 1"),
            (node("DFT", "x, , two", "y"), [1, 4, 2], "'axis' is 2, expected one before the last"),
            (node("STFT", "x, zero", "y"), [1, 4, 1], "'step' is 0, expected at least 1"),
            (node("STFT", "x, two, , two", "y"), [1, 1, 1], "has size 1, expected room for a frame of 2"),
        ]:
            self.refuses(message, "opforge", "shapes", save(model([bad], {"x": shape}, ["y"], {"zero": 0, "two": 2})))


unittest.main()

# ONNX's convolutions and pools, against NumPy.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, model, node, save

RNG = np.random.default_rng(0)


def numbers(*shape, dtype=np.float32):
    """Their sums of products are exact in f32."""
    return RNG.integers(-30, 30, shape).astype(dtype)


def windows(x, taps, strides, pads, dilations=None, fill=0):
    """[N, C, windows..., taps...]. `pads` has a pair for each spatial axis."""
    dilations = dilations or [1] * len(taps)
    padded = np.pad(x.astype(np.float32), [(0, 0), (0, 0), *pads], constant_values=fill)
    spans = [(count - 1) * gap + 1 for count, gap in zip(taps, dilations, strict=True)]
    view = np.lib.stride_tricks.sliding_window_view(padded, spans, tuple(range(2, x.ndim)))
    return view[(..., *(slice(None, None, step) for step in [*strides, *dilations]))]


def conv(x, w, strides, pads, dilations=None, groups=1, bias=0):
    taps = "xyz"[: x.ndim - 2]
    parts = np.split(windows(x, w.shape[2:], strides, pads, dilations), groups, 1)
    filters = np.split(w.astype(np.float32), groups)
    sums = [np.einsum(f"nc...{taps},mc{taps}->nm...", *pair) for pair in zip(parts, filters, strict=True)]
    return (np.concatenate(sums, 1) + np.reshape(bias, [-1] + [1] * len(taps))).astype(x.dtype)


def transposed(x, w, stride, before, after):
    """Of one group, with the same stride and cropping on each axis."""
    axes = tuple(range(2, x.ndim))
    spread = np.zeros([*x.shape[:2], *((size - 1) * stride + 1 for size in x.shape[2:])], x.dtype)
    spread[(..., *[slice(None, None, stride)] * len(axes))] = x
    pads = [(count - 1 - before, count - 1 - after) for count in w.shape[2:]]
    return conv(spread, np.flip(w, axes).swapaxes(0, 1), [1] * len(axes), pads)


class Windows(ModelTest):
    def test_convolutions_of_dynamic_sizes(self):
        line, image, volume = numbers(2, 4, 9), numbers(1, 4, 7, 6, dtype=np.float16), numbers(1, 2, 3, 4, 5)
        w1, w2, w3 = numbers(6, 2, 3), numbers(4, 1, 3, 3, dtype=np.float16), numbers(2, 2, 2, 2, 2)
        t1, b1 = numbers(4, 3, 3), numbers(6)
        self.check(
            [
                node("Conv", "line, w1, b1", "a", group=2, pads=[2, 1], strides=[2], dilations=[2]),
                node("Conv", "image, w2", "b", group=4, auto_pad="SAME_LOWER", strides=[2, 2], kernel_shape=[3, 3]),
                node("Conv", "volume, w3", "c", pads=[1, 0, 0, 0, 2, 1]),
                node("Conv", "volume, w3, ", "d", auto_pad="VALID"),
                node("ConvTranspose", "line, t1", "e", strides=[2], pads=[1, 1], output_padding=[1]),
                node("ConvTranspose", "line, t1", "f", strides=[2], output_shape=[18]),
                node("ConvTranspose", "line, t1", "g", strides=[2], auto_pad="SAME_UPPER"),
                node("ConvTranspose", "volume, w3", "h", strides=[2, 2, 2]),
            ],
            {"line": line, "image": image, "volume": volume, "w2": w2},
            {
                "a": conv(line, w1, [2], [(2, 1)], [2], groups=2, bias=b1),
                "b": conv(image, w2, [2, 2], [(1, 1), (1, 0)], groups=4),
                "c": conv(volume, w3, [1, 1, 1], [(1, 0), (0, 2), (0, 1)]),
                "d": conv(volume, w3, [1, 1, 1], [(0, 0)] * 3),
                "e": transposed(line, t1, 2, 1, 0),
                "f": transposed(line, t1, 2, 1, 0),
                "g": transposed(line, t1, 2, 0, 1),
                "h": transposed(volume, w3, 2, 0, 0),
            },
            {"w1": w1, "w3": w3, "t1": t1, "b1": b1},
            opset=7,
            dims={"line": ["N", 4, "L"], "image": [1, 4, "H", "W"], "w2": [None] * 4},
        )

    def test_pools_of_dynamic_sizes(self):
        image, row = numbers(2, 3, 5, 6), np.array([[[1, 2, 3, 4]]], np.int8)
        around = windows(image, [3, 3], [2, 2], [(1, 1), (0, 1)], fill=np.nan)
        same = {"kernel_shape": [3, 3], "strides": [2, 2], "auto_pad": "SAME_UPPER"}
        self.check(
            [
                node("MaxPool", "image", "a, ", storage_order=1, **same),
                node("AveragePool", "image", "b", **same),
                node("AveragePool", "image", "c", count_include_pad=1, **same),
                node("GlobalAveragePool", "image", "d"),
                node("GlobalMaxPool", "image", "e"),
                node("MaxPool", "row", "ceiled, at", kernel_shape=[1], strides=[2], ceil_mode=1),
            ],
            {"image": image, "row": row},
            {
                "a": np.nanmax(around, (4, 5)),
                "b": np.nanmean(around, (4, 5)),
                "c": np.nansum(around, (4, 5)) / 9,
                "d": image.mean((2, 3), keepdims=True),
                "e": image.max((2, 3), keepdims=True),
                # No window starts past the input.
                "ceiled": np.array([[[1, 3]]], np.int8),
                "at": np.array([[[0, 2]]]),
            },
            dims={"image": ["N", 3, "H", "W"], "row": [1, 1, "L"]},
        )

    def test_symbolic_sizes(self):
        nodes = [
            node("Conv", "x, w", "stem", strides=[2, 2], pads=[1, 1, 1, 1]),
            node("MaxPool", "stem", "pooled", kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
            node("ConvInteger", "q, qw, , zero", "sums", auto_pad="SAME_UPPER"),
        ]
        constants = {"w": numbers(8, 3, 3, 3), "qw": numbers(5, 3, 3, dtype=np.int8), "zero": np.int8(0)}
        inputs = {"x": ["N", 3, "H", "W"], "q": (np.uint8, ["N", 3, "L"])}
        shapes = self.shapes(model(nodes, inputs, ["pooled", "sums"], constants))
        self.assertEqual(shapes["pooled"], ["N", 8, "(H + 3) // 4", "(W + 3) // 4"])
        self.assertEqual(shapes["sums"], ["N", 5, "L"])

    def test_refusals(self):
        for message, bad, like in [
            ("f64 is not supported", node("Conv", "x, x", "y"), (np.float64, [1, 1, 2, 2])),
            ("4 spatial axes are not supported", node("Conv", "x, x", "y"), [1] * 6),
            ("'kernel_shape' is [3], expected", node("Conv", "x, x", "y", kernel_shape=[3]), [1, 1, 2]),
            ("'strides' is [1, 1], expected", node("Conv", "x, x", "y", strides=[1, 1]), [1, 1, 2]),
            ("'auto_pad' is 'SAME', expected", node("Conv", "x, x", "y", auto_pad="SAME"), [1, 1, 2]),
            ("'pads' is [1], expected 2", node("MaxPool", "x", "y", kernel_shape=[1], pads=[1]), [1, 1, 2]),
            ("'kernel_shape' is [1], expected", node("MaxPool", "x", "y", kernel_shape=[1]), [1, 1, 2, 2]),
        ]:
            with self.subTest(message):
                self.refuses(message, "opforge", "plan", save(model([bad], {"x": like}, ["y"])))


unittest.main()

# Operators that read or write an image at computed positions, against loops over single pixels.
# RUN: %python %s
import itertools
import math
import unittest

import numpy as np
from models import ModelTest, model, node, save

RNG = np.random.default_rng(0)
X = RNG.standard_normal((2, 4, 4, 5)).astype("f4")
DIMS = {"x": ["n", 4, "h", "w"]}


def kernel(mode, d):
    if mode == "cubic":
        return 1.25 * d**3 - 2.25 * d**2 + 1 if d < 1 else -0.75 * (d - 1) * (d - 2) ** 2 * (d < 2)
    return max(1 - d, 0) if mode == "linear" else float(d < 0.5)


def read(image, y, x, mode="linear", padding="constant"):
    """Each channel at one point. `padding` is a mode of np.pad."""
    margin = 16
    padded = np.pad(image, [(0, 0), (margin, margin), (margin, margin)], padding)
    rows, columns = (
        [kernel(mode, abs(p - margin - at)) for p in range(n)] for at, n in zip((y, x), padded.shape[1:], strict=True)
    )
    return padded @ columns @ rows


class Sampling(ModelTest):
    def test_grid_sample(self):
        grid = RNG.uniform(-2.5, 2.5, (2, 1, 6, 2)).astype("f4")
        nodes, expected = [], {}
        for mode, (padding, aligns, ours) in itertools.product(
            ["nearest", "linear", "cubic"],
            [
                ("zeros", 0, "constant"),
                ("border", 1, "edge"),
                ("reflection", 0, "symmetric"),
                ("reflection", 1, "reflect"),
            ],
        ):
            name = f"{mode}_{ours}"
            nodes.append(node("GridSample", "x, grid", name, mode=mode, padding_mode=padding, align_corners=aligns))
            points = (grid + 1) / 2 * [4, 3] if aligns else (grid + 1) / 2 * [5, 4] - 0.5
            values = [[read(X[n], y, x, mode, ours) for x, y in points[n, 0]] for n in range(2)]
            expected[name] = np.float32(values).transpose(0, 2, 1)[:, :, None]
        self.check(nodes, {"x": X, "grid": grid}, expected, dims=DIMS)

    def test_an_affine_grid_that_mirrors_a_volume(self):
        theta = np.float32([[[-1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]]])
        nodes = [node("Shape", "x", "size")]
        for aligns in (0, 1):
            nodes.append(node("AffineGrid", "theta, size", f"grid{aligns}", align_corners=aligns))
            nodes.append(node("GridSample", f"x, grid{aligns}", f"y{aligns}", align_corners=aligns))
        dims, mirrored = {"x": [1, 2, "d", "h", "w"]}, X[None, ..., ::-1]
        self.check(nodes, {"x": X[None]}, {"y0": mirrored, "y1": mirrored}, {"theta": theta}, dims=dims)
        self.assertEqual(self.shapes(model(nodes, dims, ["y0"], {"theta": theta}))["grid0"], [1, "d", "h", "w", 3])

    def test_deformable_convolution(self):
        shapes = {"w": (2, 2, 2, 1), "offsets": (2, 8, 3, 3), "bias": (2,), "mask": (2, 4, 3, 3)}
        feeds = {name: RNG.standard_normal(shape).astype("f4") for name, shape in shapes.items()}
        w, offsets, bias, mask = feeds.values()
        y = np.zeros((2, 2, 3, 3), "f4") + bias[:, None, None]
        for n, group, row, column, tap in np.ndindex(2, 2, 3, 3, 2):
            dy, dx = offsets[n, :, row, column].reshape(2, 2, 2)[group, tap]
            sample = read(X[n, 2 * group : 2 * group + 2], row - 1 + 2 * tap + dy, 2 * column + dx)
            y[n, group, row, column] += sample @ w[group, :, tap, 0] * mask[n, 2 * group + tap, row, column]
        window = {"strides": [1, 2], "dilations": [2, 1], "pads": [1, 0, 0, 0]}
        conv = node("DeformConv", "x, w, offsets, bias, mask", "y", group=2, offset_group=2, **window)
        self.check([conv], {"x": X} | feeds, {"y": y}, dims=DIMS)

    def test_blocks_and_indices_back_to_images(self):
        blocks = X.reshape(2, 8, 10)
        padded = np.zeros((2, 2, 5, 6), "f4")
        for i, j, row, column in np.ndindex(2, 2, 2, 5):
            padded[:, :, 2 * row + 2 * i, column + j] += blocks[:, 2 * i + j :: 4, 5 * row + column]
        pool = {"kernel_shape": [2, 1], "strides": [2, 1]}
        nodes = [
            node("Col2Im", "blocks, image, block", "folded", strides=[2, 1], dilations=[2, 1], pads=[1, 0, 0, 2]),
            node("MaxPool", "x", "best, at", **pool),
            node("MaxUnpool", "best, at", "sparse", **pool),
            node("MaxPool", "odd", "odd_best, odd_at", **pool),
            node("MaxUnpool", "odd_best, odd_at, larger", "grown", **pool),
        ]
        sparse = X * (X.reshape(2, 4, 2, 2, 5).max(3).repeat(2, 2) == X)
        expected = {"folded": padded[:, :, 1:, :4], "sparse": sparse}
        expected["grown"] = np.pad(sparse, [(0, 0), (0, 0), (0, 1), (0, 0)])
        feeds = {
            "x": X,
            "odd": np.pad(X, [(0, 0), (0, 0), (0, 1), (0, 0)]),
            "blocks": blocks,
            "image": np.array([4, 4]),
        }
        self.check(nodes, feeds, expected, {"block": [2, 2], "larger": [2, 4, 5, 5]}, dims=DIMS)

    def test_regions(self):
        rois, images = np.float32([[1, 2, 8, 7], [2.6, 1.2, 4.2, 3.4]]), np.array([1, 0])
        nodes = [
            node("RoiAlign", "x, rois, images", "mean", output_width=2, spatial_scale=0.5),
            node("RoiAlign", "x, cell, first", "most", mode="max", coordinate_transformation_mode="output_half_pixel"),
            node("MaxRoiPool", "x, numbered", "cells", pooled_shape=[1, 2]),
        ]
        mean = np.zeros((2, 4, 1, 2), "f4")
        for index, column in np.ndindex(2, 2):
            left, top, right, bottom = rois[index] / 2 - 0.5
            spans = [(top, bottom - top), (left + column * (right - left) / 2, (right - left) / 2)]
            axes = [start + (np.arange(math.ceil(n)) + 0.5) * n / math.ceil(n) for start, n in spans]
            samples = [read(X[images[index]], y, x, padding="edge") for y, x in itertools.product(*axes)]
            mean[index, :, 0, column] = np.mean(samples, 0)
        expected = {"mean": mean, "most": X[:1, :, 1:3, 1:3].max((2, 3), keepdims=True) / 4}
        expected["cells"] = np.stack([X[1:, :, 1:, 2:4].max((2, 3)), X[1:, :, 1:, 4].max(2)], -1)[:, :, None]
        constants = {"cell": np.float32([[1, 1, 2, 2]]), "first": [0], "numbered": np.float32([[1, 2, 1, 5, 9]])}
        self.check(nodes, {"x": X, "rois": rois, "images": images}, expected, constants, dims=DIMS)

    def test_refusals(self):
        constants = {"box": np.float32([[0, 0, 1, 1]]), "far": np.float32([[0, 0, 0, np.nan, 1]]), "two": [2]}
        constants |= {"pair": [2, 2], "blocks": np.zeros((1, 4, 3), "f4"), "w": np.zeros((1, 4, 1, 1), "f4")}
        for bad, message in [
            (node("RoiAlign", "x, box, two", "y"), "region 0 is in image 2, expected 0 to 1"),
            (node("MaxRoiPool", "x, far", "y", pooled_shape=[1, 1]), "region 0 has a corner at nan, expected"),
            (node("MaxRoiPool", "x, far", "y", pooled_shape=[1, 0]), "'pooled_width' is 0, expected at least 1"),
            (node("Col2Im", "blocks, pair, pair", "y"), "axis 2 of 'x' has size 3, expected 1"),
            (node("Col2Im", "blocks, pair, two", "y"), "expected as many entries in both"),
            (node("DeformConv", "x, w, x", "y"), "'offsets' has shape [2, 4, 4, 5], expected [2, 2, 4, 5]"),
            (node("DeformConv", "x, w, x", "y", offset_group=3), "'x' has 4 channels, expected a multiple of 3"),
            (node("AffineGrid", "blocks, pair", "y"), "'theta' has shape [1, 4, 3] and 'size' [2], expected"),
            (node("MaxUnpool", "x, two", "y", kernel_shape=[2, 0]), "'kernel_shape' is [2, 0]"),
        ]:
            save(model([bad], {"x": X}, ["y"], constants))
            self.refuses(message, "opforge", "run", "model.onnx", "--random-inputs")


unittest.main()

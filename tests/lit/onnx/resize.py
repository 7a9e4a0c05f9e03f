# Resize in each of its opsets, Upsample, and the samplers whose shapes are known.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, model, node

X = np.arange(2 * 4 * 6, dtype=np.float32).reshape(1, 2, 4, 6) ** 2 % 37
DIMS = {"x": ["batch", 2, "h", "w"]}
TWICE = np.float32([1, 1, 2, 2])


def linear(x, rows, columns):
    """`x` at these coordinates."""
    for axis, places in ((2, rows), (3, columns)):
        x = np.apply_along_axis(lambda line, at=places: np.interp(at, np.arange(len(line)), line), axis, x)
    return x


def centres(size):
    return (np.arange(2 * size) + 0.5) / 2 - 0.5


class Resize(ModelTest):
    def test_old_opsets(self):
        doubled = X.repeat(2, 2).repeat(2, 3)
        smooth = linear(X, np.arange(8) / 2, np.arange(12) / 2).astype(np.float32)
        self.check([node("Upsample", "x", "y", scales=TWICE.tolist())], {"x": X}, {"y": doubled}, opset=7)
        self.check([node("Upsample", "x, s", "y", mode="linear")], {"x": X, "s": TWICE}, {"y": smooth}, opset=9)
        constants = {"s": np.float32([1, 1, 0.6, 2])}
        self.check([node("Resize", "x, s", "y")], {"x": X}, {"y": doubled[:, :, [0, 4]]}, constants, opset=10)
        constants = {"none": np.float32([]), "sizes": [1, 2, 8, 12]}
        self.check([node("Resize", "x, none, none, sizes", "y")], {"x": X}, {"y": doubled}, constants, opset=11)

    def test_types_and_run_time_operands(self):
        nodes = [
            node("Resize", "x, , scales", "y", mode="linear"),
            node("Resize", "bytes, , scales", "rounded", mode="linear"),
            node("Resize", "x, , , sizes", "aligned", mode="linear", axes=[-1, 2], **transform("align_corners")),
            node("Resize", "x, roi, , sizes", "cropped", axes=[3, 2], extrapolation_value=9.0, **CROP),
        ]
        feeds = {"x": X.astype(np.float16), "bytes": X.astype(np.uint8), "scales": TWICE, "sizes": np.array([3, 4])}
        feeds["roi"] = np.float32([0.2, 0, 1.4, 1])
        smooth = linear(X, centres(4), centres(6))
        expected = {
            "y": smooth.astype(np.float16),
            "rounded": np.round(smooth).astype(np.uint8),
            "aligned": linear(X, np.arange(4), [0, 2.5, 5]).astype(np.float16),
            "cropped": np.concatenate([X[..., [1, 4]], np.full((1, 2, 4, 1), 9)], 3).astype(np.float16),
        }
        self.check(nodes, feeds, expected, dims=DIMS)

    def test_shapes(self):
        nodes = [
            node("Resize", "x, , exact", "a"),
            node("Resize", "x, , fractions", "b"),
            node("Shape", "a", "sizes"),
            node("Resize", "b, , , sizes", "c"),
            node("GridSample", "x, grid", "sampled", mode="nearest"),
            node("RoiAlign", "x, rois, images", "regions", output_height=7, spatial_scale=0.5),
        ]
        inputs = DIMS | {"grid": ["batch", "u", "v", 2], "rois": ["n", 4], "images": (np.int64, ["n"])}
        constants = {"exact": np.float32([1, 1, 2, 0.5]), "fractions": np.float32([1, 1, 1.5, 0.6])}
        shapes = self.shapes(model(nodes, inputs, ["c", "sampled", "regions"], constants))
        self.assertEqual(shapes["c"], ["batch", 2, "2 * h", "w // 2"])
        for h, w in [(5, 5), (7, 9), (100, 333)]:
            self.assertEqual([eval(dim, {"h": h, "w": w}) for dim in shapes["b"][2:]], [3 * h // 2, 3 * w // 5])
        self.assertEqual(shapes["sampled"], ["batch", 2, "u", "v"])
        self.assertEqual(shapes["regions"], ["n", 2, 7, 1])


def transform(name):
    return {"coordinate_transformation_mode": name}


CROP = transform("tf_crop_and_resize")

unittest.main()

# Operators that keep, mark or reorder elements.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, model, node, save

X = np.random.default_rng(0).integers(-1, 2, (6, 3)).astype("f4")[[0, 1, 0, 2, 3, 1]]
DIMS = {"x": ["rows", "columns"]}


class Selection(ModelTest):
    def test_marks_and_moves(self):
        nodes = [
            node("Hardmax", "x", "hard", axis=0),
            node("EyeLike", "x", "eye", k=-2, dtype=7),
            node("Shrink", "x", "shrunk", bias=0.25),
            node("Compress", "x, keep", "kept", axis=-2),
            node("Compress", "x, keep", "flat"),
            node("ReverseSequence", "x, lengths", "reversed"),
            node("CenterCropPad", "x, size", "centre"),
            node("CenterCropPad", "x, one", "middle", axes=[-1]),
        ]
        keep, lengths = np.array([True, False, True, True]), np.array([0, 4, 6])
        expected = {
            "hard": np.eye(6, dtype="f4")[X.argmax(0)].T,
            "eye": np.eye(6, 3, -2, "i8"),
            "shrunk": X * 0.75,
            "kept": X[[0, 2, 3]],
            "flat": X.ravel()[[0, 2, 3]],
            "reversed": np.stack([np.r_[X[:n, at][::-1], X[n:, at]] for at, n in enumerate(lengths)], 1),
            "centre": np.pad(X[1:4], [(0, 0), (1, 2)]),
            "middle": X[:, 1:2],
        }
        feeds = {"x": X, "keep": keep, "lengths": lengths}
        self.check(nodes, feeds, expected, {"size": [3, 6], "one": [1]}, dims=DIMS)
        shapes = self.shapes(model(nodes[-2:], DIMS, ["centre", "middle"], {"size": [3, 6], "one": [1]}))
        self.assertEqual((shapes["centre"], shapes["middle"]), ([3, 6], ["rows", 1]))

    def test_hardmax_flattened_before_opset_13(self):
        hard = (np.arange(X.size) == X.argmax()).reshape(X.shape).astype("f4")
        self.check([node("Hardmax", "x", "y", axis=0)], {"x": X}, {"y": hard}, opset=11)

    def test_unique(self):
        nodes = [
            node("Unique", "x", "rows, first, inverse, counts", axis=0),
            node("Unique", "v", "values, at, which", sorted=0),
        ]
        rows, first, inverse, counts = np.unique(X, True, True, True, axis=0)
        expected = {"rows": rows, "first": first, "inverse": inverse.ravel(), "counts": counts}
        expected |= {"values": np.float16([2, np.nan, 0, -3]), "at": [0, 1, 2, 5], "which": [0, 1, 2, 2, 1, 3, 0]}
        self.check(nodes, {"x": X, "v": np.float16([2, np.nan, 0, -0.0, np.nan, -3, 2])}, expected, dims=DIMS)

    def test_suppression(self):
        # The second box overlaps the first by 1/3, and has its corners swapped.
        boxes = np.float32([[[0, 0, 2, 2], [2, 3, 0, 1], [5, 5, 6, 6], [9, 9, 9, 9]]])
        scores = np.float32([[[4, 3, 2, 1], [1, 2, 2, -1]]])
        nodes = [
            node("NonMaxSuppression", "boxes, scores, many, low, low", "strict"),
            node("NonMaxSuppression", "boxes, scores, two, high", "loose"),
            node("NonMaxSuppression", "boxes, scores, two", "centred", center_point_box=1),
            node("NonMaxSuppression", "boxes, scores", "none"),
        ]
        expected = {
            "strict": [[0, 0, 0], [0, 0, 2], [0, 0, 3], [0, 1, 1], [0, 1, 2]],
            "loose": [[0, 0, 0], [0, 0, 1], [0, 1, 1], [0, 1, 2]],
            "centred": [[0, 0, 0], [0, 0, 1], [0, 1, 1], [0, 1, 2]],
            "none": np.zeros((0, 3), "i8"),
        }
        constants = {"many": [2**63 - 1], "two": [2], "low": np.float32([0.3]), "high": np.float32([0.4])}
        self.check(nodes, {"boxes": boxes, "scores": scores}, expected, constants, dims={"boxes": [1, "n", 4]})

    def test_text_and_image_files_give_shapes(self):
        nodes = [
            node("ImageDecoder", "file", "image", pixel_format="Grayscale"),
            node("TfIdfVectorizer", "tokens", "counts", ngram_indexes=[0, 6, 2], mode="TF"),
        ]
        inputs = {"file": (np.uint8, ["n"]), "tokens": (np.int64, ["batch", "words"])}
        shapes = self.shapes(model(nodes, inputs, ["image", "counts"]))
        self.assertEqual((shapes["image"][2:], shapes["counts"]), ([1], ["batch", 7]))

    def test_refusals(self):
        for bad, message in [
            (node("Compress", "x, x", "y"), "'condition' has rank 2, expected 1"),
            (node("ReverseSequence", "x, n", "y", time_axis=1), "expected 0 and 1 in either order"),
            (node("EyeLike", "n", "y"), "'input' has rank 1, expected 2"),
            (node("NonMaxSuppression", "box, score, n, two", "y"), "'iou_threshold' is 2, expected 0 to 1"),
        ]:
            constants = {"n": [1], "two": np.float32(2), "score": np.float32([[[1]]])}
            save(model([bad], {"x": [2, 3], "box": [1, 1, 4]}, ["y"], constants))
            self.refuses(message, "opforge", "run", "model.onnx", "--random-inputs")


unittest.main()

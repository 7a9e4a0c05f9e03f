# Gathers, scatters, masks and searches.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, model, node, save

X = np.arange(24, dtype=np.float16).reshape(2, 3, 4) - 5
DIMS = {"x": ["batch", "rows", "columns"]}


class Indexing(ModelTest):
    def test_gathers_and_scatters(self):
        along = np.array([[[-1, 0], [2, 2], [1, 3]]] * 2)
        rows = np.array([[1, -1], [0, 0], [1, 2]])
        picked = np.take_along_axis(X, along, 2)
        added, multiplied, placed = X.copy(), X.copy(), X.copy()
        np.add.at(added, (*np.indices(along.shape)[:2], along), picked)
        np.multiply.at(multiplied, tuple(rows.T), X[0])
        placed[tuple(rows.T)] = X[0]
        nodes = [
            node("GatherElements", "x, along", "picked", axis=-1),
            node("GatherND", "x, rows", "slices"),
            node("GatherND", "x, each", "batched", batch_dims=1),
            node("ScatterElements", "x, along, picked", "added", axis=2, reduction="add"),
            node("ScatterND", "x, rows, first", "multiplied", reduction="mul"),
            node("ScatterND", "x, rows, first", "placed"),
        ]
        expected = {"picked": picked, "slices": X[tuple(rows.T)], "batched": X[[0, 1], [2, 0]]}
        expected |= {"added": added, "multiplied": multiplied, "placed": placed}
        constants = {"rows": rows, "each": [[2], [0]], "first": X[0]}
        self.check(nodes, {"x": X, "along": along}, expected, constants, dims=DIMS)

    def test_opset_9(self):
        nodes = [node("Scatter", "x, at, new", "y"), node("OneHot", "at, depth, values", "hot")]
        constants = {"new": [7, 8], "depth": np.float32(3), "values": [0, 1]}
        expected = {"y": [1, 7, 8], "hot": [[0, 1, 0], [0, 0, 0]]}
        self.check(nodes, {"x": np.array([1, 2, 3]), "at": np.array([1, -1])}, expected, constants, opset=9)

    def test_masks(self):
        nodes = [
            node("Trilu", "x", "upper"),
            node("Trilu", "x, k", "lower", upper=0),
            node("Trilu", "x, far", "nothing"),
            node("OneHot", "labels, depth, values", "hot", axis=1),
        ]
        x = np.where(X == 3, np.nan, X).astype(np.float16)
        labels = np.array([[0, -1], [3, 1]], np.int32)
        hot = np.array([[[5, 2], [2, 2], [2, 5]], [[2, 2], [2, 5], [2, 2]]], np.float32)
        feeds = {"x": x, "k": np.array(-1), "labels": labels, "depth": np.array([3])}
        expected = {"upper": np.triu(x), "lower": np.tril(x, -1), "nothing": np.zeros_like(x), "hot": hot}
        self.check(nodes, feeds, expected, {"far": 2**63 - 1, "values": np.float32([2, 5])}, dims=DIMS)

    def test_boolean_indexing(self):
        nodes = [node("NonZero", "x", "found"), node("Transpose", "found", "at"), node("GatherND", "x, at", "y")]
        for x in (np.maximum(X, 0), np.zeros_like(X)):
            self.check(nodes, {"x": x}, {"found": np.array(np.nonzero(x)), "y": x[x != 0]}, dims=DIMS)

    def test_shapes(self):
        nodes = [
            node("Trilu", "x", "upper"),
            node("NonZero", "x", "found"),
            node("Shape", "x", "sizes"),
            node("ScatterND", "sizes, at, five", "changed"),
            node("ConstantOfShape", "changed", "zeros"),
            node("OneHot", "found, five, values", "hot"),
            node("NonMaxSuppression", "boxes, scores, five", "best"),
        ]
        inputs = DIMS | {"boxes": ["batch", "count", 4], "scores": ["batch", 3, "count"]}
        proto = model(nodes, inputs, ["upper", "zeros", "hot", "best"], {"at": [[1]], "five": [5], "values": [0, 1]})
        shapes = self.shapes(proto)
        self.assertEqual(shapes["upper"], DIMS["x"])
        self.assertEqual(shapes["zeros"], ["batch", 5, "columns"])
        self.assertEqual(shapes["hot"], [3, "found_1", 5])
        self.assertEqual(shapes["best"][1], 3)
        why = self.succeeds("opforge", "shapes", "model.onnx", "--why=best")
        self.assertIn("it depends on the data, and is at most 3 * batch * min(count, 5)", why)

    def test_refusals(self):
        np.save("x.npy", np.zeros(3, np.float32))
        for bad, message in [
            (node("GatherElements", "x, at", "y"), "'index' is 3 at [0], expected -3 to 2"),
            (node("Trilu", "x", "y"), "has rank 1, expected at least 2"),
        ]:
            save(model([bad], {"x": [3]}, ["y"], {"at": [3]}))
            self.refuses(message, "opforge", "run", "model.onnx", "--input=x.npy")


unittest.main()

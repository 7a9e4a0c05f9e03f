# ONNX's moves, shape operators, arithmetic and reductions, against NumPy.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, model, node, save
from onnx import numpy_helper

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
OPEN = {"x": ["a", "b", "c"]}
LAST = 2**63 - 1


class Moves(ModelTest):
    def test_lists_may_be_constant_or_arrive_at_run_time(self):
        lists = {"start": [-1, 0], "end": [-LAST, 2], "axes": [2, -2], "step": [-2, 1], "pads": [1, 0, 0, 2]}
        lists |= {"new": [0, -1], "first": [0], "sizes": [1, 3], "target": [0, -1], "wide": [2, 1, 1, 1]}
        nodes = [
            node("Slice", "x, start, end, axes, step", "sliced"),
            node("Pad", "x, pads, , axes", "padded", mode="edge"),
            node("Unsqueeze", "x, new", "raised"),
            node("Squeeze", "raised, first", "lowered"),
            node("Split", "x, sizes", "left, right", axis=-1),
            node("Reshape", "x, target", "flat"),
            node("Expand", "x, wide", "expanded"),
            node("Tile", "flat, sizes", "tiled"),
            node("ReduceSum", "x, axes", "sum", keepdims=0),
            node("ReduceL2", "x, axes", "length"),
            node("Gather", "x, start", "taken", axis=1),
        ]
        expected = {
            "sliced": X[:, :2, ::-2],
            "padded": np.pad(X, [(0, 0), (0, 2), (1, 0)], "edge"),
            "lowered": X[..., None],
            "left": X[..., :1],
            "right": X[..., 1:],
            "expanded": np.stack([X, X]),
            "tiled": np.tile(X.reshape(2, 12), [1, 3]),
            "sum": X.sum((1, 2)),
            "length": np.sqrt((X * X).sum((1, 2), keepdims=True)),
            "taken": X[:, [-1, 0]],
        }
        self.check(nodes, {"x": X}, expected, lists, dims=OPEN)
        self.check(nodes, {"x": X, **{name: np.array(value) for name, value in lists.items()}}, expected, dims=OPEN)

    def test_old_opsets_keep_their_lists_in_attributes(self):
        nodes = [
            node("Slice", "x", "sliced", starts=[1], ends=[9], axes=[1]),
            node("Pad", "x", "padded", pads=[0, 0, 1, 0, 0, -1], value=1.5),
            node("Unsqueeze", "x", "raised", axes=[1]),
            node("Squeeze", "raised", "lowered", axes=[1]),
            node("Split", "x", "left, right", axis=2, split=[3, 1]),
            node("ReduceMax", "x", "most", axes=[0], keepdims=0),
            node("Transpose", "x", "turned"),
            node("Dropout", "x", "kept, mask", ratio=0.5),
        ]
        padded = np.pad(X, [(0, 0), (0, 0), (1, 0)], constant_values=1.5)[..., :-1]
        expected = {"sliced": X[:, 1:], "padded": padded, "lowered": X, "right": X[..., 3:], "most": X[1]}
        self.check(nodes, {"x": X}, expected | {"turned": X.T, "kept": X, "mask": np.ones_like(X)}, opset=7, dims=OPEN)

    def test_pads_crop_first_and_may_exceed_the_axis(self):
        rng = np.random.default_rng(0)
        nodes, feeds, expected = [], {}, {}
        cases = [(2, 2, 0, "reflect"), (4, -1, 2, "reflect")]
        for mode in ["reflect", "wrap", "edge"] * 12:
            size = int(rng.integers(1, 6))
            low = int(rng.integers(1 - size, 12))
            cases.append((size, low, int(rng.integers(1 - size - min(low, 0), 12)), mode))
        for index, (size, low, high, mode) in enumerate(cases):
            x = feeds[f"x{index}"] = np.arange(1, size + 1, dtype=np.int16)
            feeds[f"p{index}"] = np.array([low, high])
            nodes.append(node("Pad", f"x{index}, p{index}", f"y{index}", mode=mode))
            kept = x[max(-low, 0) : size + min(high, 0)]
            # Older NumPy loses its place when it reflects more than once.
            at = np.arange(-max(low, 0), len(kept) + max(high, 0))
            period = np.concatenate([kept, kept[-2:0:-1]]) if mode == "reflect" else kept
            expected[f"y{index}"] = period.take(at, mode="clip" if mode == "edge" else "wrap")
        self.assertEqual([list(expected["y0"]), list(expected["y1"])], [[1, 2, 1, 2], [2, 3, 4, 3, 2]])
        self.check(nodes, feeds, expected)

    def test_constant_pads(self):
        nodes = [node("Pad", "x, shift", "a"), node("Pad", "none, both", "b"), node("Pad", "one, end, big", "c")]
        feeds = {"x": np.array([1, 2, 3]), "none": np.zeros(0, np.int64), "one": np.array([1])}
        constants = {"shift": [-1, 1], "both": [1, 1], "end": [0, 1], "big": 2**53 + 1}
        self.check(nodes, feeds, {"a": [2, 3, 0], "b": [0, 0], "c": [1, 2**53 + 1]}, constants)

    def test_impossible_pads_are_refused(self):
        for size, pads, mode, message in [
            (3, [-2, -2], "constant", "gives -1"),
            (3, [-2, -2], "wrap", "crops more than the size"),
            (0, [1, 1], "edge", "no element to repeat"),
            (2, [10**9, 0], "reflect", "at most 4096 times"),
            (2, [0, 0], "mirror", "'mode' is \"mirror\""),
        ]:
            proto = model([node("Pad", "x, p", "y", mode=mode)], {"x": [size]}, ["y"], {"p": pads})
            self.refuses(message, "opforge", "shapes", save(proto))

    def test_reshape_reads_zeros(self):
        nodes = [node("Reshape", "none, zeros", "a", allowzero=1), node("Reshape", "x, mixed", "b")]
        feeds = {"none": np.zeros((4, 2, 0), np.float32), "x": X}
        expected = {"a": np.zeros((0, 0, 4), np.float32), "b": X.reshape(2, 3, 1, 4)}
        self.check(nodes, feeds, expected, {"zeros": [0, 0, 4], "mixed": [2, 0, 1, -1]})

    def test_a_backward_slice_clamps_its_start_onto_the_axis(self):
        constants = {"start": [-9], "end": [-LAST], "axis": [0], "step": [-1]}
        self.check([node("Slice", "x, start, end, axis, step", "y")], {"x": X}, {"y": X[:1]}, constants, dims=OPEN)

    def test_splits(self):
        x = np.arange(139, dtype=np.float32)
        many, sized = (",".join(f"{stem}{index}" for index in range(70)) for stem in "ms")
        nodes = [
            node("Split", "open", "a, b, c", num_outputs=3),
            node("Split", "x", many, num_outputs=70),
            node("Split", "x, sizes", sized),
        ]
        expected = {"a": x[:47], "c": x[94:], "m1": x[2:4], "m69": x[138:], "s0": x[:70], "s69": x[138:]}
        self.check(nodes, {"x": x, "open": x}, expected, {"sizes": [70] + [1] * 69}, dims={"open": ["n"]})

    def test_constants_and_shapes(self):
        seven = numpy_helper.from_array(np.array([7], np.uint8))
        nodes = [
            node("Constant", "", "ints", value_ints=[2, 1]),
            node("Constant", "", "half", value_float=0.5),
            node("ConstantOfShape", "ints", "sevens", value=seven),
            node("Shape", "x", "tail", start=-2),
            node("Size", "x", "size"),
            node("Flatten", "x", "flat", axis=-1),
            node("Range", "from, to, by", "range"),
        ]
        bounds = {name: np.int16(value) for name, value in [("from", 9), ("to", 2), ("by", -3)]}
        expected = {"half": np.float32(0.5), "sevens": np.full((2, 1), 7, np.uint8), "tail": [3, 4], "size": 24}
        expected |= {"flat": X.reshape(6, 4), "range": np.array([9, 6, 3], np.int16)}
        self.check(nodes, {"x": X}, expected, bounds, dims=OPEN)

    def test_arithmetic(self):
        ints = np.array([-7, 7, 3], np.int32)
        nodes = [
            node("Mod", "i, two", "floored"),
            node("Mod", "i, two", "truncated", fmod=1),
            node("Div", "i, two", "quotient"),
            node("Pow", "x, two", "squares"),
            node("Pow", "two, half", "root"),
            node("Max", "x, half, x", "most"),
            node("Mean", "x, half", "mean"),
            node("CastLike", "x, i", "whole"),
            node("IsInf", "ends", "low", detect_positive=0),
        ]
        constants = {"two": np.int32(2), "half": np.float32(0.5), "ends": np.array([np.inf, -np.inf], np.float32)}
        expected = {"floored": ints % 2, "truncated": np.fmod(ints, 2), "quotient": np.array([-3, 3, 1], np.int32)}
        expected |= {"squares": X * X, "root": np.int32(1), "most": np.maximum(X, 0.5), "mean": (X + 0.5) / 2}
        self.check(
            nodes, {"x": X, "i": ints}, expected | {"whole": X.astype(np.int32), "low": [False, True]}, constants
        )

    def test_f16_formulas_compute_in_f32(self):
        x = np.array([3e4, 4e4], np.float16)
        nodes = [node("ReduceL2", "x", "length"), node("ReduceLogSumExp", "x", "most"), node("Mean", "x, x", "mean")]
        expected = {"length": np.array([5e4], np.float16), "most": x[1:], "mean": x}
        self.check(nodes, {"x": x}, expected, tolerance=1e-3)


unittest.main()

# Sizes that come from floats, branches or data, and how their expressions read.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, body, code, model, node, save

F32, I64 = code(np.float32), code(np.int64)


def conditions(report):
    return [entry["condition"] for entry in report["conditions"]]


class Floats(ModelTest):
    def test_the_root_of_a_square(self):
        for root in node("Sqrt", "real", "root"), node("Pow", "real, half", "root"):
            nodes = [node("Size", "x", "count"), node("Cast", "count", "real", to=F32), root]
            nodes += [node("Cast", "root", "side", to=I64), node("Range", "zero, side, one", "y")]
            constants = {"zero": 0, "one": 1, "half": np.float32(0.5)}
            self.assertEqual(self.shapes(model(nodes, {"x": ["n", "n"]}, ["y"], constants))["y"], ["n"])
            self.assertNotIn(self.shapes(model(nodes, {"x": ["n", "m"]}, ["y"], constants))["y"], [["n"], ["m"]])

    def test_a_root_is_exact_as_inference_takes_it_to_be(self):
        sides = np.arange(4096, dtype=np.float32)
        nodes = [node("Pow", "side, two", "square"), node("Pow", "square, half", "y"), node("Sqrt", "square", "z")]
        feeds = {"side": sides, "two": np.float32(2), "half": np.float32(0.5)}
        self.check(nodes, feeds, {"square": sides * sides, "y": sides, "z": sides}, tolerance=0)

    def test_a_scale_from_a_shape_needs_its_nudge(self):
        nodes = [node("Shape", "x", "size"), node("Cast", "size", "real", to=F32), node("Add", "real, nudge", "sum")]
        nodes += [node("Div", "sum, side", "scale"), node("Resize", "table, , scale", "y")]
        for nudge, size in (0.1, "n"), (0, None):
            constants = {"nudge": np.float32(nudge), "side": np.float32(37)}
            self.assertEqual(self.shapes(model(nodes, {"x": ["n"], "table": [37]}, ["y"], constants))["y"], [size])

    def test_keeping_the_aspect_ratio(self):
        for policy, expected in ("not_larger", [7, 12]), ("not_smaller", [12, 22]):
            nodes = [node("Resize", "x, , , box", "y", keep_aspect_ratio_policy=policy)]
            proto = model(nodes, {"x": ["h", "w"]}, ["y"], {"box": [12, 12]})
            self.assertEqual([eval(dim, {"h": 5, "w": 9}) for dim in self.shapes(proto)["y"]], expected)
            self.assertEqual(list(self.run_model(proto, {"x": np.ones((5, 9), np.float32)})["y"].shape), expected)


class Branches(ModelTest):
    @staticmethod
    def squeeze_if_one(x, y):
        drop, leave = body([node("Squeeze", f"{x}, one", "a")], "", "a"), body([node("Identity", x, "b")], "", "b")
        nodes = [node("Shape", x, "size", start=1, end=2), node("Equal", "size, one", "single")]
        return [*nodes, node("If", "single", y, then_branch=drop, else_branch=leave)]

    def test_a_condition_that_follows_from_shapes_takes_its_branch(self):
        nodes = [node("Concat", "x, pair", "wide", axis=1), *self.squeeze_if_one("wide", "y")]
        shapes = self.shapes(model(nodes, {"x": [3, "n"], "pair": [3, 2]}, ["y"], {"one": [1]}))
        self.assertEqual(shapes["y"], [3, "n + 2"])
        self.assertNotIn("a", shapes)

    def test_only_one_branch_has_the_rank_that_is_needed(self):
        nodes = [*self.squeeze_if_one("x", "rows"), node("Transpose", "rows", "y", perm=[1, 0])]
        proto = model(nodes, {"x": ["n", "lanes", 2]}, ["y"], {"one": [1]})
        report = self.report(proto)
        self.assertEqual((report["tensors"]["y"]["shape"], conditions(report)), ([2, "n"], ["lanes == 1"]))
        self.assertEqual(self.run_model(proto, {"x": np.ones((3, 1, 2), np.float32)})["y"].shape, (2, 3))
        flags = ["--random-inputs", "--dim=n=3"]
        np.save("wide.npy", np.ones((3, 2, 2), np.float32))
        self.refuses("expected its 'then_branch'", "opforge", "run", save(proto), "--input=x=wide.npy", *flags)

    def test_if_either_rank_would_do_it_stays_unknown(self):
        nodes = [*self.squeeze_if_one("x", "rows"), node("Neg", "rows", "y")]
        self.assertIsNone(self.shapes(model(nodes, {"x": ["n", "lanes"]}, ["y"], {"one": [1]}))["y"])


class Data(ModelTest):
    def test_the_same_count_is_one_symbol(self):
        nodes = [node("NonZero", "x", "a"), node("Shape", "x", "dims"), node("Expand", "x, dims", "same")]
        nodes += [node("NonZero", "same", "b"), node("Concat", "a, b", "y", axis=1), node("NonZero", "other", "c")]
        report = self.report(model(nodes, {"x": [6], "other": [6]}, ["y"]))
        self.assertEqual([report["tensors"][name]["shape"][1] for name in "yc"], ["2 * a_1", "c_1"])
        self.assertEqual(report["tensors"]["y"]["ranges"][1], [0, 12])
        self.assertIn("at most 6", report["symbols"]["a_1"]["message"])

    def test_what_follows_is_an_expression_of_it(self):
        nodes = [node("ReduceMax", "lengths", "longest", keepdims=0), node("Range", "zero, longest, one", "steps")]
        nodes += [node("Size", "steps", "count"), node("Cast", "count", "real", to=F32)]
        nodes += [node("Range", "start, real, step", "times"), node("Resize", "times, , scale", "y")]
        constants = {"zero": 0, "one": 1, "start": np.float32(0), "step": np.float32(1), "scale": np.float32([300])}
        report = self.report(model(nodes, {"lengths": (np.int64, ["n"])}, ["y"], constants))
        self.assertEqual(report["tensors"]["y"]["shape"], ["300 * max(longest_at0, 0)"])
        self.assertEqual(conditions(report), ["longest_at0 <= 27962"])


class Reading(ModelTest):
    def test_a_slice_to_a_sentinel_is_the_whole_axis(self):
        nodes = [node("Slice", "x, from, to", "y")]
        report = self.report(model(nodes, {"x": ["n"]}, ["y"], {"from": [0], "to": [2**31 - 1]}))
        self.assertEqual((report["tensors"]["y"]["shape"], conditions(report)), (["n"], ["n <= 2147483647"]))

    def test_an_uneven_split(self):
        shapes = self.shapes(model([node("Split", "x", "a, b, c", num_outputs=3)], {"x": ["n"]}, ["c"]))
        self.assertEqual([shapes["a"], shapes["c"]], [["(n + 2) // 3"], ["n - 2 * ((n + 2) // 3)"]])

    def test_a_table_of_positions_is_a_limit(self):
        nodes = [node("Shape", "x", "to"), node("Slice", "table, from, to", "used"), node("Add", "x, used", "y")]
        report = self.report(model(nodes, {"x": ["n"], "table": [512]}, ["y"], {"from": [0]}))
        self.assertEqual((report["tensors"]["used"]["shape"], conditions(report)), (["n"], ["n <= 512"]))

    def test_a_slice_between_computed_bounds_is_one_symbol(self):
        nodes = [node("Neg", "a", "first"), node("Abs", "b", "last"), node("Slice", "x, first, last", "y")]
        nodes.append(node("Concat", "y, y", "z", axis=0))
        report = self.report(model(nodes, {"x": ["n"], "a": ("i8", [1]), "b": ("i8", [1])}, ["z"]))
        self.assertEqual([report["tensors"][name]["shape"] for name in "yz"], [["y_0"], ["2 * y_0"]])
        self.assertEqual(list(report["symbols"]), ["y_0"])


unittest.main()

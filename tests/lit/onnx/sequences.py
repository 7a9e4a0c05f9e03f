# Sequences and optionals between a model's inputs and outputs.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, body, model, node, save

X = np.arange(42, dtype=np.float32).reshape(2, 7, 3)
OPEN = {"x": ["a", "b", "c"]}


class Sequences(ModelTest):
    def test_a_list_may_mix_ranks(self):
        nodes = [node("SequenceConstruct", "x, row", "two"), node("SequenceInsert", "two, row, zero", "three")]
        nodes += [node("SequenceErase", "three", "rest"), node("SequenceAt", "rest, last", "y")]
        nodes.append(node("SequenceLength", "three", "n"))
        self.check(nodes, {"x": X, "row": X[0, 0]}, {"y": X, "n": 3}, {"zero": 0, "last": -1})

    def test_pieces_of_an_open_axis(self):
        nodes = [node("SplitToSequence", "x, three", "s", axis=1), node("SequenceLength", "s", "n")]
        nodes += [node("SequenceAt", "s, at", "y"), node("ConcatFromSequence", "s", "same", axis=1)]
        nodes += [node("SplitToSequence", "x", "u", axis=1, keepdims=0), node("SequenceAt", "u, at", "row")]
        nodes.append(node("ConcatFromSequence", "u", "joined", axis=1))
        expected = {"y": X[:, 6:], "n": 3, "same": X, "row": X[:, -1], "joined": X.reshape(2, 21)}
        self.check(nodes, {"x": X, "at": np.int64(-1)}, expected, {"three": 3}, dims=OPEN)
        shapes = self.shapes(model(nodes, OPEN, ["y"], {"three": 3, "at": 0}))
        self.assertEqual(shapes["y"], ["a", "min(b, 3)", "c"])
        self.assertEqual(shapes["joined"], ["a", "b * c"])

    def test_ragged_items_at_positions_that_only_a_run_reveals(self):
        nodes = [node("SplitToSequence", "x, sizes", "s", axis=1), node("SequenceInsert", "s, x, at", "more")]
        nodes += [node("SequenceErase", "more, gone", "fewer"), node("SequenceAt", "fewer, at", "item")]
        nodes.append(node("ConcatFromSequence", "fewer", "y", axis=1))
        feeds = {"x": X, "sizes": np.array([2, 0, 4, 1]), "at": np.int64(-2), "gone": np.int64(0)}
        expected = {"item": X[:, 2:6], "y": np.concatenate([X, X[:, 2:]], 1)}
        self.check(nodes, feeds, expected, dims=OPEN | {"sizes": ["n"]})

    def test_items_that_agree_keep_their_dims_at_any_position(self):
        nodes = [node("SequenceConstruct", "x, other", "s"), node("SequenceAt", "s, at", "y")]
        inputs = {"x": ["a", 2, "c"], "other": ["a", 5, "c"], "at": np.int64(0)}
        self.assertEqual(self.shapes(model(nodes, inputs, ["y"]))["y"][::2], ["a", "c"])
        feeds = {"x": X[:, :2], "other": X[:, 2:], "at": np.int64(1)}
        self.check(nodes, feeds, {"y": X[:, 2:]}, dims={"x": inputs["x"], "other": inputs["other"]})

    def test_a_loop_appends(self):
        step = [node("Gather", "x, i", "item"), node("SequenceInsert", "so_far, item", "longer")]
        nodes = [node("SequenceEmpty", "", "none"), node("Shape", "x", "count", end=1)]
        nodes.append(node("Loop", "count, , none", "s", body=body(step, "i, go, so_far", "go, longer")))
        nodes.append(node("ConcatFromSequence", "s", "stack", axis=1, new_axis=1))
        nodes.append(node("ConcatFromSequence", "s", "joined", axis=-1))
        shapes = self.shapes(model(nodes, OPEN, ["stack"]))
        self.assertEqual([shapes["stack"], shapes["joined"]], [["b", "a", "c"], ["b", "a * c"]])
        self.check(nodes, {"x": X}, {"stack": np.stack(X, 1), "joined": np.hstack(X)}, dims=OPEN)

    def test_map(self):
        scale = body([node("Mul", "item, by", "scaled"), node("Shape", "item", "dims")], "item, by", "scaled, dims")
        nodes = [node("SplitToSequence", "x, three", "s", axis=1), node("SequenceMap", "s, k", "t, u", body=scale)]
        nodes += [node("ConcatFromSequence", "t", "y", axis=1), node("ConcatFromSequence", "u", "z", axis=0)]
        expected = {"y": 2 * X, "z": [2, 3, 3, 2, 3, 3, 2, 1, 3]}
        for dims in None, OPEN:
            self.check(nodes, {"x": X, "k": np.float32(2)}, expected, {"three": 3}, dims=dims)

    def test_branches_give_sequences_of_different_lengths(self):
        one, two = (body([node("SequenceConstruct", items, "s")], "", "s") for items in ("x", "x, x"))
        nodes = [node("If", "on", "t", then_branch=one, else_branch=two), node("ConcatFromSequence", "t", "y", axis=0)]
        self.check(nodes, {"x": X, "on": np.False_}, {"y": np.concatenate([X, X])})

    def test_a_sequence_is_no_output(self):
        path = save(model([node("Neg", "x", "y"), node("SequenceConstruct", "y", "s")], {"x": X}, ["s"]))
        self.succeeds("opforge", "shapes", path)
        self.refuses("a sequence of f32 is not supported as an output", "opforge", "run", path, "--random-inputs")

    def test_bad_uses_are_refused(self):
        cases = {
            "'position' is 2, expected -1 to 0": node("SequenceAt", "s, two", "y"),
            "input 0 is f32, expected a sequence": node("SequenceLength", "x", "y"),
            "input 0 is a sequence of f32, expected a tensor": node("Neg", "s", "y"),
            "has element type i64, expected f32": node("SequenceInsert", "s, two", "y"),
            "'split' has the size 0, expected at least 1": node("SplitToSequence", "x, zero", "y"),
        }
        for message, bad in cases.items():
            proto = model([node("SequenceConstruct", "x", "s"), bad], {"x": X}, ["y"], {"two": 2, "zero": 0})
            self.refuses(message, "opforge", "shapes", save(proto))


class Optionals(ModelTest):
    def test_a_branch_may_give_nothing(self):
        some, none = (body([node("Optional", given, "o")], "", "o") for given in ("x", ""))
        nodes = [node("If", "on", "maybe", then_branch=some, else_branch=none)]
        nodes.append(node("OptionalHasElement", "maybe", "has"))
        self.check(nodes, {"x": X, "on": np.False_}, {"has": False}, dims=OPEN)
        nodes.append(node("OptionalGetElement", "maybe", "y"))
        self.check(nodes, {"x": X, "on": np.True_}, {"has": True, "y": X}, dims=OPEN)
        np.save("off.npy", np.False_)
        flags = ["--input=x=in0.npy", "--input=on=off.npy"]
        self.refuses("has an empty optional, expected a value", "opforge", "run", "model.onnx", *flags)


unittest.main()

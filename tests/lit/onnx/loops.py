# Loop and Scan: what they compute, and the shapes that inference gives them.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, body, model, node, save

X = np.arange(12, dtype=np.float32).reshape(4, 3)
KEEP_GOING = node("Identity", "go", "again")


def loop(inputs, outputs, nodes, carried, given):
    return node("Loop", inputs, outputs, body=body(nodes, f"i, go, {carried}".rstrip(", "), f"again, {given}"))


def counted(*nodes):
    """`count` is the size of the first axis of `x`."""
    return [node("Shape", "x", "dims"), node("Gather", "dims, zero", "count"), *nodes]


class Loop(ModelTest):
    def test_scan_outputs_have_the_trip_count_even_if_it_is_zero(self):
        step = [KEEP_GOING, node("Gather", "x, i", "row"), node("Add", "sum, row", "next")]
        step.append(node("Concat", "next, row", "seen", axis=0))
        nodes = counted(loop("count, , start", "last, all", step, "sum", "next, seen"))
        dims = {"x": ["steps", "width"], "start": ["width"]}
        shapes = self.shapes(model(nodes, dims, ["last", "all"], {"zero": 0}))
        self.assertEqual([shapes["last"], shapes["all"]], [["width"], ["steps", "2 * width"]])
        for x in X, X[:0]:
            expected = {"last": x.sum(0), "all": np.hstack([x.cumsum(0), x])}
            self.check(nodes, {"x": x, "start": np.zeros(3, np.float32)}, expected, {"zero": 0}, dims=dims)

    def test_a_growing_dim_is_an_expression_of_the_trip_count(self):
        step = [KEEP_GOING, node("Concat", "so_far, start", "longer", axis=0)]
        nodes = counted(loop("count, , start", "y", step, "so_far", "longer"))
        shapes = self.shapes(model(nodes, {"x": ["trips"], "start": [2, "width"]}, ["y"], {"zero": 0}))
        self.assertEqual(shapes["y"], ["2 * trips + 2", "width"])
        self.check(nodes, {"x": X, "start": X[:2]}, {"y": np.tile(X[:2], (5, 1))}, {"zero": 0})

    def test_a_dim_that_doubles_is_not_taken_from_the_first_iteration(self):
        step = [KEEP_GOING, node("Concat", "so_far, so_far", "longer", axis=0)]
        nodes = [loop("three, , x", "y", step, "so_far", "longer")]
        self.assertEqual(self.shapes(model(nodes, {"x": [4, 3]}, ["y"], {"three": 3}))["y"], [None, 3])
        self.check(nodes, {"x": X}, {"y": np.tile(X, (8, 1))}, {"three": 3})

    def test_appending_leaves_what_others_still_read(self):
        step = [KEEP_GOING, node("Concat", "t, x", "longer", axis=0), node("Neg", "x", "minus")]
        step += [node("Concat", "longer, minus", "other", axis=0), node("Concat", "longer, x", "next", axis=0)]
        step.append(node("ReduceSum", "other", "seen", keepdims=0))
        expected = {"y": np.tile(X, (19, 1)), "sums": X.sum() * np.arange(1, 18, 2, dtype="f4")}
        self.check([loop("nine, , x", "y, sums", step, "t", "next, seen")], {"x": X}, expected, {"nine": 9})

    def test_each_iteration_has_draws_of_its_own(self):
        nodes = [loop("nine, ", "y", [KEEP_GOING, node("RandomUniform", "", "draws", shape=[4])], "", "draws")]
        self.assertEqual(len(np.unique(self.run_model(model(nodes, {}, ["y"], {"nine": 9}), {})["y"])), 36)

    def test_a_rank_that_changes_is_unknown(self):
        nodes = [loop("two, , x", "y", [KEEP_GOING, node("Unsqueeze", "t, axes", "up")], "t", "up")]
        constants = {"two": 2, "axes": [0]}
        self.assertIsNone(self.shapes(model(nodes, {"x": [4, 3]}, ["y"], constants))["y"])
        self.check(nodes, {"x": X}, {"y": X[None, None]}, constants)

    def test_an_early_exit_is_one_bounded_symbol(self):
        step = [node("Add", "t, t", "twice"), node("Less", "twice, limit", "again"), node("Neg", "twice", "seen")]
        nodes = [loop("most, yes, x", "last, all, others", step, "t", "twice, twice, seen")]
        constants = {"most": 6, "yes": True, "limit": np.float32(10)}
        tensors = self.report(model(nodes, {"x": []}, ["all"], constants))["tensors"]
        self.assertEqual(tensors["all"]["shape"], ["last_Loop_trips"])
        self.assertEqual(tensors["others"]["shape"], ["last_Loop_trips"])
        self.assertEqual(tensors["all"]["ranges"], [[0, 6]])
        for x, seen in (1, [2, 4, 8, 16]), (0, [0] * 6):
            self.check(nodes, {"x": np.float32(x)}, {"all": np.float32(seen)}, constants)

    def test_a_condition_on_a_counter_gives_the_trip_count(self):
        step = [node("Add", "at, two", "next"), node("Less", "next, count", "again"), node("Gather", "x, at", "row")]
        nodes = counted(node("Less", "zero, count", "on"), loop(", on, zero", "end, y", step, "at", "next, row"))
        constants = {"zero": 0, "two": 2}
        self.assertEqual(self.shapes(model(nodes, {"x": ["n", 3]}, ["y"], constants))["y"], ["(n + 1) // 2", 3])
        self.check(nodes, {"x": X[:3]}, {"y": X[:3:2], "end": 4}, constants, dims={"x": ["n", 3]})

    def test_the_trip_count_and_the_condition_may_be_inputs(self):
        nodes = [loop("n, on", "y", [KEEP_GOING, node("Mul", "i, i", "square")], "", "square")]
        for n, on, squares in (3, True, [0, 1, 4]), (3, False, []), (-2, True, []):
            self.check(nodes, {"n": np.int64(n), "on": np.bool_(on)}, {"y": np.array(squares, np.int64)})

    def test_loops_nest(self):
        inner = [node("Identity", "on", "still"), node("Concat", "u, x", "v", axis=0)]
        step = [KEEP_GOING, node("Loop", "two, , t", "next", body=body(inner, "j, on, u", "still, v"))]
        nodes = counted(loop("count, , x", "y", step, "t", "next"))
        constants = {"zero": 0, "two": 2}
        self.assertEqual(self.shapes(model(nodes, {"x": ["n", 3]}, ["y"], constants))["y"], ["n + 2 * n * n", 3])
        self.check(nodes, {"x": X}, {"y": np.tile(X, (9, 1))}, constants, dims={"x": ["n", 3]})

    def test_bad_loops_are_refused(self):
        keep = [KEEP_GOING, node("Identity", "t", "u")]
        cases = {
            "the trip count is f32[4, 3], expected one i64": loop("x, , x", "y", keep, "t", "u"),
            "with 3 inputs, expected 4": loop("n, , x, x", "y, z", keep, "t", "u, u"),
            "with 2 outputs, expected 3": loop("n, , x", "y, z", keep, "t", "u"),
            "as f32 and as i64, expected one element type": loop("n, , x", "y", keep, "t", "i"),
            "has no 'body', expected a graph": node("Loop", "n, , x", "y"),
        }
        for message, bad in cases.items():
            self.refuses(message, "opforge", "shapes", save(model([bad], {"x": X}, ["y"], {"n": 2})))


class Scan(ModelTest):
    SUM = body([node("Add", "sum, item", "next"), node("Identity", "next", "seen")], "sum, item", "next, seen")

    def test_axes_and_directions(self):
        walks = {"scan_input_axes": [-1], "scan_input_directions": [1]}
        walks |= {"scan_output_axes": [1], "scan_output_directions": [1]}
        nodes = [node("Scan", "start, x", "last, all", body=self.SUM, num_scan_inputs=1, **walks)]
        dims = {"start": ["rows"], "x": ["rows", "steps"]}
        self.assertEqual(self.shapes(model(nodes, dims, ["all"]))["all"], ["rows", "steps"])
        expected = {"last": X.sum(1), "all": X[:, ::-1].cumsum(1)[:, ::-1]}
        self.check(nodes, {"start": np.zeros(4, np.float32), "x": X}, expected, dims=dims)

    def test_opset_8_has_a_batch(self):
        x = X.reshape(2, 3, 2)
        nodes = [node("Scan", ", start, x", "last, all", body=self.SUM, num_scan_inputs=1)]
        feeds = {"start": np.zeros((2, 2), np.float32), "x": x}
        self.check(nodes, feeds, {"last": x.sum(1), "all": x.cumsum(1)}, opset=8)

    def test_bad_scans_are_refused(self):
        cases = {
            "'num_scan_inputs' is 3, expected 1 to 2": {"num_scan_inputs": 3},
            "has the entry 2, expected 0 or 1": {"num_scan_inputs": 1, "scan_input_directions": [2]},
            "has size 3, expected 4": {"num_scan_inputs": 2, "scan_input_axes": [0, 1]},
        }
        for message, attributes in cases.items():
            bad = node("Scan", "x, x", "y, z", body=self.SUM, **attributes)
            self.refuses(message, "opforge", "shapes", save(model([bad], {"x": X}, ["y"])))


unittest.main()

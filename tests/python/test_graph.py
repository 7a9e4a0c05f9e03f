import gc
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import opforge
from numpy.testing import assert_allclose, assert_array_equal
from support import SOURCE, PackageTest, command, command_json, parse

SWISH = parse("(float[n, 3] x) => (float[?, ?] y) { gate = Sigmoid(x)  y = Mul(x, gate) }")
X = np.arange(6, dtype="f4").reshape(2, 3)


def swish(x):
    return x / (1 + np.exp(-x))


class Reports(PackageTest):
    def test_they_are_the_commands(self):
        onnx.save(SWISH, "swish.onnx")
        for path in ["swish.onnx", SOURCE / "docs/examples/layer.mlir"]:
            graph = opforge.load(path)
            self.assertEqual(graph.shapes().to_dict(), command_json("shapes", path))
            self.assertEqual(f"{graph.shapes()}\n", command("opforge", "shapes", path))
            plan = graph.plan("ascend910b", precision="f16", fuse=False)
            flags = ["plan", path, "--target=ascend910b", "--precision=f16", "--no-fuse"]
            self.assertEqual(plan.to_dict(), command_json(*flags))
            self.assertEqual(plan.to_html(), command("opforge", *flags, "--html=-"))
        self.assertEqual(graph.why("sums").to_dict(), command_json("shapes", path, "--why=sums"))
        self.assertIn("npu.constant_pad_nd", command("opforge-opt", path))

    def test_names_stay_text_in_a_notebook(self):
        model = parse('(float[n] x) => (float[?] "<b>") { "<b>" = Neg(x) }')
        self.assertIn(">&lt;b&gt;</td>", opforge.load(model).shapes()._repr_html_())

    def test_dims(self):
        tensors = opforge.load(SWISH, dims={"n": 4}).shapes().to_dict()["tensors"]
        self.assertEqual(tensors["y"]["shape"], [4, 3])
        with self.assertRaisesRegex(opforge.Error, "n <= 4"):
            opforge.load(SWISH, dims={"n": (1, 4)}).run([np.ones((5, 3), "f4")])

    def test_warnings(self):
        with self.assertWarnsRegex(opforge.ModelWarning, "Mystery"):
            opforge.load(parse("(float[n] x) => (float[?] y) { y = my.Mystery(x) }")).shapes()


class Runs(PackageTest):
    def test_results_are_the_callers(self):
        graph = opforge.load(SWISH)
        inputs = [X + 1, X[:1], X, X + 2]
        results = [graph.run({"x": x})[0] for x in inputs]
        del graph
        gc.collect()
        for x, y in zip(inputs, results, strict=True):
            assert_allclose(y, swish(x), 1e-6)

    def test_no_result_shares_memory(self):
        signature = (
            "(float[n, 3] x) => (float[?, ?] x, float[?, ?] y, float[?, ?] flat, float[1] one) <float[1] one = {1}>"
        )
        graph = opforge.load(parse(signature + "{ y = Neg(x)  flat = Flatten<axis = 0>(y) }"))
        x = X.copy()
        for _ in range(3):
            for result, expected in zip(graph.run([x]), [X, -X, -X.reshape(1, 6), [1]], strict=True):
                assert_array_equal(result, expected)
                result[...] = 9

    def test_inputs_with_defaults(self):
        graph = opforge.load(parse("(float[n, 3] x, float k) => (float[?, ?] y) <float k = {2}> { y = Mul(x, k) }"))
        self.assertEqual((graph.inputs, graph.outputs), (["x"], ["y"]))
        for feeds, factor in [({"k": 3.0}, 3), ({}, 2), ({"k": np.float32(4)}, 4)]:
            assert_array_equal(graph.run({"x": X, **feeds})[0], factor * X)

    def test_options_in_turn(self):
        graph = opforge.load(SWISH)
        chip = {"target": "ascend910b"}
        for options in [
            {},
            chip,
            {**chip, "simulate": True},
            {"precision": "f16"},
            {"threads": 1},
            {"fuse": False},
        ] * 2:
            assert_allclose(graph.run([X], **options)[0], swish(X), 2e-3)
            graph.shapes()

    def test_a_graph_outlives_its_file(self):
        onnx.save(SWISH, "swish.onnx")
        graph = opforge.load("swish.onnx")
        graph.shapes()
        Path("swish.onnx").write_text("gone")
        assert_allclose(graph.run([X])[0], swish(X), 1e-6)

    def test_external_data_is_found_from_another_folder(self):
        model = parse("(float[n, 3] x) => (float[?, ?] y) { y = Mul(x, w) }")
        model.graph.initializer.append(onnx.numpy_helper.from_array(X, "w"))
        onnx.save(model, "m.onnx", save_as_external_data=True, size_threshold=0)
        graph = opforge.load("m.onnx")
        os.chdir("/")
        for threads in [1, 2]:
            graph.plan()
            assert_array_equal(graph.run([X], threads=threads)[0], X * X)

    def test_python_may_exit_while_a_daemon_thread_runs(self):
        onnx.save(SWISH, "swish.onnx")
        script = """if True:
            import numpy, opforge, threading
            graph, has_run = opforge.load("swish.onnx"), threading.Event()
            def work():
                while graph.run([numpy.ones((100_000, 3), "f4")]):
                    has_run.set()
            threading.Thread(target=work, daemon=True).start()
            has_run.wait()"""
        self.assertEqual(subprocess.call([sys.executable, "-B", "-c", script]), 0)

    def test_threads_may_share_a_graph(self):
        graph = opforge.load(SWISH)
        inputs = [np.full((rows, 3), rows % 7, "f4") for rows in range(200)]
        with ThreadPoolExecutor(4) as pool:
            for x, [y] in zip(inputs, pool.map(lambda x: graph.run([x]), inputs), strict=True):
                assert_allclose(y, swish(x), 1e-6)

    def test_other_threads_go_on_during_a_run(self):
        # The loop reads its flag from the caller's array, and ends only once this thread has cleared it.
        loop = """(int32[1] flag) => (bool[1] last) <int64 most = {100000000}, bool yes = {1}, bool[1] first = {1}> {
            last = Loop(most, yes, first) <body = body (int64 i, bool go, bool[1] before) => (bool more, bool[1] now) {
                step = Cast<to = 6>(i)  scaled = Mul(flag, step)
                now = GreaterOrEqual(scaled, step)  more = Squeeze(now) }> }"""
        graph = opforge.load(parse(loop))
        flag = np.zeros(1, "i4")
        graph.run([flag])
        flag[0] = 1
        timer = threading.Timer(0.05, flag.fill, [0])
        timer.start()
        self.assertFalse(graph.run([flag])[0][0])

    def test_errors(self):
        graph = opforge.load(SWISH)
        for call, message in [
            (lambda: graph.run({}), r"input 'x' has no value: got \[\], expected \['x'\]"),
            (lambda: graph.run({"x": X, "z": X}), "got a value for 'z'"),
            (lambda: graph.run([X, X]), "got 2 inputs, expected 1"),
            (lambda: graph.run([X.T]), r"input 'x' has shape \[3, 2\], expected \[\?, 3\]"),
            (lambda: graph.run([X.astype("f8")]), "input 'x' has the type float64, expected float32"),
            (lambda: graph.run([[[1], [2, 3]]]), "input 'x' cannot be made an array"),
            (lambda: graph.run([X], "ascend9"), "ascend9"),
            (lambda: graph.run([X], simulate=True), "host"),
            (lambda: graph.plan(precision="f8"), 'precision is "f8"'),
            (lambda: opforge.load(SWISH, dims={"n": (1, 2, 3)}), "expected a size, or the least and the greatest"),
            (lambda: graph.why("z"), "got the name 'z'"),
            (lambda: opforge.load("missing.onnx"), "cannot read 'missing.onnx'"),
            (lambda: opforge.load(SWISH.SerializeToString()[:-9]), "is truncated"),
        ]:
            with self.assertRaisesRegex(opforge.Error, message):
                call()
        assert_allclose(graph.run([X])[0], swish(X), 1e-6)

    def test_an_error_has_its_source_line(self):
        Path("bad.mlir").write_text("\ufefffunc.func @main() {\n  npu.nothing\n}")
        with self.assertRaisesRegex(opforge.Error, r"bad.mlir:2:3: error: .*\n  npu.nothing\n  \^"):
            opforge.load("bad.mlir")

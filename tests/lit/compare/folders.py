# `compare` finds the first bad layer of a dump.
# RUN: %python %s
import json
import shutil
import subprocess
import unittest
from pathlib import Path

import numpy as np
from cann import Tensor, blocked, serialize
from cli import CliTest
from models import model, node, save

RNG = np.random.default_rng(0)
X = RNG.standard_normal((1, 20, 8, 8)).astype("f4")
WEIGHTS = {name: (RNG.standard_normal((20, 20, 3, 3)) / 13).astype("f4") for name in ["w1", "w2", "w3"]}
NODES = [
    node("Conv", "x, w1", "a.out", name="/stem/Conv", pads=[1] * 4),
    node("Relu", "a.out", "b", name="/stem/Relu"),
    node("Conv", "b, w2", "c", name="/left/Conv", pads=[1] * 4),
    node("Tanh", "b", "d", name="/right/Tanh"),
    node("Add", "c, d", "e", name="/Add"),
    node("Conv", "e, w3", "f", name="/head/Conv", pads=[1] * 4),
    node("Split", "f", "y, z", name="/head/Split", axis=1, num_outputs=2),
]


def network(path, *faulty):
    """The last channels of the `faulty` filters are wrong."""
    weights = {name: array.copy() for name, array in WEIGHTS.items()}
    for name in faulty:
        weights[name][16:] = weights[name][:4]
    return save(model(NODES, {"x": ["n", 20, 8, 8]}, ["y", "z"], weights), path)


class Folders(CliTest):
    def setUp(self):
        super().setUp()
        np.save("x.npy", X)
        self.dump("good")

    def dump(self, folder, *faulty, flags=()):
        self.succeeds("opforge", "run", network(f"{folder}.onnx", *faulty), "--input=x.npy", "--dump", folder, *flags)

    def compare(self, *arguments):
        result = subprocess.run(["opforge", "compare", *arguments, "--json"], capture_output=True, text=True)
        self.assertTrue(result.stdout, result.stderr)
        report = json.loads(result.stdout)
        self.assertEqual(result.returncode, report["first_bad"] is not None, result.stderr)
        return report

    def named(self, report, verdict):
        return [layer["name"] for layer in report["layers"] if layer["verdict"] == verdict]

    def write_cann(self, source, folder, has_data=True):
        """As a chip would: in f16 and blocked, by node, with the stem fused, and with an op of its own."""

        def load(name, origin_op=()):
            array = np.load(f"{source}/{name}.npy").astype("f2")
            return Tensor(blocked(array), "NC1HWC0", array.shape, origin_op)

        ops = [
            ("Data", "x", [Tensor(X, "NCHW")] if has_data else []),
            ("TransData", "trans_TransData_0", [load("input~x")]),
            ("Conv2D", "/stem/Conv/stem/Relu", [load("b")]),
            ("Tanh", "renamed", [load("d", ("/right/Tanh", 0, "NCHW"))]),
            ("Conv2D", "/left/Conv", [load("c")]),
            ("Add", "/Add", [load("e")]),
            ("Conv2D", "/head/Conv", [load("f")]),
            ("Split", "/head/Split", [load("y"), load("z")]),
        ]
        step = Path(folder, "20250101/0/net/1/0")
        step.mkdir(parents=True)
        for task, (type_, name, outputs) in enumerate(ops):
            time = 1700000000000000 + task
            inputs = [Tensor(X, "NCHW")] if type_ == "TransData" else []
            # A name that is too long becomes a number.
            file = "123456" if name == "/Add" else f"{type_}.{name.replace('/', '_')}.{task}.2.{time}"
            if outputs:
                (step / file).write_bytes(serialize(name, outputs, inputs, time))
        (step / "mapping.csv").write_text("123456,Add._Add.5.2.1700000000000005\n")

    def test_rounding_and_formats_are_no_fault(self):
        for index, flags in enumerate(
            [["--precision=f16"], ["--precision=bf16"], ["--target=ascend910b", "--layout=best"]]
        ):
            self.dump(f"other{index}", flags=flags)
            for reference in ["good", "good.onnx"]:
                report = self.compare(f"other{index}", reference)
                self.assertIsNone(report["first_bad"], flags)
                self.assertLessEqual({"b", "c", "f"}, set(self.named(report, "right")))
        self.assertEqual(self.compare("other0", "good", "--rtol=1e-6")["first_bad"], "a.out")

    def test_two_folders_follow_the_graph(self):
        self.dump("bad", "w2")
        report = self.compare("bad", "good")
        self.assertEqual((report["first_bad"], report["pattern"]["kind"]), ("c", "last_channel_block"))
        self.assertEqual(self.named(report, "right"), ["x", "a.out", "b", "d"])
        self.assertEqual(self.named(report, "inherited"), ["e", "f", "y", "z"])
        np.save("bad/d.npy", -np.load("bad/d.npy"))
        self.assertEqual(self.named(self.compare("bad", "good"), "wrong"), ["c", "d"])

    def test_a_model_finds_a_fault_behind_another(self):
        self.dump("bad", "w1", "w3")
        self.assertEqual(self.named(self.compare("bad", "good"), "wrong"), ["a.out"])
        report = self.compare("bad", "good.onnx")
        self.assertEqual(self.named(report, "wrong"), ["a.out", "f"])
        self.assertEqual(report["layers"][-3]["given_own_inputs"]["pattern"]["kind"], "last_channel_block")

    def test_an_error_that_creeps_is_rounding_and_one_that_jumps_is_not(self):
        chain = [node("Neg", f"v{index}", f"v{index + 1}") for index in range(12)]
        path = save(model(chain, {"v0": X}, ["v12"]))
        for folder in ["exact", "noisy"]:
            self.succeeds("opforge", "run", path, "--input=x.npy", "--dump", folder)
        for index in range(1, 13):
            np.save(f"noisy/v{index}.npy", np.load(f"exact/v{index}.npy") * (1 + 1e-5 * 2**index))
        report = self.compare("noisy", "exact")
        self.assertEqual((report["first_bad"], report["layers"][-1]["verdict"]), (None, "inherited"))
        self.assertIn("without a jump", report["notes"][0])
        np.save("noisy/v9.npy", np.load("exact/v9.npy") * 1.1)
        self.assertEqual(self.compare("noisy", "exact")["first_bad"], "v9")

    def test_other_inputs_are_found_first(self):
        np.save("x.npy", X + 1)
        self.dump("other")
        self.assertEqual(self.named(self.compare("other", "good"), "wrong"), ["x"])
        self.assertIsNone(self.compare("other", "good.onnx")["first_bad"])
        self.assertEqual(self.compare("good", "good.onnx", "--input=x.npy")["first_bad"], "x")

    def test_canns_folders(self):
        self.dump("bad", "w2")
        self.write_cann("good", "right")
        self.write_cann("bad", "wrong")
        self.write_cann("bad", "without_data", has_data=False)
        for reference in ["good", "good.onnx"]:
            report = self.compare("right", reference)
            self.assertEqual(self.named(report, "right"), ["x", "b", "c", "d", "e", "f", "y", "z"])
            self.assertEqual((report["only_in_dump"], report["only_in_reference"]), (["trans_TransData_0"], ["a.out"]))
            for folder in ["wrong", "without_data"]:
                self.assertEqual(self.named(self.compare(folder, reference), "wrong"), ["c"])
        self.assertEqual(self.compare("bad", "right")["first_bad"], "c")
        self.assertEqual(self.named(self.compare("wrong", "right"), "wrong"), ["/left/Conv"])

    def write_chain(self, folder, x, first=0, factors=(1, 1, 1)):
        """CANN's dump of three ops in a row, from op `first` on."""
        steps = {"a": np.tanh, "b": np.exp, "y": np.sin}
        nodes = [node(op, i, o, name=o) for op, i, o in [("Tanh", "x", "a"), ("Exp", "a", "b"), ("Sin", "b", "y")]]
        save(model(nodes, {"x": X}, ["y"]), "chain.onnx")
        Path(folder).mkdir(parents=True)
        for index, (name, function) in enumerate(steps.items()):
            x, before = function(x) * factors[index], x
            time = 1700000000000000 + index
            if index >= first:
                Path(folder, f"Op.{name}.1.2.{time}").write_bytes(serialize(name, [Tensor(x)], [Tensor(before)], time))

    def test_the_first_ops_input_may_not_be_the_models(self):
        self.write_chain("whole", X, factors=(2, 1, 1))
        report = self.compare("whole", "chain.onnx")
        self.assertEqual(report["first_bad"], "a")
        self.assertIn("the input 'x' is taken from 'whole/Op.a.", report["notes"][0])
        self.write_chain("part", X, first=1)
        self.refuses("may hold the input 'x' or the layer 'a'", "opforge", "compare", "part", "chain.onnx")
        self.assertIsNone(self.compare("part", "chain.onnx", "--input=x.npy")["first_bad"])
        self.write_chain("other", X + 1, factors=(2, 1, 1))
        self.assertEqual(self.named(self.compare("other", "whole"), "wrong"), ["a:input:0"])

    def test_stray_files_hide_no_dump(self):
        self.write_chain("flat", X, factors=(1, 2, 1))
        np.save("flat/b.npy", np.exp(np.tanh(X)))
        Path("flat/log.2025.12.31").write_text("what the run printed")
        report = self.compare("flat", "chain.onnx")
        self.assertEqual(report["first_bad"], "b")
        self.assertIn("such as 'flat/b.npy', did not count", report["notes"][0])
        self.write_chain("nested/2025/0/net/1/0", X)
        np.save("nested/x.npy", X)
        self.refuses("and 'nested/2025/0/net/1/0' has CANN's dumps", "opforge", "compare", "nested", "chain.onnx")

    def test_a_damaged_file_is_one_skipped_layer(self):
        self.write_chain("cut", X, factors=(1, 2, 1))
        self.write_chain("right", X)
        [path] = Path("cut").glob("Op.b.*")
        Path("cut/1234").write_bytes(path.read_bytes()[:-4])
        for contents in [path.read_bytes()[:-4], b""]:
            path.write_bytes(contents)
            for reference in ["chain.onnx", "right"]:
                report = self.compare("cut", reference)
                self.assertEqual((self.named(report, "skipped"), report["first_bad"]), (["b", "1234"], "y"))
                self.assertIn("the fault may lie earlier, in 'b'", report["notes"][0])

    def test_steps_and_means_magnify_rounding(self):
        nodes = [
            node("Conv", "x, w1", "c"),
            node("Floor", "c", "floor"),
            node("QuantizeLinear", "c, scale", "q"),
            node("ArgMax", "c", "index", axis=1),
            node("LayerNormalization", "c, ones", "centred"),
            node("ReduceMean", "centred, last", "mean"),
        ]
        weights = {**WEIGHTS, "scale": np.float32(0.03), "ones": np.ones(6, "f4"), "last": np.array([-1])}
        path = save(model(nodes, {"x": ["n", 20, 8, 8]}, ["floor", "q", "index", "mean"], weights))
        np.save("x.npy", RNG.standard_normal((32, 20, 8, 8)).astype("f4"))
        for precision in ["f32", "f16", "bf16"]:
            self.succeeds("opforge", "run", path, "--input=x.npy", "--dump", precision, f"--precision={precision}")
            self.assertIsNone(self.compare(precision, "f32")["first_bad"], precision)
        for name in ["floor", "q", "index", "mean"]:
            shutil.copytree("f16", name)
            array = np.load(f"f16/{name}.npy")
            array[-8:] += 1
            np.save(f"{name}/{name}.npy", array)
            self.assertEqual(self.compare(name, "f32")["first_bad"], name)

    def test_plain_arrays_and_an_index_without_edges(self):
        self.dump("bad", "w2")
        shutil.copytree("bad", "old")
        index = json.loads(Path("bad/index.json").read_text())
        fields = ["dtype", "shape", "file", "name", "op"]
        entries = [{field: entry[field] for field in fields} for entry in index["tensors"]]
        Path("old/index.json").write_text(json.dumps({"tensors": entries}))
        Path("bad/index.json").unlink()
        Path("timed").mkdir()
        for time, (file, name) in enumerate([("b", "_stem_Relu.0"), ("c", "_left_Conv.0"), ("z", "_head_Split.1")]):
            shutil.copy(f"bad/{file}.npy", f"timed/{name}.{1700000000000000 + time}.npy")
        for folder in ["old", "bad", "timed"]:
            self.assertEqual(self.named(self.compare(folder, "good"), "wrong"), ["c"])
            self.assertEqual(self.named(self.compare(folder, "good.onnx", "--input=x.npy"), "wrong"), ["c"])
        self.refuses("'old' does not hold it, expected --input x=FILE", "opforge", "compare", "old", "good.onnx")

    def test_shapes(self):
        shutil.copytree("good", "bad")
        np.save("bad/b.npy", np.load("bad/b.npy").reshape(20, 64))
        self.assertIsNone(self.compare("bad", "good")["first_bad"])
        np.save("bad/b.npy", np.load("good/b.npy").swapaxes(1, 3))
        self.assertEqual(self.compare("bad", "good")["pattern"]["text"], "axes swapped: C and W")
        self.assertEqual(self.named(self.compare("bad", "good.onnx"), "wrong"), ["b"])
        np.save("bad/b.npy", np.zeros(3, "f4"))
        for reference in ["good", "good.onnx"]:
            layer = self.compare("bad", reference)["layers"][2]
            self.assertEqual(
                (layer["verdict"], layer["problem"]), ("wrong", "it has the shape [3], expected [1, 20, 8, 8]")
            )

    def test_an_index_out_of_range_is_a_finding(self):
        nodes = [node("ArgMax", "x", "i", axis=1), node("GatherElements", "x, i", "y", axis=1)]
        self.succeeds("opforge", "run", save(model(nodes, {"x": X}, ["y"])), "--input=x.npy", "--dump=bad")
        np.save("bad/i.npy", np.load("bad/i.npy") + 100)
        report = self.compare("bad", "model.onnx")
        self.assertEqual(report["first_bad"], "i")
        self.assertIn("on which the model fails", report["notes"][0])

    def test_refusals(self):
        def refuses(message, *arguments):
            self.refuses(message, "opforge", "compare", *arguments)

        Path("empty").mkdir()
        refuses("'empty' has no tensors", "empty", "good")
        np.save("empty/other.npy", X)
        refuses("'empty' has 'other' and 'good' has 'a.out', expected layers with the same names", "empty", "good")
        refuses("expected two tensor files, two folders, or a folder and then a model", "good", "x.npy")
        refuses("cannot read the folder 'missing'", "good", "missing")
        refuses("expected none for a folder", "good", "good", "--dtype=f16")
        refuses("expected a model as the reference", "good", "good", "--input=x.npy")
        for path in ["good/b.npy", "good.onnx", "x.npy"]:
            refuses(f"cannot write '{path}'", "good", "good.onnx", "--input=x.npy", "--html", path)
        shutil.copytree("good", "cut")
        Path("cut/c.npy").write_bytes(Path("good/c.npy").read_bytes()[:-4])
        refuses("the layer 'c' was not compared: cannot read 'cut/c.npy'", "cut", "good")
        Path("cut/index.json").write_text("{")
        refuses("'cut/index.json' is damaged", "cut", "good")
        for step in "01":
            Path("steps", step).mkdir(parents=True)
        refuses("'steps' has no tensors and 2 folders, expected one of those, such as 'steps/0'", "steps", "good")


unittest.main()

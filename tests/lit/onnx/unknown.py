# Nodes that no converter takes.
# RUN: %python %s
import json
import subprocess
import unittest

import numpy as np
from cli import BUILD
from models import ModelTest, declare, model, node, save

PLUGIN = f"--plugin={BUILD}/lib/test/sound.so"


def with_unknowns():
    nodes = [
        node("Mystery", "x", "a", domain="com.example"),
        node("Mystery", "x", "b", domain="com.example"),
        # These fail on the types that import guessed, which is not the model's fault.
        node("Reshape", "x, a", "reshaped"),
        node("Transpose", "b", "turned"),
        node("Range", "x", "homonym", domain="com.example"),
        node("Neg", "x", "odd", flavour=1),
        node("Neg", "x", "known"),
        node("Add", "b, known", "sum"),
    ]
    proto = model(nodes, {"x": ["N", 2]}, ["known", "reshaped", "turned", "homonym", "odd"])
    proto.graph.value_info.append(declare("b", [7, 7]))
    return save(proto)


class Unknown(ModelTest):
    def test_shapes_warns_once_for_each_and_carries_on(self):
        result = subprocess.run(
            ["opforge", "shapes", with_unknowns(), "--json"], capture_output=True, text=True, check=True
        )
        self.assertEqual(
            [line.split(" warning: ")[1] for line in result.stderr.splitlines()],
            [
                "the results of 'Mystery' are unknown: no converter or plugin knows it",
                "the results of 'com.example.Range' are unknown: no converter or plugin knows it",
                "the results of 'ai.onnx.Neg' are unknown: the attribute 'flavour' is not supported",
            ],
        )
        tensors = {
            name: (found["dtype"], found["shape"]) for name, found in json.loads(result.stdout)["tensors"].items()
        }
        self.assertEqual(
            [tensors[name] for name in ["a", "b", "reshaped", "sum", "known"]],
            [(None, None), ("f32", None), (None, None), ("f32", None), ("f32", ["N", 2])],
        )

    def test_run_and_compile_list_them_all(self):
        for command in [["run", "--random-inputs"], ["compile", "-o", "lib.so"]]:
            result = subprocess.run(["opforge", *command, with_unknowns()], capture_output=True, text=True, check=False)
            self.assertEqual(result.returncode, 1)
            lines = result.stderr.splitlines()
            self.assertIn("model.onnx: error: has 3 operators that cannot run", lines[0])
            self.assertIn("(2 uses, the first at model.onnx: node 'a')", lines[1])
            self.assertEqual(
                [line.split(":")[0].strip() for line in lines[1:]], ["Mystery", "com.example.Range", "ai.onnx.Neg"]
            )

    def test_what_cannot_run_keeps_its_shapes(self):
        fnuz, int2 = 18, 26
        nodes = [
            node("Dropout", "x, , training", "dropped, kept"),
            node("BatchNormalization", "x, p, p, p, p", "normal, mean", training_mode=1),
            node("Conv", "wide, wide", "conv"),
            node("MaxPool", "wide", "pooled, at", kernel_shape=[2]),
            node("LSTM", "wide, w, r", "steps"),
            node("Cast", "x", "foreign", to=fnuz),
            node("DequantizeLinear", "crumbs, p", "weights", axis=0),
            node("MatMul", "dropped, weights", "y"),
        ]
        inputs = {"x": ["N", 2], "p": [2], "wide": (np.float64, ["N", 1, 3]), "training": np.True_}
        expected = {"kept": ["N", 2], "mean": [2], "conv": ["N", "N", 1], "at": ["N", 1, 2], "steps": ["N", 1, 1, 1]}
        expected |= {"foreign": ["N", 2], "y": ["N", 4]}
        proto = model(nodes, inputs, expected, {"w": np.ones((1, 4, 3)), "r": np.ones((1, 4, 1))})
        proto.graph.initializer.add(name="crumbs", data_type=int2, dims=[2, 4], raw_data=b"ab")
        result = subprocess.run(
            ["opforge", "shapes", save(proto), "--json"], capture_output=True, text=True, check=True
        )
        tensors = json.loads(result.stdout)["tensors"]
        self.assertEqual(({name: tensors[name]["shape"] for name in expected}, result.stderr), (expected, ""))
        self.assertEqual([tensors[name]["dtype"] for name in ("kept", "pooled", "foreign")], ["i1", "f64", None])
        self.refuses("has 7 operators that cannot run", "opforge", "compile", "model.onnx", "-o", "model.so")

    def test_a_plugin_takes_a_node_by_name(self):
        nodes = [node("Deinterleave", "x", "even, odd", domain="com.example"), node("Scale", "odd", "y", factor=0.5)]
        proto = model(nodes, {"x": [6]}, ["even", "y"])
        self.assertEqual(self.shapes(proto, PLUGIN)["y"], [3])
        x = np.arange(6, dtype=np.float32)
        self.assert_same(self.run_model(proto, {"x": x}, PLUGIN)["y"], x[1::2] / 2)

    def test_a_rule_without_a_kernel_gives_only_shapes(self):
        proto = model([node("ShapeOnly", "x", "y", domain="com.example")], {"x": [2, 3]}, ["y"])
        self.assertEqual(self.shapes(proto, PLUGIN)["y"], [6])
        self.refuses("ShapeOnly: only its shapes are known", "opforge", "run", "model.onnx", "--random-inputs", PLUGIN)


unittest.main()

# What a model says is read as ONNX's specification has it.
# RUN: %python %s
import json
import subprocess
import unittest

import numpy as np
import onnx
from models import ModelTest, declare, graph, model, node, save
from onnx import helper

X = np.arange(4, dtype="f4")


def reshaping(ir_version=8):
    proto = model([node("Reshape", "x, shape", "y")], {"x": X, "shape": (np.int64, [2])}, ["y"], {"shape": [2, 2]})
    proto.ir_version = ir_version
    return proto


def nested_ifs(depth):
    """Built in place, since protobuf copies a message by parsing it."""
    proto = model([], {"x": X, "c": np.array(True)}, [f"y{depth}"])
    body = proto.graph
    for level in range(depth, 0, -1):
        branch = body.node.add(op_type="If", input=["c"], output=[f"y{level}"])
        other = graph([node("Identity", "x", f"e{level}")], {}, [f"e{level}"])
        branch.attribute.append(helper.make_attribute("else_branch", other))
        body = branch.attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g
        body.output.add(name=f"y{level - 1}")
    body.node.append(node("Neg", "x", "y0"))
    return proto


class Reading(ModelTest):
    def test_an_input_overrides_its_default(self):
        self.assert_same(self.run_model(reshaping(), {"x": X})["y"], X.reshape(2, 2))
        self.assert_same(self.run_model(reshaping(), {"shape": np.array([1, 4]), "x": X})["y"], X.reshape(1, 4))
        self.assertEqual(self.shapes(reshaping())["y"], [2, 2])
        self.assertNotEqual(self.shapes(reshaping(), "--keep-input=shape")["y"], [2, 2])
        self.assertIn("%shape: tensor<2xi64>", self.succeeds("opforge", "import", "model.onnx", "--keep-input=shape"))
        self.refuses("expected an input of the model", "opforge", "shapes", "model.onnx", "--keep-input=y")
        self.refuses("'shape' is a constant", "opforge", "shapes", save(reshaping(3)), "--keep-input=shape")

    def test_the_highest_import_of_a_domain_binds(self):
        x = np.zeros((2, 2, 2), "f4")
        for versions in [(11, 13), (13, 11)]:
            proto = model([node("Softmax", "x", "y")], {"x": x}, ["y"], opset=versions[0])
            proto.opset_import.append(helper.make_opsetid("ai.onnx", versions[1]))
            self.assert_same(self.run_model(proto, {"x": x})["y"], x + 0.5)

    def test_any_byte_but_zero_is_true(self):
        mask = np.array([0, 255, 2], "u1").view(bool)
        nodes = [node("Cast", "x", "a", to=1), node("Not", "x", "b"), node("Identity", "x", "c")]
        results = self.run_model(model(nodes, {"x": mask}, "abc"), {"x": mask})
        for name, expected in zip(
            "abc", [np.float32([0, 1, 1]), np.bool_([1, 0, 0]), np.bool_([0, 1, 1])], strict=True
        ):
            self.assert_same(results[name], expected)
        self.succeeds("opforge", "compare", "in0.npy", "out2.npy")

    def test_an_integer_exponent_keeps_every_bit(self):
        odd = np.array([2**24 + 1, 2**53 + 1, -(2**62) - 1, 2**63 - 1])
        for dtype in ["f2", "f4", "f8"]:
            for exponents, sign in [(odd, -1), (odd - 1, 1)]:
                x, nodes = np.full(4, -1, dtype), [node("Pow", "x, n", "y")]
                self.check(nodes, {"x": x, "n": exponents}, {"y": x * -sign})
                self.check(nodes, {"x": x}, {"y": x * -sign}, {"n": exponents})
        feeds = {"x": np.float32([0, -0.0, 2, 1 + 2**-23]), "n": np.array([-1, -3, 10, 2**28 + 9])}
        self.check(
            nodes, feeds, {"y": np.float32([np.inf, -np.inf, 1024, (1 + 2**-23) ** (2**28 + 9)])}, tolerance=2e-7
        )
        feeds = {"x": np.int32([0, 2, -1, 3]), "n": np.array([2**32, 2**32 + 1, 2**32 + 1, 2])}
        self.check(nodes, feeds, {"y": np.int32([0, 0, -1, 9])})

    def test_what_no_output_needs_does_not_have_to_run(self):
        nodes = [
            node("Neg", "x", "y", __note="from a tool"),
            node("Mystery", "x, labels", "dead", domain="my.ops"),
            node("Relu", "dead", "also_dead"),
            node("Constant", "", "words", value_strings=["a"]),
        ]
        proto = model(nodes, {"x": X}, ["y"])
        proto.graph.initializer.append(helper.make_tensor("labels", onnx.TensorProto.STRING, [1], [b"cat"]))
        values = helper.make_tensor("sparse", onnx.TensorProto.FLOAT, [1], [1.0])
        indices = helper.make_tensor("", onnx.TensorProto.INT64, [1], [0])
        proto.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [4]))
        self.assert_same(self.run_model(proto, {"x": X})["y"], -X)
        proto.graph.output.append(declare("also_dead", [4]))
        self.refuses("Mystery: no converter or plugin knows it", "opforge", "plan", save(proto))

    def test_branches_nest_up_to_the_limit(self):
        np.save("x.npy", X)
        np.save("c.npy", True)
        flags = ["--input=x.npy", "--input=c.npy", "--output=y.npy"]
        self.succeeds("opforge", "run", save(nested_ifs(100)), *flags)
        self.assert_same(np.load("y.npy"), -X)
        for depth in [101, 1000]:
            self.refuses("nest more than 100 deep", "opforge", "run", save(nested_ifs(depth)), *flags)

    def test_names_cannot_steer_the_terminal(self):
        name = "a\x1b[2J\r\n\x9b\x7fb"
        nodes = [node("Neg", "x" + name, name, name=name), node(name, name, "dead", domain=name)]
        proto = model(nodes, {"x" + name: ["n"]}, [name])
        proto.graph.value_info.append(declare(name, [1, 1]))
        save(proto)
        save(model([node("Neg", name, "y")], {}, ["y"]), "broken.onnx")
        for command in [
            ["run", "model.onnx", "--random-inputs", "--log-level=debug"],
            ["run", "model.onnx"],
            ["plan", "model.onnx"],
            ["shapes", "model.onnx"],
            ["shapes", "model.onnx", f"--why={name}"],
            ["shapes", "broken.onnx"],
        ]:
            result = subprocess.run(["opforge", *command], capture_output=True, check=False)
            text = (result.stdout + result.stderr).decode()
            self.assertIn(r"a\x1b[2J\x0d\x0a\x9b\x7fb", text, command)
            self.assertNotRegex(text, "[\x1b\r\x9b\x7f]", command)
        self.assertIn(name, json.loads(self.succeeds("opforge", "shapes", "model.onnx", "--json"))["tensors"])


unittest.main()

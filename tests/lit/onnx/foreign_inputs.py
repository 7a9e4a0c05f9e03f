# Strings, sequences and optionals as a model's inputs: it has shapes, and does not run.
# RUN: %python %s
import unittest

from models import ModelTest, model, node
from onnx import TensorProto, helper


def taking(declared, nodes, outputs):
    proto = model(nodes, {}, outputs, {"zero": 0})
    proto.graph.input.append(helper.make_value_info("x", declared))
    return proto


class ForeignInputs(ModelTest):
    def test_strings(self):
        nodes = [
            node("StringConcat", "x, x", "twice"),
            node("RegexFullMatch", "twice", "matches", pattern="a*"),
            node("StringSplit", "x", "words, counts"),
            node("StringNormalizer", "x", "lower", case_change_action="LOWER"),
            node("StringNormalizer", "x", "fewer", stopwords=["a"]),
        ]
        strings = helper.make_tensor_type_proto(TensorProto.STRING, [1, "n"])
        tensors = self.report(taking(strings, nodes, ["matches"]))["tensors"]
        for name, dtype in ("x", None), ("twice", None), ("lower", None), ("matches", "i1"), ("counts", "i64"):
            self.assertEqual((name, tensors[name]["dtype"], tensors[name]["shape"]), (name, dtype, [1, "n"]))
        self.assertEqual(tensors["words"]["shape"][:-1], [1, "n"])
        self.assertEqual(tensors["fewer"]["shape"][:-1], [1])
        self.assertNotEqual(tensors["fewer"]["shape"][-1], "n")
        self.refuses("strings are not supported", "opforge", "run", "model.onnx", "--random-inputs", "--dim=n=2")

    def test_a_cast_to_such_a_type(self):
        strings = helper.make_tensor_type_proto(TensorProto.STRING, [1])
        tensors = self.report(taking(strings, [node("CastLike", "zero, x", "y")], ["y"]))["tensors"]
        self.assertEqual((tensors["y"]["dtype"], tensors["y"]["shape"]), (None, []))
        self.refuses("the type of input 1 is not known", "opforge", "run", "model.onnx", "--random-inputs")

    def test_a_sequence(self):
        sequence = helper.make_sequence_type_proto(helper.make_tensor_type_proto(TensorProto.FLOAT, [3, "n"]))
        shape = self.shapes(taking(sequence, [node("SequenceAt", "x, zero", "y")], ["y"]))["y"]
        self.assertEqual((len(shape), shape[0]), (2, 3))
        self.refuses("a sequence is not supported as an input", "opforge", "run", "model.onnx", "--random-inputs")

    def test_an_optional(self):
        optional = helper.make_optional_type_proto(helper.make_tensor_type_proto(TensorProto.FLOAT, [3, "n"]))
        nodes = [node("OptionalGetElement", "x", "y"), node("OptionalHasElement", "x", "has")]
        tensors = self.report(taking(optional, nodes, ["y", "has"]))["tensors"]
        self.assertEqual([tensors["y"]["shape"], tensors["has"]["shape"]], [[3, "n"], []])


unittest.main()

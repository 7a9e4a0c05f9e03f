# Models as they are really saved, and the ways in which they are broken.
# RUN: %python %s
import os
import unittest
from pathlib import Path

import numpy as np
import onnx
from models import ModelTest, code, declare, model, node, save
from onnx import helper

WEIGHTS = np.arange(100, dtype=np.float32)
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 400\n"


def adding():
    return model([node("Add", "x, w", "y")], {"x": [100]}, ["y"], {"w": WEIGHTS})


def with_external_data(**entries):
    proto = adding()
    weights = proto.graph.initializer[0]
    weights.ClearField("raw_data")
    weights.data_location = onnx.TensorProto.EXTERNAL
    for key, value in entries.items():
        weights.external_data.add(key=key, value=str(value))
    return proto


def function(name, inputs, outputs, nodes, attributes=()):
    return onnx.FunctionProto(domain="local", name=name, input=inputs, output=outputs, node=nodes, attribute=attributes)


def add_field(proto, number, payload):
    """For the fields that are newer than Debian's ONNX."""
    proto.MergeFromString(bytes([number << 3 | 2, len(payload)]) + payload)
    return proto


class Files(ModelTest):
    def assert_adds(self, proto):
        self.assert_same(self.run_model(proto, {"x": WEIGHTS})["y"], 2 * WEIGHTS)

    def refuses_model(self, message, proto):
        self.refuses(message, "opforge", "shapes", proto if isinstance(proto, str) else save(proto))

    def test_weights_are_resources_and_may_be_listed_as_inputs(self):
        proto = adding()
        proto.graph.input.insert(0, declare("w", WEIGHTS))
        self.assert_adds(proto)
        self.assertIn("dense_resource<", self.succeeds("opforge", "import", "model.onnx"))

    def test_every_command_takes_a_model(self):
        path = save(adding(), "my modèl.ONNX")
        self.assertIn("Add", self.succeeds("opforge", "plan", path, "--target=ascend910b"))
        self.succeeds("opforge", "check", path)
        self.succeeds("opforge", "compile", path, "-o", "libmodel.so")
        self.assertTrue(Path("libmodel.so").exists())

    def test_tensors_may_hold_lists_of_numbers(self):
        types = [
            np.bool_,
            np.int8,
            np.uint16,
            np.float16,
            np.int32,
            np.uint32,
            np.int64,
            np.uint64,
            np.float32,
            np.float64,
        ]
        arrays = {f"{np.dtype(t)}x{size}": (np.arange(size) - 2).astype(t) for t in types for size in [3, 70]}
        proto = model([], {}, arrays)
        for name, array in arrays.items():
            proto.graph.initializer.append(helper.make_tensor(name, code(array.dtype), array.shape, array.tolist()))
        for name, result in self.run_model(proto, {}).items():
            self.assert_same(result, arrays[name])

    def test_external_data(self):
        os.makedirs("m/sub dir")
        Path("m/sub dir/w.bin").write_bytes(b"odd" + WEIGHTS.tobytes() + b"more")
        self.assert_adds(save(with_external_data(location="sub dir/w.bin", offset=3, length=400), "m/model.onnx"))

    def test_a_cache_may_link_a_model_and_its_data(self):
        os.mkdir("blobs")
        Path("blobs/1").write_bytes(WEIGHTS.tobytes())
        os.symlink(save(with_external_data(location="w.bin"), "blobs/0"), "model.onnx")
        os.symlink("blobs/1", "w.bin")
        self.assert_adds("model.onnx")

    def test_external_data_stays_in_the_folder(self):
        os.mkdir("m")
        Path("w.bin").write_bytes(WEIGHTS.tobytes())
        os.symlink("../w.bin", "m/link.bin")
        for location in ["../w.bin", os.path.abspath("w.bin"), "link.bin", ""]:
            self.refuses_model("inside the model's folder", save(with_external_data(location=location), "m/model.onnx"))

    def test_broken_external_data(self):
        Path("short.bin").write_bytes(bytes(399))
        Path("pointer.bin").write_bytes(POINTER)
        os.mkfifo("pipe.bin")
        for entries, message in [
            (
                {"location": "gone.bin"},
                "initializer 'w': error: has its external data in \"gone.bin\", which is missing",
            ),
            ({"location": "short.bin"}, "truncated at 399 bytes"),
            ({"location": "short.bin", "offset": 2**64 - 1}, "truncated at 399 bytes"),
            ({"location": "short.bin", "length": 8}, "holds 8 bytes, expected 400"),
            ({"location": "short.bin", "offset": "-1"}, "expected a number of bytes"),
            ({"location": "pointer.bin"}, "Git LFS pointer"),
            ({"location": "pipe.bin"}, "expected a regular file"),
        ]:
            self.refuses_model(message, with_external_data(**entries))

    def test_files_that_are_no_model(self):
        whole = adding().SerializeToString()
        for contents, message in [
            (b"", "is empty"),
            (POINTER, "is a Git LFS pointer"),
            (b"<!DOCTYPE html>", 'starts with "<!DOCTYPE html>"'),
            *((whole[:size], "truncated") for size in [1, 2, 3, 4, 40, 300, len(whole) - 6, len(whole) - 1]),
        ]:
            Path("bad.onnx").write_bytes(contents)
            self.refuses_model(message, "bad.onnx")
        self.refuses_model("No such file", "gone.onnx")

    def test_bytes_that_disagree_with_dims(self):
        for dims, message in [
            ([101], "holds 400 bytes, expected 404 for f32[101]"),
            ([-1], "-1"),
            ([2**40] * 2, "2^52"),
        ]:
            proto = adding()
            proto.graph.initializer[0].dims[:] = dims
            self.refuses_model(message, proto)
        short = onnx.TensorProto(data_type=code(np.int64), dims=[3], int64_data=[1, 2])
        self.refuses_model("holds 2 numbers, expected 3", model([node("Constant", "", "y", value=short)], {}, ["y"]))

    def test_nodes_may_be_out_of_order(self):
        self.assert_adds(model([node("Sub", "x, t", "y"), node("Neg", "x", "t")], {"x": [100]}, ["y"]))

    def test_broken_graphs(self):
        for nodes, message in [
            ([node("Add", "x, t", "y"), node("Neg", "y", "t")], "cycle: 'y' needs 't', which needs 'y'"),
            ([node("Add", "x, y", "y")], "cycle: 'y' needs 'y'"),
            ([node("Add", "x, ghost", "y")], "node 'y': error: Add reads 'ghost', which nothing defines"),
            ([], "output 'y': error: nothing defines this name"),
            ([node("Neg", "x", "y"), node("Abs", "x", "y")], "'y' is defined a second time"),
            ([node("Add", "x", "y")], "expected 2"),
            ([node("Gather", "x", "y")], "has no input 1"),
            ([node("Concat", "x, x", "y")], "has no attribute 'axis'"),
            ([node("Concat", "x, x", "y", axis=0.5)], "'axis' is a float, expected an integer"),
        ]:
            self.refuses_model(message, model(nodes, {"x": [1]}, ["y"]))
        self.refuses_model("has opset 6, expected 7 or later", model([], {"x": [1]}, ["x"], opset=6))

    def test_functions_take_attributes_defaults_and_overloads(self):
        join = node("Concat", "a, a", "both")
        join.attribute.add(name="axis", ref_attr_name="along", type=onnx.AttributeProto.INT)
        twice = function("Twice", ["a"], ["both"], [join])
        add_field(twice, 11, helper.make_attribute("along", 1).SerializeToString())
        negating = add_field(function("Twice", ["a"], ["b"], [node("Neg", "a", "b")]), 13, b"other")
        calls = [node("Twice", "a", "t", domain="local"), node("Pad", "t, pads, fill", "b")]
        outer = function("Outer", ["a", "pads", "fill"], ["b"], calls)
        nodes = [
            node("Twice", "x", "rows", domain="local", along=0),
            add_field(node("Twice", "x", "negated", domain="local"), 8, b"other"),
            node("Outer", "x, pads", "padded", domain="local", name="outer"),
        ]
        proto = model(nodes, {"x": ["N", 1]}, ["rows", "negated", "padded"], {"pads": [0, 0, 0, 1]})
        proto.functions.extend([twice, negating, outer])
        self.assertEqual(self.shapes(proto)["outer/t"], ["N", 2])
        results = self.run_model(proto, {"x": np.ones((1, 1), np.float32)})
        self.assertEqual([value.tolist() for value in results.values()], [[[1], [1]], [[-1]], [[1, 1, 0]]])

    def test_functions_that_never_end(self):
        def calling(name, callee, times):
            return function(name, ["a"], ["b0"], [node(callee, "a", f"b{k}", domain="local") for k in range(times)])

        for functions, message in [
            ([calling("F0", "F1", 1), calling("F1", "F0", 1)], "calls itself"),
            ([calling(f"F{k}", f"F{k + 1}", 1) for k in range(200)], "nest more than 100 deep"),
            ([calling(f"F{k}", f"F{k + 1}", 2) for k in range(90)], "expected at most 2000000"),
        ]:
            proto = model([node("F0", "x", "y", domain="local")], {"x": [1]}, ["y"])
            proto.functions.extend(functions)
            self.refuses_model(message, proto)


unittest.main()

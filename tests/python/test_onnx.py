import unittest
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnx.backend.test
import opforge
import opforge.backend
from numpy.testing import assert_array_equal
from onnx import numpy_helper
from support import PackageTest, parse


def dims_in(infos):
    return {info.name: [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim] for info in infos}


def with_weights(rows):
    model = parse(
        """(float[n, 1024] x, bool c) => (float[?, ?] y, float[mine, ?] z) {
            t = Gemm<transB = 1>(x, w)
            y = Concat<axis = 0>(t, t)
            z = If(c) <then_branch = a () => (float[] p) { inner = Neg(t)  p = Neg(inner) },
                       else_branch = b () => (float[] q) { q = Abs(t) }> }"""
    )
    model.graph.initializer.append(numpy_helper.from_array(np.ones((rows, 1024), "f4"), "w"))
    return model


class InferShapes(PackageTest):
    def assert_inferred(self, model, rows):
        self.assertEqual(dims_in(model.graph.value_info), {"t": ["n", rows]})
        self.assertEqual(dims_in(model.graph.output), {"y": ["2 * n", rows], "z": ["mine", rows]})
        self.assertEqual(dims_in(model.graph.node[2].attribute[0].g.value_info)["inner"], ["n", rows])
        self.assertEqual([info.name for info in model.graph.input], ["x", "c"])

    def test_a_proto_is_copied(self):
        for rows in [2, 1025]:
            model = with_weights(rows)
            inferred = opforge.infer_shapes(model, check_type=True, data_prop=True, auto_merge=True)
            self.assert_inferred(inferred, rows)
            onnx.checker.check_model(inferred)
            self.assertEqual(inferred.graph.initializer, model.graph.initializer)
            self.assertEqual(model, with_weights(rows))
            self.assertEqual(opforge.infer_shapes(inferred), inferred)

    def test_external_data_stays_where_it_is(self):
        Path("folder").mkdir()
        onnx.save(with_weights(8), "folder/m.onnx", save_as_external_data=True, location="weights")
        self.assert_inferred(opforge.infer_shapes(onnx.load("folder/m.onnx", load_external_data=False)), 8)
        self.assertFalse(opforge.infer_shapes("folder/m.onnx").graph.initializer[0].raw_data)
        opforge.infer_shapes_path("folder/m.onnx")
        self.assert_inferred(onnx.load("folder/m.onnx"), 8)
        self.assertEqual(sorted(path.name for path in Path("folder").iterdir()), ["m.onnx", "weights"])
        with self.assertRaisesRegex(opforge.Error, "it holds the model's external data"):
            opforge.infer_shapes_path("folder/m.onnx", "folder/weights")

    def test_any_name_and_no_weights(self):
        onnx.save(with_weights(8), "m.pb", save_as_external_data=True, location="weights")
        self.assertEqual(opforge.load("m.pb").outputs, ["y", "z"])
        Path("weights").unlink()
        for model in ["m.pb", Path("m.pb").read_bytes()]:
            self.assert_inferred(opforge.infer_shapes(model), 8)
        with self.assertRaisesRegex(opforge.Error, "expected an ONNX model"):
            opforge.infer_shapes(b"not one")

    def test_the_stated_shape_of_an_unknown_operator_is_believed(self):
        model = parse(
            """(float[n, 3] x) => (float[] y) <float[n, 7] a, float[1, 7] stale, float[k] c> {
                a = my.Op(x)  stale = Neg(a)  y = Concat<axis = 0>(stale, a)  b = my.Op(a)  c = Neg(b) }""",
            '"" : 21, "my" : 1',
        )
        with self.assertWarns(opforge.ModelWarning):
            inferred = opforge.infer_shapes(model)
        self.assertEqual(dims_in(inferred.graph.value_info), {"a": ["n", 7], "stale": ["n", 7], "c": ["k"]})
        self.assertEqual(dims_in(inferred.graph.output), {"y": ["2 * n", 7]})
        self.assertEqual((inferred.graph.node, inferred.graph.input), (model.graph.node, model.graph.input))

    def test_strings_and_sequences(self):
        model = parse(
            "(string[n] s, float[2] x) => (string[] y) { t = Identity(s)  y = Identity(t)  q = SequenceConstruct(x) }"
        )
        graph = opforge.infer_shapes(model).graph
        types = {info.name: info.type for info in graph.value_info}
        self.assertEqual([types["t"], graph.output[0].type], [model.graph.input[0].type] * 2)
        self.assertEqual(types["q"].sequence_type.elem_type, model.graph.input[1].type)

    def test_a_contradiction(self):
        with self.assertRaisesRegex(opforge.Error, "node 'y'"):
            opforge.infer_shapes(parse("(float[2] a, float[3] b) => (float[?] y) { y = Add(a, b) }"))


class Backend(PackageTest):
    def test_nodes_and_names(self):
        node = onnx.helper.make_node("Clip", ["x", "", "most"], ["y"])
        assert_array_equal(opforge.backend.run_node(node, [np.arange(3), np.int64(1)])["y"], [0, 1, 1])
        self.assertFalse(opforge.backend.supports_device("CUDA:0"))

    def test_onnxs_runner(self):
        with warnings.catch_warnings(action="ignore"):
            runner = onnx.backend.test.BackendTest(opforge.backend, __name__)
        runner.include(r"^test_(add|softmax_axis|layer_normalization_2d|cast_(FLOAT_to_BFLOAT16|INT4_to_FLOAT)_).*cpu$")
        result = unittest.TestResult()
        runner.test_suite.run(result)
        self.assertEqual(result.errors + result.failures, [])
        self.assertGreater(result.testsRun - len(result.skipped), 20)

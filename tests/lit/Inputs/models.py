"""Builds ONNX models for the tests, and runs them."""

import json
from pathlib import Path

import numpy as np
import onnx
from cli import CliTest
from onnx import helper, mapping, numpy_helper


def node(op, inputs, outputs, **attributes):
    """Names are separated by commas, and an empty one leaves an operand out."""

    def split(names):
        return [name.strip() for name in names.split(",")] if names else []

    return helper.make_node(op, split(inputs), split(outputs), **attributes)


def contrib(op, inputs, outputs, /, **attributes):
    """One of onnxruntime's operators."""
    return node(op, inputs, outputs, domain="com.microsoft", **attributes)


def code(dtype):
    """ONNX's number for a NumPy type."""
    return mapping.NP_TYPE_TO_TENSOR_TYPE[np.dtype(dtype)]


def declare(name, like):
    """`like` is an array, a list of dims for f32, or a pair of a type and dims."""
    if isinstance(like, (np.ndarray, np.generic)):
        like = (like.dtype, like.shape)
    dtype, dims = like if isinstance(like, tuple) else (np.float32, like)
    return helper.make_tensor_value_info(name, code(dtype), dims)


def graph(nodes, inputs, outputs, constants=None):
    """Outputs are names, and have no type. A constant may be an array, or Python's ints."""
    return helper.make_graph(
        nodes,
        "graph",
        [declare(name, like) for name, like in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in (constants or {}).items()],
    )


def body(nodes, inputs, outputs):
    """A subgraph, whose inputs and outputs have no types. Names are as for `node`."""
    ends = node("", inputs, outputs)
    infos = ([onnx.ValueInfoProto(name=name) for name in names] for names in (ends.input, ends.output))
    return helper.make_graph(nodes, "body", *infos)


def model(nodes, inputs, outputs, constants=None, opset=21):
    return helper.make_model(graph(nodes, inputs, outputs, constants), opset_imports=[helper.make_opsetid("", opset)])


def save(proto, path="model.onnx"):
    Path(path).write_bytes(proto.SerializeToString())
    return path


class ModelTest(CliTest):
    def run_model(self, proto, feeds, *flags):
        """The outputs of a model, or of the file at a path, by name."""
        path = proto if isinstance(proto, str) else save(proto)
        files = []
        for index, (name, array) in enumerate(feeds.items()):
            np.save(f"in{index}.npy", array)
            files.append(f"--input={name}=in{index}.npy")
        names = [output.name for output in onnx.load(path, load_external_data=False).graph.output]
        files += [f"--output=out{index}.npy" for index in range(len(names))]
        self.succeeds("opforge", "run", path, *files, *flags)
        return {name: np.load(f"out{index}.npy") for index, name in enumerate(names)}

    def check(self, nodes, feeds, expected, constants=None, opset=21, tolerance=1e-5, dims=None):
        """Runs `nodes` on `feeds`, whose types are static but for `dims`, and compares the outputs in `expected`."""
        inputs = {name: (array.dtype, (dims or {}).get(name, array.shape)) for name, array in feeds.items()}
        results = self.run_model(model(nodes, inputs, expected, constants, opset), feeds)
        for name, value in expected.items():
            want, got = np.asarray(value), results[name]
            self.assertEqual((name, got.dtype, got.shape), (name, want.dtype, want.shape))
            if want.dtype.kind == "f":
                np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=name)
            else:
                np.testing.assert_array_equal(got, want, err_msg=name)
        # What import builds must also verify.
        self.succeeds("opforge", "import", "model.onnx", "-o", "model.mlir")
        self.succeeds("opforge-opt", "model.mlir")

    def report(self, proto, *flags):
        """All that `opforge shapes --json` prints."""
        path = proto if isinstance(proto, str) else save(proto)
        return json.loads(self.succeeds("opforge", "shapes", path, "--json", *flags))

    def shapes(self, proto, *flags):
        """Each tensor's dims, as `opforge shapes --json` gives them."""
        return {name: tensor["shape"] for name, tensor in self.report(proto, *flags)["tensors"].items()}

"""opforge as an ONNX backend, for `onnx.backend.test` and for code that is written against that interface."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx.backend.base import Backend, BackendRep, namedtupledict

from ._core import Error
from ._graph import Graph, load


class PreparedModel(BackendRep):
    """A model that is ready to run."""

    def __init__(self, graph: Graph, options: dict[str, Any]) -> None:
        self._graph = graph
        self._options = options
        self._outputs = namedtupledict("Outputs", graph.outputs)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a list, a dict or one array. The outputs can be indexed by number or by name."""
        feeds = inputs if isinstance(inputs, Mapping | list | tuple) else [inputs]
        return self._outputs(*self._graph.run(feeds, **self._options))


class OpforgeBackend(Backend):
    """Its device is the CPU."""

    _RUN_OPTIONS = ("target", "precision", "fuse", "threads", "simulate")

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """Takes the options of `Graph.run`. The test runner passes others, which are not for it."""
        if not cls.supports_device(device):
            raise Error(f"got the device {device!r}, expected 'CPU'")
        return PreparedModel(load(model), {name: kwargs[name] for name in cls._RUN_OPTIONS if name in kwargs})

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        """Runs one node, in the opset `opset_version` or else the newest."""
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        arrays = {name: np.asarray(value) for name, value in inputs.items()}
        helper = onnx.helper
        graph = helper.make_graph(
            [node],
            "node",
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
                for name, array in arrays.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        opset = helper.make_opsetid("", kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        return cls.prepare(helper.make_model(graph, opset_imports=[opset]), device, **kwargs).run(arrays)


is_compatible = OpforgeBackend.is_compatible
prepare = OpforgeBackend.prepare
run_model = OpforgeBackend.run_model
run_node = OpforgeBackend.run_node
supports_device = OpforgeBackend.supports_device

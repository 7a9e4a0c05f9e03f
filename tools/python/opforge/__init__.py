"""Shapes, formats, plans and results of ONNX and MLIR graphs, for NPUs with blocked layouts.

graph = opforge.load("model.onnx")
print(graph.shapes())
print(graph.plan(target="ascend910b"))
outputs = graph.run({"x": x})
"""

from ._core import Condition, Dim, Error, __version__, ceil_div, maximum, minimum, require, select
from ._formats import convert
from ._graph import Graph, load
from ._onnx import infer_shapes, infer_shapes_path
from ._reports import Plan, Report
from ._rules import TensorType, Values
from ._source import ModelWarning

__all__ = [
    "Condition",
    "Dim",
    "Error",
    "Graph",
    "ModelWarning",
    "Plan",
    "Report",
    "TensorType",
    "Values",
    "__version__",
    "ceil_div",
    "convert",
    "infer_shapes",
    "infer_shapes_path",
    "load",
    "maximum",
    "minimum",
    "require",
    "select",
]

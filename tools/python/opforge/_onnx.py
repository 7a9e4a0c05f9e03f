"""Shape inference with the interface of ONNX's own."""

from __future__ import annotations

import contextlib
import math
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ._core import Error, Session
from ._rules import Rule
from ._source import Model, PathLike, Source, pass_on_warnings, read_model

# Importing it takes longer than most commands, so each function does that itself.
if TYPE_CHECKING:
    import onnx

# The elements of a larger tensor are weights, and never decide a shape.
_MOST_KEPT_ELEMENTS = 1 << 20


def _parse(name: str, contents: bytes) -> onnx.ModelProto:
    import onnx
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    try:
        return onnx.load_model_from_string(contents)
    except DecodeError as error:
        raise Error(f"'{name}' is damaged or of another kind, expected an ONNX model") from error


def _without_weights(model: onnx.ModelProto, folder: Path | None) -> onnx.ModelProto:
    """With inputs in place of the initializers that are large, or whose data is neither in them nor in `folder`."""
    import onnx
    from onnx.external_data_helper import ExternalDataInfo

    def has_data(tensor: onnx.TensorProto) -> bool:
        is_external = tensor.data_location == onnx.TensorProto.EXTERNAL
        return not is_external or (folder is not None and (folder / ExternalDataInfo(tensor).location).exists())

    light = onnx.ModelProto(ir_version=model.ir_version, opset_import=model.opset_import, functions=model.functions)
    graph = model.graph
    light.graph.CopyFrom(
        onnx.GraphProto(
            node=graph.node,
            input=graph.input,
            output=graph.output,
            value_info=graph.value_info,
            sparse_initializer=graph.sparse_initializer,
        )
    )
    inputs = {info.name: info for info in light.graph.input}
    for tensor in graph.initializer:
        if math.prod(tensor.dims) <= _MOST_KEPT_ELEMENTS and has_data(tensor):
            light.graph.initializer.append(tensor)
        else:
            info = inputs[tensor.name] if tensor.name in inputs else light.graph.input.add()
            info.CopyFrom(onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
    return light


def _believe_stated_shapes(model: onnx.ModelProto, names: set[str]) -> onnx.ModelProto | None:
    """A copy in which those of these tensors that have a stated shape are inputs. None if there is none."""
    import onnx

    infos = [*model.graph.output, *model.graph.value_info]
    stated = {info.name: info for info in infos if info.name in names and info.type.tensor_type.HasField("shape")}
    if not stated:
        return None
    result = onnx.ModelProto()
    result.CopyFrom(model)
    result.graph.input.extend(stated.values())
    for node in result.graph.node:
        node.output[:] = ["" if name in stated else name for name in node.output]
    return result


def _annotate(model: onnx.ModelProto, to_source: Callable[[bytes], Source]) -> tuple[onnx.ModelProto, Session]:
    """Only the model can say what an operator with no rule gives, so there it is believed, as ONNX believes it."""
    import onnx

    def run(proto: onnx.ModelProto) -> tuple[onnx.ModelProto, list[str], Session]:
        source = to_source(read_model(proto)[1])
        session = source.open()
        with source.calling_rules():
            contents, unknown = session.annotate()
        return onnx.load_model_from_string(contents), unknown, session

    annotated, unknown, session = run(model)
    believing = _believe_stated_shapes(model, set(unknown))
    if believing:
        annotated, _, _ = run(believing)
        for own, original in zip(annotated.graph.node, model.graph.node, strict=True):
            own.output[:] = original.output
    return annotated, session


def _add_other_types(model: onnx.ModelProto) -> None:
    """ONNX has types that we lack, such as strings and sequences. Its own inference gives those."""
    import onnx

    graph = model.graph
    typed = {info.name for info in [*graph.value_info, *filter(_is_container, graph.output)]}
    missing = {name for node in graph.node for name in node.output if name} - typed
    if missing:
        with contextlib.suppress(onnx.shape_inference.InferenceError):
            theirs = onnx.shape_inference.infer_shapes(model).graph
            graph.value_info.extend(info for info in [*theirs.value_info, *theirs.output] if info.name in missing)


def _complete_outputs(graph: onnx.GraphProto) -> None:
    """As in ONNX's inference, an output's type is its own and is not in `value_info`. A dim that the model names
    keeps that name."""
    outputs = {info.name: info.type.tensor_type for info in graph.output if not _is_container(info)}
    for index in reversed(range(len(graph.value_info))):
        if graph.value_info[index].name not in outputs:
            continue
        stated, inferred = outputs[graph.value_info[index].name], graph.value_info[index].type.tensor_type
        stated.elem_type = inferred.elem_type
        if not stated.HasField("shape") or len(stated.shape.dim) != len(inferred.shape.dim):
            if inferred.HasField("shape"):
                stated.shape.CopyFrom(inferred.shape)
        else:
            for own, found in zip(stated.shape.dim, inferred.shape.dim, strict=True):
                if found.HasField("dim_value"):
                    own.dim_value = found.dim_value
                elif found.dim_param and own.dim_param in ("", "?"):
                    own.dim_param = found.dim_param
        del graph.value_info[index]
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _complete_outputs(attribute.g)


def _is_container(info: onnx.ValueInfoProto) -> bool:
    return info.type.WhichOneof("value") not in (None, "tensor_type")


def infer_shapes(
    model: Model,
    check_type: bool = False,
    strict_mode: bool = False,
    data_prop: bool = False,
    *,
    int_max: int = 2**31 - 1,
    auto_merge: bool = False,
    guess_output_rank: bool = False,
    verbose: int = 0,
    rules: Mapping[str, Rule] | None = None,
    plugins: Iterable[PathLike] = (),
) -> onnx.ModelProto:
    """Returns a copy of the model with each tensor's type in `value_info`, and dims as expressions over the inputs'.

    It stands in for `onnx.shape_inference.infer_shapes` and onnxruntime's `SymbolicShapeInference.infer_shapes`. Their
    options change nothing: types are always checked, values always propagated, nothing is guessed, and a model that
    contradicts itself raises `Error`. A model that is given by path comes back with its external data not loaded.
    `rules` and `plugins` are those of `load`.
    """
    import onnx

    if isinstance(model, onnx.ModelProto):
        name, result = "<model>.onnx", onnx.ModelProto()
        result.CopyFrom(model)
    else:
        name, contents = read_model(model)
        result = _parse(name, contents)
        del contents
    folder = Path(name).parent if isinstance(model, str | os.PathLike) else None
    plugins = list(plugins)
    annotated, session = _annotate(
        _without_weights(result, folder), lambda contents: Source(name, contents, plugins=plugins, rules=rules)
    )
    pass_on_warnings(session)
    _add_other_types(annotated)
    # The nodes hold the branches and the loops, which have types of their own.
    del result.graph.node[:], result.graph.value_info[:]
    result.graph.node.extend(annotated.graph.node)
    result.graph.value_info.extend(annotated.graph.value_info)
    _complete_outputs(result.graph)
    return result


def infer_shapes_path(
    model_path: PathLike,
    output_path: PathLike = "",
    check_type: bool = False,
    strict_mode: bool = False,
    data_prop: bool = False,
    *,
    rules: Mapping[str, Rule] | None = None,
    plugins: Iterable[PathLike] = (),
) -> None:
    """As `infer_shapes`, from a file to `output_path`, or by default in place. It stands in for ONNX's function of
    this name, and so suits a model over 2 GB: its external data stays where it is, and is needed beside the output.
    """
    from onnx.external_data_helper import ExternalDataInfo

    model = infer_shapes(model_path, rules=rules, plugins=plugins)
    output = Path(output_path or model_path).resolve()
    locations = {ExternalDataInfo(tensor).location for tensor in model.graph.initializer if tensor.external_data}
    if output in {(Path(model_path).parent / location).resolve() for location in locations}:
        raise Error(f"cannot write '{output}': it holds the model's external data")
    try:
        # A failure must leave the old file whole.
        with tempfile.TemporaryDirectory(dir=output.parent) as folder:
            draft = Path(folder, output.name)
            draft.write_bytes(model.SerializeToString())
            if output.exists():
                shutil.copymode(output, draft)
            os.replace(draft, output)
    except OSError as error:
        raise Error(f"cannot write '{output}': {error.strerror}") from error

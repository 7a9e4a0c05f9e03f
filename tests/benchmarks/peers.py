#!/usr/bin/env python3
"""Times one peer library. For each case on standard input it prints a line of JSON: null if it lacks the operation.

compare.py starts a process for each peer, so that no two thread pools spin against each other.
"""

from __future__ import annotations

import json
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
from operators import DIRECT, numpy_operator, onnx_operator, torch_operator
from recipes import Step, conversion_recipes

Case = dict[str, Any]
Call = Callable[[], Any]

DTYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16, "i8": np.int8, "ui8": np.uint8}


def pairs_of(case: Case) -> list[tuple[int, int]]:
    (paddings,) = case["lists"]
    return list(zip(paddings[::2], paddings[1::2], strict=True))


def fold_axis(dy: Any, axis: int, low: int, high: int, mode: str) -> Any:
    """The gradient of padding one axis, in slices."""
    dy = np.moveaxis(dy, axis, 0)
    size = len(dy) - low - high
    dx, before, after = dy[low : low + size].copy(order="K"), dy[:low], dy[low + size :]
    if mode == "edge":
        dx[0] += before.sum(0)
        dx[-1] += after.sum(0)
    elif mode == "reflect":
        dx[1 : low + 1] += before[::-1]
        dx[size - 1 - high : size - 1] += after[::-1]
    elif mode == "circular":
        dx[size - low :] += before
        dx[:high] += after
    return np.moveaxis(dx, 0, axis)


def numpy_gradient(dy: Any, pairs: list[tuple[int, int]], mode: str) -> Any:
    if mode == "constant":
        return dy[tuple(slice(low, size - high) for size, (low, high) in zip(dy.shape, pairs, strict=True))].copy()
    for axis, (low, high) in enumerate(pairs):
        if low or high:
            dy = fold_axis(dy, axis, low, high, mode)
    return dy


def numpy_convert(x: Any, steps: list[Step]) -> Any:
    for name, values in steps:
        if name == "pad":
            x = np.pad(x, [(0, extra) for extra in values])
        elif name == "crop":
            x = x[tuple(map(slice, values))]
        else:
            x = x.reshape(values) if name == "reshape" else x.transpose(values)
    return np.ascontiguousarray(x)


def torch_convert(x: Any, steps: list[Step]) -> Any:
    import torch

    for name, values in steps:
        if name == "pad":
            x = torch.constant_pad_nd(x, [side for extra in values[::-1] for side in (0, extra)])
        elif name == "crop":
            x = x[tuple(map(slice, values))]
        else:
            x = x.reshape(values) if name == "reshape" else x.permute(values)
    return x.contiguous()


def onnx_convert(steps: list[Step]) -> tuple[list[Any], dict[str, list[int]]]:
    from onnx import helper

    nodes = []
    constants: dict[str, list[int]] = {}
    names = ["x", *(f"t{index}" for index in range(1, len(steps))), "y"]
    for (name, values), source, result in zip(steps, names, names[1:], strict=False):
        zeros = [0] * len(values)
        op, operands = {
            "pad": ("Pad", [zeros + values]),
            "crop": ("Slice", [zeros, values]),
            "reshape": ("Reshape", [values]),
            "transpose": ("Transpose", []),
        }[name]
        named = {f"{result}_{index}": operand for index, operand in enumerate(operands)}
        constants |= named
        nodes.append(helper.make_node(op, [source, *named], [result], perm=values if op == "Transpose" else None))
    return nodes, constants


def numpy_calls(case: Case, xs: list[Any], _threads: int) -> Iterator[Call]:
    if case["op"] in DIRECT:
        yield partial(numpy_operator, case, xs)
        return
    (x,) = xs
    if case["op"] == "TransData":
        for steps in conversion_recipes(case, x.itemsize):
            yield partial(numpy_convert, x, steps)
        return
    if case["op"] == "TExpandS":
        yield lambda: np.full(case["attrs"]["shape"], x)
        return
    pairs, mode = pairs_of(case), case["attrs"]["mode"]
    if case["op"] == "PadV3":
        numpy_mode = mode.replace("circular", "wrap")
        yield lambda: np.pad(x, pairs, numpy_mode)
    else:
        yield lambda: numpy_gradient(x, pairs, mode)


def torch_calls(case: Case, arrays: list[Any], threads: int) -> Iterator[Call]:
    import torch

    torch.set_num_threads(threads)
    xs = [
        torch.from_numpy(array.view(np.uint16)).view(torch.bfloat16)
        if case["dtype"] == "bf16"
        else torch.from_numpy(array)
        for array in arrays
    ]
    if case["op"] in DIRECT:
        yield partial(torch_operator, torch, case, xs)
        return
    (x,) = xs
    if case["op"] == "TransData":
        for steps in conversion_recipes(case, x.element_size()):
            yield partial(torch_convert, x, steps)
        return
    if case["op"] == "TExpandS":
        out, value = torch.empty(case["attrs"]["shape"], dtype=x.dtype), x.item()
        yield lambda: out.fill_(value)
        return
    pairs, mode = pairs_of(case), case["attrs"]["mode"].replace("edge", "replicate")
    # PyTorch lists the last axis first, and takes only the two spatial axes in modes other than constant.
    pads = [side for pair in pairs[::-1] for side in pair][: None if mode == "constant" else 4]
    if case["op"] == "PadV3":
        yield lambda: torch.nn.functional.pad(x, pads, mode)
        return
    source = torch.zeros([size - low - high for size, (low, high) in zip(x.shape, pairs, strict=True)], dtype=x.dtype)
    if mode == "constant":
        crops = [-side for side in pads]
        yield lambda: torch.constant_pad_nd(x, crops)
    elif mode == "circular":
        padded = torch.nn.functional.pad(source.requires_grad_(), pads, mode)
        yield lambda: torch.autograd.grad(padded, source, x, retain_graph=True)[0]
    else:
        aten = torch.ops.aten
        backward = aten.reflection_pad2d_backward if mode == "reflect" else aten.replication_pad2d_backward
        yield lambda: backward(x, source, pads)


def compiled_calls(case: Case, arrays: list[Any], threads: int) -> Iterator[Call]:
    """PyTorch's calls, specialised to their shapes by Inductor."""
    import torch

    for call in torch_calls(case, arrays, threads):
        torch.compiler.reset()
        yield torch.compile(call, dynamic=False)


def onnx_graph(case: Case, width: int) -> tuple[list[Any], dict[str, list[int]]] | None:
    """The nodes from x to y, and their constant operands."""
    from onnx import helper

    if case["op"] == "TransData":
        return onnx_convert(conversion_recipes(case, width)[0])
    if case["op"] == "TExpandS":
        return [helper.make_node("Expand", ["x", "shape"], ["y"])], {"shape": case["attrs"]["shape"]}
    mode = case["attrs"]["mode"].replace("circular", "wrap")
    if case["op"] == "PadV3Grad" and mode != "constant":
        return None
    sign = 1 if case["op"] == "PadV3" else -1
    pads = [sign * pair[side] for side in (0, 1) for pair in pairs_of(case)]
    return [helper.make_node("Pad", ["x", "pads"], ["y"], mode=mode)], {"pads": pads}


def onnxruntime_calls(case: Case, xs: list[Any], threads: int) -> Iterator[Call]:
    import onnxruntime as ort
    from onnx import TensorProto, helper

    feeds = {f"x{index or ''}": x for index, x in enumerate(xs)}
    graph = onnx_operator(case, list(feeds)) if case["op"] in DIRECT else onnx_graph(case, xs[0].itemsize)
    if graph is None:
        return
    nodes, constants = graph
    element = helper.np_dtype_to_tensor_dtype(xs[0].dtype)
    inputs = [helper.make_tensor_value_info(name, element, x.shape) for name, x in feeds.items()]
    ends = inputs, [helper.make_tensor_value_info("y", element, None)]
    tensors = [helper.make_tensor(name, TensorProto.INT64, [len(values)], values) for name, values in constants.items()]
    model = helper.make_model(
        helper.make_graph(nodes, "case", *ends, tensors), opset_imports=[helper.make_opsetid("", 19)], ir_version=9
    )
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    y = session.run(None, feeds)[0].copy()
    binding = session.io_binding()
    for name, x in feeds.items():
        binding.bind_cpu_input(name, x)
    binding.bind_output("y", "cpu", 0, y.dtype, y.shape, y.ctypes.data)
    yield lambda: session.run_with_iobinding(binding) or y


PEERS = {"torch": torch_calls, "numpy": numpy_calls, "onnxruntime": onnxruntime_calls, "torch.compile": compiled_calls}


def page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


def measure(call: Call, budget: float) -> dict[str, float]:
    """The median over batches that are long enough for the clock not to matter."""
    # Warm up until the allocator has stopped growing.
    quiet_calls = 0
    for _ in range(50):
        faults, start = page_faults(), time.perf_counter()
        call()
        quiet_calls = quiet_calls + 1 if page_faults() == faults else 0
        if quiet_calls == 3:
            break
    batch = max(1, int(1e-3 / (time.perf_counter() - start)))
    times: list[float] = []
    faults, deadline = page_faults(), time.perf_counter() + budget
    while len(times) < 5 or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(batch):
            call()
        times.append((time.perf_counter() - start) / batch)
    return {"seconds": statistics.median(times), "faults": (page_faults() - faults) / (batch * len(times))}


def time_peer(peer: str, case: Case, threads: int, budget: float) -> dict[str, float] | None:
    """The fastest way that the peer has, on one thread or on all."""
    rng = np.random.default_rng(0)
    shapes = [case["shape"], *case.get("more_shapes", [])]
    xs = [rng.integers(1, 5, shape, dtype=np.int8).astype(DTYPES[case["dtype"]]) for shape in shapes]
    expected = next(numpy_calls(case, xs, 1))().astype(np.float32)
    results = []
    # Inductor decides for itself whether threads pay.
    for count in {"numpy": [1], "torch.compile": [threads]}.get(peer, sorted({1, threads})):
        for call in PEERS[peer](case, xs, count):
            y = call()
            actual = y.float().numpy() if peer.startswith("torch") else y.astype(np.float32)
            # A mean may differ in its last bit.
            if actual.shape != expected.shape or not np.allclose(actual, expected, rtol=1e-6, atol=0):
                raise SystemExit(f"error: {peer} disagrees with NumPy on {case['name']}")
            del y, actual
            results.append(measure(call, budget))
    return min(results, key=lambda result: result["seconds"], default=None)


def main() -> None:
    peer, threads, budget = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
    for line in sys.stdin:
        print(json.dumps(time_peer(peer, json.loads(line), threads, budget)), flush=True)


if __name__ == "__main__":
    main()

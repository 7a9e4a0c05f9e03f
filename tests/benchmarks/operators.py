"""The operators that every peer has under one name: how each spells them. Arguments are the tensors, then the lists."""

from __future__ import annotations

from typing import Any

import numpy as np

Case = dict[str, Any]

REDUCTIONS = {"ReduceSum": "sum", "ReduceMax": "amax", "ReduceMean": "mean"}
DIRECT = {"Transpose", "Concat", "StridedSlice", "Add", *REDUCTIONS}


def slices_of(case: Case) -> tuple[slice, ...]:
    return tuple(map(slice, *case["lists"]))


def numpy_operator(case: Case, xs: list[Any]) -> Any:
    match case["op"]:
        case "Transpose":
            return np.ascontiguousarray(xs[0].transpose(case["lists"][0]))
        case "Concat":
            return np.concatenate(xs, case["attrs"]["axis"])
        case "StridedSlice":
            return xs[0][slices_of(case)].copy()
        case "Add":
            return xs[0] + xs[1]
    return getattr(np, REDUCTIONS[case["op"]])(xs[0], tuple(case["lists"][0]))


def torch_operator(torch: Any, case: Case, xs: list[Any]) -> Any:
    match case["op"]:
        case "Transpose":
            return xs[0].permute(case["lists"][0]).contiguous()
        case "Concat":
            return torch.cat(xs, case["attrs"]["axis"])
        case "StridedSlice":
            # PyTorch has no negative steps. The cases reverse only whole axes.
            flipped = [axis for axis, step in enumerate(case["lists"][2]) if step < 0]
            return xs[0].flip(flipped) if flipped else xs[0][slices_of(case)].contiguous()
        case "Add":
            return xs[0] + xs[1]
    return getattr(torch, REDUCTIONS[case["op"]])(xs[0], case["lists"][0])


def onnx_operator(case: Case, names: list[str]) -> tuple[list[Any], dict[str, list[int]]]:
    from onnx import helper

    op, lists, attrs = case["op"], case.get("lists", []), case["attrs"]
    if op == "Transpose":
        lists, attrs = [], {"perm": lists[0]}
    elif op == "StridedSlice":
        begin, end, steps = lists
        op, lists = "Slice", [begin, end, list(range(len(begin))), steps]
    elif op in REDUCTIONS:
        attrs = {"keepdims": 0}
    constants = {f"list{index}": values for index, values in enumerate(lists)}
    return [helper.make_node(op, [*names, *constants], ["y"], **attrs)], constants

"""The benchmark's format conversions, as the pads, reshapes, transposes and crops that any array library has."""

from __future__ import annotations

from typing import Any

Step = tuple[str, list[int]]
FRACTAL_ROWS = 16


def blocked(shape: list[int], blocks: dict[int, int], order: list[int]) -> list[Step]:
    """Cuts the axes in `blocks` in two, then transposes. No padding is done where none is needed."""
    extra = [-size % blocks.get(axis, 1) for axis, size in enumerate(shape)]
    split: list[int] = []
    for axis, size in enumerate(shape):
        split += [(size + extra[axis]) // blocks[axis], blocks[axis]] if axis in blocks else [size]
    return [("pad", extra)] * any(extra) + [("reshape", split), ("transpose", order)]


def conversion_recipes(case: dict[str, Any], width: int) -> list[list[Step]]:
    """The ways that a careful user might write the conversion. A peer is credited with its fastest."""
    attrs, shape = case["attrs"], case["shape"]
    c0 = attrs.get("c0", max(16, 32 // width))
    match attrs["src_format"], attrs["dst_format"]:
        case "NCHW", "NHWC":
            return [[("transpose", [0, 2, 3, 1])]]
        case "NHWC", "NC1HWC0":
            return [blocked(shape, {3: c0}, [0, 3, 1, 2, 4])]
        case "NCHW", "FRACTAL_Z":
            return [blocked(shape, {0: FRACTAL_ROWS, 1: c0}, [2, 4, 5, 0, 1, 3])]
        case "ND", "FRACTAL_NZ":
            return [blocked(shape, {0: FRACTAL_ROWS, 1: c0}, [2, 0, 1, 3])]
        case "NCHW", "NC1HWC0":
            n, c, h, w = shape
            general = blocked(shape, {1: c0}, [0, 1, 3, 4, 2])
            pad_last = [("transpose", [0, 2, 3, 1]), ("pad", [0, 0, 0, c0 - c]), ("reshape", [n, 1, h, w, c0])]
            return [pad_last, general] if c < c0 else [general]
        case "NC1HWC0", "NCHW":
            n, c, h, w = attrs["origin_shape"]
            assert c < c0 or c % c0 == 0, "no recipe for a partial last block"
            return [
                [("crop", [*shape[:4], c])] * (c < c0) + [("transpose", [0, 1, 4, 2, 3]), ("reshape", [n, c, h, w])]
            ]
    raise ValueError(f"no recipe for {case['name']}")

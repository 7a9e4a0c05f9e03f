"""Arrays in other formats."""

import os
from collections.abc import Sequence
from typing import Any

from . import _core
from ._arrays import Array, as_array, pack, unpack


def convert(
    array: Any,
    src: str,
    dst: str,
    shape: Sequence[int] | None = None,
    *,
    origin_format: str = "",
    c0: int | None = None,
    groups: int = 1,
    target: str | os.PathLike[str] = "host",
    cube: bool = False,
) -> Array:
    """Returns a new array in the format `dst`, with zeros as padding, as `opforge format` does.

    Args:
        array: A NumPy array, or a tensor that has DLPack.
        src, dst: Formats, such as "NCHW", "NC1HWC0" or "FRACTAL_NZ".
        shape: The origin shape, which a blocked source needs. It is in the order of the plain format, or else NCHW.
        origin_format: Another order for `shape`.
        c0: The block size of `dst`. By default it is the target's for the element type, or with `cube` its cube's.
        groups: Those of a FRACTAL_Z or FRACTAL_Z_3D filter.
    """
    if shape is None and _core.is_blocked(src):
        raise _core.Error(f"the array is {src}, expected `shape` to give its origin shape")
    tensor = pack(as_array(array, "the array"), "the array")
    return unpack(_core.convert(tensor, src, dst, shape, origin_format, c0, groups, os.fspath(target), cube))

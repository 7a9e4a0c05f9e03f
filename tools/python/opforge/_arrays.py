"""Arrays as the bytes that the core takes and gives. Nothing is copied that is already laid out as it needs."""

import math
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._core import Error

Array = NDArray[Any]
Packed = tuple[str, Sequence[int], NDArray[np.uint8]]

DTYPES: dict[str, np.dtype[Any]] = {
    "i1": np.dtype(np.bool_),
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    "complex<f32>": np.dtype(np.complex64),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f8E4M3FN": np.dtype(ml_dtypes.float8_e4m3fn),
    "f8E5M2": np.dtype(ml_dtypes.float8_e5m2),
    "i4": np.dtype(ml_dtypes.int4),
    "ui4": np.dtype(ml_dtypes.uint4),
    "f4E2M1FN": np.dtype(ml_dtypes.float4_e2m1fn),
}
_NAMES = {dtype: name for name, dtype in DTYPES.items()}
# ml_dtypes gives each of these a byte, and we keep two in one, the low half first.
_FOUR_BITS = {"i4", "ui4", "f4E2M1FN"}


def name_of(dtype: DTypeLike, subject: str) -> str:
    """MLIR's name for an element type. `subject` is what has it, for the error."""
    dtype = np.dtype(dtype)
    if dtype not in _NAMES:
        raise Error(f"{subject} has the type {dtype}, expected one of: {', '.join(map(str, _NAMES))}")
    return _NAMES[dtype]


def _from_dlpack(tensor: Any, subject: str) -> Array:
    # Torch may keep a view's negation as a flag, which DLPack drops.
    tensor = tensor.resolve_neg() if hasattr(tensor, "resolve_neg") else tensor
    try:
        name, elements = _core.view_as_bytes(tensor.__dlpack__())
    except TypeError:
        raise Error(f"{subject} is not in the CPU's memory, expected a tensor that is") from None
    except (BufferError, RuntimeError, Error) as error:
        raise Error(f"{subject} cannot be read through DLPack: {error}") from error
    return elements.view(DTYPES[name])[..., 0]


def as_array(value: Any, subject: str, for_numbers: np.dtype[Any] | None = None) -> Array:
    """Python's own numbers, which have no width, take the type `for_numbers` if they are of its kind."""
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value, value.dtype if value.dtype.isnative else value.dtype.newbyteorder())
    if hasattr(value, "__dlpack__"):
        return _from_dlpack(value, subject)
    try:
        array = np.asarray(value)
        if for_numbers is None or not isinstance(value, int | float | list | tuple):
            return array
        loses_fractions = array.size > 0 and array.dtype.kind not in "biu" and for_numbers.kind in "biu"
        return array if loses_fractions or array.dtype.kind not in "biuf" else np.asarray(value, for_numbers)
    except (ValueError, OverflowError) as error:
        raise Error(f"{subject} cannot be made an array: {error}") from error


def pack(array: Array, subject: str) -> Packed:
    name = name_of(array.dtype, subject)
    data = np.require(array, requirements=["C_CONTIGUOUS", "ALIGNED"]).reshape(-1).view(np.uint8)
    if name in _FOUR_BITS:
        halves = np.pad(data & 15, (0, data.size % 2))
        data = (halves[0::2] | halves[1::2] << 4).astype(np.uint8)
    return name, array.shape, data


def unpack(tensor: Packed) -> Array:
    name, shape, data = tensor
    if name in _FOUR_BITS:
        data = np.stack([data & 15, data >> 4], axis=-1).reshape(-1)[: math.prod(shape)]
    return data.view(DTYPES[name]).reshape(shape)

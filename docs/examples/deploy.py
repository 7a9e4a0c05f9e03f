"""Calls a compiled graph through ctypes. As a script, it takes the library made from pad.mlir."""

import ctypes
import sys
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int64, c_void_p
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# From CApi.h: the status of an error, and the element types that NumPy has.
ERROR = 1
DTYPES = {1: "?", 3: "i1", 4: "i2", 5: "i4", 6: "i8", 8: "u1", 9: "u2", 10: "u4", 11: "u8"}
DTYPES |= {15: "f2", 17: "f4", 18: "f8", 19: "c8"}
CODES = {np.dtype(name): code for code, name in DTYPES.items()}


class Tensor(ctypes.Structure):
    _fields_ = (
        ("dtype", c_int64),
        ("rank", c_int64),
        ("shape", POINTER(c_int64)),
        ("data", c_void_p),
        ("bytes", c_int64),
        ("layout", c_void_p),
    )


class Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("bytes", c_int64))


def describe(arrays: Sequence[Array]) -> ctypes.Array[Tensor]:
    """The arrays must be C-contiguous, and outlive the result."""
    tensors = [Tensor(CODES[x.dtype], x.ndim, (c_int64 * x.ndim)(*x.shape), x.ctypes.data, x.nbytes) for x in arrays]
    return (Tensor * len(tensors))(*tensors)


class Graph:
    """A model and one executor, so for one thread at a time."""

    def __init__(self, path: str, function: str, plugins: Sequence[str] = (), threads: int = 0) -> None:
        # The runtime's functions are found through the library, which depends on it.
        self.api = ctypes.CDLL(path)
        self.api.opforge_last_error.restype = c_char_p
        self.api.opforge_model_output_count.restype = c_int64
        get_library = self.api[function]
        get_library.restype = c_void_p
        model, self.executor = c_void_p(), c_void_p()
        self.check(self.api.opforge_model_open(c_void_p(get_library()), byref(model)))
        try:
            for plugin in plugins:
                self.check(self.api.opforge_model_load_plugin(model, plugin.encode()))
            self.output_count = self.api.opforge_model_output_count(model)
            self.check(self.api.opforge_executor_create(model, c_int64(threads), byref(self.executor)))
        finally:
            self.api.opforge_model_close(model)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.api.opforge_executor_destroy(self.executor)
        self.executor = c_void_p()

    def check(self, status: int) -> None:
        if status == ERROR:
            raise RuntimeError(self.api.opforge_last_error().decode(errors="replace"))

    def __call__(self, *arguments: Array) -> list[Array]:
        arrays = [np.asarray(argument, order="C") for argument in arguments]
        inputs = describe(arrays), c_int64(len(arrays))
        outputs, count = (Tensor * self.output_count)(), c_int64(self.output_count)
        self.check(self.api.opforge_executor_infer(self.executor, *inputs, outputs, count))

        # An output of a known size is written straight into a new array.
        known = [np.empty(y.shape[: y.rank], DTYPES[y.dtype]) if y.bytes >= 0 else None for y in outputs]
        buffers = (Buffer * len(known))(*(Buffer() if y is None else Buffer(y.ctypes.data, y.nbytes) for y in known))
        self.check(self.api.opforge_executor_run(self.executor, *inputs, buffers, outputs, count))

        # Any other is in the executor's memory, which the next call reuses.
        results = []
        for result, output in zip(known, outputs, strict=True):
            if result is None:
                result = np.empty(output.shape[: output.rank], DTYPES[output.dtype])
                ctypes.memmove(result.ctypes.data, output.data, output.bytes)
            results.append(result)
        return results


if __name__ == "__main__":
    with Graph(sys.argv[1], "pad_library") as pad:
        for batch in (1, 3):
            images = np.ones((batch, 4, 4), np.float32)
            (padded,) = pad(images, np.array([[0, 0], [1, 1], [2, 0]]))
            print(padded.shape, padded.sum())
        try:
            pad(images, np.array([[0, 0], [-3, -3], [0, 0]]))
        except RuntimeError as error:
            print(error)

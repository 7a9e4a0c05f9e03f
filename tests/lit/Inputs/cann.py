"""Writes dumps as CANN does."""

import struct
from typing import NamedTuple

import numpy as np

TYPES = {"f4": 1, "f2": 2, "i1": 3, "u1": 4, "i4": 7, "i8": 8, "b1": 11, "f8": 12}
FORMATS = {"NCHW": 0, "NHWC": 1, "ND": 2, "NC1HWC0": 3, "FRACTAL_Z": 4, "HWCN": 16, "FRACTAL_NZ": 29}


class Tensor(NamedTuple):
    array: np.ndarray
    format: str | int = "ND"
    origin_shape: tuple = ()
    # The name, the output and the format of the model's op.
    origin_op: tuple = ()
    groups: int = 0
    type_code: int = 0
    padding: int = 0


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def message(*fields):
    """Each field is a number and a value. As in proto3, one that is 0 or empty is left out."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value) if value else b""
        elif value:
            value = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(value)) + value
    return encoded


def describe(tensor, is_output):
    def shape(dims):
        return message((1, b"".join(map(varint, dims))))

    fields = [
        (1, tensor.type_code or TYPES[tensor.array.dtype.str[1:]]),
        (2, FORMATS.get(tensor.format, tensor.format)),
        (3, shape(tensor.array.shape)),
        (5 + is_output, tensor.array.nbytes + tensor.padding),
        (6 + is_output, shape(tensor.origin_shape)),
        (7 + is_output, tensor.groups),
    ]
    if tensor.origin_op:
        name, output, format_ = tensor.origin_op
        fields.append((4, message((1, name), (2, output), (4, FORMATS[format_]))))
    return message(*fields)


def serialize(op_name, outputs, inputs=(), time=0, version="2.0"):
    entries = [(3, describe(tensor, True)) for tensor in outputs] + [(4, describe(tensor, False)) for tensor in inputs]
    header = message((1, version), (2, time), *entries, (6, op_name))
    data = b"".join(tensor.array.tobytes() + bytes(tensor.padding) for tensor in [*inputs, *outputs])
    return struct.pack("<Q", len(header)) + header + data


def blocked(image, c0=16):
    """NCHW as NC1HWC0."""
    n, c, h, w = image.shape
    padded = np.pad(image, [(0, 0), (0, -c % c0), (0, 0), (0, 0)])
    return np.ascontiguousarray(padded.reshape(n, -1, c0, h, w).transpose(0, 1, 3, 4, 2))

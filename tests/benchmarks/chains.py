#!/usr/bin/env python3
"""Times the memory-bound chains of networks, as exporters write them, beside onnxruntime and OpenVINO."""

from __future__ import annotations

import argparse
import re
import statistics
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from runtimes import race

RANDOM = np.random.default_rng(0)


def normal(*shape: int) -> Any:
    return RANDOM.standard_normal(shape, np.float32)


class Chain(NamedTuple):
    """`nodes` are in ONNX's text syntax, and give `y`."""

    name: str
    inputs: dict[str, Any]
    constants: dict[str, Any]
    nodes: str


NUMBERS = {"half": 0.5, "one": 1, "two": 2, "root2": 2**0.5, "eighth": 0.125, "tiny": 1e-6, "step": 0.02}


def sequence_chains(batch: int, tokens: int, width: int) -> list[Chain]:
    x, heads, size = normal(batch, tokens, width), width // 64, f"{batch}x{tokens}x{width}"
    affine = {"gamma": normal(width), "beta": normal(width)}
    angles = {"cos": normal(tokens, 64), "sin": normal(tokens, 64)}
    return [
        Chain(
            f"masked softmax, {batch}x{heads}x{tokens}x{tokens}",
            {"x": normal(batch, heads, tokens, tokens), "mask": normal(batch, 1, 1, tokens)},
            {},
            "a = Mul(x, eighth) b = Add(a, mask) y = Softmax(b)",
        ),
        Chain(
            f"residual LayerNorm, {size}",
            {"x": x, "skip": x + 1},
            affine,
            "a = Add(x, skip) y = LayerNormalization(a, gamma, beta)",
        ),
        Chain(
            f"RMSNorm, {size}",
            {"x": x},
            affine | {"last": [-1]},
            "a = Pow(x, two) b = ReduceMean(a, last) c = Add(b, tiny) d = Sqrt(c) e = Div(one, d) f = Mul(x, e)"
            " y = Mul(gamma, f)",
        ),
        Chain(
            f"bias with Gelu, {size}",
            {"x": x},
            affine,
            "a = Add(beta, x) b = Div(a, root2) c = Erf(b) d = Add(c, one) e = Mul(a, d) y = Mul(e, half)",
        ),
        Chain(f"SwiGLU, {size}", {"x": x, "up": x + 1}, {}, "a = Sigmoid(x) b = Mul(x, a) y = Mul(b, up)"),
        Chain(
            f"rotary embedding, {batch}x{heads}x{tokens}x64",
            {"x": normal(batch, heads, tokens, 64)},
            angles | {"first": [0], "middle": [32], "end": [64], "last": [-1]},
            "a = Slice(x, first, middle, last) b = Slice(x, middle, end, last) c = Neg(b) d = Concat<axis = -1>(c, a)"
            " e = Mul(x, cos) f = Mul(d, sin) y = Add(e, f)",
        ),
        Chain(f"Mish, {size}", {"x": x}, {}, "a = Exp(x) b = Add(a, one) c = Log(b) d = Tanh(c) y = Mul(x, d)"),
        Chain(
            f"transcendentals, {size}",
            {"x": x},
            {},
            "a = Tanh(x) b = Exp(a) c = Add(b, two) d = Log(c) e = Sigmoid(x) y = Mul(d, e)",
        ),
        Chain(
            f"embedding, {size}",
            {"ids": RANDOM.integers(0, 8000, (batch, tokens))},
            {"words": normal(8000, width), "places": normal(tokens, width)},
            "a = Gather(words, ids) y = Add(a, places)",
        ),
        Chain(f"quantize, {size}", {"x": x}, {"zero": np.uint8(128)}, "y = QuantizeLinear(x, step, zero)"),
        Chain(
            f"dequantize, {size}",
            {"x": RANDOM.integers(0, 256, x.shape, np.uint8)},
            {"zero": np.uint8(128)},
            "y = DequantizeLinear(x, step, zero)",
        ),
    ]


def image_chains(batch: int, channels: int, side: int) -> list[Chain]:
    inputs, size = {"x": normal(batch, channels, side, side)}, f"{batch}x{channels}x{side}x{side}"
    groups = {"ones": np.ones(32, np.float32), "zeros": np.zeros(32, np.float32), "grouped": [0, 32, -1]}
    window = "kernel_shape = [3, 3], pads = [1, 1, 1, 1]"
    return [
        Chain(
            f"GroupNorm with SiLU, {size}",
            inputs,
            groups | {"gamma": normal(channels, 1, 1), "beta": normal(channels, 1, 1)},
            "a = Reshape(x, grouped) b = InstanceNormalization(a, ones, zeros) s = Shape(x) c = Reshape(b, s)"
            " d = Mul(c, gamma) e = Add(d, beta) f = Sigmoid(e) y = Mul(e, f)",
        ),
        Chain(f"3x3 MaxPool by 2, {size}", inputs, {}, f"y = MaxPool<{window}, strides = [2, 2]>(x)"),
        Chain(f"3x3 AveragePool, {size}", inputs, {}, f"y = AveragePool<{window}>(x)"),
        Chain(f"global AveragePool, {size}", inputs, {}, "y = GlobalAveragePool(x)"),
        Chain(
            f"bilinear Resize, {size}",
            inputs,
            {"scales": np.array([1, 1, 2, 2], np.float32)},
            'y = Resize<mode = "linear">(x, "", scales)',
        ),
    ]


def write_model(chain: Chain, path: Path) -> None:
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 19]> chain () => (float y) {{{chain.nodes}}}')
    model.graph.output[0].ClearField("type")
    for name, array in chain.inputs.items():
        dtype = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, dtype, array.shape))
    constants = {name: np.float32(number) for name, number in NUMBERS.items()} | chain.constants
    for name in sorted(constants.keys() & {name for node in model.graph.node for name in node.input}):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(constants[name]), name))
    onnx.save(onnx.shape_inference.infer_shapes(model, data_prop=True), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a regular expression for the chains' names")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    chains = sequence_chains(2, 200, 768) + sequence_chains(8, 384, 1024)
    chains += image_chains(1, 256, 28) + image_chains(4, 64, 112)
    print("| Chain (times in µs) | opforge | onnxruntime | OpenVINO | Lead | Relative error |\n|---" + "|--:" * 5 + "|")
    leads = []
    for chain in sorted((one for one in chains if re.search(args.filter, one.name)), key=lambda one: one.name):
        with tempfile.TemporaryDirectory() as folder:
            write_model(chain, path := Path(folder, "chain.onnx"))
            result = race(path, chain.inputs, args.threads, 60, args.rounds)
        leads.append(result.lead())
        times = " | ".join(f"{1e6 * side.call:,.0f}" for side in result[:3])
        print(f"| {chain.name} | {times} | {leads[-1]:.2f}x | {result.error:.0e} |", flush=True)
    print(f"\nGeometric mean {statistics.geometric_mean(leads):.2f}x, least {min(leads):.2f}x")


if __name__ == "__main__":
    main()

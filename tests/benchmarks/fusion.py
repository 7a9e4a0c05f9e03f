#!/usr/bin/env python3
"""Times chains of ops through `opforge run`, with and without fusion."""

from __future__ import annotations

import json
import statistics
import subprocess
from pathlib import Path

OPFORGE = Path(__file__).resolve().parents[2] / "build/bin/opforge"
ROUNDS = 5

PAD = "npu.constant_pad_nd $ pad [1, 1, 1, 1] : @"
REFLECT = 'npu.pad_v3 $ by %border mode "reflect" : (@, tensor<8xi64>)'
TO_BLOCKS = 'npu.trans_data $ from "NCHW" to "NC1HWC0" : @'
SWAP = "npu.transpose $ by %swap : (@, tensor<4xi64>)"
CHAIN = ["npu.mul $, $ : (@, @)", "npu.neg $ : @", "npu.add $, %x : (@, #)", "npu.relu $ : @"]
SOFTMAX = ["npu.mul $, $ : (@, @)", "npu.add $, %x : (@, #)", "npu.softmax_v2 $ : @"]
RMS_NORM = [
    "npu.square $ : @",
    '"npu.reduce_mean"($, %last) {keep_dims = true} : (@, tensor<1xi64>)',
    "npu.rsqrt $ : @",
    "npu.mul $, %x : (@, #)",
]
CASES = [
    ("Pad, TransData", "1x64x56x56xf16", [PAD, TO_BLOCKS]),
    ("Pad, TransData", "8x64x112x112xf16", [PAD, TO_BLOCKS]),
    ("Pad, TransData", "8x64x56x56xf32", [PAD, TO_BLOCKS]),
    ("Pad, TransData", "16x64x224x224xf16", [PAD, TO_BLOCKS]),
    ("Pad, TransData", "16x64x112x112xf32", [PAD, TO_BLOCKS]),
    ("Pad, TransData", "32x256x14x14xf16", [PAD, TO_BLOCKS]),
    ("Pad, TransData", "8x3x224x224xf16", [PAD, TO_BLOCKS]),
    ("Reflect, TransData", "8x64x112x112xf16", [REFLECT, TO_BLOCKS]),
    ("Transpose, Pad", "8x128x12x64xf32", [SWAP, PAD]),
    ("Mul, Neg, Add, Relu", "8x64x112x112xf32", CHAIN),
    ("Mul, Add, Softmax", "8x12x256x256xf32", SOFTMAX),
    ("RMSNorm written out", "8x512x1024xf32", RMS_NORM),
]


def write_graph(type_: str, steps: list[str]) -> str:
    given, open_ = f"tensor<{type_}>", f"tensor<*x{type_.rsplit('x', 1)[1]}>"
    lines = [
        "%border = arith.constant dense<[0, 0, 0, 0, 1, 1, 1, 1]> : tensor<8xi64>",
        "%swap = arith.constant dense<[0, 2, 1, 3]> : tensor<4xi64>",
        "%last = arith.constant dense<-1> : tensor<1xi64>",
    ]
    last = "%x"
    for index, step in enumerate(steps):
        text = step.replace("$", last).replace("@", open_ if index else given).replace("#", given)
        last = f"%v{index}"
        lines.append(f"{last} = {text} -> {open_}")
    return "\n".join([f"func.func @main(%x: {given}) -> {open_} {{", *lines, f"return {last} : {open_} }}"])


def time_graph(source: str, *flags: str) -> float:
    command = [str(OPFORGE), "run", "-", "--random-inputs", "--threads=2", "--repeat=41", "--json", *flags]
    report = subprocess.run(command, input=source, text=True, check=True, stdout=subprocess.PIPE).stdout
    return float(json.loads(report)["median_seconds"])


def main() -> None:
    print("| Chain (times in µs) | Input | Apart | Fused | Gain |\n|---|---|--:|--:|--:|")
    for name, type_, steps in CASES:
        source = write_graph(type_, steps)
        rounds = [(time_graph(source, "--no-fuse"), time_graph(source)) for _ in range(ROUNDS)]
        apart, fused = (statistics.median(times) for times in zip(*rounds, strict=True))
        print(f"| {name} | {type_} | {1e6 * apart:,.0f} | {1e6 * fused:,.0f} | {apart / fused:.2f}x |", flush=True)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Times --npu-infer-shapes on large graphs, beside parsing and printing the same file."""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
ANY = "tensor<?x?x?xf32>"
SIZES = "tensor<3xi64>"
HEAD = f"""func.func @main(%v0: {ANY}) -> {ANY} {{
%zero = arith.constant dense<0> : tensor<i64>
%order = arith.constant dense<[0, 2, 1]> : {SIZES}
"""


def op(result: str, name: str, operands: list[tuple[str, str]], type_: str = ANY, attributes: str = "") -> str:
    names, types = (", ".join(column) for column in zip(*operands, strict=True))
    return f'%{result} = "npu.{name}"({names}) {{{attributes}}} : ({types}) -> {type_}'


def layers(step: int) -> list[str]:
    """Pads, sums and transposes, whose dims stay short."""
    x = (f"%v{step}", ANY)
    return [
        op(f"a{step}", "constant_pad_nd", [x], attributes=f"pad = array<i64: 1, {step % 3}, 0, -1>"),
        op(f"b{step}", "relu", [(f"%a{step}", ANY)]),
        op(f"c{step}", "add", [(f"%a{step}", ANY), (f"%b{step}", ANY)]),
        op(f"v{step + 1}", "transpose", [(f"%c{step}", ANY), ("%order", SIZES)]),
    ]


def reshapes(step: int) -> list[str]:
    """Every op but one computes with a shape."""
    x = (f"%v{step}", ANY)
    return [
        op(f"a{step}", "shape", [x], SIZES, "dtype = i64"),
        op(f"b{step}", "gather_v2", [(f"%a{step}", SIZES), ("%order", SIZES), ("%zero", "tensor<i64>")], SIZES),
        op(f"c{step}", "reshape", [x, (f"%b{step}", SIZES)]),
        op(f"v{step + 1}", "neg", [(f"%c{step}", ANY)]),
    ]


def growing(step: int) -> list[str]:
    """Dims that never repeat, and keep passing the size limit."""
    x = (f"%v{step}", ANY)
    return [
        op(f"a{step}", "transpose", [x, ("%order", SIZES)]),
        op(f"b{step}", "constant_pad_nd", [(f"%a{step}", ANY)], attributes="pad = array<i64: 0, 1>"),
        op(f"c{step}", "mul", [(f"%b{step}", ANY), x]),
        op(f"v{step + 1}", "neg", [(f"%c{step}", ANY)]),
    ]


def measure(*command: str | Path) -> tuple[float, int]:
    """CPU seconds, and the peak memory in MiB."""
    process = subprocess.Popen(command)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{command[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def report(make: Callable[[int], list[str]], ops: int, rounds: int) -> None:
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        body = "\n".join(line for step in range(ops // 4) for line in make(step))
        file.write(f"{HEAD}{body}\nreturn %v{ops // 4} : {ANY}\n}}\n")
        file.flush()
        command: list[str | Path] = [BUILD / "bin/opforge-opt", file.name, "--mlir-disable-threading", "-o", os.devnull]
        runs = [(measure(*command), measure(*command, "--npu-infer-shapes")) for _ in range(rounds)]
    (plain, _), (inferred, memory) = (min(column) for column in zip(*runs, strict=True))
    print(
        f"| {make.__name__} | {ops:,} | {plain:.2f} | {inferred:.2f} | {inferred / plain:.2f}x | {memory} |", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print("| Graph | Ops | Parse and print (s) | With inference (s) | Ratio | Peak MiB |\n|---|--:|--:|--:|--:|--:|")
    for make in [layers, reshapes, growing]:
        for ops in args.ops:
            report(make, ops, args.rounds)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Times all of `opforge run` on graphs of growing size: loading, compiling, planning and one call."""

from __future__ import annotations

import argparse
import os
import tempfile
from collections.abc import Callable

from scale import BUILD, measure, op

IMAGE = "tensor<1x16x4x4xf32>"
ORDER = ("%order", "tensor<4xi64>")
FILTER = ("%filter", "tensor<16x16x1x1xf32>")
HEAD = f"""func.func @main(%v0: {IMAGE}) -> {IMAGE} {{
{ORDER[0]} = arith.constant dense<[0, 1, 3, 2]> : {ORDER[1]}
{FILTER[0]} = arith.constant dense<0.01> : {FILTER[1]}
"""
OPS_PER_STEP = 4


def image(name: str, step: int) -> tuple[str, str]:
    return (f"%{name}{step}", IMAGE)


def residual(step: int, _: int) -> list[str]:
    """Convolutions, whose formats meet in every sum."""
    return [
        op(f"a{step}", "conv2d", [image("v", step), FILTER], IMAGE),
        op(f"b{step}", "relu", [image("a", step)], IMAGE),
        op(f"c{step}", "transpose", [image("b", step), ORDER], IMAGE),
        op(f"v{step + 1}", "add", [image("c", step), image("v", step)], IMAGE),
    ]


def moves(step: int, _: int) -> list[str]:
    """One chain, any part of which could be fused."""
    return [
        op(f"a{step}", "constant_pad_nd", [image("v", step)], IMAGE, "pad = array<i64: 1, -1>"),
        op(f"b{step}", "transpose", [image("a", step), ORDER], IMAGE),
        op(f"c{step}", "constant_pad_nd", [image("b", step)], IMAGE, "pad = array<i64: -1, 1>"),
        op(f"v{step + 1}", "transpose", [image("c", step), ORDER], IMAGE),
    ]


def elementwise(step: int, _: int) -> list[str]:
    """The same for arithmetic, with one tensor that every step reads."""
    return [
        op(f"a{step}", "neg", [image("v", step)], IMAGE),
        op(f"b{step}", "mul", [image("a", step), image("v", 0)], IMAGE),
        op(f"c{step}", "relu", [image("b", step)], IMAGE),
        op(f"v{step + 1}", "add", [image("c", step), image("a", step)], IMAGE),
    ]


def skips(step: int, steps: int) -> list[str]:
    """The second half reads the first half backwards, as a gradient does, so its tensors are all alive at once."""
    return [
        *residual(step, steps)[:-1],
        op(f"v{step + 1}", "add", [image("c", step), image("b", min(step, steps - 1 - step))], IMAGE),
    ]


GRAPHS = {make.__name__: make for make in [residual, moves, elementwise, skips]}


def time_run(make: Callable[[int, int], list[str]], ops: int, target: str) -> tuple[float, int]:
    steps = ops // OPS_PER_STEP
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        body = "\n".join(line for step in range(steps) for line in make(step, steps))
        file.write(f"{HEAD}{body}\nreturn %v{steps} : {IMAGE}\n}}\n")
        file.flush()
        flags = ["--random-inputs", "--threads=1", f"--target={target}", f"--output={os.devnull}"]
        return measure(BUILD / "bin/opforge", "run", file.name, *flags)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--graphs", nargs="+", choices=GRAPHS, default=list(GRAPHS))
    parser.add_argument("--target", default="ascend910b")
    args = parser.parse_args()
    print("| CPU seconds (peak MiB) |", *(f"{ops:,} ops |" for ops in args.ops), "Last step, per op |")
    print("|---" + "|--:" * (len(args.ops) + 1) + "|")
    for name in args.graphs:
        runs = [time_run(GRAPHS[name], ops, args.target) for ops in args.ops]
        each = [seconds / ops for (seconds, _), ops in zip(runs, args.ops, strict=True)][-2:]
        cells = (f"{seconds:.2f} ({memory}) |" for seconds, memory in runs)
        print(f"| {name} |", *cells, f"{each[-1] / each[0]:.2f}x |", flush=True)


if __name__ == "__main__":
    main()

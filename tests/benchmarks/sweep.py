#!/usr/bin/env python3
"""Looks for cliffs: times families of shapes beside a plain copy, and prints each family's mean and slowest case."""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import Any

Case = dict[str, Any]
BUILD = Path(__file__).resolve().parents[2] / "build"
WIDTHS = {"i8": 1, "f16": 2, "f32": 4}
# In the last-level cache, where a slow loop shows most.
BYTES = 2 << 20
SIDES = [3, 7, 14, 17, 32, 63, 128, 255, 512]


def case(family: str, op: str, dtype: str, shape: list[int], lists: list[list[int]], **attrs: Any) -> Case:
    label = "_".join([dtype, *("x".join(map(str, sizes)) for sizes in [shape, *lists])])
    return {"name": f"{family}/{label}", "op": op, "dtype": dtype, "shape": shape, "lists": lists, "attrs": attrs}


def count(dtype: str, elements: int, size: int = BYTES) -> int:
    return max(1, size // (WIDTHS[dtype] * elements))


def pads() -> Iterator[Case]:
    for mode, dtype, side in product(["constant", "reflect", "edge"], WIDTHS, SIDES):
        halo = 1 if side < 60 else 3
        amounts = [[0, 0, *[halo] * 4]]
        planes = count(dtype, side * side)
        yield case(f"pad-{mode}", "PadV3", dtype, [planes, side, side], amounts, mode=mode)
        if dtype != "i8":
            padded = side + 2 * halo
            yield case(f"grad-{mode}", "PadV3Grad", dtype, [planes, padded, padded], amounts, mode=mode)
    for dtype, channels in product(WIDTHS, [3, 5, 24, 64]):
        shape = [count(dtype, 56 * 56 * channels), 56, 56, channels]
        yield case("pad-nhwc", "PadV3", dtype, shape, [[0, 0, 2, 2, 2, 2, 0, 0]], mode="reflect")
    for kib in [16, 32, 64, 256, 512, 1024, 4096, 12288, 16384, 20480, 32768]:
        shape = [count("f32", 30 * 100, kib << 10), 30, 100]
        yield case("pad-sizes", "PadV3", "f32", shape, [[0, 0, 1, 1, 1, 1]], mode="constant")


def formats() -> Iterator[Case]:
    def convert(family: str, dtype: str, shape: list[int], source: str, result: str, **attrs: Any) -> Case:
        return case(family, "TransData", dtype, shape, [], src_format=source, dst_format=result, **attrs)

    for dtype, channels, side in product(WIDTHS, [3, 40, 128], [3, 7, 17, 64]):
        c0 = 32 if dtype == "i8" else 16
        blocks = -(-channels // c0)
        batch = count(dtype, blocks * c0 * side * side)
        plain, last = [batch, channels, side, side], [batch, side, side, channels]
        yield convert("to-5hd", dtype, plain, "NCHW", "NC1HWC0")
        yield convert("from-5hd", dtype, [batch, blocks, side, side, c0], "NC1HWC0", "NCHW", origin_shape=plain)
        yield convert("nhwc-to-5hd", dtype, last, "NHWC", "NC1HWC0")
        batch = count(dtype, channels * side * side)
        yield convert("to-nhwc", dtype, [batch, *plain[1:]], "NCHW", "NHWC")
        yield convert("from-nhwc", dtype, [batch, *last[1:]], "NHWC", "NCHW")
    for dtype, channels, side in product(WIDTHS, [100, 256], [1, 3, 5]):
        shape = [count(dtype, channels * side * side), channels, side, side]
        yield convert("to-fz", dtype, shape, "NCHW", "FRACTAL_Z")
    for dtype, columns in product(WIDTHS, [24, 100, 1000, 1024, 4096]):
        yield convert("to-nz", dtype, [count(dtype, columns), columns], "ND", "FRACTAL_NZ")


def measure(cases: list[Case], seconds: float, rounds: int) -> dict[str, float]:
    """Each case's speed as a share of the copy's, from the least of their times."""
    times: defaultdict[tuple[str, bool], list[float]] = defaultdict(list)
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(cases, file)
        file.flush()
        flags = ["--benchmark_filter=/(opforge|copy_)", f"--benchmark_min_time={seconds}", "--benchmark_format=json"]
        environment = os.environ | {"OMP_NUM_THREADS": "2", "OPFORGE_CASES": file.name}
        for _ in range(rounds):
            output = subprocess.check_output([BUILD / "bin/opforge-benchmark", *flags], env=environment)
            for entry in json.loads(output)["benchmarks"]:
                name, contender, _ = entry["name"].rsplit("/", 2)
                times[name, contender == "opforge"].append(entry["real_time"])
    return {name: min(times[name, False]) / min(times[name, True]) for name, is_ours in times if is_ours}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a regular expression for the names of cases")
    parser.add_argument("--seconds", type=float, default=0.005, help="how long each measurement takes")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--each", action="store_true", help="print every case")
    args = parser.parse_args()
    cases = [case for case in [*pads(), *formats()] if re.search(args.filter, case["name"])]
    if not cases:
        parser.error(f"no case matches {args.filter!r}")
    families: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for name, share in measure(cases, args.seconds, args.rounds).items():
        family, label = name.split("/")
        families[name if args.each else family][label] = share
    print("| Family | Cases | Mean, of copy | Slowest |\n|---|--:|--:|---|")
    for family, shares in families.items():
        share, label = min((share, label) for label, share in shares.items())
        print(f"| {family} | {len(shares)} | {geometric_mean(shares.values()):.0%} | {share:.0%}, on {label} |")


if __name__ == "__main__":
    main()

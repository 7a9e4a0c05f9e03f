#!/usr/bin/env python3
"""Times ONNX models beside onnxruntime and OpenVINO, and checks that the results agree."""

from __future__ import annotations

import argparse
import statistics
from pathlib import Path

import numpy as np
import onnxruntime
from runtimes import Arrays, race


def make_feeds(model: Path, sizes: dict[str, int]) -> Arrays:
    rng = np.random.default_rng(0)
    feeds = {}
    for value in onnxruntime.InferenceSession(model).get_inputs():
        shape = [sizes.get(dim, dim) for dim in value.shape]
        # 0 and 1 are valid as tokens, as masks and as segments.
        feeds[value.name] = rng.integers(0, 2, shape) if "int" in value.type else rng.standard_normal(shape, np.float32)
    return feeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `opforge run`.")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--size", action="append", default=[], help="one for each named dim, as in batch=1")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeat", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3)
    args, extra = parser.parse_known_args()
    sizes = {name: int(size) for name, size in (pair.split("=") for pair in args.size)}
    print(
        "| Model (times in ms) | opforge | onnxruntime | OpenVINO | Lead | To the first result, each | Relative error |\n"
        "|---" + "|--:" * 6 + "|"
    )
    leads = []
    for model in args.models:
        feeds = make_feeds(model, sizes)
        result = race(model, feeds, args.threads, args.repeat, args.rounds, extra)
        leads.append(result.lead())
        shape = "x".join(map(str, next(iter(feeds.values())).shape))
        calls = " | ".join(f"{1e3 * side.call:,.1f}" for side in result[:3])
        starts = ", ".join(f"{1e3 * side.start:.0f}" for side in result[:3])
        print(f"| {model.stem}, {shape} | {calls} | {leads[-1]:.2f}x | {starts} | {result.error:.0e} |", flush=True)
    print(f"\nGeometric mean {statistics.geometric_mean(leads):.2f}x, least {min(leads):.2f}x")


if __name__ == "__main__":
    main()

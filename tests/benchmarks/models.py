#!/usr/bin/env python3
"""Times ONNX models beside onnxruntime and OpenVINO, and checks that the results agree."""

from __future__ import annotations

import argparse
import statistics
from pathlib import Path

from runtimes import make_feeds, race


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `opforge run`.")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--size", action="append", default=[], help="one for each named dim, as in batch=1")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeat", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3)
    args, extra = parser.parse_known_args()
    sizes = {name: int(size) for name, size in (pair.split("=") for pair in args.size)}
    print("| Model (times in ms) | opforge | onnxruntime | OpenVINO | Lead | To the first result | Relative error |")
    print("|---" + "|--:" * 6 + "|")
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

#!/usr/bin/env python3
"""Measures what --precision costs on each ONNX model given, against onnxruntime in f32."""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from runtimes import OPFORGE, Arrays, make_feeds, open_onnxruntime

PRECISIONS = ["f32", "f16", "bf16"]


def opforge(*arguments: object) -> bytes:
    command = [str(OPFORGE), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def largest_error(model: Path, feeds: Arrays, expected: list[np.ndarray], flags: list[str]) -> float:
    """Over the largest magnitude of its result."""
    with tempfile.TemporaryDirectory() as folder:
        files = [f"--output={folder}/out{index}.npy" for index in range(len(expected))]
        for index, (name, array) in enumerate(feeds.items()):
            np.save(f"{folder}/in{index}.npy", array)
            files.append(f"--input={name}={folder}/in{index}.npy")
        opforge("run", model, *files, *flags)
        errors = [np.abs(np.load(f"{folder}/out{k}.npy") - y).max() / np.abs(y).max() for k, y in enumerate(expected)]
    return float(np.max(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `opforge plan` and `run`.")
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--dim", action="append", default=[], help="as in batch=1; other dims get their defaults")
    args, flags = parser.parse_known_args()
    given = {name: int(size) for name, size in (pair.split("=") for pair in args.dim)}
    print(f"| Model: error (launches) | {' | '.join(PRECISIONS)} |\n|---" + "|--:" * len(PRECISIONS) + "|")
    for model in args.models:
        plan = json.loads(opforge("plan", model, "--json", *flags, *(f"--dim={pair}" for pair in args.dim)))
        sizes = given | plan["assumed_sizes"]
        feeds = make_feeds(model, sizes)
        expected = list(open_onnxruntime(model, feeds, 1)())
        cells = []
        for precision in PRECISIONS:
            own = [*flags, f"--precision={precision}", *(f"--dim={name}={size}" for name, size in sizes.items())]
            launches = json.loads(opforge("plan", model, "--json", *own))["launches"]
            count = sum(launch["engine"] != "view" for launch in launches)
            cells.append(f"{largest_error(model, feeds, expected, own):.1e} ({count})")
        print("| " + " | ".join([model.stem, *cells]) + " |")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Times loading, compiling and running an ONNX model beside onnxruntime, and checks that the results agree."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

BUILD = Path(__file__).resolve().parents[2] / "build"
ROUNDS = 3
Arrays = dict[str, Any]


def make_feeds(session: Any, sizes: dict[str, int]) -> Arrays:
    rng = np.random.default_rng(0)
    feeds = {}
    for value in session.get_inputs():
        shape = [sizes.get(dim, dim) for dim in value.shape]
        # 0 and 1 are valid as tokens, as masks and as segments.
        feeds[value.name] = rng.integers(0, 2, shape) if "int" in value.type else rng.standard_normal(shape, np.float32)
    return feeds


def open_session(model: Path, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options)


def time_peer(model: Path, feeds: Arrays, threads: int, repeat: int) -> dict[str, float]:
    start = time.perf_counter()
    session = open_session(model, threads)
    marks = [time.perf_counter()]
    for _ in range(1 + repeat):
        session.run(None, feeds)
        marks.append(time.perf_counter())
    calls = np.diff(marks)
    return {"session": marks[0] - start, "first": calls[0], "median": statistics.median(calls[1:])}


def time_ours(model: Path, flags: list[str]) -> dict[str, float]:
    # It starts from a shell, because a child's peak memory counts its parent's at the fork.
    with tempfile.NamedTemporaryFile("r") as peak:
        command = ["/usr/bin/time", "-f%M", "-o", peak.name, os.fspath(BUILD / "bin/opforge"), "run", str(model)]
        report = json.loads(subprocess.run([*command, "--json", *flags], check=True, stdout=subprocess.PIPE).stdout)
        times = {key: report[f"{key}_seconds"] for key in ["load", "compile", "first", "median"]}
        return times | {"peak": int(peak.read()) * 1024 / model.stat().st_size}


def measure(model: Path, sizes: dict[str, int], threads: int, repeat: int, extra: list[str]) -> str:
    session = open_session(model, threads)
    feeds = make_feeds(session, sizes)
    wanted = session.run(None, feeds)
    del session
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--threads={threads}", f"--repeat={repeat}", *extra]
        for index, array in enumerate(feeds.values()):
            np.save(f"{folder}/in{index}.npy", array)
            flags.append(f"--input={folder}/in{index}.npy")
        flags += [f"--output={folder}/out{index}.npy" for index in range(len(wanted))]
        rounds = [(time_ours(model, flags), time_peer(model, feeds, threads, repeat)) for _ in range(ROUNDS)]
        error = max(
            np.abs(np.load(f"{folder}/out{index}.npy") - want).max() / np.abs(want).max()
            for index, want in enumerate(wanted)
        )
    ours, peer = (
        {key: statistics.median(one[key] for one in side) for key in side[0]} for side in zip(*rounds, strict=True)
    )
    times = [
        ours["load"],
        ours["compile"],
        peer["session"],
        ours["first"],
        peer["first"],
        ours["median"],
        peer["median"],
    ]
    shape = "x".join(map(str, next(iter(feeds.values())).shape))
    cells = [f"{model.stem}, {shape}", *(f"{1e3 * seconds:,.0f}" for seconds in times)]
    cells += [f"{ours['median'] / peer['median']:.2f}x", f"{ours['peak']:.1f}x", f"{error:.0e}"]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `opforge run`.")
    parser.add_argument("model", type=Path)
    parser.add_argument("sizes", nargs="*", help="one for each named dim, as in batch=1")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeat", type=int, default=20)
    args, extra = parser.parse_known_args()
    sizes = {name: int(size) for name, size in (pair.split("=") for pair in args.sizes)}
    print(
        "| Model (times in ms) | Load | Compile | Peer's session | First call | Peer's | Later calls | Peer's "
        "| Over the peer's | Peak memory over the file | Relative error |\n|---" + "|--:" * 10 + "|"
    )
    print(measure(args.model, sizes, args.threads, args.repeat, extra))


if __name__ == "__main__":
    main()

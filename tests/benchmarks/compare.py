#!/usr/bin/env python3
"""Times opforge's kernels, a plain copy, PyTorch, NumPy and onnxruntime in one run, and prints a Markdown table.

Needs a build, and `pip install numpy ml_dtypes torch onnx onnxruntime`.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

HERE = Path(__file__).resolve().parent
PEERS = ("torch", "numpy", "onnxruntime")
# Peers allocate their results. With these, malloc keeps freed memory mapped, in huge pages as opforge's is, so
# that they pay for no page faults.
KEEP_MEMORY = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184:glibc.malloc.hugetlb=1"
# Longer than any of the thread pools spins before it sleeps.
SETTLE_SECONDS = 0.3


@dataclass
class Row:
    name: str
    opforge: float
    copy: float
    peers: dict[str, float]
    faults: float

    @property
    def copy_share(self) -> float:
        return self.copy / self.opforge

    @property
    def speedup(self) -> float:
        return min(self.peers.values()) / self.opforge


def time_native(binary: Path, name: str, threads: int, seconds: float) -> dict[str, float]:
    """The median time of each Google Benchmark entry of a case."""
    repetitions = 5
    flags = [f"--benchmark_filter=^{name}/[^/]+/real_time", f"--benchmark_repetitions={repetitions}"]
    flags += [f"--benchmark_min_time={seconds / repetitions}", "--benchmark_format=json"]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    output = subprocess.run([binary, *flags], env=environment, stdout=subprocess.PIPE, check=True).stdout
    medians = [entry for entry in json.loads(output)["benchmarks"] if entry.get("aggregate_name") == "median"]
    return {entry["run_name"].split("/")[-2]: entry["real_time"] * 1e-9 for entry in medians}


class Peer:
    def __init__(self, name: str, threads: int, seconds: float) -> None:
        command = [sys.executable, str(HERE / "peers.py"), name, str(threads), str(seconds)]
        environment = os.environ | {"GLIBC_TUNABLES": KEEP_MEMORY}
        self.name = name
        self.process = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def measure(self, case: dict[str, Any]) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(case), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise SystemExit(f"error: {self.name} failed on {case['name']}")
        time.sleep(SETTLE_SECONDS)
        return json.loads(answer)


def print_row(row: Row, columns: list[str]) -> None:
    times = [row.opforge, row.copy, *(row.peers.get(peer) for peer in columns)]
    cells = ["" if seconds is None else f"{seconds * 1e6:,.{2 if seconds < 1e-5 else 0}f}" for seconds in times]
    print(f"| {row.name} | {' | '.join(cells)} | {row.copy_share:.0%} | {row.speedup:.1f}x |", flush=True)


def print_means(title: str, rows: list[Row]) -> None:
    share, speedup = geometric_mean(row.copy_share for row in rows), geometric_mean(row.speedup for row in rows)
    slowest = min(rows, key=lambda row: row.speedup)
    print(f"- {title}: {share:.0%} of copy speed and {speedup:.1f}x the best peer, which reaches ", end="")
    print(f"{share / speedup:.0%}; the smallest lead is {slowest.speedup:.2f}x, on {slowest.name}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a regular expression for the names of cases")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.4, help="how long each measurement takes")
    parser.add_argument("--binary", type=Path, default=HERE.parent.parent / "build/bin/opforge-benchmark")
    args = parser.parse_args()
    cases = [case for case in json.loads((HERE / "cases.json").read_text()) if re.search(args.filter, case["name"])]
    if not cases:
        parser.error(f"no case in cases.json matches {args.filter!r}")
    peers = [Peer(name, args.threads, args.seconds) for name in PEERS]

    print(f"| Case (times in µs) | opforge | copy | {' | '.join(PEERS)} | Of copy speed | Over the best peer |")
    print("|---" + "|--:" * (len(PEERS) + 4) + "|")
    rows = []
    for case in cases:
        results = {peer.name: result for peer in peers if (result := peer.measure(case))}
        native = time_native(args.binary, case["name"], args.threads, args.seconds)
        seconds = {name: result["seconds"] for name, result in results.items()}
        faults = max(result["faults"] for result in results.values())
        rows.append(
            Row(case["name"], native["opforge"], min(native["copy_serial"], native["copy_parallel"]), seconds, faults)
        )
        print_row(rows[-1], list(PEERS))

    print("\nGeometric means:\n")
    print_means(f"All {len(rows)} cases", rows)
    if large := [row for row in rows if row.copy > 5e-6]:
        print_means(f"The {len(large)} whose copy takes over 5 µs, where Python's overhead is small", large)
    print(f"- The most page faults that a peer took in a call: {max(row.faults for row in rows):.1f}.")


if __name__ == "__main__":
    main()

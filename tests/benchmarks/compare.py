#!/usr/bin/env python3
"""Times opforge's kernels, a plain copy, PyTorch, NumPy, onnxruntime, oneDNN and torch.compile in one run.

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
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import chart

HERE = Path(__file__).resolve().parent
PEERS = ("torch", "numpy", "onnxruntime")
COMPILED = "torch.compile"
PAD_GROUPS = ("pad", "grad", "fill")
OPERATOR_GROUPS = {
    "transpose": "Transposes",
    "concat": "Concats",
    "slice": "Strided slices",
    "add": "Broadcast adds",
    "reduce": "Reductions",
}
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
    onednn: float | None
    compiled: float | None
    faults: float

    @property
    def group(self) -> str:
        return self.name.split("/")[0]

    @property
    def copy_share(self) -> float:
        return self.copy / self.opforge

    @property
    def speedup(self) -> float:
        return min(self.peers.values()) / self.opforge

    def with_all_peers(self) -> Row:
        others = {"onednn": self.onednn, COMPILED: self.compiled}
        return replace(self, peers=self.peers | {name: seconds for name, seconds in others.items() if seconds})


def time_native(binary: Path, name: str, threads: int, seconds: float) -> dict[str, float]:
    """The median time of each Google Benchmark entry of a case."""
    repetitions = 3
    flags = [f"--benchmark_filter=^{name}/[^/]+/real_time", f"--benchmark_repetitions={repetitions}"]
    flags += [f"--benchmark_min_time={seconds / repetitions}", "--benchmark_format=json"]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    output = subprocess.run([binary, *flags], env=environment, stdout=subprocess.PIPE, check=True).stdout
    entries = json.loads(output)["benchmarks"]
    for entry in entries:
        if entry.get("error_occurred"):
            raise SystemExit(f"error: {entry['name']}: {entry['error_message']}")
    medians = [entry for entry in entries if entry.get("aggregate_name") == "median"]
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


def measure(case: dict[str, Any], peers: list[Peer], args: argparse.Namespace) -> Row:
    """Takes turns among the contenders, so that a slow spell of the machine does not fall on one of them alone."""
    samples: defaultdict[str, list[float]] = defaultdict(list)
    faults: defaultdict[str, list[float]] = defaultdict(list)
    for _ in range(args.rounds):
        for peer in peers:
            if result := peer.measure(case):
                samples[peer.name].append(result["seconds"])
                faults[peer.name].append(result["faults"])
        for name, seconds in time_native(args.binary, case["name"], args.threads, args.seconds).items():
            samples[name].append(seconds)
    times = {name: median(values) for name, values in samples.items()}

    def fastest(prefix: str) -> float | None:
        return min((seconds for name, seconds in times.items() if name.startswith(prefix)), default=None)

    peer_times = {name: times[name] for name in PEERS if name in times}
    copy = min(times["copy_serial"], times["copy_parallel"])
    most_faults = max(map(median, faults.values()))
    return Row(case["name"], times["opforge"], copy, peer_times, fastest("onednn"), times.get(COMPILED), most_faults)


def print_row(row: Row) -> None:
    times = [row.opforge, row.copy, *(row.peers.get(peer) for peer in PEERS), row.onednn, row.compiled]
    cells = ["" if seconds is None else f"{seconds * 1e6:,.{2 if seconds < 1e-5 else 0}f}" for seconds in times]
    print(f"| {row.name} | {' | '.join(cells)} | {row.copy_share:.0%} | {row.speedup:.1f}x |", flush=True)


def print_means(title: str, rows: list[Row]) -> None:
    if not rows:
        return
    share, speedup = geometric_mean(row.copy_share for row in rows), geometric_mean(row.speedup for row in rows)
    slowest = min(rows, key=lambda row: row.speedup)
    lead = f"{slowest.speedup:.2f}x, on {slowest.name}"
    print(f"| {title} | {len(rows)} | {share:.0%} | {share / speedup:.0%} | {speedup:.1f}x | {lead} |")


def print_summary(rows: list[Row]) -> None:
    print("\n| Geometric means | Cases | opforge, of copy | Best peer, of copy | Over the best peer | Smallest lead |")
    print("|---|--:|--:|--:|--:|---|")
    formats = [row for row in rows if row.onednn]
    pads = [row for row in rows if row.group in PAD_GROUPS]
    print_means("Pads, gradients and fills", pads)
    print_means("The same, where a copy takes over 5 µs", [row for row in pads if row.copy > 5e-6])
    print_means("Formats", formats)
    print_means("Pads and formats together", pads + formats)
    print_means(
        "The same, with oneDNN and torch.compile as peers too", [row.with_all_peers() for row in pads + formats]
    )
    # oneDNN has no tuned reorder of 16-bit types before AVX-512, and those cases would swamp the mean.
    tuned = [row for row in formats if "f16" not in row.name]
    print_means(
        "1- and 4-byte formats, with oneDNN as the peer",
        [replace(row, peers={"onednn": row.onednn}) for row in tuned if row.onednn],
    )
    for group, title in OPERATOR_GROUPS.items():
        print_means(title, [row for row in rows if row.group == group])
    worst = max(rows, key=lambda row: row.faults)
    print(f"\nThe most page faults that a peer took in a timed call: {worst.faults:.1f}, on {worst.name}.")


def draw_chart(rows: list[Row]) -> str:
    groups = {}
    for title, names in [("Pads, gradients and fills", PAD_GROUPS), ("Format conversions", ("format",))]:
        if some := [row for row in rows if row.group in names]:
            groups[title] = {
                "opforge": geometric_mean(row.copy_share for row in some),
                "the best peer": geometric_mean(row.copy_share / row.speedup for row in some),
            }
    return chart.draw(groups)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--filter", default="", help="a regular expression for the names of cases, such as '^(concat|slice)/'"
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.1, help="how long each measurement takes")
    parser.add_argument("--rounds", type=int, default=3, help="how often each is measured")
    parser.add_argument("--binary", type=Path, default=HERE.parent.parent / "build/bin/opforge-benchmark")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the means in")
    args = parser.parse_args()
    cases = [case for case in json.loads((HERE / "cases.json").read_text()) if re.search(args.filter, case["name"])]
    if not cases:
        parser.error(f"no case in cases.json matches {args.filter!r}")
    peers = [Peer(name, args.threads, args.seconds) for name in (*PEERS, COMPILED)]

    contenders = " | ".join(["opforge", "copy", *PEERS, "oneDNN", COMPILED])
    print(f"| Case (times in µs) | {contenders} | Of copy | Over the best peer |")
    print("|---" + "|--:" * (len(PEERS) + 6) + "|")
    rows = []
    for case in cases:
        rows.append(measure(case, peers, args))
        print_row(rows[-1])
    print_summary(rows)
    if args.chart:
        args.chart.write_text(draw_chart(rows))


if __name__ == "__main__":
    main()

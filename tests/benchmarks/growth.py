#!/usr/bin/env python3
"""Times each case of cases.json at its own size and with a longer first axis, both beside a plain copy."""

from __future__ import annotations

import argparse
import json
from collections import defaultdict
from copy import deepcopy
from pathlib import Path
from statistics import geometric_mean

from sweep import Case, measure


def enlarge(given: Case, times: int) -> Case:
    case = deepcopy(given)
    attrs = case["attrs"]
    firsts = [case["shape"], *case.get("more_shapes", [])]
    firsts += [attrs[name] for name in ["origin_shape", "shape", "tile_shape"] if name in attrs]
    if case["op"] == "StridedSlice":
        firsts.append(case["lists"][1])
    rank, batch = len(case["shape"]), case["shape"][:1]
    for sizes in firsts:
        # An operand that is broadcast along the first axis stays as it is.
        if sizes and (case["op"] != "Add" or (len(sizes) == rank and sizes[:1] == batch)):
            sizes[0] *= times
    return case


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=0.02, help="how long each measurement takes")
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    cases = json.loads(Path(__file__).with_name("cases.json").read_text())
    usual = measure(cases, args.seconds, args.rounds)
    large = measure([enlarge(case, args.times) for case in cases], args.seconds, args.rounds)
    groups = defaultdict(list)
    for name in usual:
        groups[name.split("/")[0]].append(name)
    print(f"| Group | Usual size, of copy | {args.times} times that | Slowest then |\n|---|--:|--:|---|")
    for group, names in groups.items():
        means = (f"{geometric_mean(shares[name] for name in names):.0%}" for shares in [usual, large])
        share, slowest = min((large[name], name) for name in names)
        print(f"| {group} | {' | '.join(means)} | {share:.0%}, on {slowest} |")


if __name__ == "__main__":
    main()

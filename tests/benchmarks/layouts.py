#!/usr/bin/env python3
"""Compares what the three ways of choosing formats convert, on each model given."""

from __future__ import annotations

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

OPFORGE = Path(__file__).resolve().parents[2] / "build/bin/opforge"
MIB = 1 << 20


def plan(model: Path, layout: str, flags: list[str]) -> Any:
    command = [str(OPFORGE), "plan", str(model), "--json", f"--layout={layout}", *flags]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `opforge plan`.")
    parser.add_argument("models", nargs="+", type=Path)
    args, flags = parser.parse_known_args()
    print("| Model: MiB converted (conversions) | Around every heavy op | Greedy | Minimum cut ", end="")
    print("| All bytes moved, over greedy's | Arena over the live set |\n|---" + "|--:" * 5 + "|")
    for model in args.models:
        local, greedy, best = (plan(model, layout, flags) for layout in ["local", "greedy", "best"])
        cells = [f"{one['conversion_bytes'] / MIB:,.1f} ({one['conversions']})" for one in (local, greedy, best)]
        ratios = [best["bytes_moved"] / greedy["bytes_moved"], best["peak_bytes"] / best["live_bytes"]]
        print("| " + " | ".join([model.stem, *cells, *(f"{ratio:.2f}x" for ratio in ratios)]) + " |")


if __name__ == "__main__":
    main()

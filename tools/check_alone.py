#!/usr/bin/env python3
"""Checks the syntax of each batched file alone, to find one that leans on its batch. Needs a finished build."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"


def list_commands() -> Iterator[list[str]]:
    """The first file of a batch has nothing to lean on."""
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        if "/Unity/" in entry["file"]:
            words = shlex.split(entry["command"])
            for source in re.findall(r'#include "(.*)"', Path(entry["file"]).read_text())[1:]:
                yield [*words[: words.index("-o")], "-fsyntax-only", source]


def main() -> int:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        statuses = list(pool.map(lambda command: subprocess.call(command, cwd=BUILD), list_commands()))
    print(f"{statuses.count(0)} of {len(statuses)} files compile alone")
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())

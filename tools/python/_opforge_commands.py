"""The `opforge` and `opforge-opt` commands. They stand outside the package, so that starting one imports nothing."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def _become(name: str) -> NoReturn:
    # Python ignores this signal, and a program that it becomes would too.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    program = Path(__file__).parent / "opforge" / "bin" / name
    os.execv(program, [str(program), *sys.argv[1:]])


def opforge() -> NoReturn:
    _become("opforge")


def opforge_opt() -> NoReturn:
    _become("opforge-opt")

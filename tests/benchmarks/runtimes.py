"""Times an ONNX model in opforge, onnxruntime and OpenVINO, which take turns."""

from __future__ import annotations

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import openvino

OPFORGE = Path(__file__).resolve().parents[2] / "build/bin/opforge"
Arrays = dict[str, Any]
Call = Callable[[], Sequence[Any]]


class Times(NamedTuple):
    """In seconds."""

    start: float  # From the file to the first result.
    call: float


class Race(NamedTuple):
    ours: Times
    onnxruntime: Times
    openvino: Times
    error: float  # Our greatest difference from onnxruntime, over its greatest element.

    def lead(self) -> float:
        return min(self.onnxruntime.call, self.openvino.call) / self.ours.call


def make_feeds(model: Path, sizes: dict[str, int]) -> Arrays:
    rng = np.random.default_rng(0)
    feeds = {}
    for value in onnxruntime.InferenceSession(model).get_inputs():
        shape = [sizes.get(dim, dim) for dim in value.shape]
        # 0 and 1 are valid as tokens, as masks and as segments.
        feeds[value.name] = rng.integers(0, 2, shape) if "int" in value.type else rng.standard_normal(shape, np.float32)
    return feeds


def open_onnxruntime(model: Path, feeds: Arrays, threads: int) -> Call:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    return lambda: list(session.run(None, feeds))


def open_openvino(model: Path, feeds: Arrays, threads: int) -> Call:
    # Left alone, it computes in bf16 where the CPU can.
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_HYPER_THREADING": True}
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda: list(request.infer(feeds, share_inputs=True, share_outputs=True).values())


def time_peer(open_model: Callable[[], Call], repeat: int) -> Times:
    marks = [time.perf_counter()]
    call = open_model()
    for _ in range(1 + repeat):
        call()
        marks.append(time.perf_counter())
    return Times(marks[1] - marks[0], statistics.median(np.diff(marks[1:])))


def time_ours(model: Path, flags: list[str]) -> Times:
    command = [str(OPFORGE), "run", str(model), "--json", *flags]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return Times(sum(report[f"{key}_seconds"] for key in ["load", "compile", "first"]), report["median_seconds"])


def race(model: Path, feeds: Arrays, threads: int, repeat: int, rounds: int, extra: Sequence[str] = ()) -> Race:
    wanted = open_onnxruntime(model, feeds, threads)()
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--threads={threads}", f"--repeat={repeat}", *extra]
        for index, (name, array) in enumerate(feeds.items()):
            np.save(f"{folder}/in{index}.npy", array)
            flags.append(f"--input={name}={folder}/in{index}.npy")
        flags += [f"--output={folder}/out{index}.npy" for index in range(len(wanted))]
        measured = [
            (
                time_ours(model, flags),
                time_peer(lambda: open_onnxruntime(model, feeds, threads), repeat),
                time_peer(lambda: open_openvino(model, feeds, threads), repeat),
            )
            for _ in range(rounds)
        ]
        error = max(
            np.abs(np.load(f"{folder}/out{index}.npy") - want.astype(np.float64)).max() / np.abs(want).max()
            for index, want in enumerate(wanted)
        )
    ours, first, second = (Times(*side) for side in np.median(measured, axis=0))
    return Race(ours, first, second, error)

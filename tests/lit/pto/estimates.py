# The model of time, the tiles that it chooses, and what `plan` and `run` say of both.
# RUN: %python %s
import json
import os
import re
import subprocess
import unittest
from itertools import pairwise
from pathlib import Path

import numpy as np
from chip import SMALL_CHIP, ChipTest
from cli import SOURCE
from routes import Graph

GIB = 2**30
BORDER = [0, 0, 0, 0, 2, 2, 2, 2]


def sized(g, dtype, shape):
    """An argument that is only planned."""
    return g.argument(dtype, np.zeros(1), shape)


def convert(g, shape, source, result):
    return g.op("trans_data", sized(g, "f16", shape), src_format=source, dst_format=result)


# Each is bound by its stores, and keeps them busy.
LIGHT = {
    "pad": lambda g: g.op("pad_v3", sized(g, "f16", [40, 96, 50, 50]), g.indices(BORDER)),
    "pad of few columns": lambda g: g.op("pad_v3", sized(g, "f32", [2000000, 3]), g.indices([0, 0, 1, 1])),
    "pad of large planes": lambda g: g.op("pad_v3", sized(g, "f32", [4, 3, 900, 900]), g.indices(BORDER), mode="edge"),
    "gradient": lambda g: g.op("pad_v3_grad", sized(g, "f32", [40, 96, 50, 50]), g.indices(BORDER), mode="reflect"),
    "from NCHW": lambda g: convert(g, [40, 96, 50, 50], "NCHW", "NC1HWC0"),
    "from NHWC": lambda g: convert(g, [40, 50, 50, 96], "NHWC", "NC1HWC0"),
    "to FRACTAL_NZ": lambda g: convert(g, [4096, 4096], "ND", "FRACTAL_NZ"),
    "narrow concat": lambda g: g.op("concat", *[sized(g, "f16", [3000000, 3])] * 2, axis=1),
    "transpose": lambda g: g.op("transpose", sized(g, "f32", [60, 48, 2500]), g.indices([0, 2, 1])),
    "8-byte pad": lambda g: g.op("pad_v3", sized(g, "i64", [40, 24, 50, 50]), g.indices(BORDER)),
    "bias of few columns": lambda g: g.op("add", sized(g, "f32", [2000000, 5]), sized(g, "f32", [5])),
    "scaled rows": lambda g: g.op("mul", sized(g, "f16", [20000, 777]), sized(g, "f16", [20000, 1])),
}


class Time(ChipTest):
    def plan(self, add, target="ascend910b"):
        g = Graph(dynamic=False)
        g.check(add(g))
        Path("graph.mlir").write_text(g.source())
        return json.loads(self.succeeds("opforge", "plan", "graph.mlir", f"--target={target}", "--json"))

    def test_a_kernel_by_hand_takes_its_three_steps_in_turn(self):
        flags = ["--random-inputs", "--target=ascend910b", "--simulate", "--json"]
        [kernel] = json.loads(self.succeeds("opforge", "run", SOURCE / "docs/examples/double.mlir", *flags))[
            "simulation"
        ]
        # Two rows of 80 bytes are charged as two bursts of 512, and take a repeat each.
        load, store = (30643 + 1024) / 247.16 / GIB, (1755 + 1024) / 28.19 / GIB
        issue = kernel["estimate"].pop("seconds") - load - store - (24 + 2 * 2.11) / 1.85e9
        self.assertTrue(0 < issue * 1.85e9 < 10, issue)
        counts = {"bound": "MTE2", "loads": 4, "stores": 4, "bursts": 16, "load_bytes": 640, "store_bytes": 640}
        self.assertEqual(kernel["estimate"], counts)

    def test_light_work_is_near_the_floor_in_long_bursts(self):
        for name, add in LIGHT.items():
            with self.subTest(name):
                [launch] = self.plan(add)["launches"]
                estimate = launch["estimate"]
                self.assertEqual((launch["unit"], estimate["bound"], launch["block_dim"]), ("vector", "MTE3", 48))
                self.assertTrue(0.75 < launch["floor_seconds"] / estimate["seconds"] < 1, launch)
                self.assertGreater((estimate["load_bytes"] + estimate["store_bytes"]) / estimate["bursts"], 512)

    def test_skipping_trips_gives_the_time_of_running_them(self):
        def add_all(g):
            x = g.numbers("f16", [150, 20, 30, 31])
            g.check(g.op("pad_v3", x, g.indices(BORDER), mode="reflect"), g.op("transpose", x, g.indices([3, 1, 2, 0])))
            g.check(g.op("pad_v3_grad", x, g.indices(BORDER), mode="edge"), g.op("reduce_sum", x, g.indices([0, 1])))
            g.check(g.op("softmax_v2", x, axes=[1, 2, 3]))
            return g.op("sub", x, g.numbers("f16", [20, 1, 31]))

        planned = self.plan(add_all, "small.json")
        g = Graph(dynamic=False)
        g.check(add_all(g))
        runs = self.simulate(g, "small.json")[1]["simulation"]
        self.assertGreater(min(launch["tiles"] for launch in planned["launches"]), 100)
        for key in ["loads", "stores", "bursts", "load_bytes", "store_bytes"]:
            self.assertEqual(*(sum(own["estimate"][key] for own in both) for both in (planned["launches"], runs)))
        self.assertAlmostEqual(planned["estimated_seconds"] / sum(run["estimate"]["seconds"] for run in runs), 1, 2)

    def test_a_target_gives_the_figures(self):
        def seconds(**figures):
            Path("own.json").write_text(json.dumps(SMALL_CHIP | figures))
            [launch] = self.plan(lambda g: g.op("exp", sized(g, "f32", [10**7])), "own.json")["launches"]
            return launch["estimate"]["seconds"], launch["estimate"]["bound"]

        usual, _ = seconds()
        self.assertEqual(seconds(instructions={"texp": {"per_repeat": 100}})[1], "V")
        self.assertEqual(seconds(paths={"gm_to_ub": {"gib_per_second": 1}})[1], "MTE2")
        self.assertAlmostEqual(seconds(paths={"ub_to_gm": {"gib_per_second": 28.19 / 4}})[0] / usual, 4, 1)

    def test_cores_share_a_reduction_with_few_outputs(self):
        [launch] = self.plan(lambda g: g.op("reduce_sum", sized(g, "f32", [10**8]), g.indices([0])))["launches"]
        self.assertEqual((launch["kernels"], launch["block_dim"], launch["workspace_bytes"]), (2, 48, 48 * 4))

    def test_rows_are_not_cut_when_the_last_piece_would_be_as_slow_to_reduce(self):
        # Pieces of 512 columns are whole repeats, but leave one of 488.
        [launch] = self.plan(lambda g: g.op("reduce_max", sized(g, "f32", [4096, 1000]), g.indices([0])))["launches"]
        self.assertEqual(launch["grids"][0]["tile"][1], 1000)

    def test_the_code_does_not_grow_with_the_tensor(self):
        def count_transfers(planes):
            g = Graph(dynamic=False)
            x, pads = sized(g, "f32", [planes, 300, 300]), g.indices([0, 0, 1, 1, 1, 1])
            g.check(g.op("pad_v3", x, pads, mode="reflect"), g.op("pad_v3_grad", x, pads, mode="edge"))
            Path("graph.mlir").write_text(g.source())
            source = self.succeeds("opforge", "compile", "graph.mlir", "--target=ascend910b", "--emit=pto", "-o=-")
            return len(re.findall("TLOAD|TSTORE", source))

        self.assertEqual(count_transfers(500), count_transfers(5 * 10**6))

    def test_a_models_time_is_split_by_unit_and_op(self):
        def add_layers(g):
            x = sized(g, "f16", [256, 16])
            for width in range(16, 16 * 7, 16):
                x = g.op("softmax_v2", g.op("mat_mul", x, sized(g, "f16", [width, width + 16])))
            return x

        report = self.plan(add_layers)
        seconds = [launch["estimate"]["seconds"] for launch in report["launches"]]
        self.assertEqual(report["costliest"], sorted(range(12), key=lambda index: -seconds[index])[:10])
        for key, names in [("seconds_by_unit", ["cube", "vector"]), ("seconds_by_op", ["MatMul", "SoftmaxV2"])]:
            np.testing.assert_allclose([report[key][name] for name in names], [sum(seconds[::2]), sum(seconds[1::2])])
        text = self.succeeds("opforge", "plan", "graph.mlir", "--target=ascend910b")
        self.assertRegex(
            text, r"(?s)estimated time.*by unit.*by op.*\ncostliest[^\n]*\n([^\n]*(MTE.|V|FIX) +\d+%\n){10}$"
        )

    def test_a_terminal_shows_progress(self):
        g = Graph(dynamic=False)
        g.check(g.op("exp", sized(g, "f32", [10**5])))
        Path("graph.mlir").write_text(g.source())
        command = ["opforge", "run", "graph.mlir", "--random-inputs", "--target=ascend910b", "--simulate"]
        reader, terminal = os.openpty()
        with subprocess.Popen([*command, "--repeat=1000000"], stderr=terminal) as process:
            shown = os.read(reader, 1000)
            process.kill()
        self.assertRegex(shown, rb"\r\[#+\] simulating launch 1 of 1")

    def test_traffic_and_the_trace(self):
        g = Graph(dynamic=False)
        g.check(g.op("add", g.numbers("f32", [48, 32768]), g.numbers("f32", [48, 32768])))
        [kernel] = self.simulate(g, flags=["--trace=trace.json"])[1]["simulation"]
        size = 48 * 32768 * 4
        self.assertEqual(kernel["bytes"], {"MTE2": 2 * size, "V": size, "S": 0, "MTE3": size})
        self.assertEqual(kernel["cores"], 48)

        events = json.loads(Path("trace.json").read_text())["traceEvents"]
        tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name" and e["pid"] == 1}
        self.assertEqual(sorted(tracks.values()), ["MTE2", "MTE3", "S", "V"])
        spans = [e for e in events if e["ph"] == "X" and e["pid"] > 0]
        self.assertAlmostEqual(max(e["ts"] + e["dur"] for e in spans), kernel["estimate"]["seconds"] * 1e6)
        on = {name: [e for e in spans if (e["pid"], e["tid"]) == (1, track)] for track, name in tracks.items()}
        self.assertEqual({e["name"] for e in on["V"]}, {"TADD", "waits for MTE2", "waits for MTE3"})
        # Once the first tile is there, the loads and the sums hide behind the stores.
        self.assertEqual([e["name"] for e in on["MTE3"]], ["waits for V"] + ["TSTORE"] * (len(on["MTE3"]) - 1))
        for earlier, later in pairwise(on["MTE3"]):
            self.assertAlmostEqual(earlier["ts"] + earlier["dur"], later["ts"])
        self.refuses("expected --simulate", "opforge", "run", "graph.mlir", "--trace=trace.json")


if __name__ == "__main__":
    unittest.main()

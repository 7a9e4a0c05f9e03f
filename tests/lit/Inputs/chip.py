"""Runs a graph on the host and as tile programs, and compares the two."""

import json
import os
from pathlib import Path

import numpy as np
from routes import Graph, RoutesTest

# Its tiles are small enough for a test's tensors to have many.
SMALL_CHIP = {"cores": 3, "buffer_bytes": 32768, "alignment_bytes": 32, "min_bytes_per_core": 512}
SMALL_CHIP["cube"] = {"cores": 3, "l1_bytes": 65536, "l0a_bytes": 8192, "l0b_bytes": 8192, "l0c_bytes": 16384}
TARGETS = ["ascend910b", "ascend950", "small.json"]


def random_shape(g, rank):
    shape = [g.pick([1, 2, 3, 5]) for _ in range(rank)]
    shape[g.rng.integers(rank)] = g.pick([4, 17, 70, 300])
    return shape


class ChipTest(RoutesTest):
    def setUp(self):
        super().setUp()
        Path("small.json").write_text(json.dumps(SMALL_CHIP))

    def simulate(self, g, target="ascend910b", flags=()):
        """The graph's results, and the report."""
        Path("graph.mlir").write_text(g.source())
        for index, array in enumerate(g.arrays):
            np.save(f"in{index}.npy", array)
        files = [f"--input=in{index}.npy" for index in range(len(g.arrays))]
        files += [f"--output=out{index}.npy" for index in range(len(g.results))]
        report = self.succeeds(
            "opforge", "run", "graph.mlir", *files, f"--target={target}", "--simulate", "--json", *flags
        )
        return [np.load(f"out{index}.npy") for index in range(len(g.results))], json.loads(report)

    def assert_chip_agrees(self, add_cases, tolerance=0, flags=()):
        """`add_cases(graph)` is called for each target, at fixed sizes and at open ones. The host may run nothing."""
        runs = [(target, dynamic) for target in TARGETS for dynamic in (False, True)]
        for seed in range(int(os.environ.get("OPFORGE_SEEDS", len(runs)))):
            target, dynamic = runs[seed % len(runs)]
            g = Graph(dynamic)
            g.rng = np.random.default_rng(seed)
            add_cases(g)
            labels = [g.lines[y.name.split("#")[0]] for y in g.results]
            with self.subTest(target=target, dynamic=dynamic, seed=seed):
                expected = self.run_ours(g.source(), g.arrays, len(labels))
                actual, report = self.simulate(g, target, flags)
                self.assertEqual(list(zip(report["host_launches"], report["host_reasons"], strict=True)), [])
                if tolerance == 0:
                    self.assert_all_same(actual, expected, labels)
                    continue
                for ours, theirs, label in zip(actual, expected, labels, strict=True):
                    scale = tolerance if ours.dtype == "f4" else 2e-3
                    np.testing.assert_allclose(ours, theirs, scale, scale * np.abs(theirs).max(), err_msg=label)

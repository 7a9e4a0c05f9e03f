# On seeded random graphs, no pass and no sequence of passes changes a result. A pass may refuse a graph.
# RUN: %python %s
import os
import random
import subprocess
import unittest
from collections import Counter
from pathlib import Path

import numpy as np
from blocked_graphs import BlockedGraph
from cli import CliTest
from graphs import RandomGraph

SEEDS = int(os.environ.get("OPFORGE_SEEDS", "8"))
PASSES = [
    "--canonicalize",
    "--cse",
    "--sccp",
    "--inline",
    "--resolve-shaped-type-result-dims",
    "--npu-infer-shapes",
    "--npu-assign-formats=target=ascend910b",
    "--npu-fuse",
    "--npu-fuse=target=ascend910b",
    "--npu-adapt-to-chip=target=ascend910b",
    "--npu-import-upstream",
    "--npu-to-linalg",
]


class AnyOrder(CliTest):
    def results(self, source, inputs, count):
        """None if the run is refused."""
        outputs = [f"--output=out{index}.npy" for index in range(count)]
        result = subprocess.run(
            ["opforge", "run", "-", *inputs, *outputs], input=source, capture_output=True, text=True, check=False
        )
        self.assertIn(result.returncode, [0, 1], result.stderr)
        self.refusal = result.stderr
        return None if result.returncode else [np.load(f"out{index}.npy") for index in range(count)]

    def check_graph(self, seed, source, arrays, count):
        for index, array in enumerate(arrays):
            np.save(f"in{index}.npy", array)
        inputs = [f"--input=in{index}.npy" for index in range(len(arrays))]
        expected = self.results(source, inputs, count)
        self.counts["graphs that run"] += expected is not None
        if expected is None:
            return
        rng, seen = random.Random(seed), set()
        for passes in [[name] for name in PASSES] + [rng.choices(PASSES, k=rng.randint(2, 4)) for _ in range(4)]:
            Path("graph.mlir").write_text(source)
            changed = subprocess.run(
                ["opforge-opt", "graph.mlir", *passes], capture_output=True, text=True, check=False
            )
            self.assertIn(changed.returncode, [0, 1], (passes, changed.stderr))
            if changed.returncode == 1 or changed.stdout in seen:
                continue
            seen.add(changed.stdout)
            found = self.results(changed.stdout, inputs, count)
            # More inference may assume more, and say so.
            if found is None and "inference " in self.refusal:
                continue
            with self.subTest(seed=seed, passes=passes):
                self.assertIsNotNone(found, self.refusal)
                for actual, wanted in zip(found, expected, strict=True):
                    self.assertEqual(actual.shape, wanted.shape)
                    np.testing.assert_allclose(actual, wanted, rtol=1e-5)
            self.counts["compared"] += 1

    def setUp(self):
        super().setUp()
        self.counts = Counter()

    def tearDown(self):
        print(self.counts)
        self.assertGreater(self.counts["compared"], 2 * self.counts["graphs that run"])

    def test_blocked_tensors(self):
        for seed in range(2 * SEEDS):
            graph = BlockedGraph(seed)
            self.check_graph(seed, graph.source(), [graph.input], len(graph.results))

    def test_computed_shapes(self):
        for seed in range(SEEDS):
            graph = RandomGraph(seed, steps=9)
            trial = graph.alive.index(True)
            self.check_graph(seed, graph.source(), [x.arrays[trial] for x in graph.arguments], len(graph.results))


unittest.main()

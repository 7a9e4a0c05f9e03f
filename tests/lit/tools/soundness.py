# On seeded random graphs, every expression, range and condition agrees with NumPy, and so does the compiled code.
# RUN: %python %s
import json
import os
import sys
import unittest
from pathlib import Path

from cli import SOURCE, CliTest
from graphs import RandomGraph

sys.path.append(str(SOURCE / "docs/examples"))
from deploy import Graph

SEEDS = int(os.environ.get("OPFORGE_SEEDS", "40"))


def evaluate(expression, binding):
    return eval(str(expression), {"__builtins__": {}, "min": min, "max": max}, binding)


class Soundness(CliTest):
    def check_tensor(self, inferred, array, binding):
        if inferred["shape"] is None:
            return
        for dim, (least, most), size in zip(inferred["shape"], inferred["ranges"], array.shape, strict=True):
            self.assertTrue(least <= size and (most is None or size <= most), (dim, least, most, size))
            self.assertEqual(size if dim is None else evaluate(dim, binding), size, dim)
            self.counts["dims"] += 1
            self.counts["resolved"] += dim is not None
        for expression, element in zip(inferred.get("values", []), array.flat, strict=False):
            self.assertEqual(element if expression is None else evaluate(expression, binding), element, expression)

    def check_trial(self, graph, inferred, compiled, trial):
        binding = graph.bindings[trial]
        arguments = [argument.arrays[trial] for argument in graph.arguments]
        if not graph.alive[trial]:
            self.assertRaises(RuntimeError, compiled, *arguments)
            self.counts["invalid"] += 1
            return
        broken = next((c for c in inferred["conditions"] if not evaluate(c["condition"], binding)), None)
        if broken:
            self.assertTrue(broken["assumed"], broken)
        else:
            for value in graph.results:
                self.check_tensor(inferred["tensors"][value.name], value.arrays[trial], binding)
        try:
            results = compiled(*arguments)
        except RuntimeError as error:
            self.assertIn("inference ", str(error), "only an assumption may refuse a valid run")
            self.counts["refused"] += 1
            return
        for value, result in zip(graph.results, results, strict=True):
            self.assertEqual((result.shape, result.tolist()), (value.arrays[trial].shape, value.arrays[trial].tolist()))
        self.counts["ran"] += 1

    def test_random_graphs(self):
        self.counts = dict.fromkeys(["dims", "resolved", "ran", "refused", "invalid"], 0)
        for seed in range(SEEDS):
            graph = RandomGraph(seed)
            with self.subTest(seed=seed):
                Path("graph.mlir").write_text(graph.source())
                inferred = json.loads(self.succeeds("opforge", "shapes", "graph.mlir", "--json"))
                self.succeeds("opforge", "compile", "graph.mlir", "-o", f"libg{seed}.so")
                with Graph(f"./libg{seed}.so", f"g{seed}_library", threads=1) as compiled:
                    for trial in range(len(graph.bindings)):
                        self.check_trial(graph, inferred, compiled, trial)
        print(self.counts)
        self.assertGreater(self.counts["resolved"], 0.8 * self.counts["dims"])
        self.assertGreater(self.counts["ran"], 2 * self.counts["refused"])


unittest.main()

# A compiled library checks named dims, bounds and conditions on entry, and predicts sizes through other dialects' ops.
# RUN: %python %s
import sys
import unittest
from ctypes import c_int64

import numpy as np
from cli import SOURCE, CliTest

sys.path.append(str(SOURCE / "docs/examples"))
from deploy import Graph, Tensor, describe


def ones(*shape):
    return np.ones(shape, "f4")


class Signature(CliTest):
    def test_a_library_with_named_dims(self):
        source = SOURCE / "tests/lit/Inputs/control.mlir"
        self.succeeds("opforge", "compile", source, "--entry=upstream", "--dim=n=..5", "-o", "libg.so")
        with Graph("./libg.so", "g_library", threads=1) as graph:
            arguments, outputs = [ones(2, 3), ones(3, 8)], (Tensor * 2)()
            graph.api.opforge_executor_infer(graph.executor, describe(arguments), c_int64(2), outputs, c_int64(2))
            self.assertEqual([y.shape[: y.rank] for y in outputs], [[5, 5], [17]])
            for _ in range(2):
                for x, w, message in [
                    (ones(2, 3), ones(4, 8), "axis 0 of argument 1 is 4, expected 3: it is 'm', as is axis 1 of"),
                    (ones(2, 0), ones(0, 8), "bounds m=1..64; the inputs have m = 0, expected m >= 1"),
                    (ones(6, 3), ones(3, 8), "the inputs have n = 6, expected n <= 5"),
                ]:
                    self.assertRaisesRegex(RuntimeError, message, graph, x, w)
                    self.assertRaisesRegex(RuntimeError, message, graph, x, w)
                self.assertEqual([y.shape for y in graph(ones(0, 1), ones(1, 8))], [(3, 1), (1,)])


unittest.main()

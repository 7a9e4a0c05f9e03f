# Convolutions and matrix products do not depend on the state of OpenMP in the host.
# RUN: %python %s
import os
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
from cli import SOURCE, CliTest

GRAPH = """func.func @main(%a: tensor<256x256xf32>, %x: tensor<1x32x48x48xf32>, %w: tensor<32x32x3x3xf32>)
    -> (tensor<*xf32>, tensor<*xf32>) {
  %p = "npu.mat_mul"(%a, %a) : (tensor<256x256xf32>, tensor<256x256xf32>) -> tensor<*xf32>
  %c = "npu.conv2d"(%x, %w) : (tensor<1x32x48x48xf32>, tensor<32x32x3x3xf32>) -> tensor<*xf32>
  return %p, %c : tensor<*xf32>, tensor<*xf32>
}"""

# A host that, like PyTorch, has GCC's runtime in its global scope, and has used it.
HOST = """
import ctypes, os, signal, sys
import numpy as np
from deploy import Graph

openmp = ctypes.CDLL("libgomp.so.1", ctypes.RTLD_GLOBAL)
Body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
openmp.GOMP_parallel(Body(lambda _: None), None, 2, 0)
right = []

def call(_=None):
    with Graph("./libg.so", "g_library", threads=2) as graph:
        p, c = graph(*(np.ones(shape, "f4") for shape in [(256, 256), (1, 32, 48, 48), (32, 32, 3, 3)]))
    right.append((p == 256).all() and (c == 288).all())

def call_in_child():
    if os.fork() == 0:
        signal.alarm(60)
        call()
        os._exit(0 if right[-1] else 1)
    right.append(os.wait()[1] == 0)

threads = openmp.omp_get_max_threads()
call_in_child()
call()
call_in_child()
openmp.GOMP_parallel(Body(call), None, 2, 0)
print(len(right) >= 4, all(right), openmp.omp_get_max_threads() == threads)
"""


class OpenMp(CliTest):
    def setUp(self):
        super().setUp()
        Path("g.mlir").write_text(GRAPH)

    def test_the_environment_changes_no_bit(self):
        def results(*settings):
            flags = ["--random-inputs", "--threads=2", "--output=p.npy", "--output=c.npy"]
            self.succeeds("env", *settings, "opforge", "run", "g.mlir", *flags)
            return np.load("p.npy").tobytes(), np.load("c.npy").tobytes()

        expected = results()
        for setting in ["THREAD_LIMIT=1", "DYNAMIC=true", "MAX_ACTIVE_LEVELS=0", "PROC_BIND=true", "NUM_THREADS=5"]:
            self.assertTrue(results(f"OMP_{setting}") == expected, setting)

    def test_forks_and_parallel_regions_of_the_host(self):
        self.succeeds("opforge", "compile", "g.mlir", "-o", "libg.so")
        environment = os.environ | {"PYTHONPATH": str(SOURCE / "docs/examples")}
        result = subprocess.run(
            [sys.executable, "-c", HOST], env=environment, capture_output=True, text=True, check=False
        )
        self.assertEqual(result.stdout, "True True True\n", result.stderr)


unittest.main()

"""What the Python tests share. Each test runs in an empty folder of its own."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

SOURCE = Path(os.environ["OPFORGE_SOURCE_DIR"])
BUILD = Path(os.environ["OPFORGE_BUILD_DIR"])


def identity(type_):
    return f"func.func @main(%x: {type_}) -> {type_} {{ return %x : {type_} }}"


class CliTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def succeeds(self, *command):
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def refuses(self, message, *command):
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn("error", result.stderr)
        self.assertIn(message, result.stderr)

    def run_graph(self, source, *arrays, flags=()):
        """The one result of `source` on `arrays`."""
        Path("graph.mlir").write_text(source)
        inputs = []
        for index, array in enumerate(arrays):
            np.save(f"in{index}.npy", array)
            inputs.append(f"--input=in{index}.npy")
        self.succeeds("opforge", "run", "graph.mlir", *inputs, "--output=out.npy", *flags)
        return np.load("out.npy")

    def assert_same(self, actual, expected):
        self.assertEqual((actual.dtype, actual.shape), (expected.dtype, expected.shape))
        self.assertEqual(actual.tobytes(), expected.tobytes())

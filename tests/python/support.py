"""What the tests of the package share. Each runs in an empty folder of its own."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import onnx.parser

SOURCE = Path(__file__).resolve().parents[2]


def parse(graph, opsets='"" : 21'):
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{opsets}]> graph {graph}")


def command(name, *arguments):
    """Runs a command as the script that pip writes for it does."""
    script = f"import _opforge_commands; _opforge_commands.{name.replace('-', '_')}()"
    return subprocess.check_output([sys.executable, "-B", "-c", script, *arguments], text=True)


def command_json(*arguments):
    return json.loads(command("opforge", *arguments, "--json"))


class PackageTest(unittest.TestCase):
    def setUp(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder)

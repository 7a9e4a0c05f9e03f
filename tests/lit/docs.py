# The manual's examples run, and its generated page is current.
# RUN: %python %s
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

from cli import BUILD, SOURCE, CliTest

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


class Docs(CliTest):
    def test_graphs_compile(self):
        graphs = [graph for page in PAGES for graph in blocks(page, "mlir")]
        self.assertTrue(graphs)
        for graph in graphs:
            Path("graph.mlir").write_text(graph)
            self.succeeds("opforge-opt", "graph.mlir", "--npu-compile")

    def test_sessions_print_what_they_show(self):
        """A `console` block is commands after `$ `, each followed by its output. `...` stands for any text."""
        os.symlink(SOURCE / "docs", "docs")
        os.environ["PATH"] = os.pathsep.join([str(BUILD / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]])
        sessions = "".join(session for page in PAGES for session in blocks(page, "console"))
        steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", sessions, re.MULTILINE)
        self.assertTrue(steps)
        for command, shown in steps:
            with self.subTest(command):
                printed = subprocess.run(
                    ["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
                ).stdout
                pattern = ".*".join(map(re.escape, shown.strip().split("...")))
                self.assertTrue(re.fullmatch(pattern, printed.strip(), re.DOTALL), printed)

    def test_target_files_load(self):
        for target in blocks(SOURCE / "docs/targets.md", "json"):
            Path("target.json").write_text(target)
            self.succeeds("opforge", "plan", SOURCE / "docs/examples/halo.mlir", "--target=target.json")

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
                self.assertTrue((page.parent / link).exists(), f"{page}: {link}")

    def test_operator_reference_is_current(self):
        generated = (BUILD / "docs/operators.md").read_text()
        self.assertEqual((SOURCE / "docs/operators.md").read_text(), generated, "build the target opforge-update-docs")


unittest.main()

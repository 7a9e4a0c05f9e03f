# The manual's examples run, and its generated pages are current.
# RUN: %python %s
import re
import unittest
from pathlib import Path

from cli import BUILD, SOURCE
from manual import PAGES, PAGES_THAT_BUILD, ManualTest, blocks

PLAIN_PAGES = [page for page in PAGES if page not in PAGES_THAT_BUILD]


class Docs(ManualTest):
    def test_graphs_compile(self):
        graphs = [graph for page in PLAIN_PAGES for graph in blocks(page, "mlir")]
        self.assertTrue(graphs)
        for graph in graphs:
            Path("graph.mlir").write_text(graph)
            self.succeeds("opforge-opt", "graph.mlir", "--npu-compile")

    def test_sessions_print_what_they_show(self):
        self.run_sessions(PLAIN_PAGES, BUILD)

    def test_quoted_code_is_from_the_examples(self):
        files = [path for path in (SOURCE / "docs/examples").rglob("*") if path.is_file()]
        sources = [path.read_text() for path in [*files, *(SOURCE / "tests/plugins").glob("*.cpp")]]
        for page in PAGES_THAT_BUILD:
            for code in (code for language in ["cmake", "cpp", "mlir"] for code in blocks(page, language)):
                self.assertTrue(any(code in source for source in sources), f"{page}:\n{code}")

    def test_target_files_load(self):
        for target in blocks(SOURCE / "docs/targets.md", "json"):
            Path("target.json").write_text(target)
            self.succeeds("opforge", "plan", SOURCE / "docs/examples/halo.mlir", "--target=target.json")

    def test_links_lead_somewhere(self):
        for page in PAGES:
            prose = re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
            for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
                self.assertTrue((page.parent / link).exists(), f"{page}: {link}")

    def test_generated_pages_are_current(self):
        for page in ["docs/operators.md", "docs/supported.md", "docs/onnx.md", "docs/upstream.md"]:
            self.assertEqual((SOURCE / page).read_text(), (BUILD / page).read_text(), "build opforge-update-docs")


unittest.main()

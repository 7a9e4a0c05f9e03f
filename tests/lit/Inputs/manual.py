"""The manual's pages, and running the examples in them."""

import os
import re
import subprocess
import sys

from cli import SOURCE, CliTest

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").rglob("*.md"))]
# These build against an installed tree, so package/installed.py runs them.
PAGES_THAT_BUILD = [SOURCE / f"docs/{name}.md" for name in ["embedding", "own-dialect", "plugins"]]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


class ManualTest(CliTest):
    def run_sessions(self, pages, prefix):
        """A `console` block is commands after `$ `, each followed by its output. `...` stands for any text."""
        os.symlink(SOURCE / "docs", "docs")
        path = os.pathsep.join([str(prefix / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]])
        environment = {**os.environ, "PATH": path, "PREFIX": str(prefix)}
        sessions = "".join(session for page in pages for session in blocks(page, "console"))
        steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", sessions, re.MULTILINE)
        self.assertTrue(steps)
        for command, shown in steps:
            with self.subTest(command):
                printed = subprocess.run(
                    ["bash", "-c", command],
                    env=environment,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    check=False,
                ).stdout
                pattern = ".*".join(map(re.escape, shown.strip().split("...")))
                self.assertTrue(re.fullmatch(pattern, printed.strip(), re.DOTALL), printed)

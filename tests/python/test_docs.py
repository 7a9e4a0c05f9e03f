import doctest
import os
import re
import runpy

import opforge
from support import SOURCE, PackageTest


class Docs(PackageTest):
    def test_sessions_print_what_they_show(self):
        os.symlink(SOURCE / "docs", "docs")
        for script in ["patches", "classifier"]:
            runpy.run_path(f"docs/examples/{script}.py", run_name="__main__")
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        for page in [SOURCE / "README.md", *(SOURCE / "docs").glob("*.md")]:
            text = "\n".join(re.findall(r"^```pycon\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL))
            runner.run(doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0))
        self.assertGreater(runner.tries, 10)
        self.assertEqual(runner.failures, 0)

    def test_everything_public_has_a_docstring(self):
        self.assertEqual([name for name in opforge.__all__ if not getattr(opforge, name).__doc__], [])

# The pages of `compare --html` and `plan --html`, as Chromium reads them.
# RUN: %python %s
import subprocess
import unittest
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
from cli import CliTest
from models import model, save
from onnx import helper

NAME = "</title></text></svg><script>document.body.remove()</script><img src=x>\"'&amp;é"
OUR_TAGS = (
    "html head meta style title body h1 h2 p span table tbody tr th td figure figcaption svg g path rect circle text"
)


class Page(HTMLParser):
    """The document that the browser has built of a file."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.texts = [], []
        flags = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            f"--user-data-dir={Path.cwd()}/profile",
            "--dump-dom",
        ]
        self.feed(
            subprocess.run(
                ["chromium", *flags, Path(path).absolute().as_uri()], capture_output=True, check=True
            ).stdout.decode()
        )

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def count(self, tag, **attributes):
        return sum(name == tag and attributes.items() <= own.items() for name, own in self.elements)


class Pages(CliTest):
    def setUp(self):
        super().setUp()
        nodes = [helper.make_node("Conv", ["x", "w"], [NAME], NAME), helper.make_node("Softmax", [NAME], ["y"])]
        save(model(nodes, {"x": [1, 16, 8, 8]}, ["y"], {"w": np.ones((16, 16, 3, 3), "f4")}))

    def open(self, path):
        page = Page(path)
        self.assertLessEqual({tag for tag, _ in page.elements}, set(OUR_TAGS.split()))
        self.assertFalse([own for _, own in page.elements if own.keys() & {"src", "href"}])
        self.assertIn(NAME, page.texts)
        return page

    def test_plan(self):
        self.succeeds("opforge", "plan", "model.onnx", "--target=ascend910b", "--html=plan.html")
        page = self.open("plan.html")
        self.assertIn("NC1HWC0", page.texts)
        self.assertEqual(page.count("path"), page.count("circle") - 1)
        self.assertRegex("\n".join(page.texts), r"us, cube, bound by \w+")
        self.refuses("it is the graph's own file", "opforge", "plan", "model.onnx", "--html=model.onnx")

    def test_compare(self):
        self.succeeds("opforge", "run", "model.onnx", "--random-inputs", "--dump=dump")
        [path] = Path("dump").glob("__title*")
        layer = np.load(path)
        np.save("right.npy", layer)
        layer[:, :, 2, 3:] += 50
        np.save(path, layer)
        Path("dump/index.json").unlink()
        Path("dump/y.npy").unlink()
        self.refuses(
            "first in the layer",
            "opforge",
            "compare",
            "dump",
            "model.onnx",
            "--input=dump/input~x.npy",
            "--html=layers.html",
        )
        page = self.open("layers.html")
        self.assertIn(f"{NAME} is wrong", page.texts)
        self.assertIn("axis 2 2, axis 3 5, 16 bad", page.texts)
        self.assertNotIn("axis 2 2, axis 3 2, 16 bad", page.texts)
        self.refuses("differ in 48", "opforge", "compare", path, "right.npy", "--format=NCHW", "--html=one.html")
        self.assertIn("H 2, W 4, 16 bad", Page("one.html").texts)


unittest.main()

# Input past a limit, or a machine that runs out, gives a message and leaves no output.
# RUN: %python %s
import os
import unittest
from pathlib import Path

import numpy as np
from cli import CliTest, identity

MIB = 1 << 20
TYPE = "tensor<2xf32>"
CAPS = ["prlimit", f"--as={1000 * MIB}", "--cpu=60"]


def call_tree(depth):
    def function(level, body):
        return f"func.func @f{level}(%x: {TYPE}) -> {TYPE} {{\n{body}\nreturn %y : {TYPE}\n}}\n"

    twice = "%a = call @f{0}(%x) : ({1}) -> {1}\n%y = call @f{0}(%a) : ({1}) -> {1}"
    callers = "".join(function(level, twice.format(level + 1, TYPE)) for level in range(depth))
    return callers + function(depth, f"%y = npu.neg %x : {TYPE} -> {TYPE}")


class Limits(CliTest):
    def refuses_graph(self, message, source, *flags, caps=CAPS):
        Path("graph.mlir").write_text(source)
        self.refuses(message, *caps, "opforge", "run", "graph.mlir", "--random-inputs", "--output=y.npy", *flags)
        self.assertEqual(os.listdir(), ["graph.mlir"])

    def test_nesting(self):
        for start, end in [("scf.if %c {", "}"), ('"a.b"() {a = [', "]}"), ("%a = ub.poison : tuple<", ">")]:
            source = f"func.func @main(%c: i1) {{\n{start * 50_000}{end * 50_000}\n}}"
            self.refuses_graph("graph.mlir:2: brackets nest 501 deep, expected at most 500", source)
            self.refuses("brackets nest", "opforge-opt", "graph.mlir")

    def test_brackets_that_open_nothing(self):
        unopened = "(" * 600
        sets = ", ".join(["affine_set<(i) : (i <= 3, i >= 0)>", "affine_map<(i) -> (i)>"] * 600)
        source = f'// {unopened}\nmodule attributes {{a.b = "\\"{unopened}", a.c = [{sets}]}} {{ {identity(TYPE)} }}'
        self.assert_same(self.run_graph(source, x := np.ones(2, "f4")), x)

    def test_regions_at_the_limit(self):
        regions = 'scf.if %c { cf.assert %c, "no"\n' * 498 + "}" * 498
        self.run_graph(f"func.func @main(%c: i1) -> i1 {{ {regions} return %c : i1 }}", np.array(True))

    def test_calls(self):
        self.refuses_graph("once its calls are inlined, expected at most 5000000", call_tree(40), "--entry=f0")
        self.refuses("once its calls are inlined", *CAPS, "opforge-opt", "graph.mlir", "--npu-compile")
        self.assert_same(self.run_graph(call_tree(6), x := np.ones(2, "f4"), flags=["--entry=f0"]), x)

    def test_rank_and_size(self):
        for message, shape in [
            ("expected at most 32", "1x" * 33),
            ("2^52", f"{1 << 27}x{1 << 26}x"),
            ("cannot allocate 40000000000 bytes", "100000x100000x"),
        ]:
            self.refuses_graph(message, identity(f"tensor<{shape}f32>"))

    def test_memory_that_is_no_tensor(self):
        times = "--repeat=100000000"
        self.refuses_graph("error: out of memory", identity(TYPE), times)

    def test_a_full_disk(self):
        source = identity("tensor<100000xf32>")
        self.refuses_graph("cannot write 'y.npy': File too large", source, caps=["prlimit", "--fsize=4096"])
        self.refuses("No space left", "opforge", "run", "graph.mlir", "--random-inputs", "--output=/dev/full")


if __name__ == "__main__":
    unittest.main()

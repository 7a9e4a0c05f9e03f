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

    def test_nesting_through_aliases(self):
        def chained(sigil, first, wrap, depth):
            lines = [f"{sigil}a{level} = {wrap.replace('@', f'{sigil}a{level - 1}')}" for level in range(1, depth + 1)]
            return "\n".join([f"{sigil}a0 = {first}", *lines, "module attributes {a.b = " + f"{sigil}a{depth}}} {{"])

        for sigil, first, wrap in [("#", "[]", "[@]"), ("!", "i1", "tuple<@>"), ("#", 'loc("a")', 'loc("a"(@))')]:
            self.refuses_graph("nests 1000", chained(sigil, first, wrap, 100_000) + identity(TYPE) + "}")
            self.refuses("expected at most 10000", "opforge-opt", "graph.mlir")
            Path("graph.mlir").write_text(
                chained(sigil, first, wrap, 4900 if "loc" in wrap else 9900) + identity(TYPE) + "}"
            )
            self.succeeds("opforge", "run", "graph.mlir", "--random-inputs")
            self.succeeds("opforge-opt", "graph.mlir", "--mlir-print-debuginfo")
        self.refuses_graph("with its aliases spelled out", chained("#", "[]", "[@, @]", 60) + identity(TYPE) + "}")

        Path("graph.mlir").write_text(chained("#", "[]", "[@]", 10_500) + identity(TYPE) + "}")
        self.succeeds("mlir-opt", "graph.mlir", "--emit-bytecode", "-o", "graph.mlirbc")
        self.refuses("nests 10001 deep", "opforge", "shapes", "graph.mlirbc")
        self.refuses("nests 10001 deep", "opforge-opt", "graph.mlirbc")

    def test_a_deep_chain_of_calls_keeps_short_names(self):
        body = "%a = npu.neg %x : {1} -> {1}\n%y = call @f{0}(%a) : ({1}) -> {1}\nreturn %y : {1}"
        chain = [f"func.func private @f0(%x: {TYPE}) -> {TYPE} {{ return %x : {TYPE} }}"]
        for level in range(1, 302):
            name = "@main" if level == 301 else f"private @f{level}"
            chain.append(f"func.func {name}(%x: {TYPE}) -> {TYPE} {{\n{body.format(level - 1, TYPE)}\n}}")
        self.assert_same(self.run_graph("\n".join(chain), x := np.ones(2, "f4")), -x)
        self.assertLess(max(map(len, self.succeeds("opforge", "plan", "graph.mlir").split())), 100)

    def test_an_alias_may_be_used_any_number_of_times(self):
        uses = ", ".join(["!t"] * 100)
        source = f"!t = {TYPE}\n  func.func private @f({uses})\n  {identity('!t')}"
        self.assert_same(self.run_graph(source, x := np.ones(2, "f4")), x)

    def test_a_resize_takes_the_memory_of_its_result(self):
        def resize(size, to, attributes):
            return f"""func.func @main(%x: tensor<{size}xf32>) -> tensor<?xf32> {{
              %none = arith.constant dense<> : tensor<0xf32>
              %sizes = arith.constant dense<{to}> : tensor<1xi64>
              %y = "npu.resize"(%x, %none, %none, %sizes) {{mode = "cubic"{attributes}}}
                  : (tensor<{size}xf32>, tensor<0xf32>, tensor<0xf32>, tensor<1xi64>) -> tensor<?xf32>
              return %y : tensor<?xf32> }}"""

        self.refuses_graph("Resize: cannot allocate 4000000000 bytes", resize(4, 10**9, ""))
        self.refuses_graph("expected at most 1048576", resize(10**6, 1, ", antialias = 1"))
        Path("graph.mlir").write_text(resize(4, 2 * 10**7, ""))
        self.succeeds(*CAPS, "opforge", "run", "graph.mlir", "--random-inputs", "--threads=2", "--output=/dev/null")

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

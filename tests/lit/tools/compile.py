# `opforge compile`, and its libraries through the documented examples.
# RUN: %python %s
import os
import shutil
import sys
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
from cli import BUILD, SOURCE, CliTest, identity

EXAMPLES = SOURCE / "docs/examples"
sys.path.append(str(EXAMPLES))
from deploy import Graph  # noqa: E402

PAD = EXAMPLES / "pad.mlir"
MIXED = SOURCE / "tests/lit/Inputs/mixed.mlir"
CC = ("cc", "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{BUILD}/include/kernels")
RUNTIME = (f"-L{BUILD}/lib", "-lOpforgeRuntime", f"-Wl,-rpath,{BUILD}/lib")
X = np.float32([1, -2, 3])


class Compile(CliTest):
    def load(self, path, function):
        return self.enterContext(Graph(os.path.abspath(path), function))

    def compile(self, source, name, *flags):
        self.succeeds("opforge", "compile", source, "-o", f"lib{name}.so", *flags)
        return self.load(f"lib{name}.so", f"{name}_library")

    def test_the_c_example(self):
        self.succeeds("opforge", "compile", PAD, "-o", "libpad.so")
        link = "-pthread", "-I.", "-L.", "-lpad", *RUNTIME, "-Wl,-rpath,$ORIGIN"
        self.succeeds(*CC, EXAMPLES / "deploy.c", "-o", "deploy", *link)
        self.assertEqual(self.succeeds("./deploy"), "".join(f"{n}x6x6, ending in {16 * n - 1}\n" for n in range(1, 5)))
        needed = self.succeeds("ldd", "libpad.so")
        self.assertIn("libOpforgeRuntime", needed)
        self.assertNotRegex(needed, "libLLVM|libMLIR|OpforgeCompiler|not found")
        self.assertRegex(self.succeeds("nm", "-D", "--defined-only", "libpad.so"), r"^\w+ T pad_library\n$")

    def test_one_library_serves_every_size_and_survives_errors(self):
        for target in ["host", "ascend910b"]:
            pad = self.compile(PAD, target, f"--target={target}")
            for batch in [0, 1, 7, 3000]:
                x = np.arange(batch * 16, dtype="f4").reshape(batch, 4, 4)
                pads = np.array([[0, 0], [batch % 3, 1], [2, 5]])
                self.assert_same(*pad(x, pads), np.pad(x, pads, "edge"))
                with self.assertRaisesRegex(RuntimeError, r"pad.mlir:3:13: PadV3: axis 1"):
                    pad(x, np.array([[0, 0], [-3, -3], [0, 0]]))
        self.assertIn(b'"name":"ascend910b"', Path("libascend910b.so").read_bytes())

    def test_other_dialects_loops_and_sizes_that_depend_on_data(self):
        grow = self.compile(MIXED, "grow", "--entry=grow")
        for steps in [0, 4]:
            y, total = grow(X, np.array([1, 2]), steps, 1)
            self.assert_same(y, np.pad(X, (steps, 2 * steps), "edge"))
            self.assertEqual(total, sum(range(steps)))
        gather = self.compile(MIXED, "gather", "--entry=gather")
        with self.assertRaisesRegex(RuntimeError, "tensor.extract: out-of-bounds"):
            gather(X, [0, 9, 0], X)
        self.assert_same(*gather(X, [2, 1, 0], X), X[::-1])
        x = np.array([0.5, -3])
        tanh, _, exp, _ = self.compile(MIXED, "functions", "--entry=functions")(x, x.astype("c8"))
        np.testing.assert_allclose([tanh, exp], [np.tanh(x), np.exp(x)], rtol=1e-3)
        self.succeeds("opforge", "compile", MIXED, "--entry=brain_sum", "-o", "libbf16.so")
        self.assertNotRegex(self.succeeds("objdump", "-d", "libfunctions.so"), "%[yz]mm", "it must not need AVX")

    def test_a_plugin_belongs_to_one_model(self):
        plugin = f"{BUILD}/lib/test/im2col.so"
        self.succeeds("opforge", "compile", EXAMPLES / "im2col/columns.mlir", f"--plugin={plugin}", "-o", "libcol.so")
        x = np.arange(60, dtype="f4").reshape(1, 3, 4, 5)
        with Graph(os.path.abspath("libcol.so"), "col_library", [plugin]) as columns:
            self.assert_same(columns(x)[0][:, 4::9], x[:, :, ::2, ::2])
            with self.assertRaisesRegex(RuntimeError, "columns.mlir:2:8: Im2col: unknown operator"):
                self.load("libcol.so", "col_library")

    def test_a_big_constant_is_stored_once_and_aligned(self):
        weights = np.random.default_rng(0).integers(0, 99, 2**20, dtype="i4")
        t = f"tensor<{weights.size}xi32>"
        Path("graph.mlir").write_text(f"""func.func @main(%x: tensor<i32>) -> ({t}, {t}, tensor<3xi8>) {{
          %odd = arith.constant dense<[1, 2, 3]> : tensor<3xi8>
          %w = arith.constant dense_resource<w> : {t}
          %again = npu.constant dense_resource<w> : {t}
          %y = npu.add %w, %x : ({t}, tensor<i32>) -> {t}
          return %y, %again, %odd : {t}, {t}, tensor<3xi8>
        }}
        {{-# dialect_resources: {{ builtin: {{ w: "0x04000000{weights.tobytes().hex()}" }} }} #-}}""")
        y, again, odd = self.compile("graph.mlir", "big")(np.int32(5))
        for actual, expected in [(y, weights + 5), (again, weights), (odd, np.int8([1, 2, 3]))]:
            self.assert_same(actual, expected)
        library = Path("libbig.so").read_bytes()
        self.assertLess(len(library), 1.1 * weights.nbytes)
        self.assertEqual(library.index(weights[:99].tobytes()) % 64, 0)

    def test_odd_names_stay_text(self):
        name = r'loc("*/ a\n#error \"\\\FF")'
        Path("graph.mlir").write_text(f"func.func @opforge_entry(%x: f32 {name}) -> f32 {{ return %x : f32 }}")
        folder = Path("a b,$(c)%\"'é")
        folder.mkdir()
        for library, header, function in [
            ("libmy-net.v2.so.1", "my-net.v2.h", "my_net_v2_library"),
            ("3d, $x.so", "3d, $x.h", "model_3d___x_library"),
            ("lib.so", "model.h", "model_library"),
        ]:
            with mock.patch.dict(os.environ, TMPDIR=str(folder)):
                self.succeeds("opforge", "compile", "graph.mlir", "-o", folder / library)
            self.succeeds(*CC, "-fsyntax-only", "-xc", folder / header)
            self.assertEqual(self.load(folder / library, function)(np.float32(2)), [2])
        self.assertEqual(len(os.listdir(folder)), 6)

    def test_a_failure_leaves_nothing_behind(self):
        Path("graph.mlir").write_text(identity("tensor<f32>"))
        Path("libgraph.so").write_text("old")
        command = "opforge", "compile", "graph.mlir", "-o"
        for compiler, message in [
            ("false", "linking with 'false' failed"),
            ("cc -lmissing", "linking with 'cc' failed"),
            ("no-such-cc", "cannot find 'no-such-cc'"),
        ]:
            with mock.patch.dict(os.environ, CC=compiler, TMPDIR="."):
                self.refuses(message, *command, "libgraph.so")
        os.mkdir("graph.h")
        self.refuses("cannot write 'graph.h'", *command, "libgraph.so")
        self.refuses("cannot write 'gone/", *command, "gone/libgraph.so")
        self.refuses("named twice", *command, "same.h")
        self.refuses("expected the name of a file", *command, "-")
        self.refuses("the graph's own file", *command, "graph.mlir")
        self.assertEqual(Path("libgraph.so").read_text(), "old")
        self.assertEqual(sorted(os.listdir()), ["graph.h", "graph.mlir", "libgraph.so"])

    def test_the_runtime_may_lie_beside_the_library(self):
        self.succeeds("opforge", "compile", PAD, "-o", "libpad.so")
        shutil.copy(BUILD / "lib/libOpforgeRuntime.so.0", ".")
        self.assertIn(os.getcwd(), self.succeeds("ldd", "./libpad.so"))

    def test_version_1_still_runs(self):
        self.succeeds(*CC, "-shared", "-fPIC", SOURCE / "tests/lit/Inputs/version1.c", "-o", "libold.so", *RUNTIME)
        old = self.load("libold.so", "old_library")
        y, blocked = old(X, True)
        self.assert_same(y, np.float32([-7, -1, 2, -3, -7, -7]))
        self.assert_same(blocked, np.float32([[[[[7, 0]]]]]))
        self.assert_same(old(X, False)[0], X)
        with self.assertRaisesRegex(RuntimeError, "old.mlir:5:5: too long"):
            old(np.tile(X, 3), True)

        Path("libnew.so").write_bytes(Path("libold.so").read_bytes().replace(b'"version":1', b'"version":9'))
        with self.assertRaisesRegex(RuntimeError, "format version 9, expected at most"):
            self.load("libnew.so", "old_library")

    def test_fused_launches_of_both_versions_run(self):
        self.succeeds(*CC, "-shared", "-fPIC", SOURCE / "tests/lit/Inputs/version1_fused.c", "-o", "libv1.so", *RUNTIME)
        Path("both.mlir").write_text(
            """!vector = tensor<?xf32>
            func.func @main(%x: !vector, %gamma: !vector) -> (!vector, !vector) {
              %minus = npu.neg %x : !vector -> !vector
              %sum = npu.add %minus, %gamma : (!vector, !vector) -> !vector
              %y, %rstd = npu.rms_norm %sum, %gamma : (!vector, !vector) -> (!vector, !vector)
              return %y, %sum : !vector, !vector
            }"""
        )
        self.succeeds("opforge", "compile", "both.mlir", "-o", "libboth.so")
        self.assertIn(b"Neg+Add+RmsNorm", Path("libboth.so").read_bytes())
        x, gamma = np.float32([1, 5]), np.float32([3, 3])
        (old,) = self.load("libv1.so", "fused_library")(x, gamma)
        new, total = self.load("libboth.so", "both_library")(x, gamma)
        np.testing.assert_allclose([old, new, total], [[3, -3], [3, -3], [2, -2]], 1e-6)


unittest.main()

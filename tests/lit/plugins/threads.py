# Modules compiled side by side by MLIR's threads come out as they do one after another, and nothing is printed.
# RUN: %python %s
import subprocess
import unittest
from pathlib import Path

from cli import BUILD, CliTest

MODULE = """module @m{n} {{
  func.func private @pad(%x: tensor<1x{n}x?x9xf32>) -> tensor<*xf32> {{
    %y = npu.custom "ConstantPadNd"(%x) {{pad = array<i64: {n}, 1>}} : (tensor<1x{n}x?x9xf32>) -> tensor<*xf32>
    return %y : tensor<*xf32>
  }}
  func.func @main(%x: tensor<1x{n}x?x9xf32>) -> (tensor<*xf32>, tensor<*xf32>) {{
    %padded = call @pad(%x) : (tensor<1x{n}x?x9xf32>) -> tensor<*xf32>
    %y = npu.custom "Im2col"(%padded) {{ksizes = array<i64: 3, 3>}} : (tensor<*xf32>) -> tensor<*xf32>
    %c = arith.constant dense<{n}.0> : tensor<1x{n}x5x5xf32>
    %z = npu.trans_data %c from "NCHW" to "NC1HWC0" : tensor<1x{n}x5x5xf32> -> tensor<*xf32>
    return %y, %z : tensor<*xf32>, tensor<*xf32>
  }}
}}
"""


class Threads(CliTest):
    def compile(self, *flags):
        ours = BUILD / "lib/OpforgePlugin.so"
        passes = f"canonicalize,npu-compile{{target=ascend910b plugins={BUILD}/lib/test/im2col.so}}"
        command = ["mlir-opt", "all.mlir", f"--load-dialect-plugin={ours}", f"--load-pass-plugin={ours}"]
        command += [f"--pass-pipeline=builtin.module(builtin.module({passes}))", "-o", "out.mlir", *flags]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))
        return Path("out.mlir").read_text()

    def test_threads_change_nothing(self):
        Path("all.mlir").write_text("".join(MODULE.format(n=n) for n in range(1, 101)))
        expected = self.compile("--mlir-disable-threading")
        self.assertNotIn("npu.custom", expected)
        for _ in range(3):
            self.assertEqual(self.compile(), expected)

    def test_the_libraries_import_no_way_to_exit_or_print(self):
        for name in ["Rules", "Runtime", "Compiler"]:
            symbols = self.succeeds(
                "llvm-nm", "--dynamic", "--undefined-only", "-j", BUILD / f"lib/libOpforge{name}.so"
            )
            self.assertIn("memcpy", symbols)
            self.assertNotRegex(symbols, r"(?m)^(_?exit|printf|puts|stdout|_ZSt4cout|_ZSt4cerr|_ZN4llvm4outsEv)\b")


unittest.main()

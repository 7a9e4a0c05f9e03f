# Plugins' operators load, compute what NumPy does, and fail with a diagnostic.
# RUN: %python %s
import json
import os
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
from cli import BUILD, CliTest


def plugin(name):
    return f"--plugin={BUILD}/lib/test/{name}.so"


def graph(name, type_, attributes=""):
    result = f"tensor<*x{type_.split('x')[-1]}>"
    return f"""func.func @main(%x: tensor<{type_}>) -> {result} {{
      %y = npu.custom "{name}"(%x) {{{attributes}}} : (tensor<{type_}>) -> {result}
      return %y : {result}
    }}"""


def im2col(x, ksizes, strides, dilations, pads):
    padded = np.pad(x, [(0, 0), (0, 0), pads[:2], pads[2:]])
    spans = [dilation * (size - 1) + 1 for size, dilation in zip(ksizes, dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(padded, spans, axis=(2, 3))
    windows = windows[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]
    n, c, height, width = windows.shape[:4]
    return windows.transpose(0, 1, 4, 5, 2, 3).reshape(n, c * ksizes[0] * ksizes[1], height, width)


class Values(CliTest):
    def test_im2col(self):
        random = np.random.default_rng(1)
        for trial in range(12):
            lists = {name: random.integers(1, 4, 2).tolist() for name in ["ksizes", "strides", "dilations"]}
            lists["pads"] = random.integers(0, 5, 4).tolist()
            dtype, element = [(np.float32, "f32"), (np.float16, "f16"), (np.int8, "i8")][trial % 3]
            x = random.integers(1, 100, (trial % 5, 3, *random.integers(7, 60, 2))).astype(dtype)
            dims = ["?x?x?x?", "x".join(map(str, x.shape)), "*", "?x3x?x?"][trial % 4]
            attributes = ", ".join(f"{name} = array<i64: {str(list_)[1:-1]}>" for name, list_ in lists.items())
            flags = [plugin("im2col"), f"--target={['host', 'ascend910b'][trial % 2]}"]
            with self.subTest(dims=dims, shape=x.shape, **lists):
                y = self.run_graph(graph("Im2col", f"{dims}x{element}", attributes), x, flags=flags)
                self.assert_same(y, im2col(x, **lists))

    def test_own_kernel_on_a_blocked_tensor(self):
        x = np.arange(2 * 19 * 40 * 40, dtype=np.float32).reshape(2, 19, 40, 40)
        source = """func.func @main(%x: tensor<2x?x40x40xf32>) -> tensor<*xf32> {
          %blocked = npu.trans_data %x from "NCHW" to "NC1HWC0" : tensor<2x?x40x40xf32> -> tensor<*xf32>
          %scaled = npu.custom "Scale"(%blocked) {factor = 0.5} : (tensor<*xf32>) -> tensor<*xf32>
          %y = npu.trans_data %scaled from "NC1HWC0" to "NCHW" : tensor<*xf32> -> tensor<*xf32>
          return %y : tensor<*xf32>
        }"""
        self.assert_same(self.run_graph(source, x, flags=[plugin("sound")]), x / 2)

    def test_several_outputs_a_view_and_no_input(self):
        Path("graph.mlir").write_text("""func.func @main(%x: tensor<?x3xi16>)
            -> (tensor<?xi16>, tensor<?xi16>, tensor<?xi16>) {
          %flat = npu.custom "Flat"(%x) : (tensor<?x3xi16>) -> tensor<?xi16>
          %even, %odd = npu.custom "Deinterleave"(%flat) : (tensor<?xi16>) -> (tensor<?xi16>, tensor<?xi16>)
          %ones = npu.custom "MinusOnes"() : () -> tensor<?xi16>
          return %even, %odd, %ones : tensor<?xi16>, tensor<?xi16>, tensor<?xi16>
        }""")
        x = np.arange(15, dtype=np.int16)
        np.save("x.npy", x.reshape(5, 3))
        outputs = [f"--output={index}.npy" for index in range(3)]
        self.succeeds("opforge", "run", "graph.mlir", plugin("sound"), "--input=x.npy", *outputs)
        for index, expected in enumerate([x[::2], x[1::2], np.full(5, -1, np.int16)]):
            self.assert_same(np.load(f"{index}.npy"), expected)


class Loading(CliTest):
    def test_commands_see_the_operators(self):
        # Twice is the same as once.
        listed = json.loads(self.succeeds("opforge", "ops", "Scale", "--json", plugin("sound"), plugin("sound")))
        self.assertEqual(listed["ops"][0]["inputs"][0]["blocked_formats"], ["NC1HWC0"])
        Path("graph.mlir").write_text(graph("Scale", "4096x64xf32", "factor = 2"))
        plan = self.succeeds("opforge", "plan", "graph.mlir", "--target=ascend910b", "--json", plugin("sound"))
        (launch,) = json.loads(plan)["launches"]
        self.assertEqual((launch["op"], launch["engine"], launch["block_dim"]), ("Scale", "scale", 48))

    def test_a_bare_name_is_a_file_here(self):
        os.symlink(BUILD / "lib/test/sound.so", "mine.so")
        self.assertIn("Deinterleave", self.succeeds("opforge", "ops", "--plugin", "mine.so"))

    def test_files_that_are_not_plugins(self):
        Path("text.so").write_text("no library" * 20)
        Path("empty.mlir").touch()
        for flag, message in [
            ("--plugin=absent.so", "cannot load the plugin 'absent.so': No such file or directory"),
            ("--plugin=.", "it is not a regular file"),
            ("--plugin=text.so", "invalid ELF header"),
            (f"--plugin={BUILD}/lib/libOpforgeRules.so", "it has no entry point"),
            (plugin("other-abi"), "it was built for ABI version 9999, expected "),
            (plugin("unresolved"), "undefined symbol"),
        ]:
            self.refuses(message, "opforge", "ops", flag)
            self.refuses(message, "opforge-opt", "empty.mlir", flag)

    def test_mistakes_in_the_entry_point(self):
        for mistake, message in {
            "throw": "its entry point threw an exception: no licence",
            "builtin": "it defines 'PadV3', expected a name that is not registered yet",
            "taken": "it defines 'Im2col', expected a name that is not registered yet",
            "twice": "'Sound' has two inputs named 'x'",
            "no rule": "'Sound' has no shape rule",
            "order": "'Sound' has the input 'weights' after 'bias'",
            "default": "'Sound' has the default true for 'axes'",
            "formats": "formats come before any input",
        }.items():
            with mock.patch.dict(os.environ, MISTAKE=mistake):
                self.refuses(message, "opforge", "ops", plugin("im2col"), plugin("unloadable"))


class Faults(CliTest):
    def test_are_errors_when_compiling_and_when_running(self):
        np.save("x.npy", np.ones(1 << 20, np.int8))
        for fault, message in {
            "rule throws": "its shape rule threw an exception: out of ideas",
            "tiling throws": "its tiling rule threw an exception",
            "map reads past the end": "has a malformed plan: piece 0 reads elements 1 to 1048576 of 'x'",
            "factory throws": "its kernel factory threw an exception: on strike",
            "factory gives null": "its kernel factory gave null",
            "kernel throws": "its kernel threw an exception: dropped it",
            "kernel fails": "'x' holds a bad byte",
            "stays unknown": "result 'y' is i8[?], expected every size",
        }.items():
            for size in ["?", 1 << 20]:
                with self.subTest(fault, size=size):
                    Path("graph.mlir").write_text(graph("Faulty", f"{size}xi8", f'fault = "{fault}"'))
                    command = ["opforge", "run", "graph.mlir", "--input=x.npy", "--threads=2", "--target=ascend910b"]
                    self.refuses(message, *command, plugin("faulty"))

    def test_a_description_that_throws(self):
        Path("graph.mlir").write_text(graph("Faulty", "9xi8", 'fault = "description throws"'))
        self.refuses("lost for words", "opforge", "plan", "graph.mlir", plugin("faulty"))


unittest.main()

# Tile programs give the host's bits, and lose none of their synchronisation unnoticed.
# RUN: %python %s
import json
import re
import subprocess
import unittest
from pathlib import Path

import numpy as np
from routes import Graph, RoutesTest

MODES = ["constant", "edge", "reflect", "symmetric", "circular"]
SMALL_CHIP = {"cores": 3, "buffer_bytes": 16384, "alignment_bytes": 32}


def random_shape(g, rank):
    shape = [g.pick([1, 2, 3, 5]) for _ in range(rank)]
    shape[g.rng.integers(rank)] = g.pick([4, 17, 70, 300])
    return shape


def random_pads(g, shape, mode):
    widest = [n - 1 if mode == "reflect" else n for n in shape]
    pairs = zip(shape, widest, strict=True)
    return [(min(g.pick([0, 1, 3, 40]), most), min(g.pick([0, 0, 2, -(n // 2)]), most)) for n, most in pairs]


def add_moves(g, dtypes):
    for mode in MODES:
        shape, dtype = random_shape(g, g.pick([1, 2, 3, 4])), g.pick(dtypes)
        pads = g.indices(random_pads(g, shape, mode))
        g.check(g.op("pad_v3", g.bits(dtype, shape), pads, g.bits(dtype, []), mode=mode))
    x = g.bits(g.pick(dtypes), shape := random_shape(g, 4))
    g.check(g.op("transpose", x, g.indices(g.rng.permutation(4))), g.op("concat", x, x, axis=g.pick([0, 1, 3])))
    g.check(g.op("slice", x, g.indices([n // 2 for n in shape]), g.indices([-1] * 4)))
    steps = [g.pick([1, 2, -1, -3]) for _ in shape]
    begins, ends = [0 if step > 0 else -1 for step in steps], [1000 * step for step in steps]
    g.check(g.op("strided_slice", x, g.indices(begins), g.indices(ends), g.indices(steps)))
    g.check(g.op("fill", g.indices(shape), g.bits(x.dtype, []), dtype=x.dtype), g.op("reshape", x, g.indices([-1])))
    for format_ in ["NC1HWC0", "FRACTAL_Z", "FRACTAL_NZ"]:
        x = g.bits(g.pick(dtypes), [g.pick([1, 17]), g.pick([3, 16, 40]), g.pick([1, 5]), g.pick([3, 20])])
        padded = g.op("pad_v3", x, g.indices([0, 0, 0, 0, 0, 1, 2, 1]), mode=g.pick(["constant", "edge"]))
        blocked = g.op("trans_data", g.pick([x, padded]), src_format="NCHW", dst_format=format_, c0=g.pick([8, 16, 32]))
        g.check(blocked, g.op("trans_data", blocked, src_format=format_, dst_format="NHWC"))


def add_arithmetic(g, dtypes):
    for mode in MODES:
        shape = random_shape(g, g.pick([1, 2, 3, 4]))
        pads = random_pads(g, shape, mode)
        # Any floats, so that the order of the sums shows.
        padded = [n + low + high for n, (low, high) in zip(shape, pads, strict=True)]
        dtype = g.pick(dtypes)
        x = g.argument(dtype, g.rng.standard_normal(padded, "f4")) if dtype == "f32" else g.numbers(dtype, padded)
        g.check(g.op("pad_v3_grad", x, g.indices(pads), mode=mode))
    for mnemonic in ["add", "sub", "mul"]:
        shape, dtype = random_shape(g, g.pick([1, 2, 4])), g.pick([*dtypes, "i32"])
        x, y, z = (g.numbers(dtype, [g.pick([n, n, 1]) for n in shape]) for _ in range(3))
        g.check(g.op(mnemonic, x, y), g.op("mul", g.op(mnemonic, g.numbers(dtype, shape), z), y))
    x = g.numbers(g.pick(dtypes), [7, 50])
    g.check(g.op("add", g.numbers("f32", [7, 1]), x))


class Values(RoutesTest):
    def test_they_are_the_hosts(self):
        Path("small.json").write_text(json.dumps(SMALL_CHIP))
        for seed, target in enumerate(["ascend910b", "ascend950", "small.json"]):
            g = Graph(dynamic=False)
            g.rng = np.random.default_rng(seed)
            for _ in range(5):
                add_moves(g, ["f32", "f16", "bf16", "i8", "ui16", "i32", "f8E5M2", "i1"])
                add_arithmetic(g, ["f32", "f16", "bf16"])
            labels = [g.lines[y.name.split("#")[0]] for y in g.results]
            expected = self.run_ours(g.source(), g.arrays, len(labels))
            flags = [f"--target={target}", "--simulate"]
            self.assert_all_same(self.run_ours(g.source(), g.arrays, len(labels), flags), expected, labels)

    def lower(self, source, target="ascend910b"):
        passes = ["--npu-fuse", "--npu-tile", "--npu-lower-to-pto"]
        return self.transform(source, *(f"{name}=target={target}" for name in passes))

    def test_deleting_any_synchronisation_is_caught(self):
        g = Graph(dynamic=False)
        x = g.numbers("f16", [6, 3, 40, 40])
        g.check(g.op("pad_v3", x, g.indices([0, 0, 0, 0, 0, 0, 2, 0]), mode="reflect"))
        g.check(g.op("pad_v3_grad", x, g.indices([0, 0, 0, 0, 0, 0, 2, 0]), mode="reflect"))
        g.check(g.op("constant_pad_nd", x, pad=[1, 0]), g.op("trans_data", x, src_format="NCHW", dst_format="5HD"))
        g.check(g.op("sub", x, g.numbers("f16", [3, 1, 1])))
        Path("small.json").write_text(json.dumps(SMALL_CHIP | {"cores": 1}))
        kernels = re.findall(r"^  func.func .*?^  }$", self.lower(g.source(), "small.json"), re.MULTILINE | re.DOTALL)
        self.assertEqual(len(kernels), 5)

        # Each flag alone, each set with the wait after it, each barrier, and the reset that every kernel needs.
        mutants = []
        for lines in map(str.splitlines, kernels):
            for index, line in enumerate(lines):
                if re.search("pto.(set_flag|wait_flag|barrier|reset atomic_mode)", line):
                    mutants.append((line, lines[:index] + lines[index + 1 :]))
                if "set_flag" in line and lines[index + 1] == line.replace("set_", "wait_"):
                    mutants.append((f"{line} and its wait", lines[:index] + lines[index + 2 :]))
        self.assertGreater(len(mutants), 100)
        command = ["opforge-opt", "--pto-verify=target=small.json", "--split-input-file"]
        text = "\n// -----\n".join("\n".join(lines) for _, lines in mutants)
        result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        parts = result.stdout.split("// -----")
        self.assertEqual([what for (what, _), part in zip(mutants, parts, strict=True) if part.strip()], [])
        errors = [line for line in result.stderr.splitlines() if ": error: " in line]
        self.assertEqual([line for line in errors if line.count("'pto.") < 2], [])

    def test_the_code_does_not_grow_with_the_tensor(self):
        def size(shape):
            g = Graph(dynamic=False)
            x = g.argument("f32", np.zeros(1), shape)
            pads = g.indices([0, 0, 1, 1, 1, 1])
            g.check(g.op("pad_v3", x, pads, mode="reflect"), g.op("pad_v3_grad", x, pads, mode="edge"))
            return len(re.findall(r"pto\.t(load|store)", self.lower(g.source())))

        self.assertEqual(size([8, 300, 300]), size([5000, 3000, 3000]))

    def test_traffic_is_reported(self):
        g = Graph(dynamic=False)
        g.check(g.op("add", g.numbers("f32", [48, 4096]), g.numbers("f32", [48, 4096])))
        Path("graph.mlir").write_text(g.source())
        flags = ["--random-inputs", "--target=ascend910b", "--simulate", "--json"]
        [kernel] = json.loads(self.succeeds("opforge", "run", "graph.mlir", *flags))["simulation"]
        size = 48 * 4096 * 4
        self.assertEqual(kernel["bytes"], {"MTE2": 2 * size, "V": size, "S": 0, "MTE3": size})
        self.assertEqual((kernel["cores"], kernel["balance"]), (48, 1))

    def test_what_is_not_covered_is_refused_by_name(self):
        def refuses(message, add, dynamic=False, target="ascend910b"):
            g = Graph(dynamic)
            g.check(add(g))
            Path("graph.mlir").write_text(g.source())
            self.refuses(message, "opforge", "compile", "graph.mlir", f"--target={target}", "--emit=pto", "-o=k.cpp")
            self.assertFalse(Path("k.cpp").exists())

        def double(dtype):
            return lambda g: g.op("concat", *[g.bits(dtype, [4])] * 2, axis=0)

        refuses("Exp has no tile program", lambda g: g.op("exp", g.numbers("f32", [4])))
        refuses("ReduceSum has no tile program", lambda g: g.op("reduce_sum", g.numbers("f32", [4]), g.indices([0])))
        refuses("Add has the element type i8", lambda g: g.op("add", *[g.numbers("i8", [4])] * 2))
        refuses("Concat has the element type i64", double("i64"))
        refuses("axis 0 of 'a0' is dynamic", double("f32"), dynamic=True)
        refuses("Pad gets 'paddings' at run time", lambda g: g.op("pad", g.bits("f32", [4]), g.bits("i32", [2])))
        refuses("the target ascend310p runs no tile programs", double("f32"), target="ascend310p")


if __name__ == "__main__":
    unittest.main()

# After --npu-to-linalg, an op refuses just the inputs that opforge's runtime refuses, by an assertion of its own.
# RUN: %python %s
import os
import random
import re
import sys
import unittest
from pathlib import Path

import numpy as np
from cli import SOURCE
from routes import NUMPY_TYPES, Graph, RoutesTest

sys.path.append(str(SOURCE / "docs/examples"))
import deploy

TRIALS = 10 * int(os.environ.get("OPFORGE_SEEDS", "40"))
WILD = [2**62, 2**63 - 1, -(2**63), 2**60]

# Each case is a mnemonic, its operands' types, and its attributes.
CASES = [
    ("add", "f32[?,?] f32[?,2]", {}),
    ("select_v2", "i1[?] f32[?] f32[?]", {}),
    ("floor_mod", "i32[2] i32[2]", {}),
    ("pow", "i32[2] i32[2]", {}),
    ("pad_v3", "f32[?] i64[2] f32[?]", {"mode": "constant"}),
    ("pad_v3", "f32[?] i64[?]", {"mode": "reflect"}),
    ("pad_v3", "f32[?] i64[2]", {"mode": "edge"}),
    ("pad_v3_grad", "f32[?] i64[2]", {"mode": "circular"}),
    ("constant_pad_nd", "f32[?]", {"pad": [-2, 1]}),
    ("reshape", "f32[?,?] i64[2]", {}),
    ("reshape", "f32[?,?] i64[2]", {"allowzero": True}),
    ("squeeze", "f32[?,?]", {"axis": [0]}),
    ("transpose", "f32[?,?] i64[2]", {}),
    ("concat", "f32[?,?] f32[?,?]", {"axis": 0}),
    ("split", "i64[] f32[?,?]", {"num_split": 2}),
    ("split_v", "f32[?,?] i64[2] i64[]", {"num_split": 2}),
    ("slice", "f32[?] i64[1] i64[1]", {}),
    ("strided_slice", "f32[?] i64[1] i64[1] i64[1]", {}),
    ("strided_slice", "f32[?] i64[1] i64[1] i64[1]", {"shrink_axis_mask": 1}),
    ("fill", "i64[2] f32[]", {}),
    ("broadcast_to", "f32[?] i64[2]", {}),
    ("tile", "f32[?] i64[1]", {}),
    ("depth_to_space", "f32[1,1,1,?]", {"block_size": 2}),
    ("space_to_batch_nd", "f32[1,?] i64[1] i64[1,2]", {}),
    ("batch_to_space_nd", "f32[?,?] i64[1] i64[1,2]", {}),
    ("gather_v2", "f32[2,3] i64[2] i64[]", {}),
    ("gather_elements", "f32[?,?] i64[1,?]", {"dim": 0}),
    ("gather_nd", "f32[?,2] i64[1,2]", {}),
    ("reduce_sum", "f32[?,?,?] i64[2]", {}),
    ("reduce_mean", "i32[?,?] i64[1]", {}),
    ("range", "i64[] i64[] i64[]", {}),
    ("range", "f32[] f32[] f32[]", {}),
    ("batch_mat_mul", "f32[?,?,?] f32[?,?,2] f32[?]", {}),
    ("conv2d", "f32[1,?,?,2] f32[?,?,?,1]", {}),
    ("max_pool", "f32[1,1,?,2]", {"ksize": [2, 1]}),
    ("layer_norm_v3", "f32[2,?] f32[?] f32[?]", {"begin_norm_axis": 1}),
    ("trans_data", "f32[?,1,?,1,4]", {"src_format": "NC1HWC0", "dst_format": "NCHW", "origin_shape": [2, 3, -1, 1]}),
    ("trans_data", "f32[?,2,1,1]", {"src_format": "NCHW", "dst_format": "FRACTAL_Z", "groups": 2}),
]
RESULTS = {"split": 2, "split_v": 2, "layer_norm_v3": 3}


def random_array(rng, dtype, shape):
    sizes = [rng.choice([0, 1, 1, 2, 2, 2, 3, 4]) if size == "?" else int(size) for size in shape]
    wild = {"i64": WILD, "f32": [np.inf, np.nan] if not shape else []}.get(dtype, [])
    elements = [
        rng.choice(wild if wild and rng.random() < 0.06 else [-3, -2, -1, -1, 0, 0, 1, 1, 1, 2, 2, 3, 4])
        for _ in range(int(np.prod(sizes)))
    ]
    return np.array(elements, NUMPY_TYPES[dtype]).reshape(sizes)


def outcome(compiled, arrays):
    try:
        return compiled(*arrays)
    except RuntimeError as error:
        return str(error)
    except MemoryError:
        return "cannot allocate"


class Checks(RoutesTest):
    def compiled(self, source, name):
        Path(f"{name}.mlir").write_text(source)
        self.succeeds("opforge", "compile", f"{name}.mlir", "-o", f"lib{name}.so")
        return deploy.Graph(f"./lib{name}.so", f"{name}_library", threads=1)

    def check_case(self, index, mnemonic, types, attributes):
        operands = [(dtype, dims.split(",") if dims else []) for dtype, dims in re.findall(r"(\w+)\[(.*?)\]", types)]
        g = Graph(dynamic=True)
        arguments = [g.argument(dtype, None, shape) for dtype, shape in operands]
        dtype = "f32" if "f32" in types else None
        results = g.op(mnemonic, *arguments, dtype=dtype, count=RESULTS.get(mnemonic, 1), **attributes)
        g.check(*results if mnemonic in RESULTS else [results])
        lowered = self.transform(g.source(), "--npu-to-linalg")
        self.assertNotIn("cf.assert", self.transform(g.source(), "--npu-to-linalg=drop-checks"))

        rng, refusals = random.Random(index), set()
        with self.compiled(g.source(), f"ours{index}") as ours, self.compiled(lowered, f"linalg{index}") as linalg:
            for _ in range(TRIALS):
                arrays = [random_array(rng, *operand) for operand in operands]
                expected, found = outcome(ours, arrays), outcome(linalg, arrays)
                refusals.add(isinstance(expected, str))
                if isinstance(expected, str):
                    self.assertRegex(str(found), "cf.assert: |cannot allocate", (arrays, expected))
                    continue
                # Tiling nothing 2^60 times would take as many turns of an empty loop.
                if mnemonic == "tile" and expected[0].size == 0 and "too large" in found:
                    continue
                self.assertNotIsInstance(found, str, arrays)
                for actual, wanted in zip(found, expected, strict=True):
                    self.assertEqual(actual.shape, wanted.shape, arrays)
                    np.testing.assert_allclose(actual, wanted, atol=1e-4, rtol=1e-4, err_msg=str(arrays))
        self.assertEqual(refusals, {False, True})

    def test_random_inputs(self):
        for index, case in enumerate(CASES):
            with self.subTest(case):
                self.check_case(index, *case)

    def test_what_inference_relied_on(self):
        source = """func.func @graph(%a: tensor<?xf32> {npu.dims = ["n=..6"]}, %b: tensor<?xf32> {npu.dims = ["n"]},
                                     %c: tensor<?xf32>) -> tensor<*xf32> attributes {npu.conditions = ["n % 2 == 0"]} {
          %pair = tensor.cast %c : tensor<?xf32> to tensor<2xf32>
          %y = "npu.concat"(%a, %b, %pair) {axis = 0} : (tensor<?xf32>, tensor<?xf32>, tensor<2xf32>) -> tensor<*xf32>
          return %y : tensor<*xf32>
        }"""
        lowered = self.transform(source, "--npu-to-linalg")
        self.assertEqual(self.run_upstream(lowered, [np.ones(2, "f4")] * 3)[0].shape, (6,))
        with self.compiled(lowered, "entry") as linalg:
            for sizes, message in [
                ((2, 4, 2), "@graph: axis 0 of argument 1 is 'n'"),
                ((8, 8, 2), "@graph: axis 0 of argument 0 is out of its bounds"),
                ((3, 3, 2), "@graph: expected n % 2 == 0"),
                ((2, 2, 3), "tensor.cast: "),
            ]:
                self.assertIn(message, outcome(linalg, [np.ones(size, "f4") for size in sizes]))


unittest.main()

# Each elementwise op gives the same values through --npu-to-linalg.
# RUN: %python %s
import unittest

import numpy as np
from routes import ARITHMETIC, NUMPY_TYPES, Graph, RoutesTest

INTEGERS = ["i8", "ui16", "i64"]
FLOATS = ["f16", "f32", "f64"]
REALS = INTEGERS + FLOATS
COMPLEX = ["complex<f32>"]
BINARY = {
    "sub mul real_div equal not_equal": ["i1", *REALS, *COMPLEX],
    "div floor_div floor_mod mod": REALS,
    "maximum minimum less less_equal greater greater_equal": ["i1", *REALS],
    "bitwise_and bitwise_or bitwise_xor": INTEGERS,
    "left_shift right_shift": ["ui16"],
    "logical_and logical_or logical_xor": ["i1"],
}
UNARY = {
    "abs sign relu": REALS,
    "neg square": REALS + COMPLEX,
    "reciprocal sqrt rsqrt floor ceil round is_nan is_inf": FLOATS,
    "bitwise_not": INTEGERS,
    "logical_not": ["i1"],
}
PREDICATES = ("equal", "not_equal", "less", "greater", "is_")
# Some lie just beside a tie of f16 or bf16, or at the limit of an integer.
FLOAT_EDGES = [0, -0.0, 0.3, -0.5, 2.5, -7, 128, -129, 2**31, 2**63, -1e30, np.inf, -np.inf, np.nan]
FLOAT_EDGES += [1 + 2**-8 + 2**-40, 1 + 2**-11 + 2**-40]


def edges(g, dtype, shape=(-1,), zero=True):
    if dtype == "i1":
        array = np.array([False, True])
    elif "f" in dtype:
        with np.errstate(over="ignore"):
            array = np.array(FLOAT_EDGES).astype("f4" if dtype == "bf16" else NUMPY_TYPES[dtype])
        if dtype == "bf16":
            array = (array.view("u4") >> 16).astype("u2")
        elif "complex" in dtype:
            array.imag = array.real[::-1]
    else:
        info = np.iinfo(NUMPY_TYPES[dtype])
        beside_tie = (0x101 << info.bits >> 10) + 1
        array = np.array(
            [1, -1, 2, -7, 9, info.min or 3, info.max - 2**64 * (dtype == "ui64"), beside_tie] + [0] * zero
        )
        array = array.astype(info.dtype)
    return g.argument(dtype, array.reshape(shape))


def result_type(op, dtype):
    if op.startswith(PREDICATES):
        return "i1"
    return "f32" if (op, dtype) == ("real_div", "i1") else dtype


class Elementwise(RoutesTest):
    def assert_agrees(self, g, ulps=0, passes=()):
        """A NaN may have any payload."""
        expected = self.run_ours(g.source(), g.arrays, len(g.results))
        lowered = self.transform(self.transform(g.source(), "--npu-to-linalg"), *passes, tool="mlir-opt")
        for y, ours, theirs in zip(g.results, expected, self.run_upstream(lowered, g.arrays), strict=True):
            label = g.lines[y.name.split("#")[0]]
            if y.dtype == "bf16":
                ours, theirs = ((array.astype("u4") << 16).view("f4") for array in (ours, theirs))
            elif "complex" in y.dtype:
                ours, theirs = ours.view("f4"), theirs.view("f4")
            if "f" in y.dtype:
                ours, theirs = (np.where(np.isnan(array), np.nan, array) for array in (ours, theirs))
            # Upstream's --arith-expand does not order -0 and +0, as arith.maximumf should.
            if "f" in y.dtype and ("npu.maximum" in label or "npu.minimum" in label):
                ours, theirs = ours + 0, theirs + 0
            if ulps and "f" in y.dtype:
                with self.subTest(label):
                    np.testing.assert_array_max_ulp(ours, theirs, ulps)
            else:
                self.assert_all_same([theirs], [ours], [label])

    def test_exact_ops(self):
        g = Graph(dynamic=False)
        columns = {dtype: edges(g, dtype, (-1, 1)) for dtype in ["i1", *REALS, *COMPLEX]}
        rows = {dtype: edges(g, dtype, zero=False) for dtype in columns}
        for table, operands in ((BINARY, [columns, rows]), (UNARY, [columns])):
            for ops, dtypes in table.items():
                for op in ops.split():
                    for dtype in dtypes:
                        g.check(g.op(op, *(x[dtype] for x in operands), dtype=result_type(op, dtype)))
        self.assert_agrees(g)

    def test_functions(self):
        g = Graph(dynamic=True)
        for dtype in FLOATS:
            x = edges(g, dtype)
            g.check(*(g.op(op, x) for op in ("exp", "log", "sin", "cos", "tanh", "erf", "sigmoid")))
        for dtype in REALS:
            g.check(g.op("pow", edges(g, dtype, (-1, 1), zero=False), edges(g, dtype)))
        self.assert_agrees(g, ulps=5, passes=["--convert-math-to-funcs", "--convert-math-to-libm"])

    def test_piecewise_activations(self):
        g = Graph(dynamic=False)
        for dtype in FLOATS:
            x, row = edges(g, dtype, (-1, 1)), edges(g, dtype)
            g.check(g.op("p_relu", x, row), g.op("clip_by_value", x, row, edges(g, dtype, (-1, 1, 1))))
            g.check(
                g.op("leaky_relu", x, negative_slope=0.1), g.op("hard_sigmoid", x, alpha=0.2), g.op("hard_swish", x)
            )
        self.assert_agrees(g)

    def test_casts(self):
        codes = {"f32": 0, "f16": 1, "i8": 2, "ui16": 7, "i64": 9, "ui64": 10, "f64": 11, "i1": 12, "bf16": 27}
        g = Graph(dynamic=False)
        for source in ARITHMETIC:
            x = edges(g, source)
            for dtype, code in (codes | {"complex<f32>": 16}).items():
                g.check(g.op("cast", x, dtype=dtype, dst_type=code))
        self.assert_agrees(g)

    def test_select_keeps_every_bit(self):
        def cases(g):
            for dtype in ("i1", "ui8", "f8E5M2", "f16", "complex<f32>"):
                operands = g.bits("i1", [3, 1, 2]), g.bits(dtype, [4, 1]), g.bits(dtype, [])
                g.check(g.op("select_v2", *operands, dtype=dtype))

        self.assert_routes_agree(cases)


unittest.main()

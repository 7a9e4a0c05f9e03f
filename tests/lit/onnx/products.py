# ONNX's matrix products, against NumPy.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, model, node, save

RNG = np.random.default_rng(0)
# Their sums of products are exact in f32.
SHAPES = {"v": [4], "m": [3, 4], "n": [4, 5], "row": [5], "column": [3, 1], "s": [2, 1, 3, 4], "t": [3, 4, 5]}
X = {name: RNG.integers(-30, 30, shape).astype(np.float32) for name, shape in SHAPES.items()}
DYNAMIC = {"m": ["M", "K"], "s": ["B", None, "M", 4], "t": [None] * 3}


class Products(ModelTest):
    def test_matmul_and_einsum(self):
        nodes, expected = [], {}
        for a, b in ["vv", "vt", "sv", "mn", "sn", "st", "mt"]:
            nodes.append(node("MatMul", f"{a}, {b}", a + b))
            expected[a + b] = X[a] @ X[b]
        for index, (equation, names) in enumerate(
            [
                ("ij->ji", "m"),
                ("...j -> ...", "s"),
                ("i,i", "vv"),
                ("k,Ab", "vm"),
                ("bxik,ikj->jb", "st"),
                ("...ik,...kj", "st"),
                ("ij,jk,ljk->li", "mnt"),
            ]
        ):
            nodes.append(node("Einsum", ",".join(names), f"e{index}", equation=equation))
            expected[f"e{index}"] = np.einsum(equation, *(X[name] for name in names))
        self.check(nodes, X, expected, dims=DYNAMIC)

    def test_gemm_rounds_once(self):
        m, n, row, column = (X[name] for name in ["m", "n", "row", "column"])
        expected = {"a": m @ n + row, "b": 3 * m @ n - column, "c": m.T @ m, "d": 0.5 * n @ n.T}
        self.check(
            [
                node("Gemm", "m, n, row", "a"),
                node("Gemm", "m, n, column", "b", alpha=3.0, beta=-1.0),
                node("Gemm", "m, m, nan", "c", transA=1, beta=0.0),
                node("Gemm", "n, n", "d", transB=1, alpha=0.5),
            ],
            {name: array.astype(np.float16) for name, array in X.items()},
            {name: array.astype(np.float16) for name, array in expected.items()},
            {"nan": np.float16("nan")},
            opset=11,
            tolerance=0,
            dims=DYNAMIC,
        )

    def test_integer_products_subtract_their_zero_points(self):
        rng = np.random.default_rng(0)
        a, row = rng.integers(0, 256, (3, 5), "u1"), rng.integers(0, 256, 3, "u1")
        b, column = rng.integers(-128, 128, (5, 4), "i1"), rng.integers(-128, 128, 4, "i1")
        wide_a, wide_b = a.astype("i4"), b.astype("i4")
        self.check(
            [
                node("MatMulInteger", "a, b", "plain"),
                node("MatMulInteger", "a, b, row, column", "both"),
                node("MatMulInteger", "a, b, , seven", "right"),
            ],
            {"a": a, "row": row},
            {
                "plain": wide_a @ wide_b,
                "both": (wide_a - row[:, None]) @ (wide_b - column),
                "right": wide_a @ (wide_b - 7),
            },
            {"b": b, "column": column, "seven": np.int8(7)},
            dims={"a": ["M", "K"], "row": ["M"]},
        )

    def test_wide_types_keep_every_bit(self):
        a, b, vector = np.arange(6).reshape(2, 3), 2**52 + np.arange(12).reshape(3, 4), np.array([1, -2, 3])
        nodes = [
            node("MatMul", "a, b", "matrix"),
            node("MatMul", "v, b", "row"),
            node("MatMul", "v, v", "dot"),
            node("Einsum", "a, b", "einsum", equation="ij,jk->ki"),
            node("Gemm", "real, real, c", "gemm", transA=1, alpha=0.5),
        ]
        expected = {"matrix": a @ b, "row": vector @ b, "dot": vector @ vector, "einsum": (a @ b).T}
        expected["gemm"] = (a / 7).T @ (a / 7) / 2 + 1
        feeds = {"a": a, "b": b, "v": vector, "real": a / 7}
        self.check(nodes, feeds, expected, {"c": 1.0}, tolerance=1e-12, dims={"a": ["M", "K"]})

    def test_symbolic_sizes(self):
        nodes = [
            node("MatMulInteger", "q, w, , zero", "sums"),
            node("Einsum", "x, x", "gram", equation="bchw,bdhw->bcd"),
        ]
        inputs = {"q": (np.uint8, ["B", "S", 4]), "x": ["B", "C", "H", "W"]}
        constants = {"w": X["n"].astype(np.int8), "zero": np.int8(0)}
        shapes = self.shapes(model(nodes, inputs, ["sums", "gram"], constants))
        self.assertEqual((shapes["sums"], shapes["gram"]), (["B", "S", 5], ["B", "C", "C"]))

    def test_einsum_takes_diagonals_and_stretches_summed_labels(self):
        rng = np.random.default_rng(1)
        for equation, shapes in [
            ("ii", [(3, 3)]),
            ("iji->ij", [(3, 2, 3)]),
            ("...iii->...i", [(2, 3, 3, 3)]),
            ("iij,jkk->ik", [(2, 2, 3), (3, 4, 4)]),
            ("ij,ij->i", [(2, 1), (2, 3)]),
            ("ijk,jkl->il", [(2, 3, 1), (1, 4, 2)]),
        ]:
            feeds = {f"x{index}": rng.integers(-4, 5, shape).astype("f4") for index, shape in enumerate(shapes)}
            nodes = [node("Einsum", ", ".join(feeds), "y", equation=equation)]
            for dims in [None, {name: [None] * x.ndim for name, x in feeds.items()}]:
                with self.subTest(equation, dims=dims):
                    self.check(nodes, feeds, {"y": np.einsum(equation, *feeds.values())}, dims=dims)

    def test_refusals(self):
        for message, bad in [
            ("cannot reshape", node("Einsum", "wide", "y", equation="ii")),
            ("has 2 terms, expected 1", node("Einsum", "x", "y", equation="ij,jk")),
            ("expected one for an input of rank 2", node("Einsum", "x", "y", equation="ijk")),
            ("the term 'i1', expected letters", node("Einsum", "x", "y", equation="i1")),
            ("the result 'k', expected", node("Einsum", "x", "y", equation="ij->k")),
        ]:
            with self.subTest(message):
                inputs = {"x": [2, 2], "wide": [2, 3], "i": (np.int32, [2, 2])}
                self.refuses(message, "opforge", "plan", save(model([bad], inputs, ["y"])))


unittest.main()

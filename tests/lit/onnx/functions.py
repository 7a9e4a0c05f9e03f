# Inverse and hyperbolic functions, bits, and random draws.
# RUN: %python %s
import unittest

import numpy as np
from models import ModelTest, model, node, save

FUNCTIONS = {
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
}


class Functions(ModelTest):
    def test_relative_error_at_every_scale(self):
        sizes = [0, 1e-30, 1e-9, 1e-4, 0.3, 0.9999, 1, 1.0001, 2, 30, 89.2, 1e9, 1e30, np.inf, np.nan]
        for dtype, tolerance in [("f4", 1e-6), ("f8", 4e-15)]:
            x = np.array(sizes + [-size for size in sizes], dtype)
            proto = model([node(name, "x", name) for name in FUNCTIONS], {"x": x}, FUNCTIONS)
            for name, got in self.run_model(proto, {"x": x}).items():
                with np.errstate(all="ignore"):
                    want = FUNCTIONS[name](x.astype("f8")).astype(dtype)
                np.testing.assert_allclose(got, want, tolerance, err_msg=name)

    def test_bits(self):
        a, b = np.int16([[-32768], [-2], [21845]]), np.int16([-1, 0, 255, 4660])
        u, places = np.uint8([[129], [255]]), np.uint8([0, 1, 7, 8, 200])
        nodes = [node(f"Bitwise{name}", "a, b", name) for name in ("And", "Or", "Xor")]
        nodes += [node("BitShift", "u, places", way, direction=way) for way in ("LEFT", "RIGHT")]
        nodes += [node("BitwiseNot", "a", "Not"), node("BitwiseNot", "u", "not_u"), node("BitCast", "b", "h", to=10)]
        expected = {"And": a & b, "Or": a | b, "Xor": a ^ b, "Not": ~a, "not_u": ~u, "h": b.view("f2")}
        expected["LEFT"] = np.uint8([[129, 2, 128, 0, 0], [255, 254, 128, 0, 0]])
        expected["RIGHT"] = np.uint8([[129, 64, 1, 0, 0], [255, 127, 1, 0, 0]])
        feeds = {"a": a, "b": b, "u": u, "places": places}
        self.check(nodes, feeds, expected, opset=26, tolerance=0, dims={"b": ["n"]})

    def test_draws_have_their_distributions(self):
        nodes = [
            node("RandomNormalLike", "p", "normal", mean=1.0, scale=2.0),
            node("RandomNormalLike", "p", "other", mean=1.0, scale=2.0),
            node("RandomUniformLike", "p", "uniform", low=-1.0, high=3.0, dtype=11),
            node("RandomUniform", "", "first", shape=[2, 3], seed=5.0),
            node("RandomUniform", "", "again", shape=[2, 3], seed=5.0),
            node("RandomNormal", "", "half", shape=[4], dtype=10),
            node("Bernoulli", "p", "coins", dtype=9),
            node("Multinomial", "logits", "classes", sample_size=20000),
        ]
        logits = np.float32([[0, -np.inf, np.log(3)], [100, 100, -np.inf]])
        proto = model(nodes, {"p": ["n", 200], "logits": ["m", 3]}, [each.output[0] for each in nodes])
        y = self.run_model(proto, {"p": np.full((100, 200), 0.3, "f4"), "logits": logits})
        normal, uniform = y["normal"].ravel(), y["uniform"]
        moments = [normal.mean(), normal.std(), uniform.mean(), uniform.min(), uniform.max()]
        np.testing.assert_allclose(moments, [1, 2, 1, -1, 3], atol=0.06)
        for unrelated in [y["other"].ravel(), np.roll(normal, 1)]:
            self.assertLess(abs(np.corrcoef(normal, unrelated)[0, 1]), 0.03)
        np.testing.assert_array_equal(y["first"], y["again"])
        self.assertEqual([y[name].dtype for name in ("uniform", "half", "coins", "classes")], ["f8", "f2", "?", "i4"])
        self.assertAlmostEqual(y["coins"].mean(), 0.3, delta=0.02)
        shares = [np.bincount(row, minlength=3) / row.size for row in y["classes"]]
        np.testing.assert_allclose(shares, [[0.25, 0, 0.75], [0.5, 0.5, 0]], atol=0.02)
        shapes = self.shapes(proto)
        self.assertEqual((shapes["normal"], shapes["classes"]), (["n", 200], ["m", 20000]))

    def test_refusals(self):
        for bad, message in [
            (node("BitCast", "x", "y", to=7), "'type' is i64, of 64 bits, expected 32 bits"),
            (node("BitShift", "x, x", "y", direction="UP"), "'direction' is \"UP\", expected"),
            (node("RandomNormal", "", "y", shape=[-1]), "'shape' is [-1], expected no negative size"),
            (node("RandomUniformLike", "x", "y", dtype=6), "its result would be i32, expected"),
            (node("Multinomial", "x", "y", sample_size=0), "'sample_size' is 0, expected at least 1"),
        ]:
            self.refuses(message, "opforge", "shapes", save(model([bad], {"x": [2, 3]}, ["y"], opset=26)))


unittest.main()

import sys

import numpy as np
import opforge
from opforge import TensorType
from support import PackageTest, parse


def infer(rule, node='y = my.Op<size = 3, note = "unused">(x)', inputs="float[n, 4, h] x"):
    model = parse(f"({inputs}) => (float[] y) {{ {node} }}", '"" : 21, "my" : 1')
    return opforge.load(model, rules={"my.Op": rule}).shapes().to_dict()


class Rules(PackageTest):
    def test_dims_attributes_and_conditions(self):
        def unfold(x, *, size, stride=2):
            n, c, h = x.shape
            opforge.require(h >= size, "the window does not fit")
            return n, c * size, (h - size) // stride + 1

        report = infer(unfold)
        self.assertEqual(report["tensors"]["y"]["shape"], ["n", 12, "(h + 1) // 2 - 1"])
        self.assertEqual([condition["condition"] for condition in report["conditions"]], ["h >= 3"])
        with self.assertRaisesRegex(opforge.Error, "node 'y': error: .*the window does not fit"):
            infer(unfold, inputs="float[1, 4, 2] x")

    def test_arithmetic_is_pythons(self):
        def dims(a, b, lesser, greater):
            return a + b, 20 - a, 2 * a * b, -(-a // b), 17 % a, (b - a) % 4, lesser(a, 6), greater(b, a)

        def rule(x, **_):
            a, _, b = x.shape
            return *dims(a, b, opforge.minimum, opforge.maximum), opforge.select(
                (a > b) & ~(b == 0), opforge.ceil_div(a, 2), 1
            )

        self.assertEqual(infer(rule, inputs="float[7, 1, 2] x")["tensors"]["y"]["shape"], [*dims(7, 2, min, max), 4])

    def test_types_values_and_several_outputs(self):
        def rule(x, sizes: opforge.Values, extra=None):
            return TensorType(x.dtype, sizes), TensorType(np.int64, [None, 2]), TensorType(bool, None)

        tensors = infer(rule, "s = Shape<end = 2>(x)  y, i, b = my.Op(x, s)")["tensors"]
        found = [(tensors[name]["dtype"], tensors[name]["shape"]) for name in "yib"]
        self.assertEqual(found, [("f32", ["n", 4]), ("i64", [None, 2]), ("i1", None)])
        self.assertEqual(
            infer(lambda *xs: [sum(x.shape[0] for x in xs)], "y = my.Op(x, x)")["tensors"]["y"]["shape"], ["2 * n"]
        )

    def test_inputs_and_attributes_that_a_rule_does_without(self):
        def count(*inputs):
            return [len(inputs), [x is None for x in inputs].index(True)]

        self.assertEqual(infer(count, "y = my.Op(x, , x, )")["tensors"]["y"]["shape"], [3, 1])
        node = 'y = my.Op<labels = ["a"], table = float[1] {1}>(x)'
        self.assertEqual(infer(lambda x: x.shape, node)["tensors"]["y"]["shape"], ["n", 4, "h"])
        with self.assertRaisesRegex(opforge.Error, "my.Op: its rule asks for 'labels'"):
            infer(lambda x, *, labels=(): [len(labels)], node)

    def test_what_a_rule_raises_is_kept(self):
        with self.assertRaises(opforge.Error) as caught:
            infer(lambda x: x.shape[7])
        self.assertIsInstance(caught.exception.__cause__, IndexError)
        with self.assertRaises(SystemExit):
            infer(lambda x: sys.exit(3))

    def test_mistakes(self):
        kept = []

        for rule, message in [
            (lambda x: x.shape[7], r"its rule raised IndexError at .*test_rules.py:\d+"),
            (lambda x: [1 if x.shape[0] > 1 else 2], "is used as a bool"),
            (lambda x: [int(x.shape[0])], "is used as an int"),
            (lambda x: None, "its rule returned None"),
            (lambda x: [1.5], "TypeError"),
            (lambda x: [-2], "-2"),
            (lambda x: [x.shape[0] // 0], "is divided by 0"),
            (lambda x: TensorType("i8", [1]), "not ambiguous"),
            (lambda x, y: [], "expected 2"),
            (lambda x, *, width: [], "width"),
        ]:
            with self.assertRaisesRegex(opforge.Error, message):
                infer(rule)
        infer(lambda x: kept.extend(x.shape) or x.shape)
        with self.assertRaisesRegex(opforge.Error, "a call of a shape rule that has ended"):
            kept[-1] + 1
        with self.assertRaisesRegex(opforge.Error, "outside a shape rule"):
            opforge.require(True, "")
        with self.assertRaisesRegex(opforge.Error, "got a rule for 'Relu'"):
            opforge.load(parse("(float x) => (float x) {}"), rules={"Relu": lambda x: x})

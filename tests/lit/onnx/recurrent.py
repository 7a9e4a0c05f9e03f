# LSTM, GRU and RNN, against NumPy.
# RUN: %python %s
import unittest

import numpy as np
from heads import normal
from models import ModelTest, model, node, save

X, LENGTHS, FIRST = normal(4, 3, 5), np.array([4, 2, 0], "i4"), normal(2, 3, 2)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def sweep(cell, w, bias, lengths=LENGTHS, first=FIRST):
    """Both directions. `cell(direction, gates of the input, h, c)` gives the next h and c."""
    y, states = np.zeros((4, 2, 3, 2), "f4"), np.zeros((2, 2, 3, 2), "f4")
    for d, b in np.ndindex(2, 3):
        h = c = first[d, b]
        for t in range(lengths[b])[:: -1 if d else 1]:
            h, c = cell(d, w[d] @ X[t, b] + np.split(bias[d], 2)[0], h, c)
            y[t, d, b], states[:, d, b] = h, (h, c)
    return y, *states


def weights(gates):
    return normal(2, 2 * gates, 5), normal(2, 2 * gates, 2), normal(2, 4 * gates)


class Recurrent(ModelTest):
    def check_layer(self, op, inputs, constants, expected, **attributes):
        layer = node(op, inputs, ", ".join(expected), direction="bidirectional", **attributes)
        feeds = {"x": X, "lengths": LENGTHS, "first": FIRST}
        self.check([layer], feeds, expected, constants, dims={"x": ["t", "b", 5]})

    def test_lstm_with_peepholes(self):
        (w, r, bias), peepholes = weights(4), normal(2, 6)
        for coupled in (0, 1):

            def cell(d, gates, h, c, coupled=coupled):
                i, o, f, g = np.split(gates + r[d] @ h + bias[d, 8:], 4)
                of_i, of_o, of_f = np.split(peepholes[d], 3)
                i = sigmoid(i + of_i * c)
                c = (1 - i if coupled else sigmoid(f + of_f * c)) * c + i * np.tanh(g)
                return sigmoid(o + of_o * c) * np.tanh(c), c

            constants = {"w": w, "r": r, "bias": bias, "p": peepholes}
            expected = dict(zip("yhc", sweep(cell, w, bias), strict=True))
            self.check_layer(
                "LSTM", "x, w, r, bias, lengths, first, first, p", constants, expected, input_forget=coupled
            )

    def test_gru_resets_before_or_after_its_product(self):
        w, r, bias = weights(3)
        for after in (0, 1):

            def cell(d, gates, h, c, after=after):
                z, reset = np.split(sigmoid(gates[:4] + r[d, :4] @ h + bias[d, 6:10]), 2)
                state = reset * (r[d, 4:] @ h + bias[d, 10:]) if after else r[d, 4:] @ (reset * h) + bias[d, 10:]
                return (1 - z) * np.tanh(gates[4:] + state) + z * h, c

            expected = dict(zip("yh", sweep(cell, w, bias)[:2], strict=True))
            constants = {"w": w, "r": r, "bias": bias}
            self.check_layer("GRU", "x, w, r, bias, lengths, first", constants, expected, linear_before_reset=after)

    def test_activations_take_their_parameters_in_order(self):
        w, r, bias = weights(1)
        nodes, expected = [], {}
        for names, alpha, beta, functions in [
            ("Relu Affine", [2], [3], [lambda x: x * (x > 0), lambda x: 2 * x + 3]),
            ("LeakyRelu HardSigmoid", [3], [0], [lambda x: np.minimum(x, 0) * 2 + x, lambda x: np.clip(x / 5, 0, 1)]),
            ("Elu ScaledTanh", [1, 3], [2], [lambda x: np.where(x < 0, np.expm1(x), x), lambda x: 3 * np.tanh(2 * x)]),
            ("softplus Softsign", [0], [0], [lambda x: np.log1p(np.exp(x)), lambda x: x / (1 + abs(x))]),
            ("Sigmoid ThresholdedRelu", [0.5], [0], [sigmoid, lambda x: x * (x > 0.5)]),
        ]:

            def cell(d, gates, h, c, functions=functions):
                return functions[d](np.clip(gates + r[d] @ h, -1.5, 1.5)), c

            parameters = {"activation_alpha": list(map(float, alpha)), "activation_beta": list(map(float, beta))}
            attributes = {"activations": names.split(), "direction": "bidirectional", "clip": 1.5, **parameters}
            nodes.append(node("RNN", "x, w, r, , , first", names, **attributes))
            expected[names] = sweep(cell, w, 0 * bias, [4] * 3)[0]
        self.check(nodes, {"x": X, "first": FIRST}, expected, {"w": w, "r": r}, tolerance=1e-4)

    def test_batch_first_and_reversed_in_f16(self):
        w, r, bias = weights(1)
        y, h, _ = sweep(lambda d, gates, h, c: (np.tanh(gates + r[d] @ h), c), w, 0 * bias, first=0 * FIRST)
        self.check(
            [node("RNN", "x, w, r, , lengths", "y, h", direction="reverse", layout=1)],
            {"x": X.transpose(1, 0, 2).astype("f2", order="C"), "lengths": LENGTHS},
            {"y": y[:, 1:].transpose(2, 0, 1, 3).astype("f2"), "h": h[1:].transpose(1, 0, 2).astype("f2")},
            {"w": w[1:].astype("f2"), "r": r[1:].astype("f2")},
            tolerance=1e-2,
        )

    def test_symbolic_sizes(self):
        nodes = [
            node("LSTM", "x, w4, r4", "y, , c", direction="bidirectional", hidden_size=5),
            node("GRU", "x, w3, r3", ", h", layout=1, linear_before_reset=1),
        ]
        inputs = {"x": ["a", "b", 7], "w4": [2, 20, 7], "r4": [2, 20, 5], "w3": [1, 9, 7], "r3": [1, 9, 3]}
        shapes = self.shapes(model(nodes, inputs, ["y", "c", "h"]))
        self.assertEqual([shapes[name] for name in "ych"], [["a", 2, "b", 5], [2, "b", 5], ["a", 1, 3]])
        self.succeeds("opforge", "import", "model.onnx", "-o", "model.mlir")
        self.succeeds("opforge", "run", "model.mlir", "--random-inputs", "--dim=a=0", "--dim=b=2")

    def test_refusals(self):
        inputs = {"x": X, "w": [1, 2, 5], "r": [1, 2, 2], "three": [1, 3]}
        for message, bad in [
            ("'b' has shape [1, 3], expected [1, 4]", node("RNN", "x, w, r, three", "y")),
            ("'initial_h' has shape [1, 2, 2], expected [1, 3, 2]", node("RNN", "x, w, r, , , r", "y")),
            ("'activations' has 'Gelu', expected one of", node("RNN", "x, w, r", "y", activations=["Gelu"])),
            ("'activations' has 3 entries, expected 1", node("RNN", "x, w, r", "y", activations=["Tanh"] * 3)),
            ("'clip' is -1, expected more than 0", node("RNN", "x, w, r", "y", clip=-1.0)),
            ("sequence_lens[0] is 5, expected 0 to 4", node("RNN", "x, w, r, , long", "y")),
        ]:
            path = save(model([bad], inputs, ["y"], {"long": LENGTHS + 1}))
            self.refuses(message, "opforge", "run", path, "--random-inputs")


unittest.main()

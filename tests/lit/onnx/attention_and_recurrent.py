# Attention and the recurrent layers have shapes, and are refused by name when run.
# RUN: %python %s
import unittest

from models import ModelTest, model, node


class Sequence(ModelTest):
    def test_attention(self):
        nodes = [
            node(
                "Attention", "q, k, k, , cache, cache", "y, keys, , scores", q_num_heads=4, kv_num_heads=2, is_causal=1
            ),
            node("Attention", "keys, cache, cache, mask", "z", scale=0.5),
        ]
        inputs = {"q": ["b", "n", 32], "k": ["b", "n", 16], "cache": ["b", 2, "past", 8], "mask": [1, "past"]}
        shapes = self.shapes(model(nodes, inputs, ["y", "scores", "z"], opset=24))
        self.assertEqual(shapes["y"], ["b", "n", 32])
        self.assertEqual(shapes["scores"], ["b", 4, "n", "n + past"])
        self.assertEqual(shapes["z"], ["b", 2, "n + past", 8])
        self.refuses("Attention: only its shapes are known", "opforge", "compile", "model.onnx", "-o", "model.so")

    def test_recurrent_layers(self):
        nodes = [
            node("LSTM", "x, w4, r4", "y, , c", direction="bidirectional", hidden_size=5),
            node("GRU", "x, w3, r3", ", h", layout=1, linear_before_reset=1),
        ]
        inputs = {"x": ["a", "b", 7], "w4": [2, 20, 7], "r4": [2, 20, 5], "w3": [1, 9, 7], "r3": [1, 9, 3]}
        shapes = self.shapes(model(nodes, inputs, ["y", "c", "h"]))
        self.assertEqual([shapes[name] for name in "ych"], [["a", 2, "b", 5], [2, "b", 5], ["a", 1, 3]])


unittest.main()

# Attention, RotaryEmbedding and TensorScatter, against NumPy.
# RUN: %python %s
import unittest

import numpy as np
from heads import attend, merge, normal, rotate
from models import ModelTest, model, node, save

Q, K, V = normal(2, 4, 3, 8), normal(2, 2, 5, 8), normal(2, 2, 5, 6)
DIMS = {"q": ["b", 4, "n", 8], "k": ["b", 2, "m", 8], "v": ["b", 2, "m", 6]}


class Attention(ModelTest):
    def test_masks(self):
        flags, bias, lengths = np.array([[0, 0, 0], [1, 0, 1], [0, 1, 1]], bool), normal(4, 1, 5), np.array([4, 5])
        nodes = [
            node("Attention", "q, k, v", "causal", is_causal=1),
            node("Attention", "q, k, v, flags", "short"),
            node("Attention", "q, k, v, bias", "capped", softcap=2.0, is_causal=1),
            node("Attention", "q, k, v", "window", left_window_size=1, right_window_size=2),
            node("Attention", "q, k, v, , , , lengths", "padded", is_causal=1),
        ]
        expected = {
            "causal": attend(Q, K, V, lambda b, i, j: j <= i),
            "short": attend(Q, K, V, lambda b, i, j: j < 3 and flags[i, j]),
            "capped": attend(
                Q, K, V, lambda b, i, j: j <= i, lambda score, b, h, i, j: 2 * np.tanh(score / 2) + bias[h, 0, j]
            ),
            "window": attend(Q, K, V, lambda b, i, j: i - 1 <= j <= i + 2),
            "padded": attend(Q, K, V, lambda b, i, j: j <= i + lengths[b] - 3),
        }
        feeds = {"q": Q, "k": K, "v": V, "flags": flags, "bias": bias, "lengths": lengths}
        self.check(nodes, feeds, expected, opset=25, dims=DIMS)

    def test_merged_heads_with_a_cache(self):
        attributes = {"q_num_heads": 4, "kv_num_heads": 2, "is_causal": 1, "scale": 0.5}
        nodes = [node("Attention", "x, y, z, , k, v", "out, keys, values, scores", **attributes)]
        feeds = {"x": merge(Q), "y": merge(K[:, :, 2:]), "z": merge(V[:, :, 2:]), "k": K[:, :, :2], "v": V[:, :, :2]}
        expected = {
            "out": merge(attend(Q * np.sqrt(2), K, V, lambda b, i, j: j <= i + 2)),
            "keys": K,
            "values": V,
            "scores": Q @ K.repeat(2, 1).transpose(0, 1, 3, 2) / 2,
        }
        dims = DIMS | {"x": ["b", "n", 32], "y": ["b", "n", 16], "z": ["b", "n", 12]}
        self.check(nodes, feeds, expected, opset=23, dims=dims)
        shapes = self.shapes(model(nodes, {name: dims[name] for name in feeds}, expected, opset=23))
        self.assertEqual((shapes["out"], shapes["scores"]), (["b", "n", 24], ["b", 4, "n", "n + m"]))

    def test_rotary_embedding(self):
        cos, sin, positions = normal(9, 3), normal(9, 3), np.array([[8, 0, 2], [3, 4, 5]])
        nodes = [
            node("RotaryEmbedding", "q, cos, sin, at", "halves", rotary_embedding_dim=6),
            node("RotaryEmbedding", "x, c, s", "neighbours", interleaved=1, num_heads=2),
        ]
        x = V[:, :, :3]
        expected = {"halves": rotate(Q, cos, sin, positions), "neighbours": merge(rotate(x, cos, sin, positions, True))}
        feeds = {"q": Q, "x": merge(x), "at": positions, "c": cos[positions], "s": sin[positions]}
        self.check(nodes, feeds, expected, {"cos": cos, "sin": sin}, opset=23, dims=DIMS)

    def test_tensor_scatter(self):
        update = normal(2, 2, 2, 8)
        first, wrapped = K.copy(), K.copy()
        first[:, :, :2] = update
        wrapped[0][:, [4, 0]], wrapped[1][:, [1, 2]] = update
        nodes = [node("TensorScatter", "k, u", "first"), node("TensorScatter", "k, u, at", "wrapped", mode="circular")]
        feeds = {"k": K, "u": update, "at": np.array([4, 6])}
        self.check(nodes, feeds, {"first": first, "wrapped": wrapped}, opset=24, dims=DIMS)
        for start in (-1, 4):
            past_the_end = [node("TensorScatter", "k, u, at", "y")]
            path = save(model(past_the_end, {"k": K, "u": update}, ["y"], {"at": [0, start]}, opset=24))
            self.refuses("is 5", "opforge", "run", path, "--random-inputs")

    def test_refusals(self):
        inputs = {"q": Q, "k": K, "v": V, "flat": [2, 3, 30], "odd": [2, 3, 3, 8]}
        for message, bad in [
            ("'K' has rank 3, expected 4", node("Attention", "q, flat, v", "y")),
            ("'q_num_heads' is 0", node("Attention", "flat, flat, flat", "y", q_num_heads=0)),
            ("has size 30, expected a multiple of 4", node("Attention", "flat, flat, flat", "y", q_num_heads=4)),
            ("has 3 heads, expected a multiple of 2", node("Attention", "odd, k, v", "y")),
            ("heads of size 6, expected 8", node("Attention", "q, v, v", "y")),
            ("expected both or neither", node("Attention", "q, k, v, , k", "y")),
            ("is 4, expected 0 to 3", node("Attention", "q, k, v", "y", qk_matmul_output_mode=4)),
            ("is 3, expected an even", node("RotaryEmbedding", "q, flat, flat", "y", rotary_embedding_dim=3)),
            ("'cos_cache' has rank 4, expected 3", node("RotaryEmbedding", "q, k, k", "y")),
            ("'mode' is \"ring\"", node("TensorScatter", "k, k", "y", mode="ring")),
            ("'axis' is the batch axis", node("TensorScatter", "k, k", "y", axis=0)),
        ]:
            self.refuses(message, "opforge", "shapes", save(model([bad], inputs, ["y"], opset=24)))


unittest.main()

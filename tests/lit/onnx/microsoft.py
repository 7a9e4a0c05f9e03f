# onnxruntime's attention, normalizations and fused operators, against NumPy.
# RUN: %python %s
import math
import unittest

import numpy as np
from heads import attend, merge, normal, rotate, split
from models import ModelTest, contrib, model, node, save

X, GAMMA, BETA, COS, SIN = normal(2, 3, 8), normal(8), normal(8), normal(9, 2), normal(9, 2)
DIMS = {"x": ["b", "n", 8]}


def standardize(x):
    return (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / np.sqrt(2)).astype("f4")) / 2


class GroupQueryAttention(ModelTest):
    def check_step(self, count, room, lengths, more="", constants=None, window=9, oracle=None, **attributes):
        """`count` tokens join a cache with `room` for some, so that the samples have these `lengths`."""
        q, k, v, past = normal(2, 4, count, 4), normal(2, 2, count, 4), normal(2, 2, count, 4), normal(2, 2, room, 4)
        feeds = {"qkv": np.concatenate([merge(q), merge(k), merge(v)], 2), "past": past}
        feeds |= {"last": np.array(lengths, "i4") - 1, "total": np.int32(max(lengths))}
        earlier = [max(length - count, 0) for length in lengths]
        if attributes.get("do_rotary"):
            q, k = (rotate(x, COS, SIN, np.add.outer(earlier, range(count))) for x in (q, k))
        caches = np.zeros((2, 2, 2, max(room, *lengths), 4), "f4")
        for b, held in enumerate(earlier):
            caches[:, b, :, :held], caches[:, b, :, held : held + count] = past[b, :, :held], (k[b], v[b])
        y = attend(q, *caches, lambda b, i, j: 0 <= min(earlier[b] + i, lengths[b] - 1) - j < window, **(oracle or {}))
        inputs = f"qkv, , , past, past, last, total{more}"
        step = contrib("GroupQueryAttention", inputs, "y, keys, values", num_heads=4, kv_num_heads=2, **attributes)
        expected = {"y": merge(y), "keys": caches[0], "values": caches[1]}
        dims = {"qkv": ["b", "n", 32], "past": ["b", 2, "room", 4], "last": ["b"]}
        self.check([step], feeds, expected, constants, dims=dims)

    def test_a_padded_prompt_and_a_step(self):
        tables = {"cos": COS, "sin": SIN}
        self.check_step(3, 0, [3, 2], ", cos, sin", tables, do_rotary=1)
        self.check_step(1, 4, [5, 3], ", cos, sin", tables, do_rotary=1)

    def test_a_window_with_sinks_in_a_long_cache(self):
        bias, sinks = normal(1, 4, 2, 6), normal(4)
        oracle = {"adjust": lambda score, b, h, i, j: 2 * np.tanh(score / 2) + bias[0, h, i, j], "sinks": sinks}
        constants = {"bias": bias, "sinks": sinks}
        self.check_step(2, 8, [6, 5], ", , , , bias, sinks", constants, 3, oracle, local_window_size=3, softcap=2.0)

    def test_the_cache_grows_to_the_length_of_the_mask(self):
        for attributes in ({}, {"k_quant_type": "PER_TENSOR"}):
            inputs = "x, kv, kv, past, past, last, length"
            nodes = [
                node("Size", "mask", "size"),
                node("Cast", "size", "length", to=6),
                contrib("GroupQueryAttention", inputs, "y, keys", num_heads=2, kv_num_heads=1, **attributes),
            ]
            dims = DIMS | {"kv": ["b", "n", 4], "past": ["b", 1, "p", 4], "mask": ["t"], "last": (np.int32, ["b"])}
            shapes = self.shapes(model(nodes, dims, ["y", "keys"]))
            self.assertEqual((shapes["y"], shapes["keys"]), (["b", "n", 8], ["b", 1, "max(p, t)", 4]))
        self.refuses("'k_quant_type' is 'PER_TENSOR'", "opforge", "compile", "model.onnx", "-o", "model.so")


class Fused(ModelTest):
    def test_attention_and_its_masks(self):
        w, bias, past, mask = normal(8, 24), normal(24), normal(2, 2, 2, 2, 4), np.array([[1, 0, 1], [1, 1, 0]], "i4")
        parts = np.split(X @ w, 3, 2)
        q, k, v = (split(part, 2) for part in np.split(X @ w + bias, 3, 2))
        present = np.concatenate([past, [k, v]], 3)
        nodes = [
            contrib("Attention", "x, w, bias, mask", "masked", num_heads=2),
            contrib("Attention", "x, w, bias, ends", "between", num_heads=2),
            contrib("Attention", "x, w, bias, , past", "causal, present", num_heads=2, unidirectional=1),
            contrib("MultiHeadAttention", "q, k, v, bias, lengths, added", "short", num_heads=2),
            contrib("MultiHeadAttention", "q, k, v, bias, , , pk, pv", "cached, keys", num_heads=2, unidirectional=1),
            contrib("MultiHeadAttention", "q, pk, pv, bias", "cross", num_heads=2),
            contrib("MultiHeadAttention", "packed, , , bias", "unpacked", num_heads=2),
        ]
        constants = {"w": w, "bias": bias, "ends": np.array([2, 3, 0, 1], "i4"), "lengths": np.array([2, 3], "i4")}
        feeds = {"x": X, "mask": mask, "past": past, "pk": past[0], "pv": past[1], "added": normal(1, 2, 3, 3)}
        feeds |= dict(zip("qkv", parts, strict=True)) | {"packed": np.stack(parts, 2).reshape(2, 3, 3, 2, 4)}
        feeds["packed"] = feeds["packed"].transpose(0, 1, 3, 2, 4).copy()
        causal = attend(q, *present, lambda b, i, j: j <= i + 2)
        heads = {
            "masked": attend(q, k, v, lambda b, i, j: mask[b, j]),
            "between": attend(q, k, v, lambda b, i, j: b <= j < b + 2),
            "causal": causal,
            "short": attend(q, k, v, lambda b, i, j: j < b + 2, lambda s, b, h, i, j: s + feeds["added"][0, h, i, j]),
            "cached": causal,
            "cross": attend(q, *past),
            "unpacked": attend(q, k, v),
        }
        expected = {name: merge(y) for name, y in heads.items()} | {"present": present, "keys": present[0]}
        self.check(nodes, feeds, expected, constants, tolerance=1e-4, dims=DIMS)

    def test_rotary_embedding_takes_positions_or_the_first(self):
        positions = np.array([[8, 0, 2], [3, 4, 5]])
        nodes = [
            contrib("RotaryEmbedding", "x, first, cos, sin", "following"),
            contrib("RotaryEmbedding", "x, at, cos, sin", "partly", interleaved=1, num_heads=1, rotary_embedding_dim=4),
        ]
        expected = {
            "following": merge(rotate(split(X, 2), COS, SIN, [[3, 4, 5]] * 2)),
            "partly": merge(rotate(split(X, 1), COS, SIN, positions, True)),
        }
        self.check(nodes, {"x": X, "at": positions}, expected, {"cos": COS, "sin": SIN, "first": [3]}, dims=DIMS)

    def test_normalizations(self):
        ids, table = np.array([[1, 0, 4], [2, 2, 3]], "i4"), normal(5, 8)
        nodes = [
            contrib("SkipLayerNormalization", "x, x, gamma, beta, gamma", "skip, , , sum"),
            contrib("SkipSimplifiedLayerNormalization", "x, x, gamma, gamma", "simple"),
            node("SimplifiedLayerNormalization", "x, gamma", "rms", epsilon=0.5),
            contrib("EmbedLayerNormalization", "ids, mask, t, t, t, gamma, beta, mask", "embedded, lengths"),
        ]
        total, mask = 2 * X + GAMMA, np.array([[1, 1, 0], [1, 1, 1]], "i4")
        expected = {
            "skip": standardize(total) * GAMMA + BETA,
            "sum": total,
            "simple": total / np.sqrt((total**2).mean(-1, keepdims=True)) * GAMMA,
            "rms": X / np.sqrt((X**2).mean(-1, keepdims=True) + 0.5) * GAMMA,
            "embedded": standardize(table[ids] + table[:3] + table[mask]) * GAMMA + BETA,
            "lengths": np.array([2, 3], "i4"),
        }
        constants = {"gamma": GAMMA, "beta": BETA, "t": table}
        self.check(nodes, {"x": X, "ids": ids, "mask": mask}, expected, constants, dims=DIMS)

    def test_group_normalization_with_channels_last(self):
        image, skip = normal(2, 3, 2, 8), normal(2, 8)
        layer = contrib("SkipGroupNorm", "x, gamma, beta, skip, beta", "y, sum", groups=2, activation=1, epsilon=0.0)
        total = image + skip[:, None, None] + BETA
        groups = total.reshape(2, 6, 2, 4)
        groups = (groups - groups.mean((1, 3), keepdims=True)) / groups.std((1, 3), keepdims=True)
        y = groups.reshape(image.shape) * GAMMA + BETA
        expected = {"y": y / (1 + np.exp(-y)), "sum": total}
        self.check([layer], {"x": image, "skip": skip}, expected, {"gamma": GAMMA, "beta": BETA})

    def test_activations_and_products(self):
        w, biased = normal(3, 3, 1), X + BETA
        nodes = [
            contrib("Gelu", "x", "gelu"),
            contrib("BiasGelu", "x, beta", "biased"),
            contrib("FastGelu", "x, beta", "fast"),
            contrib("QuickGelu", "x", "quick"),
            contrib("BiasSplitGelu", "x, beta", "gated"),
            contrib("BiasAdd", "x, beta, x", "added"),
            contrib("FusedConv", "x, w, , x", "conv", activation="Clip", activation_params=[0.0, 2.0]),
            contrib("FusedGemm", "m, m", "gemm", transB=1, activation="LeakyRelu", activation_alpha=0.5),
            contrib("FusedMatMul", "x, x", "product", transA=1, transBatchA=1, transBatchB=1, alpha=0.5),
        ]
        square = X[0] @ X[0].T
        expected = {
            "gelu": gelu(X),
            "biased": gelu(biased),
            "fast": biased * (1 + np.tanh(math.sqrt(2 / math.pi) * (biased + 0.044715 * biased**3))) / 2,
            "quick": X / (1 + np.exp(-1.702 * X)),
            "gated": biased[..., :4] * gelu(biased[..., 4:]),
            "added": biased + X,
            "conv": np.clip(w[..., 0] @ X + X, 0, 2),
            "gemm": np.maximum(square, square / 2),
            "product": X.transpose(1, 2, 0) @ X.transpose(1, 0, 2) / 2,
        }
        self.check(nodes, {"x": X, "m": X[0]}, expected, {"beta": BETA, "w": w}, dims=DIMS)

    def test_refusals(self):
        for message, bad in [
            ("'num_heads' is 0, expected at least 1", contrib("MultiHeadAttention", "x, x, x", "y", num_heads=0)),
            ("'query' has rank 3, expected 5", contrib("MultiHeadAttention", "x", "y", num_heads=2)),
            ("is [8], expected 3 entries", contrib("Attention", "x, w", "y", num_heads=2, qkv_hidden_sizes=[8])),
            ("'do_rotary' is set", contrib("Attention", "x, w", "y", num_heads=2, do_rotary=1)),
            ("'Clip' has 0 parameters, expected 2", contrib("FusedConv", "x, x", "y", activation="Clip")),
            ("the activation 'Cube' is not supported", contrib("FusedConv", "x, x", "y", activation="Cube")),
        ]:
            path = save(model([bad], {"x": X, "w": [8, 24]}, ["y"]))
            self.refuses(message, "opforge", "run", path, "--random-inputs")


unittest.main()

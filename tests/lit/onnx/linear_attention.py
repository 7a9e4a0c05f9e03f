# LinearAttention, CausalConvWithState and GroupedMatMul, against loops in NumPy.
# RUN: %python %s
import unittest

import numpy as np
from heads import normal
from models import ModelTest, model, node, save


def recur(q, k, v, state, decay, beta):
    """Each is [batch, tokens, heads, size], with a head for each output head. Gives the output and the states."""
    y, states = np.zeros_like(v), np.zeros((*v.shape[:3], k.shape[3], v.shape[3]), "f4")
    for b, t, h in np.ndindex(v.shape[:3]):
        s = (states[b, t - 1, h] if t else state[b, h]) * np.exp(decay[b, t, h])[:, None]
        update = v[b, t, h] if beta is None else beta[b, t, h] * (v[b, t, h] - k[b, t, h] @ s)
        states[b, t, h] = s + np.outer(k[b, t, h], update)
        y[b, t, h] = q[b, t, h] @ states[b, t, h] / np.sqrt(k.shape[3])
    return y, states


def packed(x):
    return x.reshape(*x.shape[:2], x.shape[2] * x.shape[3])


class Layers(ModelTest):
    def test_gated_delta_rule_with_more_value_heads(self):
        layer = node(
            "LinearAttention", "q, k, v, s, g, beta", "y, last, all", q_num_heads=2, kv_num_heads=2, v_num_heads=4
        )
        for tokens in 5, 0:
            q, k, v = normal(2, tokens, 2, 3), normal(2, tokens, 2, 3) / 2, normal(2, tokens, 4, 6)
            state, decay, beta = normal(2, 4, 3, 6), -abs(normal(2, tokens, 4, 3)), normal(2, tokens, 4) / 2
            y, states = recur(q.repeat(2, 2), k.repeat(2, 2), v, state, decay, beta)
            feeds = {"q": packed(q), "k": packed(k), "v": packed(v), "s": state, "g": packed(decay), "beta": beta}
            self.check(
                [layer], feeds, {"y": packed(y), "last": states[:, -1] if tokens else state, "all": states}, opset=29
            )

    def test_linear_rule_with_shared_heads(self):
        q, k, v = normal(1, 4, 4, 3), normal(1, 4, 2, 3), normal(1, 4, 2, 5)
        y, states = recur(q, k.repeat(2, 2), v.repeat(2, 2), np.zeros((1, 4, 3, 5)), 0 * q, None)
        layer = node("LinearAttention", "q, k, v", "y, last", q_num_heads=4, kv_num_heads=2, update_rule="linear")
        dims = {"q": ["b", "t", 12], "k": ["b", "t", 6], "v": ["b", "t", 10]}
        feeds = {"q": packed(q), "k": packed(k), "v": packed(v)}
        self.check([layer], feeds, {"y": packed(y), "last": states[:, -1, ::2]}, opset=27, dims=dims)
        shapes = self.shapes(model([layer], dims, ["y"], opset=27))
        self.assertEqual([shapes["y"], shapes["last"]], [["b", "t", 20], ["b", 2, 3, 5]])

    def test_causal_convolution_carries_its_history(self):
        x, w, bias, past = normal(2, 3, 2), normal(3, 1, 3), normal(3), normal(2, 3, 4)
        whole = np.concatenate([past, x], 2)
        z = sum(w[:, :, tap] * whole[:, :, 2 * tap : 2 * tap + 2] for tap in range(3)) + bias[:, None]
        layer = node("CausalConvWithState", "x, w, bias, past", "y, state", dilation=2, activation="silu")
        expected = {"y": z / (1 + np.exp(-z)), "state": whole[:, :, 2:]}
        self.check([layer], {"x": x, "past": past}, expected, {"w": w, "bias": bias}, 29, dims={"x": ["b", 3, "n"]})

    def test_each_row_meets_the_experts_that_it_chose(self):
        x, w, bias, chosen = normal(3, 4), normal(4, 5, 4), normal(4, 5), np.array([[0, 3], [3, 3], [1, 0]])
        layer = node("GroupedMatMul", "x, w, chosen, bias", "y", transB=1)
        expected = {"y": np.einsum("mk,msnk->msn", x, w[chosen]) + bias[chosen]}
        dims = {"x": ["m", 4], "chosen": ["m", 2]}
        self.check([layer], {"x": x, "chosen": chosen}, expected, {"w": w, "bias": bias}, 29, dims=dims)
        self.assertEqual(self.shapes("model.onnx")["y"], ["m", 2, 5])

    def test_refusals(self):
        heads = {"q_num_heads": 2, "kv_num_heads": 2}
        for message, bad in [
            ("has no 'decay'", node("LinearAttention", "x, x, x", "y", **heads)),
            ("'update_rule' is \"fast\"", node("LinearAttention", "x, x, x", "y", update_rule="fast", **heads)),
            ("3 value heads", node("LinearAttention", "x, x, x", "y", update_rule="linear", v_num_heads=3, **heads)),
            ("'activation' is \"relu\"", node("CausalConvWithState", "x, x", "y", activation="relu")),
            ("'input' has rank 3, expected 2", node("GroupedMatMul", "x, x, x", "y")),
        ]:
            self.refuses(message, "opforge", "shapes", save(model([bad], {"x": [1, 2, 4]}, ["y"], opset=29)))


unittest.main()

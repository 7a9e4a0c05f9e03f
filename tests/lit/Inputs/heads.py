"""Attention and rotary embeddings in NumPy, one row at a time."""

import numpy as np

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape).astype("f4")


def split(x, heads):
    return x.reshape(*x.shape[:2], heads, -1).transpose(0, 2, 1, 3)


def merge(x):
    return x.transpose(0, 2, 1, 3).reshape(x.shape[0], x.shape[2], -1)


def attend(q, k, v, sees=lambda *_: True, adjust=lambda score, *_: score, sinks=None):
    """`sees(sample, query, key)` picks the keys, and `adjust(score, sample, head, query, key)` changes a score."""
    y = np.zeros((*q.shape[:3], v.shape[3]), "f4")
    for b, h, i in np.ndindex(q.shape[:3]):
        shared = h // (q.shape[1] // k.shape[1])
        keys = [j for j in range(k.shape[2]) if sees(b, i, j)]
        weights = np.exp([adjust(q[b, h, i] @ k[b, shared, j] / np.sqrt(q.shape[3]), b, h, i, j) for j in keys])
        if keys:
            y[b, h, i] = weights @ v[b, shared, keys] / (weights.sum() + (0 if sinks is None else np.exp(sinks[h])))
    return y


def rotate(x, cos, sin, positions, interleaved=False):
    y, pairs = x.copy(), cos.shape[1]
    for b, h, i, pair in np.ndindex(*x.shape[:3], pairs):
        at = [2 * pair, 2 * pair + 1] if interleaved else [pair, pairs + pair]
        c, s = cos[positions[b][i], pair], sin[positions[b][i], pair]
        y[b, h, i, at] = np.array([[c, -s], [s, c]]) @ x[b, h, i, at]
    return y
